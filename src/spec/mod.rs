//! What a cluster should be: its fields, their builders and their validation. No I/O.

mod builder;
mod document;
pub(crate) mod file;
mod resolve;
mod schema;
mod source;
mod validate;

use std::fmt;
use std::sync::Arc;

use crate::error::Problem;
use file::ClusterFile;

pub use builder::{
    AccessEntry, AccessPolicy, Addon, AutoMode, BootFile, ClusterSpecBuilder, FargateProfile, IdentityMapping,
    InstancesDistribution, LifecycleHook, LogType, ManagedNodeGroup, NodePolicy, NodeRepair, PodIdentity,
    SelfManagedNodeGroup, ServiceAccount, Ssh, Subnet, SystemdUnit, Volume, Vpc, WellKnownPolicy,
};
pub use file::{
    AccessEntryType, AmiFamily, AuthenticationMode, BootstrapFormat, HookResult, IpFamily, NatMode, ResolveConflicts,
    SupportType, TaintEffect,
};
pub(crate) use resolve::{DEFAULT_OWNER, GroupKind, LOG_TYPES, METRICS, Sizes};
pub(crate) use schema::{API_VERSION, KIND, field_schema};
pub(crate) use source::{Source, key_path};
pub(crate) use validate::wording;

/// A valid description of a cluster. Cheap to clone.
///
/// Make one with [`builder`](Self::builder) or [`from_yaml`](Self::from_yaml).
#[derive(Clone)]
pub struct ClusterSpec {
    file: Arc<ClusterFile>,
    source: Arc<Source>,
}

impl ClusterSpec {
    /// Starts to describe the cluster of this name.
    pub fn builder(name: impl Into<String>) -> ClusterSpecBuilder {
        let mut file = ClusterFile::default();
        file.metadata.name = name.into();
        ClusterSpecBuilder::new(file, Source::default())
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.file.metadata.name
    }

    /// The cluster's region, unless that is left to the environment.
    pub fn region(&self) -> Option<&str> {
        self.file.metadata.region.as_deref()
    }

    /// Which of the files or tools that share a cluster this is; `default` unless it says.
    pub fn owner(&self) -> &str {
        self.file.owner()
    }

    /// Whether it only adds to a cluster that something else made.
    pub fn is_existing_cluster(&self) -> bool {
        self.file.is_existing()
    }

    /// A JSON Schema of the cluster file, for editors.
    pub fn json_schema() -> String {
        format!("{:#}", schema::json_schema())
    }

    pub(crate) fn file(&self) -> &ClusterFile {
        &self.file
    }

    /// A problem with a field such as `managedNodeGroups[0].instanceType`, placed in its file.
    pub(crate) fn problem(&self, field: &str, message: impl Into<String>) -> Problem {
        self.source.problem(field, message)
    }
}

// Scripts, files and keys may hold secrets.
impl fmt::Debug for ClusterSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClusterSpec")
            .field("name", &self.name())
            .field("region", &self.region())
            .finish_non_exhaustive()
    }
}
