//! Other clusters, namesakes and look-alikes survive `down` and `--prune`.

use super::*;

#[test]
fn neighbours_survive_in_an_account_where_every_list_is_paged() {
    let aws = Account::new();
    aws.settings(json!({"pageSize": 2, "vpcQuota": 10}));
    let file = lean(
        "{iam: {withOIDC: true}, managedNodeGroups: [{name: a, desiredCapacity: 1}], nodeGroups: [{name: b, desiredCapacity: 1}]}",
    );
    let (beside, elsewhere) = (aws.named("demo-2"), aws.in_region("eu-west-1"));
    for running in [beside.file(&file).spawn_up(""), elsewhere.file(&file.replace(REGION, "eu-west-1")).spawn_up("")] {
        running.wait().ok();
    }
    for number in 0..3 {
        aws.existing_node_role(&format!("eksup-demo-nodes-b-0000000{number}"));
        let tags =
            tagged("vpc", &[("Name", "demo/vpc"), ("eksup:cluster", "demo"), ("kubernetes.io/cluster/demo", "owned")]);
        aws.call("ec2", "CreateVpc", json!({"CidrBlock": "192.168.0.0/16", "TagSpecifications": tags}));
    }
    let before = (aws.inventory(), elsewhere.inventory());

    aws.file(&file).up();
    aws.assert_converged();
    aws.file(&lean("")).up_with("--prune");
    aws.down();
    aws.assert_inventory(&before.0);
    elsewhere.assert_inventory(&before.1);
    beside.assert_plan_empty();
    elsewhere.assert_plan_empty();
}

#[test]
fn what_an_earlier_cluster_left_goes_and_a_namesake_keeps_its_own() {
    let aws = Account::new();
    let vpc = aws.existing_vpc();
    aws.fault(json!({"action": "CreateCluster", "kind": "deny"}));
    aws.file(&lean("")).try_up("").fails(&["eks:CreateCluster"]);
    aws.foreign_cluster(&vpc);
    aws.add_balanced_service();
    aws.call("logs", "CreateLogGroup", json!({"logGroupName": "/aws/eks/demo/cluster"}));
    let before = aws.inventory();

    aws.down().says(&["eksup did not make it; it stays"]);
    let after = aws.inventory();
    assert_eq!(after["vpcs"].len(), before["vpcs"].len() - 1);
    for kind in ["clusters", "loadBalancers", "logGroups", "networkInterfaces"] {
        assert_eq!(after[kind], before[kind], "{kind}");
    }
}
