//! How an add-on's pods get their AWS rights.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_eks::types::{Addon, AddonPodIdentityAssociations, AddonPodIdentityConfiguration};

use super::catalog::{CNI, EBS, EFS};
use super::selection::{self, Wanted};
use crate::aws::Read;
use crate::error::Result;
use crate::identity::{Part, Tags, arn_name, key};
use crate::plan::listed;
use crate::policy::{self, Permissions, trust};
use crate::resources::access::Authorized;
use crate::resources::iam::{RoleWant, oidc};
use crate::resources::workloads::{self, pod_identity, service_accounts};
use crate::resources::{Job, eks, text};
use crate::run::together;
use crate::spec::file::{Group, PodIdentityEntry, ServiceAccountEntry};

/// Where the spec has an add-on get its rights.
pub(super) enum Rights<'a> {
    /// From its nodes' role, or from a pod identity that is listed apart from it.
    Elsewhere,
    Given(&'a str),
    /// From a role of its own, through OIDC.
    Own(Permissions),
    /// From the role of its service account, which the file lists.
    Account(&'a ServiceAccountEntry),
    Identities(&'a [PodIdentityEntry]),
    /// From the pod identities that EKS recommends.
    Recommended,
}

/// The roles that EKS binds to an add-on.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Roles {
    pub(super) through_oidc: Option<String>,
    /// By service account.
    pub(super) identities: BTreeMap<String, String>,
}

/// Whether node roles can do without the CNI's policy.
pub(in crate::resources) fn cni_has_role(job: &Job) -> bool {
    selection::listed_or_default(job, CNI).is_some_and(|cni| !matches!(Rights::of(job, &cni), Rights::Elsewhere))
}

/// Whether an earlier file gave an implied add-on tags or roles, of which this one says nothing.
pub(super) fn are_left_alone(job: &Job, wanted: &Wanted, live: &Addon) -> bool {
    let is_silent = job.file().addons_config.auto_apply_pod_identity_associations.is_none();
    !wanted.is_listed()
        && (eks::tags(live.tags()).contains_key(key::CUSTOM)
            || is_silent && !live.pod_identity_associations().is_empty())
}

/// The namespace that an add-on runs in, where that is known without asking.
pub(super) fn namespace(wanted: &Wanted) -> Option<&str> {
    let known = policy::addon_service_account(&wanted.name).map(|(namespace, _)| namespace);
    wanted.entry.namespace_config.namespace.as_deref().or(known)
}

/// The service account, or pattern of them, that needs the rights.
fn subject(wanted: &Wanted) -> Option<(&str, &str)> {
    Some((namespace(wanted)?, policy::addon_service_account(&wanted.name).map_or("*", |(_, name)| name)))
}

impl<'a> Rights<'a> {
    pub(super) fn of(job: &'a Job, wanted: &'a Wanted) -> Self {
        let (file, entry) = (job.file(), &wanted.entry);
        let identities = entry.pod_identity_associations.as_deref();
        if let Some(identities) = identities.filter(|identities| !identities.is_empty()) {
            return Self::Identities(identities);
        }
        if let Some(arn) = &entry.service_account_role_arn {
            return Self::Given(arn);
        }
        if entry.asks_for_role() {
            let inline = entry.attach_policy.as_ref().map(|policy| ("attach-policy", policy));
            return Self::Own(policy::workload(
                &job.scope(),
                &entry.attach_policy_arns,
                inline,
                &entry.well_known_policies,
            ));
        }
        let is_its = |namespace: &str, name: &str| {
            policy::addon_service_account(&wanted.name).is_some()
                && subject(wanted).is_some_and(|its| its.0 == namespace && workloads::matches(its.1, name))
        };
        // A second role for the same service account would fight with the file's.
        let mut accounts = file.iam.service_accounts.iter().filter(|account| account.role_only != Some(true));
        if let Some(account) = accounts.find(|account| is_its(account.namespace(), &account.metadata.name)) {
            return Self::Account(account);
        }
        if file.iam.pod_identity_associations.iter().any(|each| is_its(&each.namespace, &each.service_account_name)) {
            return Self::Elsewhere;
        }
        let for_all = file.addons_config.auto_apply_pod_identity_associations.filter(|_| identities.is_none());
        if entry.use_default_pod_identity_associations.or(for_all) == Some(true) {
            return Self::Recommended;
        }
        let default = policy::addon_default(&job.scope(), &wanted.name, job.cni());
        default.filter(|_| job.settings.oidc).map_or(Self::Elsewhere, Self::Own)
    }

    pub(super) fn uses_pod_identity(&self) -> bool {
        matches!(self, Self::Identities(_) | Self::Recommended)
    }
}

/// Whether a storage driver, which crashes without rights, has none that the file shows.
pub(super) fn lacks_rights(job: &Job, wanted: &Wanted) -> bool {
    let may_grant = |group: &Group| {
        let (iam, policies) = (&group.iam, &group.iam.with_addon_policies);
        let is_custom = iam.instance_role_arn.is_some() || iam.instance_profile_arn.is_some();
        let is_extended = !iam.attach_policy_arns.is_empty() || iam.attach_policy.is_some();
        is_custom || is_extended || if wanted.name == EBS { policies.ebs } else { policies.efs }
    };
    [EBS, EFS].contains(&wanted.name.as_str())
        && matches!(Rights::of(job, wanted), Rights::Elsewhere)
        && job.file().iam.pod_identity_associations.is_empty()
        && !job.file().groups().any(|(_, group)| may_grant(group))
}

impl Roles {
    pub(super) async fn read(job: &Job, live: &Addon) -> Result<Self> {
        let arns = live.pod_identity_associations().iter();
        let read = together(arns.map(|arn| pod_identity::describe(job, arn_name(arn)))).await?;
        let identities = read.into_iter().flatten().map(|each| (text(each.service_account()), text(each.role_arn())));
        let through_oidc = live.service_account_role_arn().filter(|arn| !arn.is_empty()).map(str::to_owned);
        Ok(Self { through_oidc, identities: identities.collect() })
    }

    pub(super) async fn ensure(job: &Job, cluster: &Authorized, wanted: &Wanted, version: &str) -> Result<Self> {
        let (part, entry) = (wanted.part(), &wanted.entry);
        let (rights, mut roles) = (Rights::of(job, wanted), Self::default());
        job.claims().describes(&part);
        if entry.permissions_boundary.is_some() && !matches!(rights, Rights::Own(_) | Rights::Recommended) {
            let hint = "give the add-on policies, or remove this field";
            job.refuse_at(
                &wanted.field("permissionsBoundary"),
                "does nothing: eksup makes no role for this add-on",
                hint,
            )?;
        }
        match rights {
            Rights::Elsewhere => {}
            Rights::Given(arn) => {
                roles.through_oidc =
                    Some(workloads::given_role(job, &wanted.field("serviceAccountRoleARN"), arn).await?);
            }
            Rights::Account(account) => roles.through_oidc = Some(service_accounts::role_arn(job, account)),
            Rights::Own(permissions) => {
                let role = RoleWant::new(job, &part, oidc::trust_policy(job, cluster, subject(wanted)), permissions);
                let role = role.bounded(entry.permissions_boundary.as_deref()).tagged(job, &entry.tags);
                roles.through_oidc = Some(role.ensure(job).await?);
            }
            Rights::Identities(identities) => {
                let each = identities.iter().enumerate().map(|(index, each)| listed_identity(job, wanted, index, each));
                roles.identities = together(each).await?.into_iter().collect();
            }
            Rights::Recommended => {
                let each = recommended(job, wanted, version).await?.into_iter();
                let each = each.map(|(account, permissions)| recommended_identity(job, wanted, account, permissions));
                roles.identities = together(each).await?.into_iter().collect();
            }
        }
        Ok(roles)
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn associations(&self) -> Vec<AddonPodIdentityAssociations> {
        // One with both members always builds.
        let build = |(account, role): (&String, &String)| {
            AddonPodIdentityAssociations::builder().service_account(account).role_arn(role).build().ok()
        };
        self.identities.iter().filter_map(build).collect()
    }

    /// Refuses pod identities that EKS would, before the cluster is built for them.
    pub(super) async fn check(&self, job: &Job, cluster: &Authorized, wanted: &Wanted, version: &str) -> Result<()> {
        let (name, field) = (&wanted.name, wanted.field("podIdentityAssociations"));
        if matches!(Rights::of(job, wanted), Rights::Identities(_)) {
            let supported = supported(job, name, version).await?;
            let accounts: Vec<&str> = supported.iter().filter_map(|each| each.service_account()).collect();
            let Some(known) = listed(&accounts) else {
                let hint = "use `attachPolicyARNs` or `serviceAccountRoleARN` if it needs a role";
                return job.refuse_at(&field, format!("{name} {version} does not support pod identity"), hint);
            };
            for account in self.identities.keys().filter(|account| !accounts.contains(&account.as_str())) {
                job.warn(format!("add-on \"{name}\" has no service account {account}; EKS names {known}"));
            }
        }
        let Some(namespace) = namespace(wanted).filter(|_| cluster.exists()) else { return Ok(()) };
        for account in self.identities.keys() {
            if pod_identity::stands_alone(job, namespace, account).await? {
                let message = format!("{namespace}/{account} already has a pod identity, apart from the add-on");
                job.refuse_at(&field, message, "delete or prune that one first")?;
            }
        }
        Ok(())
    }
}

fn identity_role_name(job: &Job, wanted: &Wanted, account: &str) -> String {
    job.identity.name(&Part::new(wanted.part().as_str(), account))
}

async fn listed_identity(
    job: &Job,
    wanted: &Wanted,
    index: usize,
    entry: &PodIdentityEntry,
) -> Result<(String, String)> {
    let (account, field) = (&entry.service_account_name, wanted.field(&format!("podIdentityAssociations[{index}]")));
    if let Some(namespace) = namespace(wanted).filter(|its| !entry.namespace.is_empty() && entry.namespace != *its) {
        let stated = &entry.namespace;
        job.warn(format!("add-on \"{}\" runs in {namespace}, so its pod identity is not in {stated}", wanted.name));
    }
    let tags: Tags = wanted.entry.tags.clone().into_iter().chain(entry.tags.clone()).collect();
    let name = identity_role_name(job, wanted, account);
    let arn = pod_identity::ensure_role(job, &wanted.part(), &name, &field, entry, &tags).await?;
    Ok((account.clone(), arn))
}

async fn recommended_identity(
    job: &Job,
    wanted: &Wanted,
    account: String,
    permissions: Permissions,
) -> Result<(String, String)> {
    let (part, name) = (wanted.part(), identity_role_name(job, wanted, &account));
    let role = RoleWant::new(job, &part, trust::pod_identity(), permissions).named(Some(&name));
    let role = role.bounded(wanted.entry.permissions_boundary.as_deref()).tagged(job, &wanted.entry.tags);
    Ok((account, role.ensure(job).await?))
}

async fn supported(job: &Job, name: &str, version: &str) -> Result<Arc<Vec<AddonPodIdentityConfiguration>>> {
    let request = job.aws.eks.describe_addon_configuration().addon_name(name).addon_version(version);
    let read = async { Ok(request.read(&job.aws).await?.pod_identity_configuration.unwrap_or_default()) };
    job.once(&format!("pod identities of {name}"), read).await
}

async fn recommended(job: &Job, wanted: &Wanted, version: &str) -> Result<Vec<(String, Permissions)>> {
    if wanted.name == CNI {
        // The policy that EKS recommends is for IPv4 only.
        return Ok(vec![("aws-node".to_owned(), policy::cni(&job.scope(), job.cni()))]);
    }
    let supported = supported(job, &wanted.name, version).await?;
    if supported.is_empty() && wanted.entry.use_default_pod_identity_associations == Some(true) {
        job.note(format!("EKS recommends no pod identity for add-on \"{}\"", wanted.name));
    }
    let rights = |each: &AddonPodIdentityConfiguration| {
        let managed = each.recommended_managed_policies().iter().cloned().collect();
        (text(each.service_account()), Permissions { managed, ..Permissions::default() })
    };
    Ok(supported.iter().map(rights).collect())
}
