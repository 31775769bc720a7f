//! What each well-known controller needs: AWS's managed policy where one fits, else our own.

use super::document::{Allow, allow};
use super::{Cni, Permissions, Scope, load_balancer};

#[derive(Clone, Copy)]
pub(super) enum Controller {
    AppMesh,
    AppMeshPreview,
    Autoscaler,
    CertManager,
    CloudWatch,
    Ebs,
    Efs,
    /// Mounting a file system that has a policy of its own.
    EfsClient,
    ExternalDns,
    Fsx,
    ImageBuilder,
    LoadBalancer,
    VpcCni(Cni),
    XRay,
}

enum Policy {
    /// One of AWS's, named with its path.
    Managed(&'static str),
    Inline(&'static str, Vec<Allow>),
}

impl Controller {
    pub(super) fn grant(self, scope: &Scope, role: &mut Permissions) {
        match self.policy(scope) {
            Policy::Managed(name) => role.attach(scope, name),
            Policy::Inline(name, statements) => {
                role.embed(name, statements.into_iter().map(Into::into).collect());
            }
        }
    }

    // App Mesh and FSx are inline, so that all of these together fit the quota of ten managed policies.
    fn policy(self, scope: &Scope) -> Policy {
        use Policy::{Inline, Managed};
        match self {
            Self::AppMesh => Inline("app-mesh", app_mesh("appmesh")),
            Self::AppMeshPreview => Inline("app-mesh-preview", app_mesh("appmesh-preview")),
            Self::Autoscaler => Inline("cluster-autoscaler", autoscaler(scope)),
            Self::CertManager => Inline("cert-manager", cert_manager(scope)),
            Self::CloudWatch => Managed("CloudWatchAgentServerPolicy"),
            Self::Ebs => Managed("service-role/AmazonEBSCSIDriverPolicy"),
            Self::Efs => Managed("service-role/AmazonEFSCSIDriverPolicy"),
            Self::EfsClient => Inline("efs-client", efs_client()),
            Self::ExternalDns => Inline("external-dns", external_dns(scope)),
            Self::Fsx => Inline("fsx", fsx(scope)),
            Self::ImageBuilder => Managed("AmazonEC2ContainerRegistryPowerUser"),
            Self::LoadBalancer => Inline("load-balancer-controller", load_balancer::statements(scope)),
            Self::VpcCni(Cni::Ipv4) => Managed("AmazonEKS_CNI_Policy"),
            Self::VpcCni(Cni::Ipv6) => Inline("cni-ipv6", cni_ipv6(scope)),
            Self::XRay => Managed("AWSXRayDaemonWriteAccess"),
        }
    }
}

fn app_mesh(service: &str) -> Vec<Allow> {
    let cloud_map = [
        "CreateService",
        "DeleteService",
        "DeregisterInstance",
        "GetInstance",
        "GetInstancesHealthStatus",
        "GetOperation",
        "GetService",
        "ListInstances",
        "ListNamespaces",
        "ListServices",
        "RegisterInstance",
        "UpdateInstanceCustomHealthStatus",
    ];
    let records =
        ["ChangeResourceRecordSets", "CreateHealthCheck", "DeleteHealthCheck", "GetHealthCheck", "UpdateHealthCheck"];
    vec![allow(service, &["*"]).and("servicediscovery", &cloud_map).and("route53", &records)]
}

fn autoscaler(scope: &Scope) -> Vec<Allow> {
    let groups = [
        "DescribeAutoScalingGroups",
        "DescribeAutoScalingInstances",
        "DescribeLaunchConfigurations",
        "DescribeScalingActivities",
        "DescribeTags",
    ];
    let instances = [
        "DescribeImages",
        "DescribeInstanceTypes",
        "DescribeLaunchTemplateVersions",
        "GetInstanceTypesFromInstanceRequirements",
    ];
    // Every group of the cluster has this tag, managed or not.
    let cluster_tag = format!("aws:ResourceTag/kubernetes.io/cluster/{}", scope.cluster);
    vec![
        allow("autoscaling", &groups).and("ec2", &instances).and("eks", &["DescribeNodegroup"]),
        allow("autoscaling", &["SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"]).when(
            "StringEquals",
            &cluster_tag,
            "owned",
        ),
    ]
}

fn cert_manager(scope: &Scope) -> Vec<Allow> {
    vec![
        allow("route53", &["GetChange"]).on([scope.arn("route53:::change/*")]),
        allow("route53", &["ChangeResourceRecordSets", "ListResourceRecordSets"])
            .on([scope.arn("route53:::hostedzone/*")]),
        allow("route53", &["ListHostedZonesByName"]),
    ]
}

/// AWS has no managed policy for this. The CNI's subnet discovery reads subnets and groups.
fn cni_ipv6(scope: &Scope) -> Vec<Allow> {
    let actions = [
        "AssignIpv6Addresses",
        "DescribeInstanceTypes",
        "DescribeInstances",
        "DescribeNetworkInterfaces",
        "DescribeSecurityGroups",
        "DescribeSubnets",
        "DescribeTags",
    ];
    vec![allow("ec2", &actions), allow("ec2", &["CreateTags"]).on([scope.arn("ec2:*:*:network-interface/*")])]
}

fn efs_client() -> Vec<Allow> {
    vec![allow("elasticfilesystem", &["ClientMount", "ClientRootAccess", "ClientWrite"])]
}

fn external_dns(scope: &Scope) -> Vec<Allow> {
    let in_zones =
        ["ChangeResourceRecordSets", "ListResourceRecordSets", "ListTagsForResource", "ListTagsForResources"];
    vec![allow("route53", &in_zones).on([scope.arn("route53:::hostedzone/*")]), allow("route53", &["ListHostedZones"])]
}

fn fsx(scope: &Scope) -> Vec<Allow> {
    let file_systems =
        ["CreateFileSystem", "DeleteFileSystem", "DescribeFileSystems", "TagResource", "UpdateFileSystem"];
    let s3_link = scope.arn("iam::*:role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*");
    vec![
        allow("fsx", &file_systems).and("s3", &["ListBucket"]),
        allow("iam", &["AttachRolePolicy", "CreateServiceLinkedRole", "PutRolePolicy"]).on([s3_link]),
        allow("iam", &["CreateServiceLinkedRole"]).when("StringEquals", "iam:AWSServiceName", "fsx.amazonaws.com"),
    ]
}
