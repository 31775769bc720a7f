//! What EKS's resources have in common: tags by ARN, and updates that are followed by id.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_eks::types::{Update, UpdateStatus};

use super::text;
use crate::aws::{Aws, Read, Write, required};
use crate::error::{Error, ErrorKind, Result};
use crate::identity::{TagEdit, Tags};
use crate::plan::{Kind, Resource};
use crate::run::Run;

pub(crate) fn tags(live: Option<&HashMap<String, String>>) -> Tags {
    live.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())).collect()
}

pub(super) fn tag_map(tags: &Tags) -> Option<HashMap<String, String>> {
    Some(tags.clone().into_iter().collect())
}

pub(super) async fn retag(run: &Run, resource: &Resource, arn: Option<&str>, live: &Tags, wanted: &Tags) -> Result<()> {
    let edit = TagEdit::between(live, wanted);
    run.edit(resource.update().retag(live, &edit), write_tags(&run.aws, arn, &edit)).await.map(drop)
}

pub(super) async fn write_tags(aws: &Aws, arn: Option<&str>, edit: &TagEdit) -> Result<()> {
    let arn = required(arn, "the resource's ARN")?;
    if !edit.remove.is_empty() {
        aws.eks.untag_resource().resource_arn(arn).set_tag_keys(Some(edit.remove.clone())).write(aws).await?;
    }
    if !edit.put.is_empty() {
        aws.eks.tag_resource().resource_arn(arn).set_tags(Some(edit.put_map())).write(aws).await?;
    }
    Ok(())
}

/// Waits for an update of `resource`, which EKS knows as `name`.
///
/// The resource's own status lags, and returns to ACTIVE even when the update failed.
pub(super) async fn follow(
    run: &Run,
    resource: &Resource,
    name: &str,
    update: Option<Update>,
    limit: Duration,
) -> Result<()> {
    let id = required(update.and_then(|update| update.id), "the update's id")?;
    let request = (run.aws.eks.describe_update().name(&run.identity.cluster).update_id(&id))
        .set_nodegroup_name((resource.kind == Kind::NodeGroup).then(|| name.to_owned()))
        .set_addon_name((resource.kind == Kind::Addon).then(|| name.to_owned()));
    let mut wait = run.wait(resource, "did not finish its update", limit);
    loop {
        let update = request.clone().find(&run.aws).await?.and_then(|reply| reply.update);
        match update.as_ref().and_then(|update| Some((update, update.status()?))) {
            Some((_, UpdateStatus::Successful)) => return Ok(()),
            Some((update, status @ (UpdateStatus::Failed | UpdateStatus::Cancelled))) => {
                let errors = update.errors().iter();
                let reasons =
                    issues(errors.map(|error| (error.error_code().map(AsRef::as_ref), error.error_message())));
                return Err(failed(resource, &format!("update {id} is {status}"), &reasons));
            }
            _ => wait.again("UPDATING").await?,
        }
    }
}

/// EKS's codes and messages on one line.
pub(super) fn issues<'a>(issues: impl Iterator<Item = (Option<&'a str>, Option<&'a str>)>) -> String {
    let lines: Vec<String> = issues.map(|(code, message)| format!("{}: {}", text(code), text(message))).collect();
    lines.join("; ")
}

/// A status, and EKS's reasons for it if there are any.
pub(super) fn status_line(status: Option<&str>, reasons: &str) -> String {
    let status = status.unwrap_or("not visible yet");
    if reasons.is_empty() { status.to_owned() } else { format!("{status} ({reasons})") }
}

pub(super) fn failed(resource: &Resource, what: &str, reasons: &str) -> Error {
    let error = Error::new(ErrorKind::Aws, what).about(resource);
    let error = if reasons.is_empty() { error } else { error.because(reasons) };
    error.with_hint("mend the cause, then run the same command to try again")
}
