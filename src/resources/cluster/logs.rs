//! The control plane's log group. We make it first, or EKS makes one that keeps logs for ever.

use aws_sdk_cloudwatchlogs::types::LogGroup;
use aws_sdk_eks::types::Cluster;

use super::update;
use crate::aws::{Paged, Read, Write, required};
use crate::error::Result;
use crate::identity::{Part, TagEdit, Tags};
use crate::plan::Kind;
use crate::resources::{Job, eks};
use crate::run::Run;

fn name(run: &Run) -> String {
    format!("/aws/eks/{}/cluster", run.identity.cluster)
}

async fn observe(run: &Run) -> Result<Option<(LogGroup, Tags)>> {
    let (aws, name) = (&run.aws, name(run));
    let groups = aws.logs.describe_log_groups().log_group_name_prefix(&name).all(aws, |page| page.log_groups).await?;
    let Some(group) = groups.into_iter().find(|group| group.log_group_name() == Some(&name)) else { return Ok(None) };
    let tags = aws.logs.list_tags_for_resource().resource_arn(arn(&group)?).find(aws).await?;
    Ok(tags.map(|reply| (group, eks::tags(reply.tags()))))
}

/// The tagging calls take the ARN without the `:*` that it is listed with.
fn arn(group: &LogGroup) -> Result<&str> {
    Ok(required(group.arn(), "the log group's ARN")?.trim_end_matches(":*"))
}

pub(crate) async fn ensure(job: &Job) -> Result<()> {
    let (aws, file) = (&job.aws, job.file());
    let retention = file.cloud_watch.cluster_logging.log_retention_in_days;
    let types = update::wanted_log_types(job);
    if file.is_existing() || (types.is_empty() && retention.is_none()) {
        return Ok(());
    }
    let resource = Kind::LogGroup.named(name(job));
    let wanted = job.tags_for(&Part::LOGS, &Tags::new());
    let live = observe(job).await?;
    match &live {
        None => {
            let request = aws.logs.create_log_group().log_group_name(&resource.name).set_tags(eks::tag_map(&wanted));
            job.edit(resource.create(), request.create(aws)).await?;
        }
        // One with no tags is EKS's own: it makes the group again while a deleted cluster's logs drain.
        Some((group, tags)) if tags.is_empty() || job.identity.owns(tags, &Part::LOGS) => {
            let edit = TagEdit::between(tags, &wanted);
            job.edit(resource.update().retag(tags, &edit), async {
                if !edit.remove.is_empty() {
                    aws.logs
                        .untag_resource()
                        .resource_arn(arn(group)?)
                        .set_tag_keys(Some(edit.remove.clone()))
                        .write(aws)
                        .await?;
                }
                if !edit.put.is_empty() {
                    aws.logs.tag_resource().resource_arn(arn(group)?).set_tags(Some(edit.put_map())).write(aws).await?;
                }
                Ok(())
            })
            .await?;
        }
        Some((group, _)) if retention.is_some_and(|days| group.retention_in_days() != Some(days)) => {
            return job.refuse_foreign(&resource);
        }
        Some(_) => {}
    }
    let change =
        resource.update().diff_stated("retentionDays", live.and_then(|(group, _)| group.retention_in_days), retention);
    let request = aws.logs.put_retention_policy().log_group_name(&resource.name).set_retention_in_days(retention);
    job.edit(change, request.write(aws)).await.map(drop)
}

/// Whether the group is to go with the cluster. `cluster` is ours, and vouches for a group that EKS made for it.
pub(crate) async fn is_ours(run: &Run, cluster: Option<&Cluster>) -> Result<bool> {
    let Some((group, tags)) = observe(run).await? else {
        // EKS makes one for the last logs.
        return Ok(cluster.is_some_and(|live| !update::log_types(live).is_empty()));
    };
    // An older one holds the logs of an earlier cluster of this name, which may not have been ours.
    let born = cluster.and_then(|live| live.created_at()?.to_millis().ok());
    let is_clusters = born.zip(group.creation_time()).is_some_and(|(cluster, group)| cluster <= group);
    Ok(run.identity.mark(&tags).is_some() || (tags.is_empty() && is_clusters))
}

pub(crate) async fn delete(run: &Run) -> Result<()> {
    let request = run.aws.logs.delete_log_group().log_group_name(name(run));
    run.edit(Kind::LogGroup.named(name(run)).delete(), request.delete(&run.aws)).await.map(drop)
}
