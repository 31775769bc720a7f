//! What cannot work is refused before the first write, with its file, line and field.

use crate::support::*;

#[test]
fn what_aws_would_reject_later_is_refused_at_once() {
    let aws = Account::new();
    let group = |fields: &str| format!("nodeGroups: [{{name: batch, {fields}}}]");
    let arm_image = aws.control("POST", "images", json!({"amiType": "AL2023_ARM_64_STANDARD"}))["id"].take();
    let cases = [
        ("metadata: {version: '1.99'}".to_owned(), "does not offer Kubernetes 1.99"),
        ("metadata: {accountID: '999999999999'}".to_owned(), "the file is for account 999999999999"),
        ("availabilityZones: [us-west-2a, us-west-2z]".to_owned(), "cannot use zone us-west-2z"),
        ("accessConfig: {bootstrapClusterCreatorAdminPermissions: false}".to_owned(), "no access entry is for"),
        ("{existingCluster: true, metadata: {owner: gpu}}".to_owned(), "there is no cluster"),
        (format!("iam: {{serviceRoleARN: 'arn:aws:iam::{}:role/absent'}}", aws.id), "there is no role"),
        (group("instanceType: z9.huge"), "has no instance type z9.huge"),
        (group("instancesDistribution: {instanceTypes: [m5.large, m7g.large]}"), "no one image runs on all"),
        (group("efaEnabled: true"), "Elastic Fabric Adapter"),
        (group("ssh: {publicKeyName: absent}"), "there is no key pair absent"),
        (group("ssh: {publicKeyPath: absent.pub}"), "cannot use absent.pub"),
        (group("placement: {groupName: absent}"), "there is no placement group"),
        (group("ami: ami-0123456789abcdef0"), "there is no image"),
        (group(&format!("ami: {arm_image}")), "is for arm64"),
        (group("securityGroups: {attachIDs: [sg-0123456789abcdef0]}"), "there is no sg-0123456789abcdef0"),
        (merged(&["vpc: {nat: {gateway: Disable}}", &group("privateNetworking: true")]), "could not reach AWS"),
        (
            "managedNodeGroups: [{name: a, launchTemplate: {id: lt-0123456789abcdef0}}]".to_owned(),
            "there is no version",
        ),
        ("managedNodeGroups: [{name: a, releaseVersion: 1.33.0-20250101}]".to_owned(), "is no release for"),
    ];
    for (file, reason) in cases {
        aws.file(&file).assert_refused("", &[reason, "cluster.yaml:", "hint:"]);
    }
    aws.settings(json!({"elasticIpQuota": 2}));
    aws.file("vpc: {nat: {gateway: HighlyAvailable}}").assert_refused("", &["3 more Elastic IPs"]);
}

#[test]
fn a_given_network_is_checked_and_every_problem_listed() {
    let aws = Account::new();
    let vpc = aws.existing_vpc();
    aws.call("ec2", "ModifyVpcAttribute", json!({"VpcId": vpc.id, "EnableDnsHostnames": {"Value": false}}));
    aws.call(
        "ec2",
        "DeleteRoute",
        json!({"RouteTableId": vpc.private_route_table, "DestinationCidrBlock": "0.0.0.0/0"}),
    );
    let groups = "nodeGroups: [{name: a, privateNetworking: true}, {name: b, subnets: [subnet-0123456789abcdef0]}]";
    aws.file(&merged(&[&vpc.yaml(), groups]));
    aws.assert_refused("", &["DNS hostnames off", "has no route out", "nodeGroups[1].subnets"]);
}

#[test]
fn a_cluster_or_role_of_the_same_name_is_left_alone() {
    let aws = Account::new();
    aws.existing_node_role("taken");
    aws.file("nodeGroups: [{name: batch, iam: {instanceRoleName: taken}}]")
        .assert_refused("", &["role \"taken\" exists"]);
    aws.foreign_cluster(&aws.existing_vpc());
    aws.file("").assert_refused("", &["eksup did not make it", "existingCluster"]);
    aws.try_down("").fails(&["eksup did not make it"]);
    aws.calls().assert_no_writes();
}
