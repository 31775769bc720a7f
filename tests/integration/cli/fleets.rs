//! Several files, folders and documents in one command.

use super::json_lines;
use crate::support::*;

const BARE: &str = "{addonsConfig: {disableDefaultAddons: true}, vpc: {nat: {gateway: Disable}}}";
const ADDITION: &str =
    "{existingCluster: true, metadata: {owner: guest}, iamIdentityMappings: [{account: '111122223333'}]}";

/// Each file's result, from the closing table.
fn results(outcome: &Outcome) -> Vec<String> {
    let table = json_lines(outcome).pop().unwrap();
    items(&table["results"]).iter().map(|row| format!("{} {}", text(&row["file"]), text(&row["result"]))).collect()
}

#[test]
fn one_failure_stops_no_other_cluster_and_files_of_one_cluster_run_in_turn() {
    let aws = Account::new();
    std::fs::create_dir(aws.path("fleet")).unwrap();
    let additions = [cluster_yaml("west", REGION, ADDITION), cluster_yaml("doomed", REGION, ADDITION)];
    aws.write("fleet/a.yaml", additions.join("\n---\n"));
    aws.write(
        "fleet/b.yml",
        [cluster_yaml("west", REGION, BARE), cluster_yaml("doomed", REGION, BARE)].join("\n---\n"),
    );
    aws.write("fleet/c.yaml", "kind: [");
    aws.write("fleet/notes.txt", "not a cluster file");
    aws.write("east.yaml", cluster_yaml("west", "us-east-2", BARE));
    let files = "-f fleet -f east.yaml";
    insta::assert_snapshot!(aws.eksup(&format!("validate {files}")).fails(&["fleet/c.yaml:"]).stdout.trim(), @r"
    CLUSTER  REGION     FILE            RESULT
    west     us-west-2  fleet/a.yaml#1  valid
    doomed   us-west-2  fleet/a.yaml#2  valid
    west     us-west-2  fleet/b.yml#1   valid
    doomed   us-west-2  fleet/b.yml#2   valid
    -        -          fleet/c.yaml    failed
    west     us-east-2  east.yaml       valid
    ");
    let planned = aws.eksup("plan -f fleet/b.yml -f east.yaml --detailed-exitcode --parallel 1").exits(2);
    planned.says(&["== east.yaml", "edits pending", "FINGERPRINT"]);

    aws.fault(json!({"action": "CreateCluster", "match": "doomed", "kind": "deny"}));
    let up = aws.eksup(&format!("up {files} --yes -o json")).fails(&["fleet/b.yml#2: ", "eks:CreateCluster"]);
    let expected = [
        "fleet/a.yaml#1 applied",
        "fleet/a.yaml#2 skipped",
        "fleet/b.yml#1 applied",
        "fleet/b.yml#2 failed",
        "fleet/c.yaml failed",
        "east.yaml applied",
    ];
    assert_eq!(results(&up), expected);
    let lines = json_lines(&up);
    let first_done = lines.iter().position(|line| line["type"] == "cluster").unwrap();
    for region in [REGION, "us-east-2"] {
        let began = |line: &Value| line["kind"] == "edit-started" && line["region"] == region;
        assert!(lines[..first_done].iter().any(began), "{region} did not run beside the other");
    }
    assert_eq!(aws.named("west").aws_auth("mapAccounts").len(), 1);
    let kubeconfig = || std::fs::read_to_string(aws.path("kubeconfig")).unwrap();
    assert!(kubeconfig().contains("eks:us-west-2:") && kubeconfig().contains("eks:us-east-2:"));

    aws.write("guest.yaml", &additions[0]);
    aws.eksup("down -f guest.yaml --yes").ok().says(&["\"west\" in us-west-2 remains"]);
    assert!(kubeconfig().contains("eks:us-west-2:"), "the cluster is still there, and so is its context");
}

#[test]
fn a_file_with_no_region_is_the_same_cluster_as_one_that_names_the_default() {
    let aws = Account::new();
    aws.file(BARE);
    aws.write("other.yaml", "{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig, metadata: {name: demo}}");
    aws.assert_refused("-f other.yaml", &["cluster.yaml and other.yaml both describe cluster \"demo\""]);
}
