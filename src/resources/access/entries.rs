//! EKS access entries, for people and for nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_sdk_eks::types::{AccessEntry, AccessScope, AccessScopeType};

use super::NodeRole;
use super::shared_role::is_fading;
use crate::aws::{Paged, Read, Write, client_token};
use crate::error::{ErrorKind, Result};
use crate::identity::{Part, Tags, arn_name, principal_key};
use crate::plan::{Action, Change, Kind, Resource, listed};
use crate::resources::cluster::Healthy;
use crate::resources::iam::role;
use crate::resources::{Job, Owned, eks, text};
use crate::run::{Run, together};
use crate::spec::file::{AccessEntryEntry, AccessEntryType};

const STANDARD: &str = "STANDARD";

/// What an entry grants.
#[derive(Clone, Default, PartialEq)]
struct Grant {
    /// `None` for the name that EKS chooses.
    username: Option<String>,
    groups: BTreeSet<String>,
    /// Each policy's namespaces; none means the whole cluster.
    policies: BTreeMap<String, BTreeSet<String>>,
}

struct Wanted {
    /// The field that asks for it.
    field: String,
    principal: String,
    entry_type: &'static str,
    part: Part,
    grant: Grant,
}

pub(super) async fn ensure(job: &Job, cluster: &Healthy, roles: &[NodeRole]) -> Result<()> {
    let stated = &job.file().access_config.access_entries;
    if !job.mode.has_entries() {
        if !stated.is_empty() {
            let hint = "set accessConfig.authenticationMode to API_AND_CONFIG_MAP";
            job.refuse_at("accessConfig.accessEntries", "the cluster's mode is CONFIG_MAP, which has none", hint)?;
        }
        return Ok(());
    }
    let mut wanted: Vec<Wanted> = stated.iter().enumerate().map(Wanted::stated).collect();
    for role in roles {
        match wanted.iter().find(|entry| principal_key(&entry.principal) == principal_key(&role.arn)) {
            Some(entry) if entry.entry_type == STANDARD => {
                job.refuse_at(
                    &entry.field,
                    "nodes use this role, and could not join with a STANDARD entry",
                    "remove the entry",
                )?;
            }
            Some(_) => {}
            None => wanted.push(Wanted::for_nodes(role)),
        }
    }
    together(wanted.iter().map(|entry| entry.ensure(job, cluster))).await.map(drop)
}

pub(super) async fn admit_fargate(job: &Job, cluster: &Healthy, role_arn: &str) -> Result<()> {
    let mut stated = job.file().access_config.access_entries.iter();
    if !job.mode.has_entries() || stated.any(|entry| principal_key(&entry.principal_arn) == principal_key(role_arn)) {
        return Ok(());
    }
    Wanted::for_role(role_arn, AccessEntryType::FargateLinux).ensure(job, cluster).await
}

impl Wanted {
    fn stated((index, entry): (usize, &AccessEntryEntry)) -> Self {
        let policies = entry.access_policies.iter();
        let policies = policies
            .map(|policy| (policy.policy_arn.clone(), policy.access_scope.namespaces.iter().cloned().collect()));
        Self {
            field: format!("accessConfig.accessEntries[{index}]"),
            principal: entry.principal_arn.clone(),
            entry_type: entry.entry_type.map_or(STANDARD, AccessEntryType::as_str),
            part: Part::access(&entry.principal_arn),
            grant: Grant {
                username: entry.kubernetes_username.clone(),
                groups: entry.kubernetes_groups.iter().cloned().collect(),
                policies: policies.collect(),
            },
        }
    }

    fn for_nodes(role: &NodeRole) -> Self {
        let entry_type = if role.windows { AccessEntryType::Ec2Windows } else { AccessEntryType::Ec2Linux };
        Self::for_role(&role.arn, entry_type)
    }

    fn for_role(arn: &str, entry_type: AccessEntryType) -> Self {
        let (principal, part) = (arn.to_owned(), Part::node_access(arn));
        Self { field: String::new(), principal, entry_type: entry_type.as_str(), part, grant: Grant::default() }
    }

    fn resource(&self) -> Resource {
        Kind::AccessEntry.named(&self.principal)
    }

    async fn ensure(&self, job: &Job, cluster: &Healthy) -> Result<()> {
        let is_creator = self.entry_type == STANDARD && cluster.is_creator(job, &self.principal);
        let may_exist = cluster.has_entries() && !is_fading(job, &self.part, &self.principal).await?;
        let live = if may_exist { find(job, &self.principal).await? } else { None };
        let Some(live) = live else {
            if is_creator && !cluster.has_entries() {
                let admin =
                    format!("arn:{}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", job.caller.partition);
                let given = Grant { policies: BTreeMap::from([(admin, BTreeSet::new())]), ..Grant::default() };
                return self.regrant(job, &self.principal, &given, &given.with(&self.grant)).await;
            }
            return job.edit(self.change(Action::Create), self.create(job)).await.map(drop);
        };
        let (arn, tags) = (text(live.principal_arn()), eks::tags(live.tags()));
        job.claims().uses(Kind::AccessEntry, &arn);
        let is_ours = job.identity.mark(&tags).is_some_and(|mark| mark.owner == job.identity.owner);
        // EKS leaves the entry of a managed group's role behind, and that role was ours.
        let is_of_our_role = self.part.is_node_access() && arn_name(&arn).starts_with(&job.identity.name_prefix());
        let is_other_type = live.r#type().unwrap_or(STANDARD) != self.entry_type;
        if (is_ours && is_other_type) || ((is_ours || is_of_our_role) && outlived_its_role(job, &live).await?) {
            let replace = async {
                delete(job, &arn).await?;
                self.create(job).await
            };
            return job.edit(self.change(Action::Replace), replace).await.map(drop);
        }
        let has = Grant::read(job, &live).await?;
        if is_ours {
            eks::retag(job, &self.resource(), live.access_entry_arn(), &tags, &self.tags(job)).await?;
            if job.caller.is(&arn)
                && self.grant.with(&has)
                    != self.grant.with(&Grant { username: has.username.clone(), ..Grant::default() })
            {
                let message = "this takes rights from the caller's own entry";
                job.refuse_disruption(job.problem(&self.field, message, "make the change as another admin"))?;
            }
            self.regrant(job, &arn, &has, &self.grant).await
        } else if is_creator && !is_other_type {
            // EKS made this entry, and the creator's admin rights are fixed at creation.
            self.regrant(job, &arn, &has, &has.with(&self.grant)).await
        } else if is_other_type || has.with(&self.grant) != has {
            let message = format!("{arn} already has another entry, which this file's owner did not make");
            job.refuse_at(&self.field, message, "eksup leaves it alone: delete it, or make the file agree with it")
        } else {
            Ok(())
        }
    }

    fn tags(&self, job: &Job) -> Tags {
        job.tags_for(&self.part, &Tags::new())
    }

    fn change(&self, action: Action) -> Change {
        let change = self.resource().change(action).set("type", self.entry_type);
        let change =
            change.set_if("username", self.grant.username.as_ref()).set_if("groups", listed(&self.grant.groups));
        change.diff_map("policy", &Tags::new(), &self.grant.scopes())
    }

    async fn create(&self, job: &Job) -> Result<()> {
        let request = (job.aws.eks.create_access_entry().cluster_name(job.name()).principal_arn(&self.principal))
            .r#type(self.entry_type)
            .set_username(self.grant.username.clone())
            .set_kubernetes_groups((!self.grant.groups.is_empty()).then(|| self.grant.groups.iter().cloned().collect()))
            .set_tags(eks::tag_map(&self.tags(job)))
            .client_request_token(client_token());
        request.create(&job.aws).await?;
        for (policy, namespaces) in &self.grant.policies {
            associate(job, &self.principal, policy, namespaces).await?;
        }
        Ok(())
    }

    async fn regrant(&self, job: &Job, arn: &str, old: &Grant, new: &Grant) -> Result<()> {
        let aws = &job.aws;
        let change = (self.resource().update().diff("username", old.username.as_ref(), new.username.as_ref())).diff(
            "groups",
            listed(&old.groups),
            listed(&new.groups),
        );
        let request = (aws.eks.update_access_entry().cluster_name(job.name()).principal_arn(arn))
            .username(new.username.clone().unwrap_or_else(|| default_username(arn)))
            .set_kubernetes_groups(Some(new.groups.iter().cloned().collect()));
        job.edit(change, request.client_request_token(client_token()).write(aws)).await?;

        job.edit(self.resource().update().diff_map("policy", &old.scopes(), &new.scopes()), async {
            for (policy, namespaces) in &new.policies {
                if old.policies.get(policy) != Some(namespaces) {
                    associate(job, arn, policy, namespaces).await?;
                }
            }
            for policy in old.policies.keys() {
                if !new.policies.contains_key(policy) {
                    let request = aws.eks.disassociate_access_policy().cluster_name(job.name());
                    request.principal_arn(arn).policy_arn(policy).delete(aws).await?;
                }
            }
            Ok(())
        })
        .await
        .map(drop)
    }
}

impl Grant {
    async fn read(run: &Run, live: &AccessEntry) -> Result<Self> {
        let (arn, entry_type) = (text(live.principal_arn()), live.r#type().unwrap_or(STANDARD));
        let mut grant = Self::default();
        // EKS decides the name and groups of every other type, and most take no policies.
        if entry_type == STANDARD {
            grant.username = live.username.clone().filter(|name| *name != default_username(&arn));
            grant.groups = live.kubernetes_groups().iter().cloned().collect();
        } else if entry_type != AccessEntryType::Ec2.as_str() {
            return Ok(grant);
        }
        let request =
            run.aws.eks.list_associated_access_policies().cluster_name(&run.identity.cluster).principal_arn(arn);
        for policy in request.any(&run.aws, |page| page.associated_access_policies).await? {
            let namespaces = policy.access_scope().into_iter().flat_map(AccessScope::namespaces);
            grant.policies.insert(text(policy.policy_arn()), namespaces.cloned().collect());
        }
        Ok(grant)
    }

    /// All that either grants.
    fn with(&self, other: &Self) -> Self {
        let mut policies = self.policies.clone();
        for (policy, namespaces) in &other.policies {
            let held = policies.entry(policy.clone()).or_insert_with(|| namespaces.clone());
            *held = if held.is_empty() || namespaces.is_empty() { BTreeSet::new() } else { &*held | namespaces };
        }
        Self {
            username: other.username.clone().or(self.username.clone()),
            groups: &self.groups | &other.groups,
            policies,
        }
    }

    fn scopes(&self) -> Tags {
        let scope = |namespaces| {
            listed(namespaces).map_or_else(|| "the cluster".to_owned(), |list| format!("namespaces {list}"))
        };
        self.policies.iter().map(|(policy, namespaces)| (arn_name(policy).to_owned(), scope(namespaces))).collect()
    }
}

/// The name that EKS gives a standard entry that states none.
fn default_username(arn: &str) -> String {
    match arn.split_once(":role/") {
        Some((front, _)) => {
            format!("{}:assumed-role/{}/{{{{SessionName}}}}", front.replacen(":iam:", ":sts:", 1), arn_name(arn))
        }
        None => arn.to_owned(),
    }
}

async fn associate(job: &Job, principal: &str, policy: &str, namespaces: &BTreeSet<String>) -> Result<()> {
    let scope = match namespaces.is_empty() {
        true => AccessScope::builder().r#type(AccessScopeType::Cluster),
        false => AccessScope::builder()
            .r#type(AccessScopeType::Namespace)
            .set_namespaces(Some(Vec::from_iter(namespaces.clone()))),
    };
    let request = job.aws.eks.associate_access_policy().cluster_name(job.name()).principal_arn(principal);
    request.policy_arn(policy).access_scope(scope.build()).write(&job.aws).await.map(drop)
}

/// An entry binds to IAM's id for its role, so it admits no role made later under the same name.
async fn outlived_its_role(job: &Job, entry: &AccessEntry) -> Result<bool> {
    let arn = text(entry.principal_arn());
    if !arn.contains(&format!("::{}:role/", job.caller.account)) {
        return Ok(false);
    }
    match role::get(job, arn_name(&arn)).await.as_deref() {
        Ok(Some(role)) => Ok(entry.created_at().is_some_and(|made| made.secs() < role.create_date.secs())),
        // It is missing, and this run makes it again.
        Ok(None) => Ok(job.claims().is_used(Kind::Role, arn_name(&arn))),
        Err(error) if error.kind() == ErrorKind::Access => Ok(false),
        Err(error) => Err(error.clone()),
    }
}

pub(super) async fn principals(run: &Run) -> Result<Arc<Vec<String>>> {
    let request = run.aws.eks.list_access_entries().cluster_name(&run.identity.cluster);
    run.once("access entries", request.any(&run.aws, |page| page.access_entries)).await
}

/// The entry of `principal`, however its path and case are spelt.
pub(super) async fn find(run: &Run, principal: &str) -> Result<Option<AccessEntry>> {
    let listed = principals(run).await?;
    match listed.iter().find(|arn| principal_key(arn) == principal_key(principal)) {
        Some(arn) => describe(run, arn).await,
        None => Ok(None),
    }
}

async fn describe(run: &Run, arn: &str) -> Result<Option<AccessEntry>> {
    let request = run.aws.eks.describe_access_entry().cluster_name(&run.identity.cluster).principal_arn(arn);
    let read = async { Ok(request.find(&run.aws).await?.and_then(|reply| reply.access_entry)) };
    Ok(run.once(arn, read).await?.as_ref().clone())
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let arns = principals(run).await?;
    // Only EKS can give a service-linked role an entry.
    let possible: Vec<&String> = arns.iter().filter(|arn| !arn.contains(":role/aws-service-role/")).collect();
    let entries = together(possible.into_iter().map(|arn| describe(run, arn))).await?;
    let owned = |entry: AccessEntry| {
        Some(Owned::new(Kind::AccessEntry, entry.principal_arn()?, run.identity.mark(&eks::tags(entry.tags()))?))
    };
    Ok(entries.into_iter().flatten().filter_map(owned).collect())
}

pub(crate) async fn delete(run: &Run, principal: &str) -> Result<()> {
    run.aws
        .eks
        .delete_access_entry()
        .cluster_name(&run.identity.cluster)
        .principal_arn(principal)
        .delete(&run.aws)
        .await
}
