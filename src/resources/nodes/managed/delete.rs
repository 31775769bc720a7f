//! Deleting a managed group, without taking away the access of nodes that share its role.

use std::time::Duration;

use aws_sdk_eks::types::{Nodegroup, NodegroupStatus};

use super::live;
use crate::aws::Write;
use crate::error::Result;
use crate::identity::Part;
use crate::plan::{Effect, Kind, Resource};
use crate::resources::access::{Authorized, keeping_access};
use crate::resources::nodes::pool::{Pool, node_of, require_drain};
use crate::resources::nodes::scaling::hooks;
use crate::resources::nodes::scaling::members::Collection;
use crate::resources::nodes::{Prepared, access_in_use};
use crate::resources::{Inside, Job, Owned, eks, text};
use crate::run::Run;
use crate::wait::minutes;

/// With `inside`, its nodes are drained first, and its terminate hooks have their time.
pub(in crate::resources::nodes) async fn delete(
    run: &Run,
    inside: Option<&Inside>,
    group: &Owned,
    doomed: &[Owned],
) -> Result<()> {
    let all = live::all(run).await?;
    let Some(live) = all.iter().find(|live| live.nodegroup_name() == Some(&group.id)) else { return Ok(()) };
    let deletion = remove(run, inside, &group.resource, live);
    let (Some(inside), Some(role)) = (inside, live.node_role()) else { return deletion.await };
    require_drain(run, &group.resource, live::sizes(live).desired)?;

    // EKS unmaps a role along with the last managed group that uses it.
    let stays = |other: &&Nodegroup| {
        !doomed.iter().any(|it| it.resource.kind == Kind::NodeGroup && other.nodegroup_name() == Some(&it.id))
    };
    let stays_mapped = run.claims().is_used(Kind::NodeGroup, role)
        || all.iter().filter(stays).any(|other| other.node_role() == Some(role));
    let access = Part::node_access(role);
    let is_kept = run.claims().is_kept(&access);
    if !stays_mapped && (is_kept || access_in_use(run, doomed).await?.contains(&access)) {
        keeping_access(run, inside, &group.resource.to_string(), role, deletion).await
    } else {
        deletion.await
    }
}

/// Deletes `live` now if it is broken and has no Ready node, which frees its name. Returns whether that is so.
pub(super) async fn clear_if_useless(
    job: &Job,
    cluster: &Authorized,
    prepared: &Prepared,
    live: &Nodegroup,
) -> Result<bool> {
    if !live::is_broken(live) {
        return Ok(false);
    }
    let resource = Kind::NodeGroup.named(text(live.nodegroup_name()));
    if let Some(scaling) =
        live::scaling_of(job, live).await?.filter(|_| live.status() != Some(&NodegroupStatus::Deleting))
    {
        let pool = Pool {
            run: job,
            kube: cluster.kube.as_ref(),
            resource: &resource,
            name: &scaling.name,
            held_for: Duration::ZERO,
        };
        let nodes = pool.nodes().await?;
        if scaling.staying().any(|instance| node_of(&nodes, instance).is_some_and(|node| node.ready)) {
            return Ok(false);
        }
    }
    job.claims().uses(Kind::NodeGroup, &resource.name);
    job.note(format!("{resource} is {}, so it is made again", live::status(Some(live))));
    let deletion = remove(job, None, &resource, live);
    match (Inside::of(job, cluster), live.node_role()) {
        (Some(inside), Some(role)) if prepared.group.iam.instance_role_arn.is_some() => {
            keeping_access(job, &inside, &resource.to_string(), role, deletion).await?;
        }
        _ => deletion.await?,
    }
    Ok(true)
}

async fn remove(run: &Run, inside: Option<&Inside>, resource: &Resource, live: &Nodegroup) -> Result<()> {
    let (aws, nodes) = (&run.aws, live::sizes(live).desired);
    let effect = if inside.is_some() { Effect::Drains { nodes } } else { Effect::Ends { nodes } };
    let deleted = run.edit(resource.delete().costing(effect), async {
        let mut held_for = Duration::ZERO;
        if let Some(scaling) = live::scaling_of(run, live).await?.filter(|scaling| !scaling.is_deleting()) {
            match inside {
                Some(inside) => {
                    Pool { run, kube: inside.kube.as_ref(), resource, name: &scaling.name, held_for }
                        .drain_all()
                        .await?;
                    held_for = hooks::allowance(&hooks::live(aws, &scaling.name).await?);
                }
                None => hooks::delete_ours(aws, &scaling).await?,
            }
            if scaling.suspends("Terminate") {
                Collection::Suspended.set(aws, &scaling.name, vec!["Terminate".to_owned()], false).await?;
            }
        }
        if live.status() != Some(&NodegroupStatus::Deleting) {
            aws.eks
                .delete_nodegroup()
                .cluster_name(&run.identity.cluster)
                .nodegroup_name(&resource.name)
                .delete(aws)
                .await?;
        }
        wait_gone(run, resource, held_for, live.status() == Some(&NodegroupStatus::DeleteFailed)).await
    });
    deleted.await.map(drop)
}

/// Waits out a delete that was under way when the run began.
pub(crate) async fn wait_deleted(run: &Run, resource: &Resource) -> Result<()> {
    wait_gone(run, resource, Duration::ZERO, false).await
}

/// `had_failed` allows for a status that lags behind the new attempt.
async fn wait_gone(run: &Run, resource: &Resource, held_for: Duration, mut had_failed: bool) -> Result<()> {
    let mut wait = run.wait(resource, "was not deleted", minutes(60) + held_for);
    while let Some(live) = live::describe(run, &resource.name).await? {
        let has_failed = live.status() == Some(&NodegroupStatus::DeleteFailed);
        if has_failed && !had_failed {
            return Err(eks::failed(resource, "it is DELETE_FAILED", &live::reasons(&live)));
        }
        had_failed &= has_failed;
        wait.again(live::status(Some(&live))).await?;
    }
    Ok(())
}
