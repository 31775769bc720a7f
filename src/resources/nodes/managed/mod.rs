//! Managed groups. EKS fixes much of one at creation, so a place in the spec can have several generations.
//!
//! The generation that fits the file serves. The sweep drains and deletes the others, once all else has succeeded.

mod config;
mod create;
mod delete;
mod live;
mod roll;
mod shape;

use aws_sdk_eks::types::Nodegroup;

pub(super) use delete::delete;
pub(crate) use delete::wait_deleted;
pub(super) use live::generations;
pub(crate) use live::{all, list};
use shape::Shape;

use super::pool::{Pool, Resize};
use super::scaling::members::Collection;
use super::scaling::{Scaling, hooks, tags};
use super::{LaunchedGroup, Prepared};
use crate::error::Result;
use crate::identity::{Record, Tags, key};
use crate::plan::{Kind, PENDING, Resource};
use crate::resources::access::Authorized;
use crate::resources::network::Network;
use crate::resources::{Job, eks, text};

pub(super) async fn ensure(
    job: &Job,
    network: &Network,
    cluster: &Authorized,
    prepared: &Prepared,
) -> Result<LaunchedGroup> {
    let group = &prepared.group;
    let generations = generations(job, &prepared.part).await?;
    let sound = || generations.iter().filter(|live| !live::is_broken(live));
    let shape = Shape::resolve(job, network, cluster, prepared, sound().next()).await?;
    let current = sound().find(|live| shape.fits(live));
    let (name, live, start) = match current {
        Some(live) => {
            let start = eks::tags(live.tags()).get(key::START).and_then(|size| size.parse().ok());
            (text(live.nodegroup_name()), Some(live::settled(job, live).await?), start)
        }
        None => Box::pin(create::create(job, cluster, prepared, &shape, &generations)).await?,
    };
    let resource = Kind::NodeGroup.named(&name);
    job.claims().uses(Kind::NodeGroup, &name);
    // The sweep asks whether any managed group goes on using a role.
    job.claims().uses(Kind::NodeGroup, &prepared.role_arn);
    hooks::warn_of_abandon(job, &resource, group);

    let scaling = match &live {
        Some(live) => live::scaling_of(job, live).await?,
        None => None,
    };
    let scaling = scaling.unwrap_or_else(|| Scaling::unborn(PENDING, Tags::new()));
    let held_for = hooks::allowance(&hooks::wanted(group));
    let pool = Pool { run: job, kube: cluster.kube.as_ref(), resource: &resource, name: &scaling.name, held_for };
    furnish(job, prepared, &resource, &scaling).await?;
    if let Some(start) = start {
        create::start(job, prepared, &resource, live.as_ref(), start).await?;
    }
    if let Some(live) = live.as_ref().filter(|_| current.is_some()) {
        Box::pin(update(job, pool, prepared, live, &scaling, &shape, start.is_some())).await?;
    }
    Ok(LaunchedGroup {
        name: group.name.clone(),
        managed: true,
        arn: text(live.as_ref().and_then(Nodegroup::nodegroup_arn)),
        role_arn: prepared.role_arn.clone(),
        nodes: job.settle(pool.wait_ready()).await?.unwrap_or_default(),
        auto_scaling_group: scaling.name.clone(),
    })
}

/// What EKS has no field for goes straight onto the Auto Scaling group that it made.
async fn furnish(job: &Job, prepared: &Prepared, resource: &Resource, scaling: &Scaling) -> Result<()> {
    hooks::ensure(job, resource, scaling, &prepared.group).await?;
    // No mark of ours goes there: the group is EKS's to delete.
    let mut wanted = tags::wanted(job, prepared)?;
    if !wanted.is_empty() {
        wanted.insert(key::TAGS.to_owned(), Record::of(wanted.keys()).to_string());
    }
    tags::ensure(job, resource, scaling, &wanted).await?;
    Collection::Suspended.ensure(job, resource, scaling, &prepared.group).await
}

async fn update(
    job: &Job,
    pool: Pool<'_>,
    prepared: &Prepared,
    live: &Nodegroup,
    scaling: &Scaling,
    shape: &Shape,
    is_sized: bool,
) -> Result<()> {
    let sizes = if is_sized { prepared.group.sizes() } else { live::sizes(live) };
    let resize = Resize::new(job, prepared, pool.resource, sizes)?;
    if !resize.shrinks() {
        pool.uncordon(scaling, |_| true).await?;
    }
    config::ensure(job, pool, prepared, live, resize).await?;
    roll::ensure(job, pool, prepared, live, shape, resize.new.desired).await
}
