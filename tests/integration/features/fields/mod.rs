//! Every field of the schema changes what eksup sends, is refused, or is listed here as inert.
//!
//! A run for each of some 400 fields would take an hour. Instead, a few files set them all, each
//! to a value that leaves a trace of its own in the writes that AWS and Kubernetes receive. A trace
//! counts only if the plain file's run lacks it, and no other field of its file accounts for it.
//!
//! | In a file | The field is proven when |
//! |---|---|
//! | `value` | The value itself, or the last one within it, was sent |
//! | `!shows [value, text]` | That text was sent; writes are spelt `Action.key.key=value` |
//! | `!hides [value, text]` | That text was sent by another run, and not by this one |
//! | `!differs [value, other]` | With `other` in its place, the next `up` sends a write or is refused |

mod fixtures;
mod traces;

use std::collections::BTreeSet;

use super::*;
use fixtures::Fixtures;
use traces::{Run, fields_of};

const INERT: [(&str, &str); 7] = [
    ("apiVersion", "it has one valid value"),
    ("kind", "it has one valid value"),
    ("nodeGroups[].containerRuntime", "it has one valid value"),
    ("nodeGroups[].asgMetricsCollection[].granularity", "it has one valid value"),
    ("metadata.annotations", "it is text for people and other tools"),
    ("iamIdentityMappings[].noDuplicateARNs", "no ARN is ever mapped twice"),
    ("addons[].podIdentityAssociations[].namespace", "EKS uses the add-on's own; the plan warns of another"),
];

/// The places that take `wellKnownPolicies`. Their traces are alike, so each needs a run of its own.
const WITH_POLICIES: [&str; 4] = [
    "iam: {serviceAccounts: [{metadata: {name: known}, wellKnownPolicies: POLICIES}]}",
    "iam: {podIdentityAssociations: [{namespace: known, serviceAccountName: a, wellKnownPolicies: POLICIES}]}",
    "addons: [{name: aws-guardduty-agent, wellKnownPolicies: POLICIES}]",
    "addons: [{name: external-dns, podIdentityAssociations: [{serviceAccountName: a, wellKnownPolicies: POLICIES}]}]",
];

fn on_a_new_network(schema: &Value) -> Vec<Run> {
    let aws = Account::new();
    let fixtures = Fixtures::new(&aws, schema);
    let mut runs = vec![
        fixtures.up(&[include_str!("plain.yaml")], ""),
        fixtures.up(&[include_str!("changed.yaml"), include_str!("workloads.yaml")], ""),
    ];
    let known = WITH_POLICIES.map(|place| place.replace("POLICIES", include_str!("well-known.yaml")));
    runs.extend(known.iter().map(|file| fixtures.up(&[file], "")));
    runs
}

/// Two runs of the files that both kinds of group share, the first after `own`, and then `last`.
fn with_groups(schema: &Value, list: &str, own: &str, last: &str) -> Vec<Run> {
    let aws = Account::new();
    aws.settings(json!({"insideVpc": true}));
    let fixtures = Fixtures::new(&aws, schema);
    let shared = |groups: &str| groups.replace("KIND", &list.to_lowercase());
    vec![
        fixtures.up(&[own, &shared(include_str!("groups.yaml"))], ""),
        fixtures.up(&[include_str!("guest.yaml"), list, ":\n", &shared(include_str!("more-groups.yaml"))], ""),
        fixtures.up(&[last], "--allow-disruption"),
    ]
}

fn with_managed_groups(schema: &Value) -> Vec<Run> {
    with_groups(schema, "managedNodeGroups", include_str!("managed.yaml"), include_str!("managed-last.yaml"))
}

fn with_self_managed_groups(schema: &Value) -> Vec<Run> {
    with_groups(schema, "nodeGroups", include_str!("self-managed.yaml"), include_str!("self-managed-last.yaml"))
}

fn on_a_private_network(schema: &Value) -> Vec<Run> {
    let aws = Account::new().named("hermit").in_region("eu-west-1");
    vec![
        Fixtures::new(&aws, schema).up(&[include_str!("private.yaml")], "--skip-kubernetes"),
        Fixtures::new(&Account::new(), schema).up(&[include_str!("private-given.yaml")], "--skip-kubernetes"),
    ]
}

fn with_a_roll(schema: &Value) -> Vec<Run> {
    let aws = Account::new();
    let fixtures = Fixtures::new(&aws, schema);
    ["80", "90"].map(|size| fixtures.up(&[&include_str!("rolled.yaml").replace("DISK", size)], "")).into()
}

/// The fields that exist for one kind of group or pod identity, and are refused on the other.
fn refused() -> Vec<String> {
    let error = eksup::ClusterSpec::from_yaml(include_str!("refused.yaml")).unwrap_err();
    error.problems().iter().map(|problem| problem.field().unwrap().replace("[0]", "[]")).collect()
}

#[test]
fn every_field_changes_what_is_sent_or_is_refused() {
    let schema = Account::new().eksup("schema").ok().json();
    let runs: Vec<Run> = std::thread::scope(|scope| {
        let schema = &schema;
        let stories =
            [on_a_new_network, with_managed_groups, with_self_managed_groups, on_a_private_network, with_a_roll];
        let threads = stories.map(|story| scope.spawn(move || story(schema)));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let proven: BTreeSet<&str> = runs.iter().flat_map(|run| run.proven(&runs[0], &runs)).collect();

    let (fields, refused) = (fields_of(&schema, ""), refused());
    assert!(fields.len() > 350 && fields.iter().any(|field| field == "nodeGroups[].launchTemplate.id"), "{fields:?}");
    let is_excused = |field: &str| {
        let is_within =
            |outer: &String| field.strip_prefix(outer).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        INERT.iter().any(|(inert, _)| *inert == field) || refused.iter().any(is_within)
    };
    let idle: Vec<_> = fields.iter().filter(|field| !proven.contains(field.as_str()) && !is_excused(field)).collect();
    assert!(idle.is_empty(), "nothing shows that these fields do anything: {idle:#?}");
    let stale: Vec<_> = INERT.iter().filter(|(inert, _)| !fields.iter().any(|field| field == inert)).collect();
    assert!(stale.is_empty(), "these are not fields: {stale:?}");
}
