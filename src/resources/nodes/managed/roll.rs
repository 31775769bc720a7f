//! Moving a managed group's nodes to another template version, image or Kubernetes version. EKS does the rolling.

use aws_sdk_eks::types::Nodegroup;

use super::shape::{Shape, Template};
use crate::aws::{Write, client_token};
use crate::error::{Error, Result};
use crate::plan::{Action, Effect};
use crate::resources::nodes::Prepared;
use crate::resources::nodes::image::is_older;
use crate::resources::nodes::pool::Pool;
use crate::resources::nodes::template::Reference;
use crate::resources::{Job, eks};
use crate::wait::minutes;

pub(super) fn template_of(live: &Nodegroup) -> Option<Reference<'_>> {
    let template = live.launch_template()?;
    template.id().zip(template.version())
}

pub(super) async fn ensure(
    job: &Job,
    pool: Pool<'_>,
    prepared: &Prepared,
    live: &Nodegroup,
    shape: &Shape,
    nodes: i32,
) -> Result<()> {
    let (resource, in_use) = (pool.resource, template_of(live).unwrap_or_default());
    let mut change = resource.change(Action::Roll);
    let mut is_needed = false;
    match &shape.template {
        Template::Ours(ours) if ours.0.is_outdated(job, in_use, &ours.1) => {
            (is_needed, change) = (true, ours.0.explain(change, in_use, &ours.1));
        }
        Template::Ours(ours) => ours.0.warn_if_behind(job, resource, in_use, &ours.1),
        Template::Given { version, .. } => change = change.diff("templateVersion", Some(in_use.1), Some(version)),
    }
    let mut request = job.aws.eks.update_nodegroup_version().cluster_name(job.name()).nodegroup_name(&resource.name);
    if let Some(stock) = &shape.stock {
        let is_behind = live.version() != Some(&job.version);
        let release = match &prepared.group.release_version {
            Some(pinned) => Some(pinned.clone()),
            None if is_behind => None,
            None if job.options.upgrade => {
                let newest = stock.newest_release(job).await?;
                if newest.is_none() {
                    job.warn(format!(
                        "AWS does not say which release is newest for {resource}; set its releaseVersion"
                    ));
                }
                let current = live.release_version().unwrap_or_default();
                newest
                    .filter(|newest| !is_older(prepared.group.family(), newest, current))
                    .or(live.release_version.clone())
            }
            // Left out, EKS would take the newest.
            None => live.release_version.clone(),
        };
        change = change.diff("version", live.version(), Some(&job.version)).diff_stated(
            "release",
            live.release_version(),
            release.as_ref(),
        );
        request = request.version(&job.version).set_release_version(release);
    }
    if !is_needed && change.fields.is_empty() {
        return Ok(());
    }
    let request = request.launch_template(shape.publish(job).await?).client_request_token(client_token());
    // EKS allows each node a quarter of an hour to drain, and as long again to be replaced.
    let limit = (minutes(30) + pool.held_for).saturating_mul(nodes.unsigned_abs().saturating_add(1));
    let rolled = job.edit(change.costing(Effect::Rolls { nodes }), async {
        match eks::follow(job, resource, &resource.name, request.write(&job.aws).await?.update, limit).await {
            Err(error) if error.cause().contains("PodEvictionFailure") => Err(name_budgets(pool, error).await),
            outcome => outcome,
        }
    });
    rolled.await.map(drop)
}

/// EKS does not say which pod would not leave.
async fn name_budgets(pool: Pool<'_>, error: Error) -> Error {
    let Some(kube) = pool.kube else { return error };
    match kube.blocking_budgets().await {
        Ok(budgets) if !budgets.is_empty() => {
            let cause = format!("{}; {}", error.cause(), budgets.join("; "));
            error.because(cause).with_hint("relax the budget or mend the pod, then run the same command")
        }
        _ => error,
    }
}
