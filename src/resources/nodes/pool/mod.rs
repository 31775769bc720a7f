//! A group's instances together with their Nodes: counting those that serve, and retiring them gently.

mod drain;
mod ready;
mod resize;

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_autoscaling::types::Instance;

pub(super) use drain::require_drain;
pub(super) use resize::Resize;

use super::scaling::{self, Scaling};
use crate::error::Result;
use crate::k8s::{Kube, Node};
use crate::plan::Resource;
use crate::resources::eks;
use crate::run::Run;

#[derive(Clone, Copy)]
pub(super) struct Pool<'a> {
    pub(super) run: &'a Run,
    /// Without it, an instance counts once it is in service.
    pub(super) kube: Option<&'a Kube>,
    pub(super) resource: &'a Resource,
    /// The Auto Scaling group's.
    pub(super) name: &'a str,
    /// How long hooks may hold an instance, on top of any deadline.
    pub(super) held_for: Duration,
}

impl Pool<'_> {
    pub(super) async fn describe(&self) -> Result<Scaling> {
        let found = scaling::describe(&self.run.aws, self.name).await?;
        found.ok_or_else(|| eks::failed(self.resource, &format!("its Auto Scaling group {} is gone", self.name), ""))
    }

    /// Every Node of the cluster, and none where they cannot be read.
    pub(super) async fn nodes(&self) -> Result<Arc<Vec<Node>>> {
        let Some(kube) = self.kube else { return Ok(Arc::default()) };
        Ok(self.run.nodes("nodes", kube).await?.unwrap_or_default())
    }
}

pub(super) fn node_of<'a>(nodes: &'a [Node], instance: &Instance) -> Option<&'a Node> {
    nodes.iter().find(|node| node.instance_id == scaling::id(instance))
}
