//! Kubernetes service accounts, and the roles that they assume through OIDC.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::ServiceAccount;

use super::account_object::{self, LABEL, ROLE, Record, Wanted, shown};
use super::pod_identity;
use crate::error::{Problem, Result};
use crate::identity::{Mark, Part, Tags, arn_name};
use crate::k8s::Kube;
use crate::plan::{Action, Change, Kind};
use crate::policy;
use crate::resources::access::Authorized;
use crate::resources::iam::{RoleWant, oidc, role};
use crate::resources::{Job, Owned, text};
use crate::run::{Run, together};
use crate::spec::file::ServiceAccountEntry;

fn part(account: &ServiceAccountEntry) -> Part {
    Part::new("service-account", &format!("{}/{}", account.namespace(), account.metadata.name))
}

pub(in crate::resources) fn role_arn(job: &Job, account: &ServiceAccountEntry) -> String {
    let name = account.role_name.clone().unwrap_or_else(|| job.identity.name(&part(account)));
    account.attach_role_arn.clone().unwrap_or_else(|| role::arn(job, &name))
}

pub(super) async fn ensure(job: &Job, cluster: &Authorized) -> Result<()> {
    let accounts = job.file().iam.service_accounts.iter().enumerate();
    together(accounts.map(|(index, account)| ensure_role(job, cluster, index, account))).await?;
    together(objects(job).into_iter().map(|wanted| ensure_object(job, cluster, wanted))).await.map(drop)
}

async fn ensure_role(job: &Job, cluster: &Authorized, index: usize, account: &ServiceAccountEntry) -> Result<()> {
    let part = part(account);
    job.claims().describes(&part);
    match &account.attach_role_arn {
        // Through OIDC, a role of any account can trust the cluster.
        Some(arn) if arn.split(':').nth(4) != Some(&job.caller.account) => Ok(()),
        Some(arn) => {
            job.claims().uses(Kind::Role, arn_name(arn));
            super::given_role(job, &format!("iam.serviceAccounts[{index}].attachRoleARN"), arn).await.map(drop)
        }
        None => {
            let name = account.subject_pattern.as_ref().unwrap_or(&account.metadata.name);
            let trust = oidc::trust_policy(job, cluster, Some((account.namespace(), name)));
            let inline = account.attach_policy.as_ref().map(|policy| ("attach-policy", policy));
            let rights =
                policy::workload(&job.scope(), &account.attach_policy_arns, inline, &account.well_known_policies);
            let role = RoleWant::new(job, &part, trust, rights).named(account.role_name.as_deref());
            role.bounded(account.permissions_boundary.as_deref()).tagged(job, &account.tags).ensure(job).await.map(drop)
        }
    }
}

/// The objects that the file asks for, each once.
fn objects(job: &Job) -> Vec<Wanted> {
    let iam = &job.file().iam;
    let identities = iam.pod_identity_associations.iter().filter(|entry| entry.create_service_account == Some(true));
    let bare = identities.map(|entry| Wanted {
        namespace: entry.namespace.clone(),
        name: entry.service_account_name.clone(),
        part: pod_identity::part(entry),
        labels: Tags::new(),
        annotations: Tags::new(),
    });
    let annotated = iam.service_accounts.iter().filter(|account| account.role_only != Some(true)).map(|account| {
        let mut annotations = account.metadata.annotations.clone();
        annotations.insert(ROLE.to_owned(), role_arn(job, account));
        let (namespace, name) = (account.namespace().to_owned(), account.metadata.name.clone());
        Wanted { namespace, name, part: part(account), labels: account.metadata.labels.clone(), annotations }
    });
    let by_id: BTreeMap<String, Wanted> = bare.chain(annotated).map(|wanted| (wanted.id(), wanted)).collect();
    by_id.into_values().collect()
}

async fn ensure_object(job: &Job, cluster: &Authorized, wanted: Wanted) -> Result<()> {
    let (resource, owner) = (Kind::ServiceAccount.named(wanted.id()), &job.identity.owner);
    job.claims().uses(Kind::ServiceAccount, &resource.name);
    if job.options.skip_kubernetes {
        let role = wanted.annotations.get(ROLE).map(|arn| format!(" with the annotation {ROLE}={arn}"));
        job.unchecked(format!("{resource} is left undone by --skip-kubernetes: create it{}", role.unwrap_or_default()));
        return Ok(());
    }
    let read = match &cluster.kube {
        Some(kube) => job.peek(&resource.to_string(), read(job, kube, &wanted)).await?,
        None => Some(None),
    };
    let (is_unchecked, live) = (read.is_none(), read.flatten());
    let record = live.as_ref().and_then(Record::read);
    if record.as_ref().is_some_and(|record| record.owner != *owner) {
        return job.refuse_foreign(&resource);
    }
    let merged = wanted.merged_into(live.clone(), owner);
    if live.as_ref() == Some(&merged) {
        return Ok(());
    }
    // A plan that could not read the object shows all that we put in it.
    let shown_whole =
        !job.is_planning() && job.may_edit(|change| change.resource == resource && change.action == Action::Create);
    let change = match (&live, &record) {
        (Some(live), Some(_)) if !shown_whole => difference(resource.update(), live, &merged),
        _ => {
            guard_role(job, &wanted, live.as_ref())?;
            resource.create().diff_map("", &Tags::new(), &shown(&wanted.merged_into(None, owner)))
        }
    };
    let writes = async {
        let Some(kube) = &cluster.kube else { return Ok(()) };
        if live.is_none() {
            kube.ensure_namespace(&wanted.namespace).await?;
        }
        kube.modify_service_account(&wanted.namespace, &wanted.name, |live| Some(wanted.merged_into(live, owner))).await
    };
    job.edit(change.unchecked(is_unchecked), writes).await.map(drop)
}

fn difference(change: Change, live: &ServiceAccount, merged: &ServiceAccount) -> Change {
    let change = change.diff_map("", &shown(live), &shown(merged));
    if change.is_noop() { change.set("record of what is ours", "updated") } else { change }
}

/// Pods that use another's role would lose it.
fn guard_role(job: &Job, wanted: &Wanted, live: Option<&ServiceAccount>) -> Result<()> {
    let theirs =
        live.cloned().map(account_object::without_ours).and_then(|live| live.metadata.annotations?.remove(ROLE));
    match theirs.zip(wanted.annotations.get(ROLE)) {
        Some((theirs, ours)) if theirs != *ours => {
            let problem = Problem::new(format!("service account {} already assumes {theirs}", wanted.id()));
            job.refuse_disruption(problem.with_hint("remove that annotation, or name the role in `attachRoleARN`"))
        }
        _ => Ok(()),
    }
}

async fn recorded(run: &Run, kube: &Kube) -> Result<Arc<Vec<ServiceAccount>>> {
    run.once("service accounts", kube.service_accounts_labelled(LABEL)).await
}

fn id_of(object: &ServiceAccount) -> String {
    format!("{}/{}", text(object.metadata.namespace.as_deref()), text(object.metadata.name.as_deref()))
}

async fn read(run: &Run, kube: &Kube, wanted: &Wanted) -> Result<Option<ServiceAccount>> {
    let ours = recorded(run, kube).await?.iter().find(|object| id_of(object) == wanted.id()).cloned();
    if ours.is_some() { Ok(ours) } else { kube.service_account(&wanted.namespace, &wanted.name).await }
}

pub(crate) async fn list(run: &Run, kube: &Kube) -> Result<Vec<Owned>> {
    let owned = |object: &ServiceAccount| {
        let record = Record::read(object)?;
        let mark = Mark { owner: record.owner, part: Part::from_tag(&record.id) };
        Some(Owned::new(Kind::ServiceAccount, &id_of(object), mark))
    };
    Ok(recorded(run, kube).await?.iter().filter_map(owned).collect())
}

/// Deletes an object that we made. From any other it takes only what we added.
pub(crate) async fn delete(_: &Run, kube: &Kube, owned: &Owned) -> Result<()> {
    let (namespace, name) = owned.id.split_once('/').unwrap_or_default();
    match kube.service_account(namespace, name).await?.as_ref().and_then(Record::read) {
        Some(record) if record.created => kube.delete_service_account(namespace, name).await,
        Some(_) => kube.modify_service_account(namespace, name, |live| live.map(account_object::without_ours)).await,
        None => Ok(()),
    }
}
