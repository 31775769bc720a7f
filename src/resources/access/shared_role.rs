//! Deleting a managed group makes EKS unmap its role, even if other nodes still use that role.

use aws_sdk_eks::types::{Nodegroup, NodegroupStatus};

use super::{NodeRole, entries, mappings};
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::identity::{Part, principal_key, without_path};
use crate::k8s::aws_auth::{self, AwsAuth};
use crate::plan::Kind;
use crate::resources::cluster::is_running;
use crate::resources::nodes::managed;
use crate::resources::{Inside, Job, text};
use crate::run::Run;

/// The managed groups that use `role_arn`, if EKS is deleting every one of them.
async fn last_users(job: &Job, role_arn: &str) -> Result<Vec<String>> {
    if !job.live.as_ref().is_some_and(is_running) {
        return Ok(Vec::new());
    }
    let (all, role) = (managed::all(job).await?, Some(principal_key(role_arn)));
    let users: Vec<&Nodegroup> = all.iter().filter(|group| group.node_role().map(principal_key) == role).collect();
    let are_leaving = users.iter().all(|group| group.status() == Some(&NodegroupStatus::Deleting));
    Ok(users.iter().filter(|_| are_leaving).map(|group| text(group.nodegroup_name())).collect())
}

/// Whether a plan must take the nodes' access for absent, since EKS may remove it before the plan is applied.
pub(super) async fn is_fading(job: &Job, part: &Part, role_arn: &str) -> Result<bool> {
    Ok(job.is_planning() && part.is_node_access() && !last_users(job, role_arn).await?.is_empty())
}

/// Waits until EKS has taken what it is going to take, so that it takes nothing that this run grants.
pub(super) async fn outlast_deletions(job: &Job, roles: &[NodeRole]) -> Result<()> {
    for role in roles {
        for group in last_users(job, &role.arn).await? {
            job.settle(managed::wait_deleted(job, &Kind::NodeGroup.named(group))).await?;
        }
    }
    Ok(())
}

/// Runs `deletion` of the group called `group`, then puts back whatever access `role_arn` had.
pub(in crate::resources) async fn keeping_access(
    run: &Run,
    inside: &Inside,
    group: &str,
    role_arn: &str,
    deletion: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (aws, subject) = (&run.aws, without_path(role_arn));
    let entry = if inside.has_entries { entries::find(run, role_arn).await? } else { None };
    let kube = inside.kube.as_ref().filter(|_| inside.has_aws_auth);
    let row = mappings::read(run, kube).await?.and_then(|auth| auth.row(&subject));
    deletion.await?;

    let (field, promise) = (format!("after {group} is deleted"), "put back, if EKS removed it");
    if let Some(entry) = entry {
        let request = (aws.eks.create_access_entry().cluster_name(&run.identity.cluster))
            .set_principal_arn(entry.principal_arn)
            .set_type(entry.r#type)
            .set_tags(entry.tags.filter(|tags| !tags.is_empty()))
            .client_request_token(client_token());
        run.edit(Kind::AccessEntry.named(role_arn).update().set(&field, promise), request.create(aws)).await?;
    }
    if let (Some(kube), Some(row)) = (kube, row) {
        let put_back = |auth: &mut AwsAuth| {
            if auth.row(&subject).is_none() {
                auth.put(&row);
            }
            Ok(())
        };
        let write = kube.modify_config_map(aws_auth::NAME, |map| AwsAuth::merge(map, put_back));
        run.edit(Kind::AwsAuth.named(&subject).update().set(&field, promise), write).await?;
    }
    Ok(())
}
