//! EKS add-ons.

use super::{Document, PodIdentityEntry, TextMap, WellKnownPolicies, objects, words};

objects! {
    /// An EKS add-on.
    #[schemars(extend("x-unsupported" = ["owners", "publishers", "types"]))]
    struct AddonEntry {
        /// Such as `vpc-cni`.
        name: String,
        /// A full or partial version, or `latest`. EKS's default if absent.
        version: Option<String>,
        /// The add-on's configuration, as JSON or YAML text.
        configuration_values: Option<String>,
        resolve_conflicts: Option<ResolveConflicts>,
        namespace_config: AddonNamespace,
        /// AWS tags for the add-on and its roles.
        tags: TextMap,
        /// An existing role for the add-on's service account.
        #[serde(rename = "serviceAccountRoleARN")]
        service_account_role_arn: Option<String>,
        /// Managed policies for a new role.
        #[serde(rename = "attachPolicyARNs")]
        attach_policy_arns: Vec<String>,
        /// An inline policy for a new role.
        attach_policy: Option<Document>,
        well_known_policies: WellKnownPolicies,
        /// The permissions boundary of a new role.
        permissions_boundary: Option<String>,
        /// Roles for the add-on's service accounts, through EKS Pod Identity.
        pod_identity_associations: Option<Vec<PodIdentityEntry>>,
        /// Create the pod identities that EKS recommends for this add-on.
        use_default_pod_identity_associations: Option<bool>,
    }

    /// Where an add-on runs.
    struct AddonNamespace {
        /// The namespace. Fixed at creation.
        namespace: Option<String>,
    }

    /// Settings for all add-ons.
    struct AddonsConfig {
        /// Install none of vpc-cni, kube-proxy, coredns and metrics-server unasked.
        disable_default_addons: Option<bool>,
        /// Create the pod identities that EKS recommends for each add-on.
        auto_apply_pod_identity_associations: Option<bool>,
    }
}

words! {
    /// What EKS does with an add-on's objects that were changed in the cluster.
    pub enum ResolveConflicts {
        /// Fail.
        None = "none",
        /// Reset them.
        Overwrite = "overwrite",
        /// Keep the changes.
        Preserve = "preserve",
    }
}
