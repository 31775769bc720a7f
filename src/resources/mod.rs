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

use crate::identity::{Mark, Part};
use crate::plan::{Kind, Resource};

/// A resource that carries this cluster's tags, as the sweep sees it.
#[derive(Clone, Debug)]
pub(crate) struct Owned {
    /// What the plan calls it.
    pub(crate) resource: Resource,
    /// What AWS's calls know it by.
    pub(crate) id: String,
    pub(crate) mark: Mark,
    /// For a node group: its size, and the access that its nodes use.
    pub(crate) nodes: i32,
    pub(crate) access: Option<Part>,
}

impl Owned {
    fn new(kind: Kind, id: &str, mark: Mark) -> Self {
        Self { resource: kind.named(id), id: id.to_owned(), mark, nodes: 0, access: None }
    }
}

/// A member of AWS's reply that it always sets.
fn text(member: Option<&str>) -> String {
    member.unwrap_or_default().to_owned()
}
