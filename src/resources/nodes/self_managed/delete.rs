//! Listing and deleting self-managed groups.

use std::time::Duration;

use crate::aws::Write;
use crate::error::Result;
use crate::plan::{Effect, Kind};
use crate::resources::nodes::pool::{Pool, require_drain};
use crate::resources::nodes::scaling::members::Collection;
use crate::resources::nodes::scaling::{self, Scaling, count, hooks, id};
use crate::resources::{Inside, Owned};
use crate::run::Run;
use crate::wait::minutes;

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |group: &Scaling| {
        let mark = run.identity.mark(&group.tags)?;
        let resource = Kind::SelfManagedGroup.named(mark.part.as_str().split_once('/').map_or(&*group.name, |it| it.1));
        Some(Owned { resource, id: group.name.clone(), mark })
    };
    Ok(scaling::marked(run).await?.iter().filter_map(owned).collect())
}

/// With `inside`, its nodes are drained first, and its terminate hooks have their time.
pub(in crate::resources::nodes) async fn delete(run: &Run, inside: Option<&Inside>, group: &Owned) -> Result<()> {
    let (aws, resource) = (&run.aws, &group.resource);
    let nodes = count(scaling::marked(run).await?.iter().filter(|it| it.name == group.id).flat_map(Scaling::staying));
    if inside.is_some() {
        require_drain(run, resource, nodes)?;
    }
    let kube = inside.and_then(|inside| inside.kube.as_ref());
    let pool = Pool { run, kube, resource, name: &group.id, held_for: Duration::ZERO };
    let effect = if inside.is_some() { Effect::Drains { nodes } } else { Effect::Ends { nodes } };
    let deleted = run.edit(resource.delete().costing(effect), async {
        let Some(live) = scaling::describe(aws, &group.id).await? else { return Ok(()) };
        if !live.is_deleting() {
            if inside.is_some() {
                pool.drain_all().await?;
                empty_through_hooks(pool).await?;
            }
            aws.autoscaling
                .delete_auto_scaling_group()
                .auto_scaling_group_name(&group.id)
                .force_delete(true)
                .delete(aws)
                .await?;
        }
        wait_gone(pool).await
    });
    deleted.await.map(drop)
}

/// A forced delete would discard what terminate hooks have to do.
async fn empty_through_hooks(pool: Pool<'_>) -> Result<()> {
    let aws = &pool.run.aws;
    let mut hooks = hooks::live(aws, pool.name).await?;
    hooks.retain(|hook| !hook.is_for_launch());
    if hooks.is_empty() {
        return Ok(());
    }
    let live = pool.describe().await?;
    if live.suspends("Terminate") {
        Collection::Suspended.set(aws, pool.name, vec!["Terminate".to_owned()], false).await?;
    }
    let protected = live.staying().filter(|it| it.protected_from_scale_in() == Some(true));
    for ids in protected.map(|it| id(it).to_owned()).collect::<Vec<_>>().chunks(50) {
        let request = aws.autoscaling.set_instance_protection().auto_scaling_group_name(pool.name);
        request.set_instance_ids(Some(ids.to_vec())).protected_from_scale_in(false).write(aws).await?;
    }
    let request = aws.autoscaling.update_auto_scaling_group().auto_scaling_group_name(pool.name);
    request.min_size(0).desired_capacity(0).max_size(0).write(aws).await?;
    let mut wait = pool.run.wait(pool.resource, "still has instances", minutes(20) + hooks::allowance(&hooks));
    while let Some(instance) = pool.describe().await?.live.instances().first() {
        wait.again(format!("{} is {}", id(instance), scaling::state(instance))).await?;
    }
    Ok(())
}

pub(super) async fn wait_gone(pool: Pool<'_>) -> Result<()> {
    let mut wait = pool.run.wait(pool.resource, "was not deleted", minutes(30));
    while let Some(live) = scaling::describe(&pool.run.aws, pool.name).await? {
        wait.again(format!("deleting; {} instances left", live.live.instances().len())).await?;
    }
    Ok(())
}
