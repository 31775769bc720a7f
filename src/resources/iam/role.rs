//! IAM roles: ours, and those that a file names.

use std::sync::Arc;

use aws_sdk_iam::types;
use serde_json::Value;

use super::policies::{self, Attached};
use super::{retag, tag_list, tags};
use crate::aws::{Paged, Read, Write};
use crate::error::{ErrorKind, Result};
use crate::identity::{Part, Tags, arn_name, key};
use crate::plan::{Kind, Resource};
use crate::policy::{Permissions, over_limit, same_document};
use crate::resources::{Job, Owned};
use crate::run::{Run, together};
use crate::wait::minutes;

pub(in crate::resources) struct RoleWant<'a> {
    pub(in crate::resources) part: &'a Part,
    pub(in crate::resources) name: String,
    pub(in crate::resources) trust: Value,
    pub(in crate::resources) permissions: Permissions,
    pub(in crate::resources) boundary: Option<&'a str>,
    /// No `boundary` keeps the live one, as for any cluster-level field.
    pub(in crate::resources) keeps_boundary: bool,
    pub(in crate::resources) tags: Tags,
}

impl<'a> RoleWant<'a> {
    pub(in crate::resources) fn new(job: &Job, part: &'a Part, trust: Value, permissions: Permissions) -> Self {
        let (name, tags) = (job.identity.name(part), job.tags_for(part, &Tags::new()));
        Self { part, name, trust, permissions, boundary: None, keeps_boundary: false, tags }
    }

    pub(in crate::resources) fn named(self, name: Option<&str>) -> Self {
        Self { name: name.map_or(self.name, str::to_owned), ..self }
    }

    pub(in crate::resources) fn bounded(self, boundary: Option<&'a str>) -> Self {
        Self { boundary, ..self }
    }

    pub(in crate::resources) fn tagged(self, job: &Job, own: &Tags) -> Self {
        Self { tags: job.tags_for(self.part, own), ..self }
    }

    /// Returns its ARN.
    pub(in crate::resources) async fn ensure(self, job: &Job) -> Result<String> {
        let resource = Kind::Role.named(&self.name);
        job.claims().describes(self.part);
        job.claims().uses(Kind::Role, &self.name);
        if let Some(limit) = over_limit(&self.permissions) {
            job.refuse(
                crate::Problem::new(format!("{resource}: {limit}")).with_hint("attach fewer or shorter policies"),
            )?;
        }
        let attached = match get(job, &self.name).await?.as_ref() {
            Some(live) if job.identity.owns(&tags(live.tags()), self.part) => {
                let ((), attached) =
                    futures::try_join!(self.update(job, &resource, live), Attached::read(job, &self.name))?;
                attached
            }
            Some(_) => return job.refuse_foreign(&resource).map(|()| arn(job, &self.name)),
            None => {
                let change = resource.create().set_if("boundary", self.boundary);
                job.edit(change, self.create(job, &resource)).await?;
                Attached::default()
            }
        };
        policies::grant(job, &resource, attached, &self.permissions).await?;
        // A new role's own `Arn` can briefly be a bare id.
        Ok(arn(job, &self.name))
    }

    async fn create(&self, job: &Job, resource: &Resource) -> Result<()> {
        let aws = &job.aws;
        let request = (aws.iam.create_role().role_name(&self.name))
            .description(job.identity.role_description())
            .assume_role_policy_document(self.trust.to_string())
            .set_permissions_boundary(self.boundary.map(str::to_owned))
            .set_tags(tag_list(&self.tags));
        if request.create(aws).await?.is_some() {
            return Ok(());
        }
        // It is ours after a lost reply, and someone else's after a race.
        let mut wait = job.wait(resource, "exists, but could not be read", minutes(2));
        loop {
            match aws.iam.get_role().role_name(&self.name).find(aws).await?.and_then(|reply| reply.role) {
                Some(role) if job.identity.owns(&tags(role.tags()), self.part) => return Ok(()),
                Some(_) => job.refuse_foreign(resource)?,
                None => wait.again("not visible yet").await?,
            }
        }
    }

    async fn update(&self, job: &Job, resource: &Resource, live: &types::Role) -> Result<()> {
        let (aws, name) = (&job.aws, &self.name);
        let trust = policies::decode(live.assume_role_policy_document().unwrap_or_default());
        if !same_document(&trust, &self.trust) {
            let request = aws.iam.update_assume_role_policy().role_name(name).policy_document(self.trust.to_string());
            job.edit(resource.update().diff("trust", Some(&trust), Some(&self.trust)), request.write(aws)).await?;
        }
        let boundary = live.permissions_boundary().and_then(|boundary| boundary.permissions_boundary_arn());
        let change = resource.update().diff("boundary", boundary, self.boundary);
        match self.boundary {
            Some(arn) => {
                let request = aws.iam.put_role_permissions_boundary().role_name(name).permissions_boundary(arn);
                job.edit(change, request.write(aws)).await?;
            }
            None if self.keeps_boundary => {}
            None => {
                _ = job.edit(change, aws.iam.delete_role_permissions_boundary().role_name(name).delete(aws)).await?
            }
        }
        retag!(job, resource, &tags(live.tags()), &self.tags, untag_role / tag_role.role_name(name)).map(drop)
    }
}

pub(in crate::resources) fn arn(run: &Run, name: &str) -> String {
    format!("arn:{}:iam::{}:role/{name}", run.caller.partition, run.caller.account)
}

/// The role as the run first saw it.
pub(in crate::resources) async fn get(run: &Run, name: &str) -> Result<Arc<Option<types::Role>>> {
    let read = async { Ok(run.aws.iam.get_role().role_name(name).find(&run.aws).await?.and_then(|reply| reply.role)) };
    run.once(name, read).await
}

/// A role that the file names at `field`, with the path that access entries need.
pub(in crate::resources) async fn given(job: &Job, field: &str, arn: &str) -> Result<String> {
    let as_given = arn.to_owned();
    job.claims().uses(Kind::Role, arn_name(arn));
    let account = arn.split(':').nth(4).unwrap_or_default();
    if account != job.caller.account {
        let message = format!("the role is in account {account}, but the cluster is in {}", job.caller.account);
        return job.refuse_at(field, message, "name a role of the cluster's account").map(|()| as_given);
    }
    match get(job, arn_name(arn)).await.as_deref() {
        Ok(Some(role)) => Ok(role.arn.clone()),
        Ok(None) => job
            .refuse_at(field, format!("there is no role {arn}"), "create it, or remove this field")
            .map(|()| as_given),
        Err(error) if error.kind() == ErrorKind::Access => {
            job.warn(format!("could not check role {arn}: {}", error.cause()));
            Ok(as_given)
        }
        Err(error) => Err(error.clone()),
    }
}

async fn ours(run: &Run) -> Result<Arc<Vec<(String, Tags)>>> {
    run.once("roles", async {
        let roles = run.aws.iam.list_roles().max_items(1000).all(&run.aws, |page| Some(page.roles)).await?;
        let (prefix, description) = (run.identity.name_prefix(), run.identity.role_description());
        let candidates =
            roles.iter().filter(|role| role.role_name.starts_with(&prefix) || role.description() == Some(&description));
        let read = together(candidates.map(|role| get(run, &role.role_name))).await?;
        Ok(read.iter().flat_map(|role| role.iter()).map(|role| (role.role_name.clone(), tags(role.tags()))).collect())
    })
    .await
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |(name, tags): &(String, Tags)| Some(Owned::new(Kind::Role, name, run.identity.mark(tags)?));
    Ok(ours(run).await?.iter().filter_map(owned).collect())
}

/// The given VPC that the cluster's role remembers.
pub(crate) async fn remembered_vpc(run: &Run) -> Result<Option<String>> {
    let roles = ours(run).await?;
    Ok(roles
        .iter()
        .filter(|(_, tags)| run.identity.mark(tags).is_some())
        .find_map(|(_, tags)| tags.get(key::VPC).cloned()))
}

pub(crate) async fn delete(run: &Run, name: &str) -> Result<()> {
    let aws = &run.aws;
    let profiles =
        aws.iam.list_instance_profiles_for_role().role_name(name).any(aws, |page| Some(page.instance_profiles));
    let (profiles, attached) = futures::try_join!(profiles, Attached::names(aws, name))?;
    for profile in profiles {
        let request = aws.iam.remove_role_from_instance_profile().instance_profile_name(profile.instance_profile_name);
        request.role_name(name).delete(aws).await?;
    }
    attached.remove(aws).await?;
    aws.iam.delete_role().role_name(name).delete(aws).await
}
