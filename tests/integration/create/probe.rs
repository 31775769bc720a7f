//! The `/healthz` probe names what is wrong, and `--skip-kubernetes` is the only way past it.

use crate::support::*;

const ONE: &str = "nodeGroups: [{name: batch, desiredCapacity: 1}]";

#[test]
fn each_outage_is_named_no_node_launches_and_the_next_run_resumes() {
    let aws = Account::new();
    let narrow = "vpc: {publicAccessCIDRs: [203.0.113.0/24], clusterEndpoints: {privateAccess: true}}";
    aws.file(&lean(&merged(&[ONE, narrow]))).up_with("--until control-plane");
    let outages = [
        ("refused", ["refused the connection", "publicAccessCIDRs"]),
        ("timeout", ["timed out", "publicAccessCIDRs"]),
        ("certificate", ["does not check against the cluster's CA", "proxy"]),
        ("status", ["status 500", "control plane"]),
    ];
    for (fault, words) in outages {
        aws.settings(json!({"endpointFault": fault}));
        aws.try_up("--timeout 2s").fails(&["is ACTIVE, but its API did not answer"]).says(&words);
    }
    assert_eq!(aws.calls().named("CreateAutoScalingGroup").len(), 0);
    aws.settings(json!({"endpointFault": null}));
    aws.up();
    assert_eq!((aws.ready_nodes().len(), aws.calls().count("CreateCluster")), (1, 1));
}

#[test]
fn a_private_cluster_needs_skip_kubernetes_and_then_nothing_that_drains() {
    let aws = Account::new();
    let before = aws.inventory();
    let file = |size| {
        let group = json!([{"name": "batch", "desiredCapacity": 1, "privateNetworking": true, "volumeSize": size}]);
        merged(&[LEAN_ADDONS, &json!({"privateCluster": {"enabled": true}, "nodeGroups": group}).to_string()])
    };
    aws.file(&file(80)).assert_refused("", &["cannot be reached from here", "--skip-kubernetes"]);
    aws.up_with("--skip-kubernetes").says(&["unchecked"]);
    let calls = aws.calls();
    assert!(calls.service("kubernetes").is_empty());
    assert_eq!(calls.only("CreateCluster")["resourcesVpcConfig"]["endpointPublicAccess"], false);
    wait_until("the node", || aws.ready_nodes().len() == 1);
    aws.try_plan("--skip-kubernetes --detailed-exitcode").ok().never_says(&["No changes."]);

    aws.file(&file(90)).assert_refused("--skip-kubernetes", &["must be drained"]);
    aws.try_down("--skip-kubernetes").ok();
    aws.assert_inventory(&before);
    aws.file("accessConfig: {authenticationMode: CONFIG_MAP}")
        .assert_refused("--skip-kubernetes", &["needs access entries"]);
}

#[test]
fn the_plan_warns_of_nodes_that_a_narrow_endpoint_shuts_out() {
    let aws = Account::new();
    aws.file("{vpc: {publicAccessCIDRs: [203.0.113.0/24]}, nodeGroups: [{name: batch, privateNetworking: true}]}");
    aws.plan().says(&["warning: nodes cannot join"]);
}
