//! One file for each kind of resource: how to see it, bring it to the spec, and delete it.

pub(crate) mod access;
pub(crate) mod addons;
pub(crate) mod cluster;
pub(crate) mod ec2;
pub(crate) mod eks;
pub(crate) mod iam;
mod job;
pub(crate) mod leftovers;
pub(crate) mod network;
pub(crate) mod nodes;
pub(crate) mod workloads;

pub(crate) use job::Job;

use crate::identity::Mark;
use crate::k8s::Kube;
use crate::plan::{Kind, Resource};

/// A resource that carries this cluster's tags, as the sweep sees it.
#[derive(Clone, Debug)]
pub(crate) struct Owned {
    /// What the plan calls it.
    pub(crate) resource: Resource,
    /// What AWS's calls know it by.
    pub(crate) id: String,
    pub(crate) mark: Mark,
}

impl Owned {
    fn new(kind: Kind, id: &str, mark: Mark) -> Self {
        Self { resource: kind.named(id), id: id.to_owned(), mark }
    }
}

/// The ways in which a running cluster's contents can be read.
pub(crate) struct Inside {
    pub(crate) kube: Option<Kube>,
    pub(crate) has_entries: bool,
    pub(crate) has_aws_auth: bool,
    pub(crate) issuer: String,
}

impl Inside {
    /// `None` if the cluster was not running when the run began, so that it held nothing.
    pub(crate) fn of(job: &Job, healthy: &cluster::Healthy) -> Option<Self> {
        let live = job.live.as_ref().filter(|live| cluster::is_running(live))?;
        Some(Self {
            kube: healthy.kube.clone(),
            has_entries: cluster::mode_of(live).has_entries(),
            has_aws_auth: job.mode.has_aws_auth() && job.settings.aws_auth,
            issuer: healthy.issuer.clone(),
        })
    }
}

/// A member of AWS's reply that it always sets.
fn text(member: Option<&str>) -> String {
    member.unwrap_or_default().to_owned()
}
