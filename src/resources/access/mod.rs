//! Who may use the Kubernetes API, and the proof that nodes may.

pub(crate) mod entries;
pub(crate) mod mappings;
mod shared_role;

use std::collections::BTreeSet;

pub(super) use shared_role::keeping_access;

use super::cluster::{Healthy, update};
use super::nodes::managed;
use super::{Inside, Job, Owned};
use crate::error::Result;
use crate::identity::{Part, principal_key};
use crate::k8s::aws_auth::Row;
use crate::plan::listed;
use crate::run::Run;

/// Every node role of the spec may join. Only [`authorize`] can make one.
pub(crate) struct Authorized(Healthy);

impl std::ops::Deref for Authorized {
    type Target = Healthy;

    fn deref(&self) -> &Healthy {
        &self.0
    }
}

/// A role that one or more groups' nodes use.
#[derive(Clone, Debug)]
pub(crate) struct NodeRole {
    pub(super) arn: String,
    pub(super) windows: bool,
    /// EKS maps the roles of managed groups itself.
    pub(super) self_managed: bool,
}

pub(crate) async fn authorize(job: &Job, cluster: Healthy, roles: &[NodeRole]) -> Result<Authorized> {
    roles.iter().for_each(|role| job.claims().keeps(&Part::node_access(&role.arn)));
    shared_role::outlast_deletions(job, roles).await?;
    // Entries come first, since the caller's own may be among them.
    entries::ensure(job, &cluster, roles).await?;
    mappings::ensure(job, &cluster, roles).await?;
    if update::leaves_aws_auth(job, &cluster) {
        job.check("who would lose access", check_no_one_is_left_behind(job, &cluster, roles)).await?;
        update::leave_aws_auth(job).await?;
    }
    Ok(Authorized(cluster))
}

/// EKS would map a Fargate role itself, and leave that behind for any later role of the same name.
pub(super) async fn admit_fargate(job: &Job, cluster: &Authorized, role_arn: &str) -> Result<()> {
    let part = Part::node_access(role_arn);
    job.claims().keeps(&part);
    entries::admit_fargate(job, cluster, role_arn).await?;
    if job.mode.has_aws_auth() && job.settings.aws_auth {
        mappings::put(job, cluster, &[(Row::for_fargate(role_arn), part)]).await?;
    }
    Ok(())
}

async fn check_no_one_is_left_behind(job: &Job, cluster: &Healthy, roles: &[NodeRole]) -> Result<()> {
    let refuse = |message: String, hint: &str| {
        job.refuse_disruption(job.problem("accessConfig.authenticationMode", message, hint))
    };
    let Some(auth) = mappings::read(job, cluster.kube.as_ref()).await? else {
        return refuse(
            "aws-auth cannot be read, so whoever it maps may lose access".into(),
            "run where the API can be reached",
        );
    };
    let mut covered: BTreeSet<String> = roles.iter().map(|role| principal_key(&role.arn)).collect();
    covered.extend(job.file().access_config.access_entries.iter().map(|entry| principal_key(&entry.principal_arn)));
    if cluster.has_entries() {
        covered.extend(entries::principals(job).await?.iter().map(|arn| principal_key(arn)));
    } else {
        // EKS makes these entries when it turns entries on.
        covered.extend(managed::all(job).await?.iter().filter_map(|group| group.node_role()).map(principal_key));
    }
    let stranded = auth.rows().filter(|row| {
        let is_pruned =
            job.options.prune && !row.is_for_nodes() && auth.owner_of(&row.subject) == Some(&job.identity.owner);
        !is_pruned && !covered.contains(&principal_key(&row.subject)) && !cluster.is_creator(job, &row.subject)
    });
    match listed(stranded.map(|row| row.subject)) {
        Some(subjects) => {
            refuse(format!("these are in aws-auth and have no access entry: {subjects}"), "give each an entry")
        }
        None => Ok(()),
    }
}

pub(crate) async fn list(run: &Run, inside: &Inside) -> Result<Vec<Owned>> {
    let entries = async { if inside.has_entries { entries::list(run).await } else { Ok(Vec::new()) } };
    let rows = mappings::list(run, inside.kube.as_ref().filter(|_| inside.has_aws_auth));
    let (entries, rows) = futures::try_join!(entries, rows)?;
    Ok([entries, rows].concat())
}
