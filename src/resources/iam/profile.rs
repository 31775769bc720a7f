//! Instance profiles, which hand a role to self-managed nodes.

use std::sync::Arc;

use aws_sdk_iam::types::InstanceProfile;

use super::{retag, tag_list, tags};
use crate::aws::{Paged, Read, Write};
use crate::error::Result;
use crate::identity::{Part, Tags, arn_name, digest};
use crate::plan::Kind;
use crate::resources::{Job, Owned};
use crate::run::{Run, refusal, together};

async fn get(run: &Run, name: &str) -> Result<Arc<Option<InstanceProfile>>> {
    let request = run.aws.iam.get_instance_profile().instance_profile_name(name);
    run.once(name, async { Ok(request.find(&run.aws).await?.and_then(|reply| reply.instance_profile)) }).await
}

/// Returns the profile's ARN.
pub(in crate::resources) async fn ensure(job: &Job, part: &Part, role_arn: &str, own_tags: &Tags) -> Result<String> {
    let (aws, role) = (&job.aws, arn_name(role_arn));
    // A profile holds one role. A new role gets a new profile, so old nodes keep theirs until they are rolled.
    let name = job.identity.name(&Part::new(part.as_str(), &digest(&role.to_lowercase(), 8)));
    let resource = Kind::InstanceProfile.named(&name);
    let wanted = job.tags_for(part, own_tags);
    job.claims().uses(Kind::InstanceProfile, &name);
    let live = get(job, &name).await?;
    match live.as_ref() {
        Some(live) if job.identity.owns(&tags(live.tags()), part) => {
            let live = tags(live.tags());
            retag!(
                job,
                resource,
                &live,
                &wanted,
                untag_instance_profile / tag_instance_profile.instance_profile_name(&name)
            )?;
        }
        Some(_) => job.refuse_foreign(&resource)?,
        None => {
            let request = aws.iam.create_instance_profile().instance_profile_name(&name).set_tags(tag_list(&wanted));
            job.edit(resource.create(), request.create(aws)).await?;
        }
    }
    let held = live.as_ref().as_ref().and_then(|live| live.roles.first()).map(|role| role.role_name.as_str());
    job.edit(resource.update().diff("role", held, Some(role)), async {
        if let Some(held) = held {
            aws.iam
                .remove_role_from_instance_profile()
                .instance_profile_name(&name)
                .role_name(held)
                .delete(aws)
                .await?;
        }
        aws.iam.add_role_to_instance_profile().instance_profile_name(&name).role_name(role).create(aws).await
    })
    .await?;
    Ok(format!("arn:{}:iam::{}:instance-profile/{name}", job.caller.partition, job.caller.account))
}

/// The role in a profile that the file names at `field`.
pub(in crate::resources) async fn given_role(job: &Job, field: &str, arn: &str) -> Result<String> {
    job.claims().uses(Kind::InstanceProfile, arn_name(arn));
    let live = get(job, arn_name(arn)).await?;
    let role = live.as_ref().as_ref().and_then(|profile| profile.roles.first());
    role.map(|role| role.arn.clone()).ok_or_else(|| {
        refusal(job.problem(
            field,
            format!("{arn} does not exist, or holds no role"),
            "create it, or remove this field",
        ))
    })
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let request = run.aws.iam.list_instance_profiles().max_items(1000);
    let mut listed = run.once("profiles", request.all(&run.aws, |page| Some(page.instance_profiles))).await?.to_vec();
    listed.retain(|profile| profile.instance_profile_name.starts_with(&run.identity.name_prefix()));
    let read = together(listed.iter().map(|profile| get(run, &profile.instance_profile_name))).await?;
    let owned = |profile: &InstanceProfile| {
        Some(Owned::new(
            Kind::InstanceProfile,
            &profile.instance_profile_name,
            run.identity.mark(&tags(profile.tags()))?,
        ))
    };
    Ok(read.iter().flat_map(|profile| profile.iter()).filter_map(owned).collect())
}

pub(crate) async fn delete(run: &Run, name: &str) -> Result<()> {
    let aws = &run.aws;
    let live = aws.iam.get_instance_profile().instance_profile_name(name).find(aws).await?;
    for role in live.and_then(|reply| reply.instance_profile).map(|profile| profile.roles).unwrap_or_default() {
        aws.iam
            .remove_role_from_instance_profile()
            .instance_profile_name(name)
            .role_name(role.role_name)
            .delete(aws)
            .await?;
    }
    aws.iam.delete_instance_profile().instance_profile_name(name).delete(aws).await
}
