//! Builders of add-ons, roles for pods, and Fargate profiles.

use super::{builders, setters};
use crate::spec::file::{
    AddonEntry, FargateEntry, FargateSelector, ObjectMeta, PodIdentityEntry, ResolveConflicts, ServiceAccountEntry,
    TextMap, WellKnownPolicies,
};

builders! {
    /// An EKS add-on.
    Addon(AddonEntry) => name;
    /// A service account that assumes a role through the cluster's OIDC provider.
    ServiceAccount(ServiceAccountEntry) => metadata.name;
    /// A service account that assumes a role through EKS Pod Identity.
    PodIdentity(PodIdentityEntry) => service_account_name;
    /// Pods that run on Fargate.
    FargateProfile(FargateEntry) => name;
}

impl Addon {
    /// The add-on of this name, such as `vpc-cni`.
    pub fn new(name: impl Into<String>) -> Self {
        Self(AddonEntry { name: name.into(), ..Default::default() })
    }

    /// Adds a controller's permissions to a new role that the add-on assumes through OIDC.
    pub fn well_known_policy(mut self, policy: WellKnownPolicy) -> Self {
        policy.add_to(&mut self.0.well_known_policies);
        self
    }

    /// Adds a role for one of the add-on's service accounts, in place of one through OIDC.
    pub fn pod_identity(mut self, identity: PodIdentity) -> Self {
        self.0.pod_identity_associations.get_or_insert_default().push(identity.0);
        self
    }

    /// Replaces all the pod identities. With none, the add-on gets none.
    pub fn pod_identities(mut self, identities: impl IntoIterator<Item = PodIdentity>) -> Self {
        self.0.pod_identity_associations = Some(identities.into_iter().map(|identity| identity.0).collect());
        self
    }

    setters! {
        /// A full or partial version, or `latest`; EKS's default if unset.
        version: text => version;
        /// The add-on's configuration, as JSON or YAML.
        configuration_values: text => configuration_values;
        /// What EKS does with the add-on's objects that were changed in the cluster.
        resolve_conflicts: word(ResolveConflicts) => resolve_conflicts;
        /// The namespace that it runs in. Fixed at creation.
        namespace: text => namespace_config.namespace;
        /// Adds an AWS tag for the add-on and its roles.
        tag: pair => tags;
        /// An existing role, which the add-on assumes through OIDC.
        role_arn: text => service_account_role_arn;
        /// Adds a managed policy to a new such role.
        policy_arn: add_text => attach_policy_arns;
        /// An inline policy for a new such role, as JSON or YAML.
        inline_policy: policy => attach_policy;
        /// The permissions boundary of the new role.
        permissions_boundary: text => permissions_boundary;
        /// Whether it gets the pod identities that EKS recommends for it.
        recommended_pod_identities: flag => use_default_pod_identity_associations;
    }
}

impl ServiceAccount {
    /// The service account of this name, with a new role that has no permissions yet.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        let metadata = ObjectMeta { name: name.into(), namespace: Some(namespace.into()), ..Default::default() };
        Self(ServiceAccountEntry { metadata, ..Default::default() })
    }

    /// Adds a controller's permissions to the new role.
    pub fn well_known_policy(mut self, policy: WellKnownPolicy) -> Self {
        policy.add_to(&mut self.0.well_known_policies);
        self
    }

    setters! {
        /// Adds a label to the Kubernetes object.
        label: pair => metadata.labels;
        /// Adds an annotation to the Kubernetes object.
        annotation: pair => metadata.annotations;
        /// An existing role.
        role_arn: text => attach_role_arn;
        /// The name of the new role.
        role_name: text => role_name;
        /// Adds a managed policy to the new role.
        policy_arn: add_text => attach_policy_arns;
        /// An inline policy for the new role, as JSON or YAML.
        inline_policy: policy => attach_policy;
        /// The permissions boundary of the new role.
        permissions_boundary: text => permissions_boundary;
        /// Whether to create only the role, and leave the Kubernetes object to something else.
        role_only: flag => role_only;
        /// Trusts every service account in the namespace whose name matches, such as `app-*`.
        subject_pattern: text => subject_pattern;
        /// Adds an AWS tag for the new role.
        tag: pair => tags;
    }
}

impl PodIdentity {
    /// For the service account of this name. It needs a policy or an existing role.
    pub fn new(namespace: impl Into<String>, service_account: impl Into<String>) -> Self {
        Self(PodIdentityEntry {
            namespace: namespace.into(),
            service_account_name: service_account.into(),
            ..Default::default()
        })
    }

    /// Adds a controller's permissions to the new role.
    pub fn well_known_policy(mut self, policy: WellKnownPolicy) -> Self {
        policy.add_to(&mut self.0.well_known_policies);
        self
    }

    setters! {
        /// Whether to create the Kubernetes object too. Not for an add-on.
        create_service_account: flag => create_service_account;
        /// An existing role.
        role_arn: text => role_arn;
        /// The name of the new role.
        role_name: text => role_name;
        /// Adds a managed policy to the new role.
        policy_arn: add_text => permission_policy_arns;
        /// An inline policy for the new role, as JSON or YAML.
        inline_policy: policy => permission_policy;
        /// The name of the inline policy.
        inline_policy_name: text => permission_policy_name;
        /// The permissions boundary of the new role.
        permissions_boundary: text => permissions_boundary_arn;
        /// A role, often in another account, that the first one then assumes. Not for an add-on.
        target_role_arn: text => target_role_arn;
        /// Whether to leave the pod's identity out of the session's tags. Not for an add-on.
        disable_session_tags: flag => disable_session_tags;
        /// Adds an AWS tag for the association and its new role.
        tag: pair => tags;
    }
}

impl FargateProfile {
    /// A profile of this name. It needs one to five selectors.
    pub fn new(name: impl Into<String>) -> Self {
        Self(FargateEntry { name: name.into(), ..Default::default() })
    }

    /// Adds a selector for every pod of a namespace, in which `*` and `?` are wildcards.
    pub fn selector(mut self, namespace: impl Into<String>) -> Self {
        self.0.selectors.push(FargateSelector { namespace: namespace.into(), labels: TextMap::new() });
        self
    }

    /// Adds a selector for the pods of a namespace that have all these labels.
    pub fn selector_with_labels(
        mut self,
        namespace: impl Into<String>,
        labels: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        self.0.selectors.push(FargateSelector { namespace: namespace.into(), labels });
        self
    }

    setters! {
        /// Private subnets, by id or by their key in the [`Vpc`](crate::Vpc); all of them by default.
        subnets: texts => subnets;
        /// An existing role for the pods' kubelets.
        role_arn: text => pod_execution_role_arn;
        /// Adds an AWS tag for the profile.
        tag: pair => tags;
    }
}

/// A controller's permissions, for a workload's own role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WellKnownPolicy {
    /// cert-manager's Route 53 solver.
    CertManager,
    /// Cluster Autoscaler.
    ClusterAutoscaler,
    /// The EBS CSI driver.
    EbsCsi,
    /// The EFS CSI driver.
    EfsCsi,
    /// ExternalDNS on Route 53.
    ExternalDns,
    /// Pushing images to ECR.
    ImageBuilder,
    /// AWS Load Balancer Controller.
    LoadBalancerController,
}

impl WellKnownPolicy {
    fn add_to(self, policies: &mut WellKnownPolicies) {
        match self {
            Self::CertManager => policies.cert_manager = true,
            Self::ClusterAutoscaler => policies.auto_scaler = true,
            Self::EbsCsi => policies.ebs_csi_controller = true,
            Self::EfsCsi => policies.efs_csi_controller = true,
            Self::ExternalDns => policies.external_dns = true,
            Self::ImageBuilder => policies.image_builder = true,
            Self::LoadBalancerController => policies.aws_load_balancer_controller = true,
        }
    }
}
