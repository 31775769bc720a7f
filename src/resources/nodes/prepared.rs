//! All of a group that needs no control plane, and so is made beside it.

use futures::try_join;

use super::machine::Machine;
use super::template::Given;
use super::{placement, security, ssh};
use crate::error::Result;
use crate::identity::{Part, Tags, principal_key};
use crate::policy::{self, trust};
use crate::resources::access::NodeRole;
use crate::resources::iam::{RoleWant, profile, role};
use crate::resources::network::Network;
use crate::resources::{Job, addons};
use crate::run::together;
use crate::spec::GroupKind;
use crate::spec::file::Group;

pub(crate) struct Prepared {
    pub(super) kind: GroupKind,
    pub(super) group: Group,
    pub(super) part: Part,
    path: String,
    pub(super) machine: Machine,
    pub(super) given_template: Option<Given>,
    pub(super) role_arn: String,
    /// EKS makes a managed group's own.
    pub(super) profile_arn: Option<String>,
    pub(super) local_security_group: Option<String>,
    pub(super) key_pair: Option<String>,
    pub(super) placement_group: Option<String>,
}

impl Prepared {
    /// The path in the file of one of the group's fields.
    pub(super) fn field(&self, name: &str) -> String {
        if name.is_empty() { self.path.clone() } else { format!("{}.{name}", self.path) }
    }

    /// The user's tags for its instances, and their `Name`.
    pub(super) fn instance_tags(&self, job: &Job) -> Tags {
        let mut tags = job.user_tags(&self.group.tags);
        let name = self.group.instance_name.clone().or(self.group.tags.get("Name").cloned());
        let name = name.unwrap_or_else(|| format!("{}-{}-Node", job.name(), self.group.name));
        let prefix = self.group.instance_prefix.iter().map(|prefix| format!("{prefix}-"));
        tags.insert("Name".to_owned(), prefix.chain([name]).collect());
        tags
    }
}

pub(crate) async fn prepare(job: &Job, network: &Network) -> Result<Vec<Prepared>> {
    let file = job.file();
    let lists = [
        ("managedNodeGroups", GroupKind::Managed, &file.managed_node_groups),
        ("nodeGroups", GroupKind::SelfManaged, &file.node_groups),
    ];
    let mut work = Vec::new();
    for (list, kind, groups) in lists {
        for (index, group) in groups.iter().enumerate() {
            work.push(Box::pin(prepare_one(job, network, kind, group, format!("{list}[{index}]"))));
        }
    }
    let groups = together(work).await?;
    for windows in groups.iter().filter(|it| it.group.family().is_windows()) {
        if groups.iter().any(|it| !it.group.family().is_windows() && it.role_arn == windows.role_arn) {
            let message = "a role admits either Linux or Windows nodes, and groups of both use this one";
            job.refuse_at(&windows.field("iam"), message, "give the Windows groups a role of their own")?;
        }
    }
    Ok(groups)
}

async fn prepare_one(job: &Job, network: &Network, kind: GroupKind, group: &Group, path: String) -> Result<Prepared> {
    let part = match kind {
        GroupKind::Managed => Part::managed_group(&group.name),
        GroupKind::SelfManaged => Part::self_managed_group(&group.name),
    };
    job.claims().describes(&part);
    let hardware = async {
        let given = Given::read(job, group, &part, &path).await?;
        Ok((Machine::read(job, group, given.as_ref(), &path).await?, given))
    };
    let ((machine, given_template), (role_arn, profile_arn), local_security_group, key_pair, placement_group) = try_join!(
        hardware,
        identity(job, kind, group, &part, &path),
        security::ensure_local_group(job, network, kind, group, &part),
        ssh::ensure_key(job, group, &part, &path),
        placement::ensure_placement_group(job, group, &part, &path),
    )?;
    Ok(Prepared {
        kind,
        group: group.clone(),
        part,
        path,
        machine,
        given_template,
        role_arn,
        profile_arn,
        local_security_group,
        key_pair,
        placement_group,
    })
}

/// The ARNs of the nodes' role and of the profile that hands it to them.
async fn identity(
    job: &Job,
    kind: GroupKind,
    group: &Group,
    part: &Part,
    path: &str,
) -> Result<(String, Option<String>)> {
    let iam = &group.iam;
    if let Some(profile) = &iam.instance_profile_arn {
        let held = profile::given_role(job, &format!("{path}.iam.instanceProfileARN"), profile).await?;
        if iam.instance_role_arn.as_ref().is_some_and(|stated| principal_key(stated) != principal_key(&held)) {
            let message = format!("the instance profile holds another role, {held}");
            job.refuse_at(&format!("{path}.iam.instanceRoleARN"), message, "correct or remove this field")?;
        }
        job.claims().uses(crate::plan::Kind::Role, crate::identity::arn_name(&held));
        return Ok((held, Some(profile.clone())));
    }
    let role = match &iam.instance_role_arn {
        Some(arn) => role::given(job, &format!("{path}.iam.instanceRoleARN"), arn).await?,
        None => {
            let cni = (!addons::cni_has_role(job)).then(|| job.cni());
            let permissions = policy::node_role(&job.scope(), group, cni);
            let want = RoleWant::new(job, part, trust::nodes(&job.scope()), permissions).tagged(job, &group.tags);
            let want = want.named(iam.instance_role_name.as_deref());
            want.bounded(iam.instance_role_permissions_boundary.as_deref()).ensure(job).await?
        }
    };
    let profile = match kind {
        GroupKind::Managed => None,
        GroupKind::SelfManaged => Some(profile::ensure(job, part, &role, &group.tags).await?),
    };
    Ok((role, profile))
}

/// Each role that the groups use, once.
pub(crate) fn roles(groups: &[Prepared]) -> Vec<NodeRole> {
    let mut roles: Vec<NodeRole> = Vec::new();
    for Prepared { kind, group, role_arn, .. } in groups {
        let self_managed = *kind == GroupKind::SelfManaged;
        match roles.iter_mut().find(|role| role.arn == *role_arn) {
            Some(role) => role.self_managed |= self_managed,
            None => roles.push(NodeRole { arn: role_arn.clone(), windows: group.family().is_windows(), self_managed }),
        }
    }
    roles
}
