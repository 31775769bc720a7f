//! The reviewed plan is the applied plan.

use eksup::ErrorKind;

use super::scenario::Scenario;
use super::{AT_THE_CLUSTER, SMALL, short_of_a_cluster};
use crate::support::*;

fn fingerprint(aws: &Account) -> String {
    text(&aws.try_plan("-o json").ok().json()["fingerprint"])
}

#[tokio::test]
async fn an_edit_that_the_plan_did_not_show_stops_the_run_and_a_needless_one_is_skipped() {
    let aws = short_of_a_cluster();
    aws.try_up("").fails(AT_THE_CLUSTER);
    let vpc = aws.calls().only("ModifyVpcAttribute")["VpcId"].take();
    let set_hostnames =
        |on| aws.call("ec2", "ModifyVpcAttribute", json!({"VpcId": vpc, "EnableDnsHostnames": {"Value": on}}));
    let (eks, spec) = (aws.provisioner(), aws.spec(SMALL));

    let plan = eks.plan(&spec).await.unwrap();
    set_hostnames(false);
    aws.clear_calls();
    let error = eks.apply(plan).await.unwrap_err();
    assert_eq!((error.kind(), error.resource()), (ErrorKind::StalePlan, Some("VPC \"demo\"")), "{error}");
    assert!(error.to_string().contains("dnsHostnames"), "{error}");
    assert!(aws.calls().edits().is_empty());

    let plan = eks.plan(&spec).await.unwrap();
    assert!(plan.to_string().contains("dnsHostnames"), "{plan}");
    set_hostnames(true);
    let error = eks.apply(plan).await.unwrap_err();
    assert!(error.to_string().contains("eks:CreateCluster"), "{error}");
    assert!(aws.calls().edits().is_empty());
}

#[tokio::test]
async fn down_deletes_nothing_that_was_made_after_its_plan() {
    let aws = short_of_a_cluster();
    aws.fault(json!({"action": "CreateSubnet", "kind": "deny", "times": 4}));
    aws.try_up("").fails(&["ec2:CreateSubnet"]);
    let eks = aws.provisioner();
    let plan = eks.plan_destroy(CLUSTER).await.unwrap();
    aws.try_up("").fails(AT_THE_CLUSTER);
    let subnets = aws.inventory().remove("subnets");
    assert_eq!(eks.destroy(plan).await.unwrap_err().kind(), ErrorKind::StalePlan);
    assert_eq!(aws.inventory().remove("subnets"), subnets);
}

#[test]
fn expect_applies_the_reviewed_plan_whatever_the_autoscaler_did_and_no_other() {
    let (aws, _) = Scenario::Creation.prepare();
    let file = |instance_type: &str, command: &str| {
        let group = json!({
            "name": "general", "instanceType": instance_type, "minSize": 1, "maxSize": 3, "desiredCapacity": 1,
            "preBootstrapCommands": [command],
        });
        aws.file(&merged(&[SMALL, &json!({"managedNodeGroups": [group], "nodeGroups": []}).to_string()]));
    };
    file("m5.large", "echo reviewed");
    let reviewed = format!("--expect {}", fingerprint(&aws));
    // The plan's lines are the same, since they do not show boot data.
    file("m5.large", "echo slipped in");
    aws.assert_refused(&reviewed, &[&fingerprint(&aws)]);
    file("m5.large", "echo reviewed");
    aws.up_with(&reviewed);

    file("c5.large", "echo reviewed");
    let reviewed = format!("--expect {}", fingerprint(&aws));
    let grow = json!({"clusterName": CLUSTER, "nodegroupName": "general", "scalingConfig": {"desiredSize": 2}});
    aws.call("eks", "UpdateNodegroupConfig", grow);
    wait_until("the group to grow", || aws.ready_nodes().len() == 2 && aws.nodegroups()[0]["status"] == "ACTIVE");
    aws.up_with(&reviewed);
    assert_eq!(aws.nodegroups()[0]["scalingConfig"]["desiredSize"], 2);
}
