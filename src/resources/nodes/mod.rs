//! Placeholder.
use super::{Inside, Job, Owned, access::{Authorized, NodeRole}, network::Network};
use crate::{error::Result, run::Run};
/// x
#[derive(Clone, serde::Serialize)]
pub struct LaunchedGroup;
impl std::fmt::Display for LaunchedGroup { fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { todo!() } }
pub(crate) struct Prepared;
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner { Drain, Abrupt }
pub(crate) fn roles(_: &[Prepared]) -> Vec<NodeRole> { todo!() }
pub(crate) async fn prepare(_: &Job, _: &Network) -> Result<Vec<Prepared>> { todo!() }
pub(crate) async fn launch(_: &Job, _: &Network, _: &Authorized, _: &[Prepared]) -> Result<Vec<LaunchedGroup>> { todo!() }
pub(crate) async fn delete(_: &Run, _: Option<&Inside>, _: &Owned, _: &[Owned], _: Manner) -> Result<()> { todo!() }
pub(crate) async fn access_in_use(_: &Run, _: &[Owned]) -> Result<std::collections::BTreeSet<crate::identity::Part>> { todo!() }
pub(crate) async fn delete_placement_group(_: &crate::aws::Aws, _: &str) -> Result<()> { todo!() }
pub(crate) mod managed { use super::*;
/// All of the cluster's, ours or not.
pub(crate) async fn all(_: &Run) -> Result<std::sync::Arc<Vec<aws_sdk_eks::types::Nodegroup>>> { todo!() }
pub(crate) async fn list(_: &Run) -> Result<Vec<Owned>> { todo!() } }
pub(crate) mod self_managed { use super::*;
pub(crate) async fn all(_: &Run) -> Result<std::sync::Arc<Vec<aws_sdk_autoscaling::types::AutoScalingGroup>>> { todo!() }
pub(crate) async fn list(_: &Run) -> Result<Vec<Owned>> { todo!() } }
