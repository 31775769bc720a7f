//! The switches of a plan.

/// What a plan may do beyond bringing the spec's parts up to date. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct PlanOptions {
    pub(crate) prune: bool,
    pub(crate) upgrade: bool,
    pub(crate) skip_kubernetes: bool,
    pub(crate) allow_disruption: bool,
}

impl PlanOptions {
    /// Every option off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Drain and delete this owner's groups, add-ons and access that the spec no longer lists.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Move images and unpinned add-ons to their newest release for the Kubernetes version.
    pub fn upgrade(self, upgrade: bool) -> Self {
        Self { upgrade, ..self }
    }

    /// Never call the Kubernetes API, for an endpoint that cannot be reached from here.
    ///
    /// It needs access entries. Nodes count once AWS reports them, and whatever needs a drain
    /// is refused.
    pub fn skip_kubernetes(self, skip_kubernetes: bool) -> Self {
        Self { skip_kubernetes, ..self }
    }

    /// Allow changes that shrink a group, may lock someone out, or go against EKS's insights.
    pub fn allow_disruption(self, allow_disruption: bool) -> Self {
        Self { allow_disruption, ..self }
    }
}
