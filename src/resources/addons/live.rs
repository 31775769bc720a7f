//! Reading, awaiting and deleting the add-ons that a cluster has.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_eks::types::{Addon, AddonIssueCode, AddonStatus};

use crate::aws::{Paged, Read, Write, client_token};
use crate::error::Result;
use crate::identity::key;
use crate::plan::Kind;
use crate::resources::{Owned, eks};
use crate::run::{Run, together};
use crate::wait::minutes;

/// By name.
pub(super) type Installed = BTreeMap<String, Addon>;

pub(super) async fn all(run: &Run) -> Result<Arc<Installed>> {
    run.once("add-ons", async {
        let request = run.aws.eks.list_addons().cluster_name(&run.identity.cluster);
        let names = request.any(&run.aws, |page| page.addons).await?;
        let read = together(names.iter().map(|name| describe(run, name))).await?;
        Ok(names.into_iter().zip(read).filter_map(|(name, addon)| Some((name, addon?))).collect())
    })
    .await
}

async fn describe(run: &Run, name: &str) -> Result<Option<Addon>> {
    let request = run.aws.eks.describe_addon().cluster_name(&run.identity.cluster).addon_name(name);
    Ok(request.find(&run.aws).await?.and_then(|reply| reply.addon))
}

fn reasons(addon: &Addon) -> String {
    let issues = addon.health().into_iter().flat_map(|health| health.issues());
    eks::issues(issues.map(|issue| (issue.code().map(AsRef::as_ref), issue.message())))
}

pub(super) fn status_of(addon: &Addon) -> String {
    eks::status_line(addon.status().map(AsRef::as_ref), &reasons(addon))
}

/// Waits until the add-on is ACTIVE, or has one of the `also` statuses.
pub(super) async fn settled(run: &Run, name: &str, also: &[AddonStatus]) -> Result<()> {
    let resource = Kind::Addon.named(name);
    let mut wait = run.wait(&resource, "did not become ACTIVE", minutes(20));
    loop {
        let Some(addon) = describe(run, name).await? else {
            wait.again("not visible yet").await?;
            continue;
        };
        match addon.status() {
            Some(status) if *status == AddonStatus::Active || also.contains(status) => return Ok(()),
            Some(status @ (AddonStatus::CreateFailed | AddonStatus::UpdateFailed | AddonStatus::DeleteFailed)) => {
                let error = eks::failed(&resource, &format!("it is {status}"), &reasons(&addon));
                let take_over =
                    "a copy that EKS does not manage is in the way; `resolveConflicts: overwrite` takes it over";
                return Err(if has_conflict(&addon) { error.with_hint(take_over) } else { error });
            }
            Some(AddonStatus::Degraded) => {
                wait.advise("see why its pods are not Ready with `kubectl get pods -A`, then run the same command");
            }
            _ => {}
        }
        wait.again(status_of(&addon)).await?;
    }
}

fn has_conflict(addon: &Addon) -> bool {
    let mut issues = addon.health().into_iter().flat_map(|health| health.issues());
    issues.any(|issue| issue.code() == Some(&AddonIssueCode::ConfigurationConflict))
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |(name, addon): (&String, &Addon)| {
        Some(Owned::new(Kind::Addon, name, run.identity.mark(&eks::tags(addon.tags()))?))
    };
    Ok(all(run).await?.iter().filter_map(owned).collect())
}

pub(crate) async fn delete(run: &Run, owned: &Owned) -> Result<()> {
    remove(run, &owned.id).await
}

/// Deletes the add-on, and waits until it is gone.
pub(super) async fn remove(run: &Run, name: &str) -> Result<()> {
    let resource = Kind::Addon.named(name);
    let mut wait = run.wait(&resource, "was not deleted", minutes(40));
    let mut asked = false;
    while let Some(addon) = describe(run, name).await? {
        match addon.status() {
            Some(AddonStatus::Deleting) => asked = true,
            Some(AddonStatus::DeleteFailed) if asked => {
                return Err(eks::failed(&resource, "it is DELETE_FAILED", &reasons(&addon)));
            }
            _ if asked => {}
            _ => {
                submit_delete(run, name, &addon).await?;
                asked = true;
            }
        }
        wait.again("DELETING").await?;
    }
    Ok(())
}

async fn submit_delete(run: &Run, name: &str, addon: &Addon) -> Result<()> {
    let (aws, cluster) = (&run.aws, &run.identity.cluster);
    let never_ran = addon.status() == Some(&AddonStatus::CreateFailed);
    // The software in the cluster is someone else's, if we took it over or failed to.
    let preserve = if never_ran { has_conflict(addon) } else { eks::tags(addon.tags()).contains_key(key::PRESERVE) };
    if preserve && !never_ran && addon.service_account_role_arn().is_some() {
        // What stays must not point at a role that goes. An update that names none drops it.
        let request =
            aws.eks.update_addon().cluster_name(cluster).addon_name(name).client_request_token(client_token());
        let update = request.resolve_conflicts("PRESERVE".into()).write(aws).await?.update;
        eks::follow(run, &Kind::Addon.named(name), name, update, minutes(20)).await?;
    }
    aws.eks.delete_addon().cluster_name(cluster).addon_name(name).preserve(preserve).delete(aws).await
}
