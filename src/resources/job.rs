//! A run together with its goal: the spec, with the live cluster filling in what it leaves out.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_sdk_eks::types::{Cluster, ClusterStatus};
use tokio::sync::Mutex;

use super::cluster::{self, Settings};
use super::{eks, iam};
use crate::error::{Problem, Result};
use crate::identity::{Part, Tags, user_tags};
use crate::policy::{Cni, Scope};
use crate::run::{Run, refusal};
use crate::spec::ClusterSpec;
use crate::spec::file::{AuthenticationMode, ClusterFile, IpFamily};

pub(crate) struct Job {
    pub(crate) run: Arc<Run>,
    pub(crate) spec: ClusterSpec,
    /// The cluster as this run first saw it.
    pub(super) live: Option<Cluster>,
    /// The user's tags for every resource.
    pub(super) tags: Tags,
    pub(super) settings: Settings,
    pub(crate) version: String,
    pub(crate) mode: AuthenticationMode,
    pub(super) ipv6: bool,
    pub(super) auto_mode: bool,
    /// Policies to take from roles, once nothing can still need them.
    pub(super) surplus: Mutex<Vec<iam::Surplus>>,
}

impl std::ops::Deref for Job {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl Job {
    pub(crate) async fn begin(run: Arc<Run>, spec: ClusterSpec) -> Result<Self> {
        let mut live = cluster::describe(&run).await?;
        if let Some(problem) = objection(&run, &spec, live.as_ref()) {
            return Err(refusal(problem));
        }
        if live.take_if(|live| live.status() == Some(&ClusterStatus::Deleting)).is_some() {
            cluster::outlast(&run).await?;
        }
        let file = spec.file();
        let own_tags = live.as_ref().filter(|_| !file.is_existing()).map(|live| eks::tags(live.tags()));
        let live_ipv6 = live.as_ref().and_then(|live| live.kubernetes_network_config()?.ip_family());
        let live_auto = live.as_ref().and_then(|live| live.compute_config()?.enabled());
        let mode = file.access_config.authentication_mode.or(live.as_ref().map(cluster::mode_of));
        Ok(Self {
            tags: file.metadata.tags.clone().or(own_tags.as_ref().map(user_tags)).unwrap_or_default(),
            settings: Settings::resolve(file, own_tags.as_ref()),
            version: cluster::version::target(&run, &spec, live.as_ref()).await?,
            mode: mode.unwrap_or(AuthenticationMode::ApiAndConfigMap),
            ipv6: match live_ipv6 {
                Some(family) => family.as_str() == "ipv6",
                None => file.kubernetes_network_config.ip_family == Some(IpFamily::Ipv6),
            },
            auto_mode: file.auto_mode_config.enabled.or(live_auto).unwrap_or(false),
            surplus: Mutex::default(),
            live,
            run,
            spec,
        })
    }

    pub(crate) fn file(&self) -> &ClusterFile {
        self.spec.file()
    }

    /// Whether pods get roles through OIDC, or through the file's pod identities.
    pub(crate) fn has_workload_identity(&self) -> bool {
        let iam = &self.file().iam;
        self.settings.oidc || !iam.service_accounts.is_empty() || !iam.pod_identity_associations.is_empty()
    }

    pub(super) fn name(&self) -> &str {
        &self.identity.cluster
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope {
            partition: &self.caller.partition,
            region: &self.identity.region,
            account: &self.caller.account,
            cluster: self.name(),
        }
    }

    pub(super) fn cni(&self) -> Cni {
        if self.ipv6 { Cni::Ipv6 } else { Cni::Ipv4 }
    }

    /// The cluster's tags, under those of one of its parts.
    pub(super) fn user_tags(&self, own: &Tags) -> Tags {
        self.tags.iter().chain(own).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// All the tags that a resource of `part` should carry.
    pub(super) fn tags_for(&self, part: &Part, own: &Tags) -> Tags {
        self.identity.tags(part, &self.user_tags(own))
    }

    pub(super) fn problem(&self, field: &str, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        self.spec.problem(field, message).with_hint(hint)
    }

    /// Refuses the plan because of `field`.
    pub(super) fn refuse_at(&self, field: &str, message: impl Into<String>, hint: impl Into<String>) -> Result<()> {
        self.refuse(self.problem(field, message, hint))
    }

    /// Refuses to touch something that has the name we want, but not our tags.
    pub(super) fn refuse_foreign(&self, resource: &crate::plan::Resource) -> Result<()> {
        let problem = Problem::new(format!("{resource} exists, and was not made by this file's owner"));
        self.refuse(
            problem.with_hint("eksup leaves it alone: choose another name, take it out of the file, or delete it"),
        )
    }

    /// The instance types of all groups.
    pub(super) fn instance_types(&self) -> BTreeSet<String> {
        self.file().groups().flat_map(|(_, group)| group.all_instance_types()).collect()
    }
}

/// Why this spec may not be run against this account and cluster at all.
fn objection(run: &Run, spec: &ClusterSpec, live: Option<&Cluster>) -> Option<Problem> {
    let (file, name, region) = (spec.file(), &run.identity.cluster, &run.identity.region);
    let at = |field: &str, message: String, hint: &str| Some(spec.problem(field, message).with_hint(hint));
    if let Some(account) = file.metadata.account_id.as_ref().filter(|account| **account != run.caller.account) {
        let message = format!("the file is for account {account}, but the credentials are for {}", run.caller.account);
        return at("metadata.accountID", message, "choose other credentials with --profile");
    }
    let Some(live) = live else {
        let message = format!("there is no cluster \"{name}\" in {region} to add to");
        return at("existingCluster", message, "check the name, region and account").filter(|_| file.is_existing());
    };
    match run.identity.mark(&eks::tags(live.tags())) {
        None if !file.is_existing() => {
            let message = format!("cluster \"{name}\" exists in {region}, and eksup did not make it");
            return at("metadata.name", message, "choose another name, or set `existingCluster: true` to add to it");
        }
        Some(mark) if !file.is_existing() && mark.owner != run.identity.owner => {
            let message = format!("cluster \"{name}\" belongs to owner \"{}\"", mark.owner);
            return at("metadata.owner", message, "use that owner, or set `existingCluster: true` to add to it");
        }
        Some(mark) if file.is_existing() && mark.owner == run.identity.owner => {
            let message = format!("owner \"{}\" made this cluster, so its files would prune each other", mark.owner);
            return at("metadata.owner", message, "give this file an owner of its own");
        }
        _ => {}
    }
    let hint = match live.status()? {
        ClusterStatus::Deleting if file.is_existing() => "run this again once its owner has made it anew",
        ClusterStatus::Failed => "eksup never replaces a cluster: run `eksup down`, then this again",
        _ => return None,
    };
    at("metadata.name", format!("cluster \"{name}\" is {}", cluster::status_of(live)), hint)
}
