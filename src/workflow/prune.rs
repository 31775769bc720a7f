//! The end of `up`: what the spec's parts no longer use goes, and under `--prune` so do parts that left it.

use std::collections::BTreeMap;

use super::sweep::{self, Inside, Manner, Reach};
use crate::error::{Problem, Result};
use crate::identity::Part;
use crate::plan::{Action, Kind};
use crate::resources::access::Authorized;
use crate::resources::{Job, Owned};
use crate::run::Claims;

enum Fate {
    Stays,
    /// Nothing uses it.
    Unused,
    /// Its part has left the file.
    Unlisted,
}

pub(super) async fn remove_unused(job: &Job, cluster: &Authorized) -> Result<()> {
    if !job.may_edit(|change| change.action == Action::Delete) {
        return Ok(());
    }
    let inside = Inside::of(job, cluster);
    let reach = Reach {
        every_kind: false,
        oidc_provider: inside.is_none() || !job.claims().is_kept(&Part::OIDC),
        service_accounts: job.options.prune || job.has_workload_identity(),
    };
    let mut ours = sweep::list_within(job, inside.as_ref(), reach).await?;
    ours.retain(|item| item.mark.owner == job.identity.owner);

    let claims = job.claims().clone();
    let (mut doomed, mut unlisted) = (Vec::new(), Vec::new());
    for item in ours {
        match fate(&claims, &item, inside.is_some()) {
            Fate::Stays => {}
            Fate::Unlisted if !job.options.prune => unlisted.push(item),
            Fate::Unused | Fate::Unlisted => doomed.push(item),
        }
    }
    // What this run has made is in the list too, and was not there to be planned.
    doomed.retain(|item| job.may_edit(|change| change.action == Action::Delete && change.resource == item.resource));
    sweep::spare_shared_access(job, &mut doomed).await?;

    note_unlisted(job, &unlisted);
    let is_callers =
        |item: &&Owned| matches!(item.resource.kind, Kind::AccessEntry | Kind::AwsAuth) && job.caller.is(&item.id);
    for item in doomed.iter().filter(is_callers) {
        let problem = Problem::new(format!("pruning {} would take away the caller's own access", item.resource));
        job.refuse_disruption(problem.with_hint("list it in the file"))?;
    }
    sweep::delete(job, inside.as_ref(), &doomed, Manner::Drain).await
}

fn fate(claims: &Claims, item: &Owned, cluster_ran: bool) -> Fate {
    let part = &item.mark.part;
    if claims.is_used(item.resource.kind, &item.id) {
        Fate::Stays
    } else if claims.is_described(part) || (*part == Part::OIDC && !cluster_ran) {
        // A provider from before the cluster trusts the issuer of one that is gone.
        Fate::Unused
    } else if claims.is_kept(part) {
        Fate::Stays
    } else if part.is_node_access() {
        Fate::Unused
    } else if part.is_listable() {
        Fate::Unlisted
    } else {
        Fate::Stays
    }
}

/// One note for each part, by its topmost resource.
fn note_unlisted(job: &Job, unlisted: &[Owned]) {
    let mut topmost = BTreeMap::new();
    for item in unlisted {
        let top = topmost.entry(&item.mark.part).or_insert(&item.resource);
        *top = (*top).max(&item.resource);
    }
    for resource in topmost.values() {
        job.note(format!("{resource} is not in the file, and stays; --prune deletes it"));
    }
}
