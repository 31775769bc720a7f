//! Deleting the control plane, and what EKS would refuse that for.

use std::time::Duration;

use aws_sdk_eks::types::{Cluster, ClusterStatus};
use futures::try_join;

use super::{describe, resource, status_of};
use crate::aws::{Paged, Read, Write};
use crate::error::{Error, ErrorKind, Problem, Result};
use crate::plan::{Action, Kind};
use crate::resources::{Owned, text};
use crate::run::Run;
use crate::wait::minutes;

const DELETE_LIMIT: Duration = minutes(45);

/// A node group, Fargate profile or capability that we did not make.
struct Attachment {
    /// As the AWS CLI spells it.
    noun: &'static str,
    name: String,
    is_leaving: bool,
}

/// Only DeleteCluster enforces this, by when the nodes would be gone.
pub(crate) fn check_protection(run: &Run, live: &Cluster) -> Result<()> {
    if live.deletion_protection() != Some(true) {
        return Ok(());
    }
    let problem = Problem::new(format!("{} has deletion protection on", resource(run)));
    run.refuse(problem.with_hint("set `deletionProtection: false`, run `eksup up`, then this again"))
}

/// Refuses to start on a cluster that could not be deleted without deleting someone else's part of it.
pub(crate) async fn check_attachments(run: &Run, owned: &[Owned]) -> Result<()> {
    for Attachment { noun, name, .. } in attachments(run, owned).await?.iter().filter(|it| !it.is_leaving) {
        let (cluster, region) = (&run.identity.cluster, &run.identity.region);
        let message =
            format!("EKS will not delete the cluster while it has {noun} \"{name}\", which eksup did not make");
        run.refuse(Problem::new(message).with_hint(format!(
            "delete it with the tool that made it, or: \
             aws eks delete-{noun} --region {region} --cluster-name {cluster} --{noun}-name {name}"
        )))?;
    }
    Ok(())
}

/// Waits for those that someone else is already deleting.
pub(crate) async fn wait_detached(run: &Run, owned: &[Owned]) -> Result<()> {
    let mut wait = run.wait(&resource(run), "was not freed for deletion", minutes(45));
    while let Some(attachment) = attachments(run, owned).await?.into_iter().find(|it| it.is_leaving) {
        wait.again(format!("{} \"{}\" is DELETING", attachment.noun, attachment.name)).await?;
    }
    Ok(())
}

async fn attachments(run: &Run, owned: &[Owned]) -> Result<Vec<Attachment>> {
    let (aws, cluster) = (&run.aws, &run.identity.cluster);
    let (mut groups, mut profiles, capabilities) = try_join!(
        aws.eks.list_nodegroups().cluster_name(cluster).any(aws, |page| page.nodegroups),
        aws.eks.list_fargate_profiles().cluster_name(cluster).any(aws, |page| page.fargate_profile_names),
        async {
            match aws.eks.list_capabilities().cluster_name(cluster).any(aws, |page| page.capabilities).await {
                // Not every partition has the call, and older policies do not allow it. DeleteCluster still checks.
                Err(error) if matches!(error.kind(), ErrorKind::Access | ErrorKind::Aws) => {
                    run.warn(format!("could not check for EKS capabilities: {}", error.cause()));
                    Ok(Vec::new())
                }
                outcome => outcome,
            }
        },
    )?;
    let is_ours = |kind: Kind, name: &str| owned.iter().any(|it| it.resource.kind == kind && it.id == name);
    groups.retain(|name| !is_ours(Kind::NodeGroup, name));
    profiles.retain(|name| !is_ours(Kind::FargateProfile, name));

    let mut found = Vec::new();
    let mut add = |noun, name, status: Option<&str>| {
        found.push(Attachment { noun, name, is_leaving: status == Some("DELETING") });
    };
    for name in groups {
        let reply = aws.eks.describe_nodegroup().cluster_name(cluster).nodegroup_name(&name).find(aws).await?;
        if let Some(group) = reply.and_then(|reply| reply.nodegroup) {
            add("nodegroup", name, group.status().map(AsRef::as_ref));
        }
    }
    for name in profiles {
        let request = aws.eks.describe_fargate_profile().cluster_name(cluster).fargate_profile_name(&name);
        if let Some(profile) = request.find(aws).await?.and_then(|reply| reply.fargate_profile) {
            add("fargate-profile", name, profile.status().map(AsRef::as_ref));
        }
    }
    for capability in capabilities {
        add("capability", text(capability.capability_name()), capability.status().map(AsRef::as_ref));
    }
    Ok(found)
}

/// Waits out a delete that a stopped `down` began. EKS cannot call one off, so `up` starts over after it.
pub(crate) async fn outlast(run: &Run) -> Result<()> {
    let resource = resource(run);
    if !run.may_edit(|change| change.resource == resource && change.action == Action::Create) {
        let error = Error::new(ErrorKind::StalePlan, "it has begun to be deleted since the plan was made");
        return Err(error.about(&resource).with_hint("run the same command to plan again"));
    }
    run.warn(format!("{resource} is DELETING; once it is gone, a new and empty one takes its place"));
    let gone = run.settle(async {
        let mut wait = run.wait(&resource, "was not deleted", DELETE_LIMIT);
        while let Some(live) = describe(run).await? {
            wait.again(status_of(&live)).await?;
        }
        Ok(())
    });
    gone.await.map(drop)
}

pub(crate) async fn delete(run: &Run) -> Result<()> {
    let resource = resource(run);
    let deleted = run.edit(resource.delete(), async {
        let mut wait = run.wait(&resource, "was not deleted", DELETE_LIMIT);
        let mut asked = false;
        while let Some(live) = describe(run).await? {
            // EKS deletes no cluster that it is still creating or updating.
            if !asked && matches!(live.status(), Some(ClusterStatus::Active | ClusterStatus::Failed)) {
                run.aws.eks.delete_cluster().name(&run.identity.cluster).delete(&run.aws).await?;
                asked = true;
            }
            wait.again(if asked { "DELETING".to_owned() } else { status_of(&live) }).await?;
        }
        Ok(())
    });
    deleted.await.map(drop)
}
