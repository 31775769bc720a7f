//! Plans, exit statuses and JSON, as a pipeline uses them.

use super::{json_lines, source};
use crate::support::*;

#[test]
fn plan_of_the_basic_example_reads_well() {
    let aws = Account::new();
    aws.write(FILE, source("examples/basic.yaml"));
    let fingerprint = text(&aws.try_plan("-o json").ok().json()["fingerprint"]);
    let plan = aws.try_plan("--detailed-exitcode").exits(2);
    assert_eq!(plan.stderr, "");
    insta::assert_snapshot!("plan", plan.stdout.replace(&aws.id, "[account]").replace(&fingerprint, "[fingerprint]"));
    aws.calls().assert_no_writes();
}

#[test]
fn pipeline_gets_the_reviewed_plan_and_nothing_but_json() {
    let aws = Account::new();
    aws.file("managedNodeGroups: [{name: general, desiredCapacity: 1}]");
    let fingerprint = text(&aws.try_plan("-o json").ok().json()["fingerprint"]);
    let refused = json_lines(&aws.assert_refused("-o json --expect 0123456789abcdef", &[&fingerprint]));
    assert_eq!(refused.last().unwrap()["kind"], "stale-plan");

    let flags = format!("-o json --until control-plane --no-kubeconfig --expect {fingerprint}");
    let stopped = json_lines(&aws.up_with(&flags)).pop().unwrap();
    assert_eq!((&stopped["type"], &stopped["arn"]), (&json!("stopped"), &aws.describe_cluster()["arn"]));
    assert!(aws.nodegroups().is_empty() && !aws.path("kubeconfig").exists());
    assert!(aws.inventory()["parameters"].is_empty(), "a run that stops early gives its lease back");

    // The cluster is finished although the kubeconfig cannot be written.
    aws.write("broken", "- not a kubeconfig");
    let up = aws.try_up("-o json --kubeconfig broken").fails(&["cannot update the kubeconfig"]);
    let lines = json_lines(&up);
    let mut types: Vec<String> = lines.iter().map(|line| text(&line["type"])).filter(|it| it != "heartbeat").collect();
    types.dedup();
    assert_eq!(types, ["plan", "event", "cluster", "error"]);
    let finished = |line: &&Value| line["kind"] == "edit-finished" && line["resource"] == "node group \"general\"";
    let event = lines.iter().find(finished).unwrap();
    assert_eq!((&event["cluster"], &event["stage"]), (&json!("demo"), &json!("launch-nodes")));
    humantime::parse_rfc3339(&text(&event["time"])).unwrap();

    // With nothing to write, there is nothing to ask.
    let again = aws.eksup("up -f cluster.yaml -o json").ok();
    let (cluster, live) = (json_lines(&again).pop().unwrap(), aws.describe_cluster());
    assert_eq!((&cluster["arn"], &cluster["vpcId"]), (&live["arn"], &live["resourcesVpcConfig"]["vpcId"]));
    assert_eq!(again.stderr, "");

    let down = json_lines(&aws.try_down("-o json").ok());
    assert_eq!((&down[0]["type"], &down[0]["purpose"]), (&json!("plan"), &json!("destroy")));
    assert_eq!((&down.last().unwrap()["type"], &down.last().unwrap()["arn"]), (&json!("destroyed"), &live["arn"]));
    aws.eksup("down --name demo").ok().says(&["Nothing to delete."]);
}
