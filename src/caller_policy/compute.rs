//! The caller's writes to EC2, Auto Scaling and load balancing.

use super::Scope;
use crate::policy::{Allow, allow};

/// What any file may have to prune or tidy.
const EC2_ALWAYS: &[&str] = &[
    "AuthorizeSecurityGroup*",
    "CreateSecurityGroup",
    "CreateTags",
    "DeleteKeyPair",
    "DeleteLaunchTemplate",
    "DeleteNetworkInterface",
    "DeletePlacementGroup",
    "DeleteSecurityGroup",
    "DeleteTags",
    "RevokeSecurityGroup*",
];
const EC2_NEW_VPC: &[&str] = &[
    "AllocateAddress",
    "AssociateRouteTable",
    "AssociateSubnetCidrBlock",
    "AssociateVpcCidrBlock",
    "AttachInternetGateway",
    "CreateEgressOnlyInternetGateway",
    "CreateInternetGateway",
    "CreateNatGateway",
    "CreateRoute",
    "CreateRouteTable",
    "CreateSubnet",
    "CreateVpc",
    "DeleteEgressOnlyInternetGateway",
    "DeleteInternetGateway",
    "DeleteNatGateway",
    "DeleteRoute",
    "DeleteRouteTable",
    "DeleteSubnet",
    "DeleteVpc",
    "DetachInternetGateway",
    "ModifySubnetAttribute",
    "ModifyVpcAttribute",
    "ReleaseAddress",
    "ReplaceRoute",
    "ReplaceRouteTableAssociation",
];
/// EKS and Auto Scaling try `RunInstances` as the caller before they accept a launch template.
const EC2_NODES: &[&str] = &["CreateLaunchTemplate", "CreateLaunchTemplateVersion", "RunInstances"];

const SCALING_ALWAYS: &[&str] = &[
    "*LifecycleHook",
    "CreateOrUpdateTags",
    "DeleteAutoScalingGroup",
    "DeleteTags",
    "ResumeProcesses",
    "SetInstanceProtection",
    "SuspendProcesses",
    "TerminateInstanceInAutoScalingGroup",
    "UpdateAutoScalingGroup",
];
const SCALING_SELF_MANAGED: &[&str] = &["*LoadBalancerTargetGroups", "*MetricsCollection", "CreateAutoScalingGroup"];

pub(super) fn statements(scope: Scope<'_>) -> Vec<Allow> {
    let file = scope.0;
    let groups = || file.groups().map(|(_, group)| group);
    let is_own = !file.is_existing();
    let makes_endpoints = file.private_cluster.enabled == Some(true);
    let needs: [(bool, &str, &[&str]); 9] = [
        (true, "autoscaling", SCALING_ALWAYS),
        (!file.node_groups.is_empty(), "autoscaling", SCALING_SELF_MANAGED),
        (is_own && !file.has_given_network(), "ec2", EC2_NEW_VPC),
        (groups().next().is_some(), "ec2", EC2_NODES),
        (groups().any(|group| group.allows_ssh()), "ec2", &["ImportKeyPair"]),
        (groups().any(|group| group.efa_enabled == Some(true)), "ec2", &["CreatePlacementGroup"]),
        (makes_endpoints, "ec2", &["CreateVpcEndpoint", "ModifyVpcEndpoint"]),
        // For `down`, with what the cluster's controllers leave behind.
        (is_own, "ec2", &["DeleteVpcEndpoints", "TerminateInstances"]),
        (is_own, "elasticloadbalancing", &["DeleteLoadBalancer", "DeleteTargetGroup"]),
    ];
    let needed = needs.into_iter().filter(|(is_needed, ..)| *is_needed);
    let regional = needed.fold(allow("ec2", EC2_ALWAYS), |all, (_, service, actions)| all.and(service, actions));
    // EC2 gives an endpoint its private DNS name as the caller.
    let private_dns = makes_endpoints.then(|| allow("route53", &["AssociateVPCWithHostedZone"]));
    std::iter::once(scope.in_region(regional)).chain(private_dns).collect()
}
