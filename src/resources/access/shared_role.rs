//! Deleting a managed group makes EKS unmap its role, even if other nodes still use that role.

use super::{entries, mappings};
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::identity::without_path;
use crate::k8s::aws_auth::{self, AwsAuth};
use crate::plan::Kind;
use crate::resources::Inside;
use crate::run::Run;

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
