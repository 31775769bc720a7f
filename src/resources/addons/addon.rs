//! Bringing one add-on to the spec.

use aws_sdk_eks::types::{self, AddonNamespaceConfigRequest, AddonStatus};
use tokio::sync::OnceCell;

use super::catalog::{self, CNI, METRICS, NETWORKING, Timing};
use super::configuration::Configuration;
use super::roles::{self, Roles};
use super::selection::Wanted;
use super::{live, scheduling, version};
use crate::aws::{Write, client_token};
use crate::error::{ErrorKind, Problem, Result};
use crate::identity::{TagEdit, Tags, key, user_tags};
use crate::plan::{Action, Change, Kind, Resource};
use crate::resources::access::Authorized;
use crate::resources::{Job, eks};
use crate::spec::ResolveConflicts;
use crate::wait::minutes;

pub(super) struct Addon<'a> {
    job: &'a Job,
    cluster: &'a Authorized,
    wanted: Wanted,
    resource: Resource,
    version: String,
    state: State,
    /// The roles that it has, and those that it is to have.
    roles: OnceCell<(Roles, Roles)>,
}

enum State {
    Absent,
    /// It must be deleted and made again.
    Doomed(types::Addon),
    Live(types::Addon),
}

/// What one update covers. Roles go first and alone when nodes need them before the new version.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Whole,
    Roles,
    Rest,
}

impl<'a> Addon<'a> {
    /// `None` for an add-on that this run leaves alone.
    pub(super) async fn read(
        job: &'a Job,
        cluster: &'a Authorized,
        wanted: Wanted,
        live: Option<types::Addon>,
    ) -> Result<Option<Self>> {
        let (part, resource) = (wanted.part(), Kind::Addon.named(&wanted.name));
        job.claims().uses(Kind::Addon, &wanted.name);
        let state = match live {
            None => State::Absent,
            Some(live) if !job.identity.owns(&eks::tags(live.tags()), &part) => {
                return leave_foreign(job, &wanted, &live).map(|()| None);
            }
            Some(live) if is_doomed(job, &wanted, &live)? => State::Doomed(live),
            Some(live) => State::Live(live),
        };
        let running = if let State::Live(live) = &state { Some(live) } else { None };
        let version = version::choose(job, &wanted, running).await?;
        if version.is_none() {
            job.claims().keeps(&part);
        }
        Ok(version.map(|version| Self { job, cluster, wanted, resource, version, state, roles: OnceCell::new() }))
    }

    pub(super) fn timing(&self) -> Timing {
        catalog::timing(&self.wanted.name)
    }

    pub(super) async fn prepare_for_nodes(&self) -> Result<()> {
        match &self.state {
            State::Live(live) if self.is_moving(live) => {
                self.update(live, Step::Roles).await?;
                if !is_active(live) {
                    // The new version may be the cure, and no node may become Ready without it.
                    self.update(live, Step::Rest).await?;
                }
            }
            State::Live(live) => _ = self.update(live, Step::Whole).await?,
            State::Absent | State::Doomed(_) => self.create_if_new().await?,
        }
        if !matches!(&self.state, State::Live(live) if is_active(live)) {
            // Sick nodes make it DEGRADED, and must not hold up the nodes that replace them.
            self.job.settle(live::settled(self.job, &self.wanted.name, &[AddonStatus::Degraded])).await?;
        }
        Ok(())
    }

    /// All that is left to do once nodes are Ready.
    pub(super) async fn finish(&self) -> Result<()> {
        let is_early = self.timing() == Timing::BeforeNodes;
        let State::Live(live) = &self.state else {
            if matches!(self.timing(), Timing::AfterNodes | Timing::Last) {
                self.create_if_new().await?;
            }
            return if is_early { Ok(()) } else { self.await_pods().await };
        };
        let updated = match (is_early, self.is_moving(live) && is_active(live)) {
            (false, _) => self.update(live, Step::Whole).await?,
            (true, true) => self.update(live, Step::Rest).await?,
            (true, false) => false,
        };
        // Only now, so that a run which stops before its update is made chooses again.
        self.retag(live).await?;
        if live.status() == Some(&AddonStatus::Degraded) {
            self.job.note(format!("{} is {}", self.resource, live::status_of(live)));
        }
        if !is_early && (updated || !is_active(live)) { self.await_pods().await } else { Ok(()) }
    }

    pub(super) async fn create_if_new(&self) -> Result<()> {
        let (job, entry) = (self.job, &self.wanted.entry);
        let doomed = match &self.state {
            State::Live(_) => return Ok(()),
            State::Doomed(doomed) => Some(doomed),
            State::Absent => None,
        };
        let (_, roles) = self.roles().await?;
        self.check_identities(roles).await?;
        let (configuration, namespace) = (self.configuration(None), entry.namespace_config.namespace.as_deref());
        // On a cluster that we did not make, a copy in the way is someone's own.
        let fallback = if job.file().is_existing() { ResolveConflicts::None } else { ResolveConflicts::Overwrite };
        let change = match doomed.filter(|doomed| doomed.status() != Some(&AddonStatus::Deleting)) {
            Some(doomed) => {
                self.resource.change(Action::Replace).diff("status", Some(live::status_of(doomed)), Some("new"))
            }
            None => self.resource.create(),
        };
        let change = change.set("version", &self.version).set_if("namespace", namespace);
        let change = diff_roles(change, &Roles::default(), roles);
        let change = change.diff_map("configuration", &Tags::new(), &configuration.shown());
        let request = (job.aws.eks.create_addon().cluster_name(job.name()).addon_name(&self.wanted.name))
            .addon_version(&self.version)
            .resolve_conflicts(self.conflicts(fallback))
            .set_configuration_values(configuration.for_create())
            .set_namespace_config(namespace.map(|name| AddonNamespaceConfigRequest::builder().namespace(name).build()))
            .set_service_account_role_arn(roles.through_oidc.clone())
            .set_pod_identity_associations((!roles.identities.is_empty()).then(|| roles.associations()))
            .set_tags(eks::tag_map(&self.tags()))
            .client_request_token(client_token());
        let writes = async {
            if doomed.is_some() {
                live::remove(job, &self.wanted.name).await?;
            }
            request.write(&job.aws).await
        };
        job.edit(change, writes).await.map(drop)
    }

    /// Whether there was anything to change.
    async fn update(&self, live: &types::Addon, step: Step) -> Result<bool> {
        let job = self.job;
        let (held, roles) = self.roles().await?;
        let (mut change, name) = (self.resource.update(), &self.wanted.name);
        // EKS drops a role that an update does not repeat.
        let mut request = (job.aws.eks.update_addon().cluster_name(job.name()).addon_name(name))
            .resolve_conflicts(self.conflicts(ResolveConflicts::Preserve))
            .set_service_account_role_arn(roles.through_oidc.clone())
            .client_request_token(client_token());
        if step != Step::Rest {
            change = diff_roles(change, held, roles);
            if held.identities != roles.identities {
                self.check_identities(roles).await?;
                request = request.set_pod_identity_associations(Some(roles.associations()));
            }
            if name == CNI && roles.is_empty() && !held.is_empty() {
                job.warn(
                    "vpc-cni loses its role, so nodes that this file does not list need the CNI's policy in theirs",
                );
            }
        }
        if step != Step::Roles {
            let (old, new) = (Configuration::parse(live.configuration_values()), self.configuration(Some(live)));
            change = change.diff("version", live.addon_version(), Some(&self.version));
            change = change.diff_map("configuration", &old.shown(), &new.shown());
            request = request.set_addon_version(self.is_moving(live).then(|| self.version.clone()));
            request = request.set_configuration_values((old.shown() != new.shown()).then(|| new.for_update()));
            if live.status() == Some(&AddonStatus::UpdateFailed) {
                change = change.diff("status", Some(live::status_of(live)), Some("ACTIVE"));
            }
        }
        let is_needed = !change.is_noop();
        job.edit(change, async { self.follow(request.write(&job.aws).await?.update).await }).await?;
        Ok(is_needed)
    }

    async fn follow(&self, update: Option<types::Update>) -> Result<()> {
        let can_run =
            self.timing() == Timing::BeforeNodes || scheduling::can_run(self.job, self.cluster, &self.wanted).await?;
        // EKS holds an update open for pods that cannot start.
        let limit = minutes(if can_run { 20 } else { 1 });
        match eks::follow(self.job, &self.resource, &self.wanted.name, update, limit).await {
            Err(error) if error.kind() == ErrorKind::Timeout && !can_run => Ok(()),
            outcome => outcome,
        }
    }

    async fn await_pods(&self) -> Result<()> {
        let (job, resource) = (self.job, &self.resource);
        // Nobody asked for this one, so it holds nobody up.
        if !self.wanted.is_listed() && self.wanted.name == METRICS {
            return Ok(());
        }
        if roles::lacks_rights(job, &self.wanted) {
            let hint = "set `iam.withOIDC` or its `useDefaultPodIdentityAssociations`";
            job.warn(format!("{resource} has no AWS rights, so eksup does not wait for it; {hint}"));
        } else if scheduling::can_run(job, self.cluster, &self.wanted).await? {
            job.settle(live::settled(job, &self.wanted.name, &[])).await?;
        } else {
            job.warn(format!(
                "{resource} needs a Linux node without taints and may have none, so eksup does not wait for it"
            ));
        }
        Ok(())
    }

    async fn retag(&self, live: &types::Addon) -> Result<()> {
        let (job, live_tags, mut wanted) = (self.job, eks::tags(live.tags()), self.tags());
        if roles::are_left_alone(job, &self.wanted, live) {
            let mut user = user_tags(&live_tags);
            user.extend(job.tags.clone());
            wanted.extend(job.identity.tags(&self.wanted.part(), &user));
            wanted.extend(live_tags.get(key::CUSTOM).map(|mark| (key::CUSTOM.to_owned(), mark.clone())));
        }
        let mut edit = TagEdit::between(&live_tags, &wanted);
        if live_tags.contains_key(key::CUSTOM) && !wanted.contains_key(key::CUSTOM) {
            edit.remove.push(key::CUSTOM.to_owned());
        }
        let change = self.resource.update().retag(&live_tags, &edit);
        job.edit(change, eks::write_tags(&job.aws, live.addon_arn(), &edit)).await.map(drop)
    }

    async fn roles(&self) -> Result<&(Roles, Roles)> {
        let ensure = || async {
            let (job, wanted) = (self.job, &self.wanted);
            let mut held = Roles::default();
            if let State::Live(live) = &self.state {
                held = Roles::read(job, live).await?;
                if !held.is_empty() && roles::are_left_alone(job, wanted, live) {
                    job.claims().keeps(&wanted.part());
                    return Ok((held.clone(), held));
                }
            }
            Ok((held, Roles::ensure(job, self.cluster, wanted, &self.version).await?))
        };
        self.roles.get_or_try_init(ensure).await
    }

    async fn check_identities(&self, roles: &Roles) -> Result<()> {
        let checks = roles.check(self.job, self.cluster, &self.wanted, &self.version);
        self.job.check("an add-on's pod identities", checks).await
    }

    fn is_moving(&self, live: &types::Addon) -> bool {
        live.addon_version() != Some(&self.version)
    }

    fn configuration(&self, live: Option<&types::Addon>) -> Configuration {
        let text = match live {
            Some(live) if !self.wanted.is_listed() => live.configuration_values(),
            _ => self.wanted.entry.configuration_values.as_deref(),
        };
        let configuration = Configuration::parse(text);
        match scheduling::runs_on_fargate(self.job, &self.wanted) {
            // It lifts the pods' wish for EC2, and restarts those that were made before the profile.
            true => configuration.or_with("computeType", "Fargate"),
            false => configuration,
        }
    }

    fn conflicts(&self, fallback: ResolveConflicts) -> types::ResolveConflicts {
        self.wanted.entry.resolve_conflicts.unwrap_or(fallback).as_str().to_uppercase().as_str().into()
    }

    fn tags(&self) -> Tags {
        let (job, entry) = (self.job, &self.wanted.entry);
        let mut tags = job.tags_for(&self.wanted.part(), &entry.tags);
        tags.insert(key::KUBERNETES.to_owned(), job.version.clone());
        let shapes_roles = entry.asks_for_role()
            || entry.permissions_boundary.is_some()
            || entry.pod_identity_associations.is_some()
            || entry.use_default_pod_identity_associations.is_some();
        if shapes_roles || !entry.tags.is_empty() {
            tags.insert(key::CUSTOM.to_owned(), "true".to_owned());
        }
        if job.file().is_existing() && NETWORKING.contains(&self.wanted.name.as_str()) {
            tags.insert(key::PRESERVE.to_owned(), "true".to_owned());
        }
        tags
    }
}

fn is_active(live: &types::Addon) -> bool {
    live.status() == Some(&AddonStatus::Active)
}

fn diff_roles(change: Change, old: &Roles, new: &Roles) -> Change {
    let change = change.diff("role", old.through_oidc.as_ref(), new.through_oidc.as_ref());
    change.diff_map("pod identity", &old.identities, &new.identities)
}

fn is_doomed(job: &Job, wanted: &Wanted, live: &types::Addon) -> Result<bool> {
    let resource = Kind::Addon.named(&wanted.name);
    let runs_in = live.namespace_config().and_then(|config| config.namespace());
    match (live.status(), runs_in.zip(wanted.entry.namespace_config.namespace.as_deref())) {
        (Some(AddonStatus::Deleting), _) => Ok(true),
        // One that failed since the plan was made is reported by the wait for it.
        (Some(AddonStatus::CreateFailed | AddonStatus::DeleteFailed), _) => {
            Ok(job.may_edit(|change| change.resource == resource && change.action == Action::Replace))
        }
        (_, Some((runs_in, stated))) if runs_in != stated => {
            let message = format!("{resource} runs in {runs_in}, and must be deleted and made again to move");
            let problem = job.problem(&wanted.field("namespaceConfig.namespace"), message, "leave it where it is");
            job.refuse_disruption(problem).map(|()| true)
        }
        _ => Ok(false),
    }
}

/// An implied add-on that someone else installed serves as well as ours.
fn leave_foreign(job: &Job, wanted: &Wanted, live: &types::Addon) -> Result<()> {
    if wanted.is_listed() {
        return job.refuse_foreign(&Kind::Addon.named(&wanted.name));
    }
    let has_role = live.service_account_role_arn().is_some() || !live.pod_identity_associations().is_empty();
    if wanted.name == CNI && !has_role && roles::cni_has_role(job) && job.file().groups().next().is_some() {
        let problem = Problem::new("someone else installed vpc-cni with no role, and node roles lack the CNI's policy");
        return job.refuse_disruption(problem.with_hint("give it a role, or set `addonsConfig.disableDefaultAddons`"));
    }
    Ok(())
}
