//! EKS Pod Identity associations, and their roles.

use std::sync::Arc;

use aws_sdk_eks::types::{PodIdentityAssociation, PodIdentityAssociationSummary};

use crate::aws::{Paged, Read, Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Change, Kind};
use crate::policy::{self, trust};
use crate::resources::access::Authorized;
use crate::resources::iam::RoleWant;
use crate::resources::{Job, Owned, eks, text};
use crate::run::{Run, together};
use crate::spec::file::PodIdentityEntry;

pub(super) fn part(entry: &PodIdentityEntry) -> Part {
    Part::new("pod-identity", &format!("{}/{}", entry.namespace, entry.service_account_name))
}

async fn summaries(run: &Run) -> Result<Arc<Vec<PodIdentityAssociationSummary>>> {
    let request = run.aws.eks.list_pod_identity_associations().cluster_name(&run.identity.cluster);
    run.once("pod identities", request.any(&run.aws, |page| page.associations)).await
}

pub(in crate::resources) async fn describe(run: &Run, id: &str) -> Result<Option<PodIdentityAssociation>> {
    let request =
        run.aws.eks.describe_pod_identity_association().cluster_name(&run.identity.cluster).association_id(id);
    let read = async { Ok(request.find(&run.aws).await?.and_then(|reply| reply.association)) };
    Ok(run.once(id, read).await?.as_ref().clone())
}

async fn find(run: &Run, namespace: &str, account: &str) -> Result<Option<PodIdentityAssociation>> {
    let summaries = summaries(run).await?;
    let found =
        summaries.iter().find(|each| each.namespace() == Some(namespace) && each.service_account() == Some(account));
    match found.and_then(|summary| summary.association_id()) {
        Some(id) => describe(run, id).await,
        None => Ok(None),
    }
}

/// Those that belong to no add-on.
async fn all(run: &Run) -> Result<Vec<PodIdentityAssociation>> {
    let summaries = summaries(run).await?;
    let ids: Vec<&str> =
        summaries.iter().filter(|each| each.owner_arn().is_none()).filter_map(|each| each.association_id()).collect();
    Ok(together(ids.into_iter().map(|id| describe(run, id))).await?.into_iter().flatten().collect())
}

/// Whether the service account has an association that belongs to no add-on.
pub(in crate::resources) async fn stands_alone(run: &Run, namespace: &str, account: &str) -> Result<bool> {
    Ok(find(run, namespace, account).await?.is_some_and(|live| live.owner_arn().is_none()))
}

/// Whether any will be left after this run, if the file lists none.
pub(in crate::resources) async fn any_outlasts(run: &Run) -> Result<bool> {
    let is_ours = |live: &PodIdentityAssociation| {
        run.identity.mark(&eks::tags(live.tags())).is_some_and(|mark| mark.owner == run.identity.owner)
    };
    Ok(all(run).await?.iter().any(|live| !(run.options.prune && is_ours(live))))
}

pub(super) async fn ensure(job: &Job, cluster: &Authorized) -> Result<()> {
    let entries = job.file().iam.pod_identity_associations.iter().enumerate();
    together(entries.map(|(index, entry)| ensure_one(job, cluster, index, entry))).await.map(drop)
}

/// The ARN of the role that `entry`, at `field`, names or describes. A new one is called `name` by default.
pub(in crate::resources) async fn ensure_role(
    job: &Job,
    part: &Part,
    name: &str,
    field: &str,
    entry: &PodIdentityEntry,
    tags: &Tags,
) -> Result<String> {
    if let Some(arn) = &entry.role_arn {
        return super::given_role(job, &format!("{field}.roleARN"), arn).await;
    }
    let policy_name = entry.permission_policy_name.as_deref().unwrap_or("permission-policy");
    let inline = entry.permission_policy.as_ref().map(|policy| (policy_name, policy));
    let mut rights = policy::workload(&job.scope(), &entry.permission_policy_arns, inline, &entry.well_known_policies);
    if let Some(target) = &entry.target_role_arn {
        rights.allow_assuming(target);
    }
    let role = RoleWant::new(job, part, trust::pod_identity(), rights).named(entry.role_name.as_deref().or(Some(name)));
    role.bounded(entry.permissions_boundary_arn.as_deref()).tagged(job, tags).ensure(job).await
}

async fn ensure_one(job: &Job, cluster: &Authorized, index: usize, entry: &PodIdentityEntry) -> Result<()> {
    let (aws, part) = (&job.aws, part(entry));
    let (namespace, account) = (&entry.namespace, &entry.service_account_name);
    let resource = Kind::PodIdentity.named(format!("{namespace}/{account}"));
    job.claims().describes(&part);
    let live = if cluster.exists() { find(job, namespace, account).await? } else { None };
    let live_tags = eks::tags(live.as_ref().and_then(PodIdentityAssociation::tags));
    if live.is_some() && !job.identity.owns(&live_tags, &part) {
        return job.refuse_foreign(&resource);
    }
    let (field, name) = (format!("iam.podIdentityAssociations[{index}]"), job.identity.name(&part));
    let role = ensure_role(job, &part, &name, &field, entry, &entry.tags).await?;
    let tags = job.tags_for(&part, &entry.tags);
    job.claims().uses(Kind::PodIdentity, &resource.name);
    let Some(live) = live else {
        let request = (aws.eks.create_pod_identity_association().cluster_name(job.name()))
            .namespace(namespace)
            .service_account(account)
            .role_arn(&role)
            .set_target_role_arn(entry.target_role_arn.clone())
            .set_disable_session_tags(entry.disable_session_tags)
            .set_tags(eks::tag_map(&tags))
            .client_request_token(client_token());
        return job.edit(difference(resource.create(), None, entry, &role), request.write(aws)).await.map(drop);
    };
    // An empty target takes the live one away.
    let target = entry.target_role_arn.clone().or(target_of(&live).map(|_| String::new()));
    let request = (aws.eks.update_pod_identity_association().cluster_name(job.name()))
        .set_association_id(live.association_id.clone())
        .role_arn(&role)
        .set_target_role_arn(target)
        .disable_session_tags(entry.disable_session_tags == Some(true))
        .client_request_token(client_token());
    job.edit(difference(resource.update(), Some(&live), entry, &role), request.write(aws)).await?;
    eks::retag(job, &resource, live.association_arn(), &live_tags, &tags).await
}

fn target_of(live: &PodIdentityAssociation) -> Option<&str> {
    live.target_role_arn().filter(|arn| !arn.is_empty())
}

fn difference(change: Change, live: Option<&PodIdentityAssociation>, entry: &PodIdentityEntry, role: &str) -> Change {
    let if_on = |switch: Option<bool>| switch.filter(|is_on| *is_on);
    change
        .diff("role", live.and_then(PodIdentityAssociation::role_arn), Some(role))
        .diff("targetRoleARN", live.and_then(target_of), entry.target_role_arn.as_ref())
        .diff(
            "disableSessionTags",
            if_on(live.and_then(PodIdentityAssociation::disable_session_tags)),
            if_on(entry.disable_session_tags),
        )
}

/// Each is known as `namespace/account`, since a new one has no id to be claimed by.
pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |live: &PodIdentityAssociation| {
        let id = format!("{}/{}", text(live.namespace()), text(live.service_account()));
        Some(Owned::new(Kind::PodIdentity, &id, run.identity.mark(&eks::tags(live.tags()))?))
    };
    Ok(all(run).await?.iter().filter_map(owned).collect())
}

pub(crate) async fn delete(run: &Run, owned: &Owned) -> Result<()> {
    let (namespace, account) = owned.id.split_once('/').unwrap_or_default();
    let Some(live) = find(run, namespace, account).await? else { return Ok(()) };
    let request = run.aws.eks.delete_pod_identity_association().cluster_name(&run.identity.cluster);
    request.set_association_id(live.association_id).delete(&run.aws).await
}
