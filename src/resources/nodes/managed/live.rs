//! Seeing managed groups.

use std::cmp::Reverse;
use std::sync::Arc;

use aws_sdk_eks::types::{Nodegroup, NodegroupIssueCode, NodegroupStatus};

use crate::aws::{Paged, Read};
use crate::error::Result;
use crate::identity::{Part, key};
use crate::plan::{Kind, Resource};
use crate::resources::nodes::scaling::{self, Scaling};
use crate::resources::{Job, Owned, eks, text};
use crate::run::{Run, together};
use crate::spec::Sizes;
use crate::wait::minutes;

pub(super) async fn describe(run: &Run, name: &str) -> Result<Option<Nodegroup>> {
    let request = run.aws.eks.describe_nodegroup().cluster_name(&run.identity.cluster).nodegroup_name(name);
    Ok(request.find(&run.aws).await?.and_then(|reply| reply.nodegroup))
}

/// All of the cluster's, ours or not, as the run first saw them.
pub(crate) async fn all(run: &Run) -> Result<Arc<Vec<Nodegroup>>> {
    run.once("managed groups", async {
        let request = run.aws.eks.list_nodegroups().cluster_name(&run.identity.cluster);
        let names = request.any(&run.aws, |page| page.nodegroups).await?;
        let described: Vec<_> = names.iter().map(|name| describe(run, name)).collect();
        Ok(together(described).await?.into_iter().flatten().collect())
    })
    .await
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |live: &Nodegroup| {
        Some(Owned::new(Kind::NodeGroup, live.nodegroup_name()?, run.identity.mark(&eks::tags(live.tags()))?))
    };
    Ok(all(run).await?.iter().filter_map(owned).collect())
}

/// This owner's groups for `part`, newest first.
pub(in crate::resources::nodes) async fn generations(job: &Job, part: &Part) -> Result<Vec<Nodegroup>> {
    // A cluster that is not running yet has none, and EKS may refuse to list them.
    if !job.live.as_ref().is_some_and(crate::resources::cluster::is_running) {
        return Ok(Vec::new());
    }
    let mut ours: Vec<Nodegroup> =
        all(job).await?.iter().filter(|it| job.identity.owns(&eks::tags(it.tags()), part)).cloned().collect();
    ours.sort_by_key(|live| Reverse(generation(live)));
    Ok(ours)
}

pub(super) fn generation(live: &Nodegroup) -> u32 {
    eks::tags(live.tags()).get(key::GENERATION).and_then(|number| number.parse().ok()).unwrap_or(1)
}

pub(super) fn sizes(live: &Nodegroup) -> Sizes {
    let config = live.scaling_config();
    let size =
        |member: fn(&aws_sdk_eks::types::NodegroupScalingConfig) -> Option<i32>| config.and_then(member).unwrap_or(0);
    Sizes { min: size(|it| it.min_size), desired: size(|it| it.desired_size), max: size(|it| it.max_size) }
}

/// Whether it can never serve again.
pub(super) fn is_broken(live: &Nodegroup) -> bool {
    let mut issues = live.health().into_iter().flat_map(|health| health.issues());
    matches!(
        live.status(),
        Some(NodegroupStatus::CreateFailed | NodegroupStatus::Deleting | NodegroupStatus::DeleteFailed)
    ) || issues.any(|issue| issue.code() == Some(&NodegroupIssueCode::AutoScalingGroupNotFound))
}

pub(super) fn reasons(live: &Nodegroup) -> String {
    let issues = live.health().into_iter().flat_map(|health| health.issues());
    eks::issues(issues.map(|issue| (issue.code().map(AsRef::as_ref), issue.message())))
}

pub(super) fn status(live: Option<&Nodegroup>) -> String {
    eks::status_line(live.and_then(Nodegroup::status).map(AsRef::as_ref), &live.map(reasons).unwrap_or_default())
}

/// The group once a creation or update that a stopped run began is over.
pub(super) async fn settled(job: &Job, live: &Nodegroup) -> Result<Nodegroup> {
    let resource = Kind::NodeGroup.named(text(live.nodegroup_name()));
    match live.status() {
        Some(NodegroupStatus::Active) => return Ok(live.clone()),
        Some(NodegroupStatus::Degraded) => {
            job.warn(format!("{resource} is {}", status(Some(live))));
            return Ok(live.clone());
        }
        _ => {}
    }
    Ok(job.settle(wait_idle(job, &resource)).await?.unwrap_or_else(|| live.clone()))
}

pub(super) async fn wait_idle(run: &Run, resource: &Resource) -> Result<Nodegroup> {
    let mut wait = run.wait(resource, "did not become ACTIVE", minutes(60));
    loop {
        match describe(run, &resource.name).await? {
            Some(live) if is_broken(&live) => {
                let what = format!("it is {}", eks::status_line(live.status().map(AsRef::as_ref), ""));
                let hint = format!(
                    "`eksup status --name {}` looks for the cause; mend it, and the same command replaces the group",
                    run.identity.cluster
                );
                return Err(eks::failed(resource, &what, &reasons(&live)).with_hint(hint));
            }
            Some(live) if matches!(live.status(), Some(NodegroupStatus::Active | NodegroupStatus::Degraded)) => {
                return Ok(live);
            }
            live => wait.again(status(live.as_ref())).await?,
        }
    }
}

/// The Auto Scaling group that EKS made for it, if it has yet.
pub(super) async fn scaling_of(run: &Run, live: &Nodegroup) -> Result<Option<Scaling>> {
    let Some(name) = live.resources().and_then(|made| made.auto_scaling_groups().first()?.name()) else {
        return Ok(None);
    };
    // One list serves a whole plan. A run that applies must see what it has just made or waited for.
    if run.is_planning()
        && let Some(found) = scaling::of_eks(run).await?.iter().find(|group| group.name == name)
    {
        return Ok(Some(found.clone()));
    }
    scaling::describe(&run.aws, name).await
}
