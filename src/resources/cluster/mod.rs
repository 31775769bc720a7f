//! The control plane, and the proofs that it is ACTIVE and healthy.

mod checks;
mod create;
mod delete;
mod endpoint;
pub(crate) mod logs;
mod proofs;
mod settings;
mod subnets;
pub(crate) mod update;
pub(crate) mod version;

use aws_sdk_eks::types::{Cluster, ClusterStatus};

pub(crate) use create::{Submitted, ensure_roles, submit};
pub(crate) use delete::{check_attachments, check_protection, delete, outlast, wait_detached};
pub(crate) use proofs::{Active, Healthy, connect, connect_within, wait_active, wait_healthy};
pub(super) use settings::Settings;

use super::{eks, text};
use crate::aws::Read;
use crate::error::Result;
use crate::plan::{Kind, Resource};
use crate::run::Run;
use crate::spec::file::AuthenticationMode;

fn resource(run: &Run) -> Resource {
    Kind::Cluster.named(&run.identity.cluster)
}

pub(crate) async fn describe(run: &Run) -> Result<Option<Cluster>> {
    let reply = run.aws.eks.describe_cluster().name(&run.identity.cluster).find(&run.aws).await?;
    Ok(reply.and_then(|reply| reply.cluster))
}

pub(crate) fn vpc_of(cluster: &Cluster) -> String {
    text(cluster.resources_vpc_config().and_then(|config| config.vpc_id()))
}

pub(crate) fn issuer_of(cluster: &Cluster) -> Option<&str> {
    cluster.identity()?.oidc()?.issuer()
}

pub(crate) fn mode_of(cluster: &Cluster) -> AuthenticationMode {
    match cluster.access_config().and_then(|config| config.authentication_mode()).map(AsRef::as_ref) {
        Some("API") => AuthenticationMode::Api,
        Some("API_AND_CONFIG_MAP") => AuthenticationMode::ApiAndConfigMap,
        _ => AuthenticationMode::ConfigMap,
    }
}

/// From where its API can be reached, in words.
pub(crate) fn exposure_of(cluster: &Cluster) -> String {
    endpoint::Exposure::of(cluster).to_string()
}

pub(crate) fn status_of(cluster: &Cluster) -> String {
    let issues = cluster.health().into_iter().flat_map(|health| health.issues());
    let reasons = eks::issues(issues.map(|issue| (issue.code().map(AsRef::as_ref), issue.message())));
    eks::status_line(cluster.status().map(AsRef::as_ref), &reasons)
}

/// Whether it has been ACTIVE, and so has an endpoint and may hold things.
pub(crate) fn is_running(cluster: &Cluster) -> bool {
    matches!(cluster.status(), Some(ClusterStatus::Active | ClusterStatus::Updating))
}
