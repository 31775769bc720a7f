//! The permissions of the AWS Load Balancer Controller, for which AWS has no managed policy.

use super::Scope;
use super::document::{Allow, allow};

const ELB: &str = "elasticloadbalancing";
/// The controller tags what it makes, and may change only what has the tag.
const REQUEST_TAG: &str = "aws:RequestTag/elbv2.k8s.aws/cluster";
const RESOURCE_TAG: &str = "aws:ResourceTag/elbv2.k8s.aws/cluster";

pub(super) fn statements(scope: &Scope) -> Vec<Allow> {
    let linked_role = allow("iam", &["CreateServiceLinkedRole"]).when(
        "StringEquals",
        "iam:AWSServiceName",
        "elasticloadbalancing.amazonaws.com",
    );
    let mut statements = vec![linked_role, discovery(), protection()];
    statements.extend(security_groups(scope));
    statements.extend(balancers(scope));
    statements.extend(listeners(scope));
    statements
}

fn discovery() -> Allow {
    let network = [
        "DescribeAccountAttributes",
        "DescribeAddresses",
        "DescribeAvailabilityZones",
        "DescribeCoipPools",
        "DescribeInstances",
        "DescribeInternetGateways",
        "DescribeIpamPools",
        "DescribeNetworkInterfaces",
        "DescribeRouteTables",
        "DescribeSecurityGroups",
        "DescribeSubnets",
        "DescribeTags",
        "DescribeVpcPeeringConnections",
        "DescribeVpcs",
        "GetCoipPoolUsage",
        "GetSecurityGroupsForVpc",
    ];
    allow("ec2", &network)
        .and(ELB, &["Describe*"])
        .and("acm", &["DescribeCertificate", "ListCertificates"])
        .and("iam", &["GetServerCertificate", "ListServerCertificates"])
        .and("cognito-idp", &["DescribeUserPoolClient"])
}

fn protection() -> Allow {
    let web_acls = ["AssociateWebACL", "DisassociateWebACL", "GetWebACL", "GetWebACLForResource"];
    let shield = ["CreateProtection", "DeleteProtection", "DescribeProtection", "GetSubscriptionState"];
    allow("wafv2", &web_acls).and("waf-regional", &web_acls).and("shield", &shield).and(ELB, &["SetWebAcl"])
}

fn security_groups(scope: &Scope) -> [Allow; 4] {
    let groups = [scope.arn("ec2:*:*:security-group/*")];
    [
        // It also opens the nodes' groups, which it did not make, to its balancers.
        allow("ec2", &["AuthorizeSecurityGroupIngress", "CreateSecurityGroup", "RevokeSecurityGroupIngress"]),
        allow("ec2", &["CreateTags"]).on(&groups).when("StringEquals", "ec2:CreateAction", "CreateSecurityGroup").when(
            "Null",
            REQUEST_TAG,
            "false",
        ),
        retagging(allow("ec2", &["CreateTags", "DeleteTags"]).on(&groups)),
        allow("ec2", &["DeleteSecurityGroup"]).when("Null", RESOURCE_TAG, "false"),
    ]
}

fn balancers(scope: &Scope) -> [Allow; 5] {
    let arn = |resource| scope.arn(&format!("{ELB}:*:*:{resource}"));
    let tagged = ["loadbalancer/app/*/*", "loadbalancer/net/*/*", "targetgroup/*/*"].map(arn);
    let creations = ["CreateLoadBalancer", "CreateTargetGroup"];
    let changes = [
        "DeleteLoadBalancer",
        "DeleteTargetGroup",
        "ModifyCapacityReservation",
        "ModifyIpPools",
        "ModifyListenerAttributes",
        "ModifyLoadBalancerAttributes",
        "ModifyTargetGroup",
        "ModifyTargetGroupAttributes",
        "SetIpAddressType",
        "SetSecurityGroups",
        "SetSubnets",
    ];
    [
        allow(ELB, &creations).when("Null", REQUEST_TAG, "false"),
        allow(ELB, &["AddTags"])
            .on(&tagged)
            .when("StringEquals", "elasticloadbalancing:CreateAction", creations.as_slice())
            .when("Null", REQUEST_TAG, "false"),
        retagging(allow(ELB, &["AddTags", "RemoveTags"]).on(&tagged)),
        allow(ELB, &changes).when("Null", RESOURCE_TAG, "false"),
        // A TargetGroupBinding may name a group that someone else made.
        allow(ELB, &["DeregisterTargets", "RegisterTargets"]).on([arn("targetgroup/*/*")]),
    ]
}

fn listeners(scope: &Scope) -> [Allow; 2] {
    let changes = [
        "AddListenerCertificates",
        "CreateListener",
        "CreateRule",
        "DeleteListener",
        "DeleteRule",
        "ModifyListener",
        "ModifyRule",
        "RemoveListenerCertificates",
        "SetRulePriorities",
    ];
    let kinds = ["listener/app", "listener/net", "listener-rule/app", "listener-rule/net"];
    let arns = kinds.map(|kind| scope.arn(&format!("{ELB}:*:*:{kind}/*/*/*")));
    [allow(ELB, &changes), allow(ELB, &["AddTags", "RemoveTags"]).on(arns)]
}

/// Any tag but the controller's own, on what already has that one.
fn retagging(statement: Allow) -> Allow {
    statement.when("Null", REQUEST_TAG, "true").when("Null", RESOURCE_TAG, "false")
}
