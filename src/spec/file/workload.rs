//! Roles for pods, and pods on Fargate.

use super::{Document, TextMap, objects};

objects! {
    /// A service account that assumes a role through OIDC.
    #[schemars(extend("x-unsupported" = ["status"]))]
    struct ServiceAccountEntry {
        metadata: ObjectMeta,
        /// Managed policies for a new role.
        #[serde(rename = "attachPolicyARNs")]
        attach_policy_arns: Vec<String>,
        /// An inline policy for a new role.
        attach_policy: Option<Document>,
        well_known_policies: WellKnownPolicies,
        /// An existing role.
        #[serde(rename = "attachRoleARN")]
        attach_role_arn: Option<String>,
        /// The permissions boundary of a new role.
        permissions_boundary: Option<String>,
        /// The name of a new role.
        role_name: Option<String>,
        /// Create the role, and leave the Kubernetes object to something else.
        role_only: Option<bool>,
        /// Trust every service account in the namespace whose name matches, such as `app-*`.
        subject_pattern: Option<String>,
        /// AWS tags for the role.
        tags: TextMap,
    }

    /// A Kubernetes object's name and metadata.
    struct ObjectMeta {
        /// The name.
        name: String,
        /// The namespace; `default` if absent.
        namespace: Option<String>,
        /// Kubernetes labels.
        labels: TextMap,
        /// Kubernetes annotations.
        annotations: TextMap,
    }

    /// A service account that assumes a role through EKS Pod Identity.
    #[schemars(extend("x-unsupported" = ["policy"]))]
    struct PodIdentityEntry {
        /// The service account's namespace.
        namespace: String,
        /// Its name.
        service_account_name: String,
        /// Create the Kubernetes object too.
        create_service_account: Option<bool>,
        /// An existing role.
        #[serde(rename = "roleARN")]
        role_arn: Option<String>,
        /// The name of a new role.
        role_name: Option<String>,
        /// The permissions boundary of a new role.
        #[serde(rename = "permissionsBoundaryARN")]
        permissions_boundary_arn: Option<String>,
        /// Managed policies for a new role.
        #[serde(rename = "permissionPolicyARNs")]
        permission_policy_arns: Vec<String>,
        /// An inline policy for a new role.
        permission_policy: Option<Document>,
        /// The name of the inline policy.
        permission_policy_name: Option<String>,
        well_known_policies: WellKnownPolicies,
        /// A role, often in another account, that the first one then assumes.
        #[serde(rename = "targetRoleARN")]
        target_role_arn: Option<String>,
        /// Leave the pod's identity out of the session's tags.
        disable_session_tags: Option<bool>,
        /// AWS tags for the association and its role.
        tags: TextMap,
    }

    /// The permissions of common controllers.
    struct WellKnownPolicies {
        /// Cluster Autoscaler.
        auto_scaler: bool,
        /// AWS Load Balancer Controller.
        aws_load_balancer_controller: bool,
        /// cert-manager's Route 53 solver.
        cert_manager: bool,
        /// The EBS CSI driver.
        #[serde(rename = "ebsCSIController")]
        ebs_csi_controller: bool,
        /// The EFS CSI driver.
        #[serde(rename = "efsCSIController")]
        efs_csi_controller: bool,
        /// ExternalDNS on Route 53.
        #[serde(rename = "externalDNS")]
        external_dns: bool,
        /// Pushing images to ECR.
        image_builder: bool,
    }

    /// Pods that run on Fargate.
    #[schemars(extend("x-unsupported" = ["status"]))]
    struct FargateEntry {
        /// The profile's name.
        name: String,
        /// Which pods; at most five selectors.
        selectors: Vec<FargateSelector>,
        /// Private subnets, by id or by their name in `vpc.subnets`. All of them if absent.
        subnets: Vec<String>,
        /// An existing role for the pods' kubelets.
        #[serde(rename = "podExecutionRoleARN")]
        pod_execution_role_arn: Option<String>,
        /// AWS tags for the profile.
        tags: TextMap,
    }

    /// The pods of a namespace that have all these labels.
    struct FargateSelector {
        /// The namespace; `*` and `?` are wildcards.
        namespace: String,
        /// The labels.
        labels: TextMap,
    }
}
