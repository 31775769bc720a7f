//! What a caller learns of a group once it runs.

use std::fmt;

/// A node group that matches its spec.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchedGroup {
    pub(super) name: String,
    pub(super) managed: bool,
    pub(super) arn: String,
    pub(super) auto_scaling_group: String,
    pub(super) role_arn: String,
    pub(super) nodes: usize,
}

impl LaunchedGroup {
    /// Its name in the spec. The successor of a managed group has another in EKS, which its ARN holds.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether EKS runs it.
    pub fn is_managed(&self) -> bool {
        self.managed
    }

    /// The ARN of the managed group, or of a self-managed one's Auto Scaling group.
    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// The name of its Auto Scaling group.
    pub fn auto_scaling_group(&self) -> &str {
        &self.auto_scaling_group
    }

    /// The ARN of its nodes' role.
    pub fn role_arn(&self) -> &str {
        &self.role_arn
    }

    /// How many of its nodes were Ready when the run ended; without the Kubernetes API, in service.
    pub fn nodes(&self) -> usize {
        self.nodes
    }
}

impl fmt::Display for LaunchedGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.managed { "node group" } else { "self-managed group" };
        write!(f, "{kind} \"{}\": {} node{}", self.name, self.nodes, if self.nodes == 1 { "" } else { "s" })
    }
}
