//! Which add-ons a spec stands for: those that it lists, and those that it implies.

use aws_sdk_eks::types;

use super::catalog::{AGENT, METRICS, NETWORKING};
use super::live::Installed;
use super::roles::Rights;
use crate::error::Result;
use crate::identity::Part;
use crate::resources::workloads::pod_identity;
use crate::resources::{Job, eks};
use crate::spec::file::AddonEntry;

pub(super) struct Wanted {
    /// In lower case, as EKS reports it.
    pub(super) name: String,
    pub(super) entry: AddonEntry,
    /// Its place in `addons`, unless it is implied.
    index: Option<usize>,
}

impl Wanted {
    fn implied(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            entry: AddonEntry { name: name.to_owned(), ..AddonEntry::default() },
            index: None,
        }
    }

    pub(super) fn is_listed(&self) -> bool {
        self.index.is_some()
    }

    pub(super) fn part(&self) -> Part {
        part(&self.name)
    }

    pub(super) fn field(&self, key: &str) -> String {
        self.index.map_or_else(|| "addons".to_owned(), |index| format!("addons[{index}].{key}"))
    }
}

fn part(name: &str) -> Part {
    Part::new("addon", name)
}

/// The add-on of this name as the file lists it, or as the defaults imply it.
pub(super) fn listed_or_default(job: &Job, name: &str) -> Option<Wanted> {
    let listed = listed(job).into_iter().find(|wanted| wanted.name == name);
    listed.or_else(|| installs_default(job, name).then(|| Wanted::implied(name)))
}

fn listed(job: &Job) -> Vec<Wanted> {
    let wanted = |(index, entry): (usize, &AddonEntry)| Wanted {
        name: entry.name.to_lowercase(),
        entry: entry.clone(),
        index: Some(index),
    };
    job.file().addons.iter().enumerate().map(wanted).collect()
}

/// Auto Mode's nodes have networking and pod identity built in. Those of node groups do not.
fn needs_node_agents(job: &Job) -> bool {
    !job.auto_mode || job.file().groups().next().is_some()
}

fn installs_default(job: &Job, name: &str) -> bool {
    job.settings.default_addons && if name == METRICS { job.caller.partition == "aws" } else { needs_node_agents(job) }
}

pub(super) async fn wanted(job: &Job, live: &Installed) -> Result<Vec<Wanted>> {
    let is_ours = |name: &str| {
        live.get(name).is_some_and(|live: &types::Addon| job.identity.owns(&eks::tags(live.tags()), &part(name)))
    };
    let mut wanted = listed(job);
    let lacks = |wanted: &[Wanted], name: &str| wanted.iter().all(|wanted| wanted.name != name);
    for name in NETWORKING.into_iter().chain([METRICS]) {
        if lacks(&wanted, name) && (installs_default(job, name) || job.settings.default_addons && is_ours(name)) {
            wanted.push(Wanted::implied(name));
        }
    }
    if lacks(&wanted, AGENT) {
        let is_used = !job.file().iam.pod_identity_associations.is_empty()
            || wanted.iter().any(|wanted| Rights::of(job, wanted).uses_pod_identity());
        if is_used && needs_node_agents(job) || is_ours(AGENT) && (is_used || serves_others(job, live, &wanted).await?)
        {
            wanted.push(Wanted::implied(AGENT));
        }
    }
    Ok(wanted)
}

/// Whether pod identities that the file does not list will outlast this run.
async fn serves_others(job: &Job, live: &Installed, wanted: &[Wanted]) -> Result<bool> {
    let addon_keeps_one = |(name, addon): (&String, &types::Addon)| {
        let is_ours = job.identity.owns(&eks::tags(addon.tags()), &part(name));
        let stays = match wanted.iter().find(|wanted| wanted.name == *name) {
            Some(wanted) => !wanted.is_listed() && super::roles::are_left_alone(job, wanted, addon),
            None => !(is_ours && job.options.prune),
        };
        stays && !addon.pod_identity_associations().is_empty()
    };
    Ok(live.iter().any(addon_keeps_one) || pod_identity::any_outlasts(job).await?)
}
