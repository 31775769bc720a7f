//! The cluster's own settings, its network and its roles.

use super::*;

#[test]
fn settings_change_one_update_at_a_time_and_a_partial_file_strips_nothing() {
    let aws = Account::new();
    let group = "nodeGroups: [{name: batch, desiredCapacity: 1}]";
    aws.file(&lean(group)).up();
    aws.file(&lean(&merged(&[group, "vpc: {publicAccessCIDRs: [203.0.113.0/24]}"])));
    aws.assert_refused("", &["may shut them out", "--allow-disruption"]);

    let settings = "
        metadata: {tags: {team: web}}
        deletionProtection: true
        cloudWatch: {clusterLogging: {enableTypes: [audit], logRetentionInDays: 7}}
        vpc: {clusterEndpoints: {privateAccess: true}, publicAccessCIDRs: [203.0.113.0/24]}";
    aws.file(&lean(&merged(&[group, settings]))).plan().says(&["logging: none → audit", "(in place)"]);
    let calls = aws.calls_during(|| aws.up());
    let updates = calls.named("UpdateClusterConfig");
    assert!(updates.len() == 4 && updates.iter().all(Call::succeeded), "{updates}");
    let last = calls.edits().last().unwrap().params.clone();
    assert_eq!(last["resourcesVpcConfig"]["publicAccessCidrs"], json!(["203.0.113.0/24"]), "narrowing comes last");

    aws.file(group).assert_converged();
    aws.try_down("").fails(&["deletion protection"]);
    aws.calls().assert_no_writes();
    for (edit, reason) in [
        ("kubernetesNetworkConfig: {serviceIPv4CIDR: 172.31.0.0/16}", "cannot be changed on a live cluster"),
        ("vpc: {cidr: 10.9.0.0/16}", "fixed at creation"),
        ("availabilityZones: [us-west-2a, us-west-2c]", "cannot be dropped"),
    ] {
        aws.file(edit).assert_refused("", &[reason]);
    }
}

#[test]
fn nat_grows_and_shrinks_and_routes_move_before_a_gateway_goes() {
    let aws = Account::new();
    let file = |mode: &str| {
        lean(&format!(
            "{{vpc: {{nat: {{gateway: {mode}}}}}, nodeGroups: [{{name: batch, desiredCapacity: 1, privateNetworking: true}}]}}"
        ))
    };
    aws.file(&file("Single")).up();
    aws.file(&file("HighlyAvailable")).up();
    assert_eq!(aws.inventory()["natGateways"].len(), 2);
    aws.calls_during(|| aws.file(&file("Single")).up()).assert_order(&[
        "ReplaceRoute",
        "DeleteNatGateway",
        "ReleaseAddress",
    ]);
    assert_eq!(aws.inventory()["addresses"].len(), 1);
    aws.assert_converged();
    aws.file(&file("Disable")).assert_refused("", &["could not reach AWS"]);
}

#[test]
fn drift_shows_in_the_plan_and_one_run_mends_it() {
    let aws = Account::new();
    let hook =
        "lifecycleHooks: [{lifecycleHookName: drain, lifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING'}]";
    aws.file(&both(&format!("desiredCapacity: 1, labels: {{tier: web}}, {hook}"))).up();
    let (general, batch) = (aws.nodegroups().remove(0), aws.scaling("batch")["AutoScalingGroupName"].take());
    let role = text(&general["nodeRole"]).rsplit('/').next().unwrap().to_owned();
    let policy = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore";
    aws.call("iam", "DetachRolePolicy", json!({"RoleName": role, "PolicyArn": policy}));
    let unlabel = json!({"clusterName": CLUSTER, "nodegroupName": "general", "labels": {"removeLabels": ["tier"]}});
    aws.call("eks", "UpdateNodegroupConfig", unlabel);
    aws.call(
        "autoscaling",
        "DeleteLifecycleHook",
        json!({"AutoScalingGroupName": batch, "LifecycleHookName": "drain"}),
    );
    aws.call("autoscaling", "UpdateAutoScalingGroup", json!({"AutoScalingGroupName": batch, "MaxSize": 9}));
    aws.kube("DELETE", AWS_AUTH, Value::Null);
    wait_until("the update", || {
        aws.nodegroups()[0]["labels"]["tier"].is_null() && aws.nodegroups()[0]["status"] == "ACTIVE"
    });

    let old = aws.instance_ids();
    let words =
        [policy, "label tier: (none) → web", "+ lifecycle hook \"batch/drain\"", "maxSize: 9 → 1", "+ aws-auth entry"];
    aws.try_plan("--detailed-exitcode").exits(2).says(&words);
    aws.up();
    assert_eq!(aws.instance_ids(), old);
    aws.assert_converged();

    aws.call("autoscaling", "DeleteAutoScalingGroup", json!({"AutoScalingGroupName": batch, "ForceDelete": true}));
    aws.up().says(&["+ self-managed group \"batch\""]);
    assert_eq!(aws.ready_nodes().len(), 2);
    aws.assert_converged();
}
