//! The IAM provider that lets the cluster's service accounts assume roles.

use serde_json::Value;

use super::{retag, tag_list, tags};
use crate::aws::{Read, Write};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Kind, is_pending};
use crate::policy::trust;
use crate::resources::cluster::Active;
use crate::resources::{Job, Owned};
use crate::run::{Run, together};

fn arn(run: &Run, issuer: &str) -> String {
    let host_and_path = issuer.trim_start_matches("https://");
    format!("arn:{}:iam::{}:oidc-provider/{host_and_path}", run.caller.partition, run.caller.account)
}

/// The trust policy of a role for one service account, or for all of the cluster's.
pub(in crate::resources) fn trust_policy(run: &Run, cluster: &Active, subject: Option<(&str, &str)>) -> Value {
    trust::web_identity(&arn(run, &cluster.issuer), &cluster.issuer, subject)
}

async fn live_tags(run: &Run, arn: &str) -> Result<Option<Tags>> {
    let request = run.aws.iam.get_open_id_connect_provider().open_id_connect_provider_arn(arn);
    let read = async { Ok(request.find(&run.aws).await?.map(|provider| tags(provider.tags()))) };
    Ok(run.once(arn, read).await?.as_ref().clone())
}

pub(crate) async fn ensure(job: &Job, cluster: &Active) -> Result<()> {
    if job.file().iam.with_oidc != Some(false) {
        job.claims().keeps(&Part::OIDC);
    }
    if !job.settings.oidc {
        return Ok(());
    }
    let (aws, arn) = (&job.aws, arn(job, &cluster.issuer));
    let resource = Kind::OidcProvider.named(job.name());
    let wanted = job.tags_for(&Part::OIDC, &Tags::new());
    match if is_pending(&arn) { None } else { live_tags(job, &arn).await? } {
        Some(live) if job.identity.owns(&live, &Part::OIDC) => {
            retag!(
                job,
                resource,
                &live,
                &wanted,
                untag_open_id_connect_provider / tag_open_id_connect_provider.open_id_connect_provider_arn(&arn)
            )?;
        }
        // There can be only one for an issuer, and anyone's serves.
        Some(_) => {}
        None => {
            // IAM fetches the thumbprint itself.
            let request = aws.iam.create_open_id_connect_provider().url(&cluster.issuer);
            let request = request.client_id_list("sts.amazonaws.com").set_tags(tag_list(&wanted));
            job.edit(resource.create(), request.create(aws)).await?;
        }
    }
    Ok(())
}

/// With no `issuer` to go by, the cluster is gone, and every provider of the region is read.
pub(crate) async fn list(run: &Run, issuer: Option<&str>) -> Result<Vec<Owned>> {
    let arns = match issuer {
        Some(issuer) if is_pending(issuer) => Vec::new(),
        Some(issuer) => vec![arn(run, issuer)],
        None => {
            let all = run.aws.iam.list_open_id_connect_providers().read(&run.aws).await?.open_id_connect_provider_list;
            let arns = all.into_iter().flatten().filter_map(|provider| provider.arn);
            arns.filter(|arn| arn.contains(&run.identity.region)).collect()
        }
    };
    let read = together(arns.iter().map(|arn| live_tags(run, arn))).await?;
    let owned =
        |(arn, tags): (&String, Option<Tags>)| Some(Owned::new(Kind::OidcProvider, arn, run.identity.mark(&tags?)?));
    Ok(arns.iter().zip(read).filter_map(owned).collect())
}
