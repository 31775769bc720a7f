//! `status` answers "why are my nodes not joining?".

use crate::support::*;

const FILE_WITH_BOTH_KINDS: &str = "
accessConfig: {authenticationMode: API}
managedNodeGroups: [{name: general, desiredCapacity: 1}]
nodeGroups: [{name: batch, instanceType: c5.large, minSize: 1, maxSize: 9, privateNetworking: true}]";

fn status_until(aws: &Account, words: &str) -> Outcome {
    wait_for(words, || Some(aws.eksup("status --name demo").ok()).filter(|status| status.mentions(words)))
}

#[test]
fn status_names_each_reason_why_nodes_are_missing() {
    let aws = Account::new();
    aws.file(FILE_WITH_BOTH_KINDS).up();
    aws.clear_calls();
    let healthy = aws.eksup("status -f cluster.yaml").ok().stdout.replace(&aws.id, "[account]");
    insta::assert_snapshot!("status", healthy);

    let is_ours = |group: &Value| text(&group["AutoScalingGroupName"]).starts_with("eksup-");
    let group = aws.auto_scaling_groups().into_iter().find(is_ours).unwrap()["AutoScalingGroupName"].take();
    let grow_to = |size: u32| {
        aws.call(
            "autoscaling",
            "UpdateAutoScalingGroup",
            json!({"AutoScalingGroupName": group, "DesiredCapacity": size}),
        )
    };

    aws.settings(json!({"unavailableInstanceTypes": ["c5.large"]}));
    grow_to(2);
    status_until(&aws, "a launch failed").says(&["✗ self-managed group \"batch\"", "1 of 2 Ready", "capacity"]);

    let entries = items(&aws.call("eks", "ListAccessEntries", json!({"clusterName": CLUSTER}))["accessEntries"]);
    let role = entries.iter().find(|entry| text(entry).contains("batch")).unwrap();
    aws.call("eks", "DeleteAccessEntry", json!({"clusterName": CLUSTER, "principalArn": role}));
    for table in items(&aws.call("ec2", "DescribeRouteTables", json!({}))["RouteTables"]) {
        if items(&table["Routes"]).iter().any(|route| route["NatGatewayId"].is_string()) {
            let route = json!({"RouteTableId": table["RouteTableId"], "DestinationCidrBlock": "0.0.0.0/0"});
            aws.call("ec2", "DeleteRoute", route);
        }
    }
    aws.settings(json!({"unavailableInstanceTypes": []}));
    status_until(&aws, "has no access entry").says(&[&text(role), "has no route out of the VPC"]);

    let hook = json!({
        "AutoScalingGroupName": group,
        "LifecycleHookName": "warm-up",
        "LifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING",
    });
    aws.call("autoscaling", "PutLifecycleHook", hook);
    grow_to(3);
    status_until(&aws, "is held in Pending:Wait by hook \"warm-up\" (ABANDON after 3600s)");
    let report = aws.eksup("status --name demo -o json").ok().json();
    let batch = items(&report["checks"]).into_iter().find(|check| check["name"] == "batch").unwrap();
    assert_eq!((&report["healthy"], &batch["health"]), (&json!(false), &json!("bad")));
    assert_eq!((&batch["nodes"]["wanted"], &batch["nodes"]["held"]), (&json!(3), &json!(1)));

    // What cannot be read is said to be unchecked, and hides nothing else.
    let stranger = aws.acting_as(json!({"name": "stranger", "kind": "user"}));
    stranger.eksup("status --name demo").ok().says(&["✗ access", "cannot list nodes", "readiness unchecked"]);
    aws.settings(json!({"endpointFault": "refused"}));
    aws.fault(json!({"action": "ListAddons", "kind": "deny"}));
    aws.eksup("status --name demo").ok().says(&["✗ probe", "refused the connection", "? add-ons", "warm-up"]);
    aws.calls().assert_no_writes();
}

#[test]
fn list_tells_our_clusters_from_others() {
    let aws = Account::new();
    aws.eksup("list").ok().says(&["No clusters in us-west-2"]);
    aws.eksup("status --name demo").fails(&["no cluster \"demo\" in us-west-2"]);

    aws.settings(json!({"pageSize": 1, "delays": {"cluster": 600}}));
    let (vpc, role) = (aws.existing_vpc(), aws.existing_cluster_role("theirs"));
    let ours = json!({"eksup:cluster": "demo", "eksup:region": REGION, "eksup:owner": "ops", "eksup:id": "cluster"});
    // The second has a copy of the first one's tags, which makes it no one's.
    for name in ["demo", "copy"] {
        let network = json!({"subnetIds": vpc.public});
        aws.call(
            "eks",
            "CreateCluster",
            json!({"name": name, "roleArn": role, "resourcesVpcConfig": network, "tags": ours}),
        );
    }
    insta::assert_snapshot!(aws.eksup("list").ok().stdout.replace(&aws.id, "[account]"), @r#"
    Clusters in us-west-2, account [account]

    NAME  STATUS    VERSION  MADE BY
    copy  CREATING  1.36     something else
    demo  CREATING  1.36     eksup, owner "ops"
    "#);
    let clusters = items(&aws.eksup("list -o json").ok().json()["clusters"]);
    assert_eq!((&clusters[0]["ours"], &clusters[1]["ours"]), (&json!(false), &json!(true)));
    aws.eksup("list --region eu-west-1").ok().says(&["No clusters in eu-west-1"]);
}
