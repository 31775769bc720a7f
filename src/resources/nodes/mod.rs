//! Node groups of both kinds: preparing them beside the control plane, launching them, and deleting them.

mod image;
mod launched;
mod machine;
pub(crate) mod managed;
mod placement;
mod pool;
mod prepared;
mod scaling;
mod security;
pub(crate) mod self_managed;
mod shared_access;
mod ssh;
mod template;

use futures::FutureExt;

pub use launched::LaunchedGroup;
pub(crate) use placement::delete_placement_group;
pub(crate) use prepared::{Prepared, prepare, roles};
pub(crate) use shared_access::access_in_use;

use super::access::Authorized;
use super::network::Network;
use super::{Inside, Job, Owned};
use crate::error::Result;
use crate::plan::Kind;
use crate::run::{Run, together};
use crate::spec::GroupKind;

/// How a group's nodes end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    /// Pods are evicted first, and terminate hooks have their time.
    Drain,
    Abrupt,
}

/// Brings every group to its spec at once. One that fails stops no other.
pub(crate) async fn launch(
    job: &Job,
    network: &Network,
    cluster: &Authorized,
    groups: &[Prepared],
) -> Result<Vec<LaunchedGroup>> {
    security::open_shared_group(job, network, cluster).await?;
    let launches: Vec<_> = (groups.iter())
        .map(|group| match group.kind {
            GroupKind::Managed => managed::ensure(job, network, cluster, group).boxed(),
            GroupKind::SelfManaged => self_managed::ensure(job, network, cluster, group).boxed(),
        })
        .collect();
    together(launches).await
}

/// Deletes `group`, which is one of `doomed`.
pub(crate) async fn delete(
    run: &Run,
    inside: Option<&Inside>,
    group: &Owned,
    doomed: &[Owned],
    manner: Manner,
) -> Result<()> {
    // With no cluster, there is nothing to drain.
    let inside = inside.filter(|_| manner == Manner::Drain);
    match group.resource.kind {
        Kind::NodeGroup => managed::delete(run, inside, group, doomed).await,
        _ => self_managed::delete(run, inside, group).await,
    }
}
