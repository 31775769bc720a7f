//! Fargate profiles.
//!
//! A profile cannot be changed, so a change makes a successor, and the sweep then deletes the old
//! one: its pods restart on the new. A cluster creates or deletes one profile at a time.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_sdk_eks::types::{FargateProfile, FargateProfileSelector, FargateProfileStatus as Status};
use tokio::sync::Mutex;

use crate::aws::{Paged, Read, Write, client_token};
use crate::error::{Error, Result};
use crate::identity::{Part, arn_name, successor_name};
use crate::plan::{Action, Change, Kind, listed};
use crate::policy::{self, trust};
use crate::resources::access::{self, Authorized};
use crate::resources::iam::{RoleWant, role};
use crate::resources::network::Network;
use crate::resources::{Job, Owned, eks, text};
use crate::run::{Run, together};
use crate::spec::file::FargateEntry;
use crate::wait::minutes;

fn part(entry: &FargateEntry) -> Part {
    Part::new("fargate", &entry.name)
}

/// By name.
type Profiles = BTreeMap<String, FargateProfile>;

async fn all(run: &Run) -> Result<Arc<Profiles>> {
    run.once("Fargate profiles", async {
        let request = run.aws.eks.list_fargate_profiles().cluster_name(&run.identity.cluster);
        let names = request.any(&run.aws, |page| page.fargate_profile_names).await?;
        let read = together(names.iter().map(|name| describe(run, name))).await?;
        Ok(names.into_iter().zip(read).filter_map(|(name, profile)| Some((name, profile?))).collect())
    })
    .await
}

async fn describe(run: &Run, name: &str) -> Result<Option<FargateProfile>> {
    let request = run.aws.eks.describe_fargate_profile().cluster_name(&run.identity.cluster).fargate_profile_name(name);
    Ok(request.find(&run.aws).await?.and_then(|reply| reply.fargate_profile))
}

pub(crate) async fn ensure(job: &Job, network: &Network, cluster: &Authorized) -> Result<()> {
    let live = if cluster.exists() { all(job).await? } else { Arc::default() };
    let roles = ensure_roles(job, cluster, &live).await?;
    let mut errors = Vec::new();
    for (index, (entry, role)) in job.file().fargate_profiles.iter().zip(&roles).enumerate() {
        let profile = Profile { job, entry, role, field: format!("fargateProfiles[{index}]") };
        errors.extend(profile.ensure(network, &live).await.err());
    }
    Error::merge(errors).map_or(Ok(()), Err)
}

/// The role of each listed profile, with its access to the cluster.
async fn ensure_roles(job: &Job, cluster: &Authorized, live: &Profiles) -> Result<Vec<String>> {
    let file = job.file();
    keep_shared_role(job, live);
    let mut distinct: BTreeMap<Option<&String>, String> = BTreeMap::new();
    let mut roles = Vec::new();
    for (index, entry) in file.fargate_profiles.iter().enumerate() {
        let (given, field) = match &entry.pod_execution_role_arn {
            Some(arn) => (Some(arn), format!("fargateProfiles[{index}].podExecutionRoleARN")),
            None => (file.iam.fargate_pod_execution_role_arn.as_ref(), "iam.fargatePodExecutionRoleARN".to_owned()),
        };
        if let Entry::Vacant(slot) = distinct.entry(given) {
            let role = match given {
                Some(arn) => role::given(job, &field, arn).await?,
                None => ensure_shared_role(job).await?,
            };
            access::admit_fargate(job, cluster, &role).await?;
            slot.insert(role);
        }
        roles.extend(distinct.get(&given).cloned());
    }
    Ok(roles)
}

async fn ensure_shared_role(job: &Job) -> Result<String> {
    let (part, scope) = (Part::FARGATE_ROLE, job.scope());
    let role = RoleWant::new(job, &part, trust::fargate(&scope), policy::fargate_role(&scope, job.cni()));
    let role = role.bounded(job.file().iam.fargate_pod_execution_role_permissions_boundary.as_deref());
    RoleWant { keeps_boundary: true, ..role }.ensure(job).await
}

/// The shared role goes with the last profile that uses it.
fn keep_shared_role(job: &Job, live: &Profiles) {
    job.claims().describes(&Part::FARGATE_ROLE);
    for profile in live.values() {
        let mark = job.identity.mark(&eks::tags(profile.tags())).filter(|mark| mark.owner == job.identity.owner);
        let is_listed = |found: &Part| job.file().fargate_profiles.iter().any(|entry| part(entry) == *found);
        if !mark.is_some_and(|mark| job.options.prune || is_listed(&mark.part)) {
            job.claims().uses(Kind::Role, arn_name(profile.pod_execution_role_arn().unwrap_or_default()));
        }
    }
}

struct Profile<'a> {
    job: &'a Job,
    entry: &'a FargateEntry,
    role: &'a str,
    field: String,
}

impl Profile<'_> {
    async fn ensure(&self, network: &Network, live: &Profiles) -> Result<()> {
        let (job, part) = (self.job, part(self.entry));
        let resource = Kind::FargateProfile.named(&self.entry.name);
        job.claims().describes(&part);
        let ours = live.iter().filter(|(_, live)| job.identity.owns(&eks::tags(live.tags()), &part));
        let (serving, broken): (Vec<_>, Vec<_>) =
            ours.partition(|(_, live)| matches!(live.status(), Some(Status::Active | Status::Creating)));
        if serving.is_empty() && broken.is_empty() && live.contains_key(&self.entry.name) {
            return job.refuse_foreign(&resource);
        }
        let old = serving.first().map(|(_, old)| *old);
        let subnets = self.subnets(network, old)?;
        let tags = job.tags_for(&part, &self.entry.tags);
        let fits = |live: &FargateProfile| self.difference(resource.update(), Some(live), &subnets).is_noop();
        if let Some((name, current)) = serving.iter().find(|(_, live)| fits(live)) {
            job.claims().uses(Kind::FargateProfile, name);
            if current.status() != Some(&Status::Active) {
                job.settle(await_active(job, name)).await?;
            }
            return eks::retag(job, &resource, current.fargate_profile_arn(), &eks::tags(current.tags()), &tags).await;
        }
        self.check_subnets(network, &subnets)?;
        let broken: Vec<&String> = broken.into_iter().map(|(name, _)| name).collect();
        let is_free = |name: &String| !live.contains_key(name) || broken.contains(&name);
        let name =
            (1..).map(|generation| successor_name(&self.entry.name, generation)).find(is_free).unwrap_or_default();
        broken.iter().copied().chain([&name]).for_each(|name| job.claims().uses(Kind::FargateProfile, name));
        if old.is_some() {
            job.warn(format!("{resource} cannot be changed, so its pods restart on a successor named {name}"));
        }
        let change = resource.change(if old.is_some() { Action::Replace } else { Action::Create });
        let request = (job.aws.eks.create_fargate_profile().cluster_name(job.name()).fargate_profile_name(&name))
            .pod_execution_role_arn(self.role)
            .set_subnets(Some(subnets.clone()))
            .set_selectors(Some(self.selectors()))
            .set_tags(eks::tag_map(&tags))
            .client_request_token(client_token());
        let writes = async {
            for name in &broken {
                remove(job, name).await?;
            }
            request.write(&job.aws).await?;
            await_active(job, &name).await
        };
        job.edit(self.difference(change, old, &subnets), writes).await.map(drop)
    }

    /// With none stated, a live profile keeps its own.
    fn subnets(&self, network: &Network, live: Option<&FargateProfile>) -> Result<Vec<String>> {
        if self.entry.subnets.is_empty() {
            return Ok(live.map_or_else(|| network.default_ids(false), |live| live.subnets().to_vec()));
        }
        let mut ids = Vec::new();
        for (index, stated) in self.entry.subnets.iter().enumerate() {
            match network.subnet(stated) {
                Some(subnet) => ids.push(subnet.id.clone()),
                None => self.job.refuse_at(
                    &format!("{}.subnets[{index}]", self.field),
                    format!("{stated} is not a subnet of the cluster's VPC"),
                    "name a private subnet of that VPC",
                )?,
            }
        }
        Ok(ids)
    }

    fn check_subnets(&self, network: &Network, ids: &[String]) -> Result<()> {
        let refuse =
            |message: String, hint: &str| self.job.refuse_at(&format!("{}.subnets", self.field), message, hint);
        if ids.is_empty() && self.entry.subnets.is_empty() {
            return refuse("Fargate needs private subnets, and the cluster has none".to_owned(), "name some here");
        }
        // Subnets that are yet to be made share one stand-in for their ids, and only private ones are chosen.
        let is_chosen = |id: &String, public: bool| ids.contains(id) && !(public && crate::plan::is_pending(id));
        for subnet in network.subnets.iter().filter(|subnet| is_chosen(&subnet.id, subnet.public)) {
            if subnet.public {
                refuse(
                    format!("{} is public, and Fargate takes only private subnets", subnet.id),
                    "name a private one",
                )?;
            } else if let Some(reason) = subnet.dead_end {
                let hint = "give the private subnets a NAT gateway, or set `privateCluster.enabled`";
                refuse(format!("pods in {} could not reach AWS: {reason}", subnet.zone), hint)?;
            }
        }
        Ok(())
    }

    fn selectors(&self) -> Vec<FargateProfileSelector> {
        let selectors = self.entry.selectors.iter().map(|selector| {
            let labels = eks::tag_map(&selector.labels).filter(|labels| !labels.is_empty());
            FargateProfileSelector::builder().namespace(&selector.namespace).set_labels(labels).build()
        });
        selectors.collect()
    }

    fn difference(&self, change: Change, live: Option<&FargateProfile>, subnets: &[String]) -> Change {
        change
            .diff_set("selector", &shown(live.map_or(&[], FargateProfile::selectors)), &shown(&self.selectors()))
            .diff("subnets", live.and_then(|live| listed(live.subnets())), listed(subnets))
            .diff("role", live.and_then(FargateProfile::pod_execution_role_arn), Some(self.role))
    }
}

fn shown(selectors: &[FargateProfileSelector]) -> BTreeSet<String> {
    let line = |selector: &FargateProfileSelector| {
        let labels = listed(selector.labels().into_iter().flatten().map(|(key, value)| format!("{key}={value}")));
        text(selector.namespace()) + &labels.map(|labels| format!(" ({labels})")).unwrap_or_default()
    };
    selectors.iter().map(line).collect()
}

fn reasons(profile: &FargateProfile) -> String {
    let issues = profile.health().into_iter().flat_map(|health| health.issues());
    eks::issues(issues.map(|issue| (issue.code().map(AsRef::as_ref), issue.message())))
}

async fn await_active(run: &Run, name: &str) -> Result<()> {
    let resource = Kind::FargateProfile.named(name);
    let mut wait = run.wait(&resource, "did not become ACTIVE", minutes(20));
    loop {
        let live = describe(run, name).await?;
        match live.as_ref().and_then(|live| Some((live, live.status()?))) {
            Some((_, Status::Active)) => return Ok(()),
            Some((live, Status::CreateFailed)) => {
                return Err(eks::failed(&resource, "it is CREATE_FAILED", &reasons(live)));
            }
            seen => wait.again(eks::status_line(seen.map(|(_, status)| status.as_str()), "")).await?,
        }
    }
}

pub(crate) async fn list(run: &Run) -> Result<Vec<Owned>> {
    let owned = |(name, live): (&String, &FargateProfile)| {
        Some(Owned::new(Kind::FargateProfile, name, run.identity.mark(&eks::tags(live.tags()))?))
    };
    Ok(all(run).await?.iter().filter_map(owned).collect())
}

/// The access that the pods of all profiles but `doomed` join with.
pub(crate) async fn access_in_use(run: &Run, doomed: &[Owned]) -> Result<Vec<Part>> {
    let is_doomed = |name: &str| doomed.iter().any(|it| it.resource.kind == Kind::FargateProfile && it.id == name);
    let profiles = all(run).await?;
    let staying = profiles.iter().filter(|(name, _)| !is_doomed(name));
    Ok(staying.filter_map(|(_, live)| live.pod_execution_role_arn().map(Part::node_access)).collect())
}

pub(crate) async fn delete(run: &Run, owned: &Owned) -> Result<()> {
    remove(run, &owned.id).await
}

async fn remove(run: &Run, name: &str) -> Result<()> {
    let turns = run.once("turns to delete a Fargate profile", async { Ok(Mutex::new(())) }).await?;
    let _turn = turns.lock().await;
    let resource = Kind::FargateProfile.named(name);
    let mut wait = run.wait(&resource, "was not deleted", minutes(30));
    let mut asked = false;
    while let Some(live) = describe(run, name).await? {
        match live.status() {
            Some(Status::DeleteFailed) if asked => {
                return Err(eks::failed(&resource, "it is DELETE_FAILED", &reasons(&live)));
            }
            Some(Status::Creating | Status::Deleting) => {}
            _ if asked => {}
            _ => {
                let request = run.aws.eks.delete_fargate_profile().cluster_name(&run.identity.cluster);
                request.fargate_profile_name(name).delete(&run.aws).await?;
                asked = true;
            }
        }
        let status = if asked { Some("DELETING") } else { live.status().map(AsRef::as_ref) };
        wait.again(eks::status_line(status, "")).await?;
    }
    Ok(())
}
