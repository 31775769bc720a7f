//! aws-auth is merged, entries are kept apart, and no one is locked out.

use crate::support::*;

fn subjects(aws: &Account, list: &str) -> Vec<String> {
    let subject =
        |row: &Value| text([&row["rolearn"], &row["userarn"], row].into_iter().find(|it| it.is_string()).unwrap());
    aws.aws_auth(list).iter().map(subject).collect()
}

#[test]
fn aws_auth_is_merged_changed_and_pruned_around_other_peoples_rows() {
    let aws = Account::new();
    let arn = |name: &str| format!("arn:aws:iam::{}:{name}", aws.id);
    let file = |mappings: Value| lean(&json!({"iamIdentityMappings": mappings}).to_string());
    let ops = |group: &str| json!({"arn": arn("role/team/ops"), "groups": [group]});
    aws.file(&file(json!([]))).up();
    let theirs = format!("- {{rolearn: '{}', username: them, note: kept}}", arn("role/theirs"));
    let map = json!({"metadata": {"name": "aws-auth"}, "data": {"mapRoles": theirs}});
    aws.kube("POST", "/api/v1/namespaces/kube-system/configmaps", map);

    aws.fault(json!({"action": format!("PUT {AWS_AUTH}"), "kind": "error", "status": 409, "times": 2}));
    aws.file(&file(json!([ops("ops"), {"arn": arn("user/ann"), "username": "ann"}, {"account": "012345678901"}]))).up();
    assert_eq!(aws.fault_hits(), 2);
    assert_eq!(subjects(&aws, "mapRoles"), [arn("role/theirs"), arn("role/ops")]);
    assert_eq!(subjects(&aws, "mapUsers"), [arn("user/ann")]);
    assert_eq!(subjects(&aws, "mapAccounts"), ["012345678901"]);
    aws.assert_converged();

    aws.file(&file(json!([ops("admins")]))).up().says(&["groups: ops → admins", "--prune deletes it"]);
    assert_eq!(subjects(&aws, "mapUsers").len(), 1);
    aws.up_with("--prune");
    assert!(subjects(&aws, "mapUsers").is_empty() && subjects(&aws, "mapAccounts").is_empty());
    assert_eq!(aws.aws_auth("mapRoles")[0]["note"], "kept");

    aws.file(&file(json!([{"arn": arn("role/theirs"), "username": "us"}]))).assert_refused("", &["already maps"]);
    aws.settings(json!({"endpointFault": "refused"}));
    aws.file(&file(json!([ops("admins")]))).plan().says(&["unchecked: aws-auth"]).never_says(&["No changes."]);
}

#[test]
fn the_creator_may_be_listed_and_another_principal_sees_an_empty_plan() {
    let aws = Account::new();
    let other = aws.acting_as(json!({"name": "ops", "kind": "role", "path": "/team/"}));
    let policy = json!({"policyARN": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", "accessScope": {"type": "cluster"}});
    let entry = |who: &Account| json!({"principalARN": who.principal.arn, "accessPolicies": [policy]});
    let file = |entries: Value| lean(&json!({"accessConfig": {"accessEntries": entries}}).to_string());
    aws.file(&file(json!([entry(&aws), entry(&other)]))).up();
    aws.assert_converged();
    other.assert_converged();

    other
        .file(&file(json!([entry(&aws)])))
        .assert_refused("--prune", &["the caller's own access", "--allow-disruption"]);
    aws.up_with("--prune");
    assert_eq!(aws.calls().only("DeleteAccessEntry")["principalArn"], other.principal.arn);
}

#[test]
fn the_mode_moves_forward_a_step_at_a_time_and_strands_no_one() {
    let aws = Account::new();
    let file = |mode: &str, rest: &str| {
        lean(&merged(&[
            &format!(
                "{{accessConfig: {{authenticationMode: {mode}}}, nodeGroups: [{{name: batch, desiredCapacity: 1}}]}}"
            ),
            rest,
        ]))
    };
    let ann = format!("iamIdentityMappings: [{{arn: 'arn:aws:iam::{}:user/ann', username: ann}}]", aws.id);
    aws.file(&file("CONFIG_MAP", &ann)).up();
    assert_eq!(aws.calls().count("CreateAccessEntry"), 0);

    aws.file(&file("API", "")).assert_refused("", &["user/ann", "have no access entry", "--allow-disruption"]);
    let calls = aws.calls_during(|| aws.up_with("--allow-disruption")).edits();
    assert_eq!(calls.actions(), ["UpdateClusterConfig", "CreateAccessEntry", "UpdateClusterConfig"]);
    assert_eq!(aws.describe_cluster()["accessConfig"]["authenticationMode"], "API");
    aws.assert_converged();
    aws.file(&file("API_AND_CONFIG_MAP", "")).assert_refused("", &["no way back"]);
}

#[test]
fn nodes_wait_for_whoever_writes_aws_auth() {
    let aws = Account::new();
    let role = aws.existing_node_role("nodes");
    let group = json!([{"name": "batch", "desiredCapacity": 1, "iam": {"instanceRoleARN": role}}]);
    let file =
        json!({"accessConfig": {"authenticationMode": "CONFIG_MAP", "manageAwsAuth": false}, "nodeGroups": group});
    aws.file(&lean(&file.to_string())).up_with("--until control-plane");
    aws.try_up("--timeout 2s").fails(&["did not map the nodes' roles", &role]);
    assert_eq!(aws.calls().named("CreateAutoScalingGroup").len(), 0);

    let rows = json!([{"rolearn": role, "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}]);
    let map = json!({"metadata": {"name": "aws-auth"}, "data": {"mapRoles": rows.to_string()}});
    aws.kube("POST", "/api/v1/namespaces/kube-system/configmaps", map);
    aws.up();
    assert_eq!(aws.ready_nodes().len(), 1);
    assert!(aws.calls().service("kubernetes").writes().is_empty());
}
