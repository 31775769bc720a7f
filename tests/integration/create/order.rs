//! Nothing that needs the cluster is asked for before it is ACTIVE and healthy, and hooks ride in the create call.

use crate::support::*;

#[test]
fn no_node_call_comes_before_active_and_healthz_whatever_is_given() {
    let trials = (0..16).map(|mix| (format!("mix {mix:04b}"), mix)).collect();
    trials::run(trials, |mix: u8| {
        let aws = Account::new();
        let vpc = aws.existing_vpc();
        let choices = [
            format!("iam: {{serviceRoleARN: '{}'}}", aws.existing_cluster_role("theirs")),
            format!("vpc: {{securityGroup: {}}}", aws.existing_security_group(&vpc.id, "theirs")),
            "accessConfig: {manageAwsAuth: false}".to_owned(),
        ];
        let role = (mix & 8 > 0).then(|| aws.existing_node_role("nodes"));
        let group =
            json!({"managedNodeGroups": [{"name": "general", "desiredCapacity": 1, "iam": {"instanceRoleARN": role}}]});
        let mut parts = vec![vpc.yaml(), LEAN_ADDONS.to_owned(), group.to_string()];
        parts.extend(choices.into_iter().enumerate().filter(|(bit, _)| mix >> bit & 1 > 0).map(|(_, part)| part));
        aws.file(&merged(&parts.iter().map(String::as_str).collect::<Vec<_>>())).up();
        aws.calls().assert_order(&["CreateCluster", "ClusterActive", "CreateNodegroup"]);
        aws.calls().assert_order(&["GET /healthz", "CreateNodegroup", "NodeReady"]);
    });
}

#[test]
fn twelve_groups_with_no_hooks_launch_in_one_run_with_no_hook_field_or_call() {
    let aws = Account::new();
    let group = |number: usize| {
        let spot = json!({"instanceTypes": ["m5.large", "m5a.large"], "onDemandPercentageAboveBaseCapacity": 0});
        json!({
            "name": format!("group-{number}"),
            "desiredCapacity": 1,
            "instancesDistribution": number.is_multiple_of(3).then_some(spot),
            "lifecycleHooks": number.is_multiple_of(2).then_some(json!([])),
        })
    };
    aws.file(&lean(&json!({"nodeGroups": (0..12).map(group).collect::<Vec<_>>()}).to_string())).up();
    assert_eq!(aws.ready_nodes().len(), 12);
    aws.assert_plan_empty();
    let calls = aws.calls();
    assert_eq!(calls.count("CreateAutoScalingGroup"), 12);
    assert!(calls.iter().all(|call| !call.action.contains("LifecycleHook")), "{calls}");
    assert!(calls.mentioning("LifecycleHook").is_empty());
}

#[test]
fn the_first_instance_of_either_kind_of_group_meets_its_launch_hook() {
    let aws = Account::new();
    aws.settings(json!({"heartbeatScale": 0.05}));
    let hooks = |result| {
        json!([{
            "lifecycleHookName": "warm",
            "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING",
            "heartbeatTimeout": 60,
            "defaultResult": result,
        }])
    };
    let file = |result| {
        let group = |name| json!([{"name": name, "desiredCapacity": 1, "lifecycleHooks": hooks(result)}]);
        lean(&json!({"managedNodeGroups": group("general"), "nodeGroups": group("batch")}).to_string())
    };
    aws.file(&file("ABANDON")).plan().says(&["warning: launch hook \"warm\"", "defaults to ABANDON"]);
    aws.file(&file("CONTINUE")).up();

    let calls = aws.calls();
    assert_eq!(calls.only("CreateAutoScalingGroup")["LifecycleHookSpecificationList"][0]["LifecycleHookName"], "warm");
    assert!(text(&calls.only("PutLifecycleHook")["AutoScalingGroupName"]).contains("general"));
    assert_eq!((calls.count("InstanceLaunched"), calls.count("InstanceHeld")), (2, 2));
    let states = aws.auto_scaling_groups().into_iter().map(|group| group["Instances"][0]["LifecycleState"].clone());
    assert_eq!(states.collect::<Vec<_>>(), ["InService", "InService"], "a held instance is no capacity");
    aws.assert_converged();
}

#[test]
fn eks_refuses_a_group_before_active_and_an_unmapped_node_never_joins() {
    let aws = Account::new();
    aws.delays(json!({"cluster": 600}));
    let role = aws.existing_node_role("nodes");
    let file = "{accessConfig: {authenticationMode: CONFIG_MAP}, nodeGroups: [{name: batch, minSize: 0, maxSize: 1}]}";
    let running = aws.file(&lean(file)).spawn_up("");
    let subnets = aws.wait_for_call("CreateCluster").params["resourcesVpcConfig"]["subnetIds"].take();
    let early = json!({"clusterName": CLUSTER, "nodegroupName": "early", "nodeRole": role, "subnets": subnets});
    assert!(text(&aws.try_call("eks", "CreateNodegroup", early).unwrap_err()["message"]).contains("ACTIVE"));
    aws.delays(json!({"cluster": 0}));
    running.wait().ok();

    aws.kube("DELETE", AWS_AUTH, Value::Null);
    let group = aws.auto_scaling_groups()[0]["AutoScalingGroupName"].take();
    aws.call("autoscaling", "SetDesiredCapacity", json!({"AutoScalingGroupName": group, "DesiredCapacity": 1}));
    wait_until("the refusal", || aws.instances().iter().any(|it| it["problem"].to_string().contains("map")));
    assert!(aws.nodes().is_empty());
    aws.up();
    assert_eq!(aws.ready_nodes().len(), 1);
}
