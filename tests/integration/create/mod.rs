//! The main job: a cluster is built in order, in one run, and bad input stops it before any write.

mod access;
mod order;
mod probe;
mod refusals;
mod storage;

use crate::support::*;

#[test]
fn one_run_gives_ready_nodes_a_second_writes_nothing_and_down_leaves_nothing() {
    let aws = Account::new();
    let before = aws.inventory();
    aws.file(
        "
        vpc: {nat: {gateway: HighlyAvailable}}
        iam: {serviceRolePermissionsBoundary: 'arn:aws:iam::aws:policy/PowerUserAccess'}
        managedNodeGroups: [{name: general, desiredCapacity: 1, privateNetworking: true, labels: {tier: web}}]
        nodeGroups:
          - {name: plain, desiredCapacity: 1, instanceType: m7g.large, taints: {arm: 'yes:NoSchedule'}}
          - name: hooked
            desiredCapacity: 1
            lifecycleHooks: [{lifecycleHookName: drain, lifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING'}]",
    );
    aws.up();
    let calls = aws.calls();
    calls.assert_order(&["CreateCluster", "ClusterActive", "CreateAccessEntry", "CreateAddon", "CreateNodegroup"]);
    calls.assert_order(&["GET /healthz", "POST */configmaps", "CreateAutoScalingGroup"]);
    assert_eq!(calls.count("CreateNatGateway"), 3);

    let listed = aws.kubectl("get nodes --no-headers").ok().stdout;
    assert_eq!(listed.lines().filter(|line| line.contains(" Ready ")).count(), 3, "{listed}");
    assert_eq!(aws.kubectl("get nodes --no-headers -l tier=web").ok().stdout.lines().count(), 1);
    aws.kubectl("get nodes -l kubernetes.io/arch=arm64 -o jsonpath={..taints}").ok().says(&["\"arm\""]);
    let mode = std::os::unix::fs::PermissionsExt::mode(&aws.path("kubeconfig").metadata().unwrap().permissions());
    assert_eq!(mode & 0o777, 0o600);

    aws.assert_converged();
    aws.down();
    aws.assert_inventory(&before);
}

#[test]
fn arns_follow_the_partition() {
    for (region, partition) in [("cn-north-1", "aws-cn"), ("us-gov-west-1", "aws-us-gov")] {
        let aws = Account::new().in_region(region);
        let before = aws.inventory();
        aws.file("nodeGroups: [{name: batch, desiredCapacity: 1}]").up();
        let writes = aws.calls().edits();
        assert!(writes.mentioning("arn:aws:").is_empty(), "{}", writes.mentioning("arn:aws:"));
        assert!(!writes.mentioning(&format!("arn:{partition}:iam::aws:policy/")).is_empty());
        assert_eq!(aws.ready_nodes().len(), 1);
        aws.down();
        aws.assert_inventory(&before);
    }
}

#[test]
fn until_stops_early_and_the_next_run_finishes() {
    let aws = Account::new();
    aws.file(&lean("nodeGroups: [{name: batch, desiredCapacity: 1}]"));
    aws.up_with("--until control-plane");
    assert_eq!(aws.calls().count("CreateAccessEntry"), 0);
    aws.up_with("--until access");
    assert_eq!((aws.calls().count("CreateAccessEntry"), aws.calls().count("CreateAutoScalingGroup")), (1, 0));
    aws.up();
    assert_eq!(aws.ready_nodes().len(), 1);
    aws.assert_converged();
}

#[test]
fn up_fails_with_awss_reason_for_each_group_that_gets_no_nodes() {
    let aws = Account::new();
    aws.settings(json!({"unavailableInstanceTypes": ["c5.large"], "delays": {"join_timeout": 2}}));
    aws.file(&lean(
        "{managedNodeGroups: [{name: general, instanceType: c5.large}], nodeGroups: [{name: batch, instanceType: c5.large}]}",
    ));
    aws.up_with("--until access");
    aws.try_up("--timeout 12s").fails(&[
        "\"general\": it is CREATE_FAILED",
        "\"batch\" did not get its nodes Ready",
        "capacity",
    ]);
}
