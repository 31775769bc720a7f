//! The security groups on a group's nodes, and the rules that let them reach the cluster.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::SecurityGroup;

use super::Prepared;
use crate::error::Result;
use crate::identity::Part;
use crate::resources::Job;
use crate::resources::cluster::Active;
use crate::resources::ec2::{self, Object};
use crate::resources::network::Network;
use crate::resources::network::security_groups::{self, Rule};
use crate::spec::GroupKind;
use crate::spec::file::Group;

/// The group that the file gives in place of EKS's own, if these nodes use it.
fn given_shared<'a>(job: &'a Job, kind: GroupKind, group: &Group) -> Option<&'a String> {
    job.file().vpc.shared_node_security_group.as_ref().filter(|_| kind == GroupKind::SelfManaged && shares(group))
}

fn shares(group: &Group) -> bool {
    group.security_groups.with_shared != Some(false)
}

fn manages_shared_rules(job: &Job) -> bool {
    job.file().vpc.manage_shared_node_security_group_rules != Some(false)
}

/// Whether no shared group is known to join the nodes to the control plane.
fn is_apart(job: &Job, kind: GroupKind, group: &Group) -> bool {
    !shares(group) || (given_shared(job, kind, group).is_some() && !manages_shared_rules(job))
}

/// The id of the nodes' own group, if they need one.
pub(super) async fn ensure_local_group(
    job: &Job,
    network: &Network,
    kind: GroupKind,
    group: &Group,
    part: &Part,
) -> Result<Option<String>> {
    let has_rules = group.allows_ssh() || group.efa_enabled == Some(true) || is_apart(job, kind, group);
    if !group.security_groups.with_local.unwrap_or(has_rules) {
        return Ok(None);
    }
    let mut tags = group.tags.clone();
    // Load balancer controllers need this on exactly one of a node's groups, and EKS's has it.
    if !shares(group) {
        tags.insert(job.identity.kubernetes_tag(), "owned".to_owned());
    }
    security_groups::ensure(job, part, &network.vpc_id, &tags).await.map(Some)
}

/// Opens `vpc.sharedNodeSecurityGroup` and the cluster's own group to each other.
pub(super) async fn open_shared_group(job: &Job, network: &Network, cluster: &Active) -> Result<()> {
    let Some(shared) = &job.file().vpc.shared_node_security_group else { return Ok(()) };
    job.check(
        "security groups",
        check_exist(job, network, "vpc.sharedNodeSecurityGroup", std::slice::from_ref(shared)),
    )
    .await?;
    let own = &cluster.security_group;
    let rules = [
        Rule::inbound("from the shared group to the cluster", own, shared, None),
        Rule::inbound("from the cluster to the shared group", shared, own, None),
    ];
    let rules: &[Rule] = if manages_shared_rules(job) && shared != own { &rules } else { &[] };
    security_groups::ensure_rules(job, &Part::SHARED_NODES, rules).await
}

/// Writes the rules of the nodes' own group, and returns the ids of all their groups.
pub(super) async fn ensure(
    job: &Job,
    network: &Network,
    cluster: &Active,
    prepared: &Prepared,
) -> Result<BTreeSet<String>> {
    let (group, own) = (&prepared.group, &cluster.security_group);
    let (attached, sources) = (&group.security_groups.attach_ids, &group.ssh.source_security_group_ids);
    job.check("security groups", check_exist(job, network, &prepared.field("securityGroups.attachIDs"), attached))
        .await?;
    if let Some(local) = &prepared.local_security_group {
        let mut rules = Vec::new();
        if is_apart(job, prepared.kind, group) {
            rules.push(Rule::inbound("from nodes to the API", own, local, Some((443, 443))));
            rules.push(Rule::inbound("HTTPS from the cluster", local, own, Some((443, 443))));
            rules.push(Rule::inbound("the kubelet and webhooks, from the cluster", local, own, Some((1025, 65535))));
        }
        if is_apart(job, prepared.kind, group) || prepared.machine.adapters > 0 {
            rules.push(Rule::inbound("between nodes", local, local, None));
        }
        if prepared.machine.adapters > 0 {
            // EFA traffic is not IP, so the default outbound rule does not cover it.
            rules.push(Rule { outbound: true, ..Rule::inbound("EFA between nodes", local, local, None) });
        }
        if group.allows_ssh() {
            let peers: Vec<&str> = match (sources.is_empty(), group.is_private()) {
                (false, _) => sources.iter().map(String::as_str).collect(),
                (true, true) => network.cidrs.iter().map(String::as_str).collect(),
                (true, false) => vec!["0.0.0.0/0", "::/0"],
            };
            rules.extend(
                peers.into_iter().map(|peer| Rule::inbound(format!("SSH from {peer}"), local, peer, Some((22, 22)))),
            );
        }
        security_groups::ensure_rules(job, &prepared.part, &rules).await?;
    }
    let shared = given_shared(job, prepared.kind, group).or(shares(group).then_some(own));
    Ok(attached.iter().chain(&prepared.local_security_group).chain(shared).cloned().collect())
}

async fn check_exist(job: &Job, network: &Network, field: &str, ids: &[String]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let search = SecurityGroup::search(&job.aws, vec![ec2::filter("group-id", ids)]);
    let found = job.once(&ids.join(" "), search).await?;
    for id in ids {
        if !found.iter().any(|group| group.id() == *id && group.vpc_id() == Some(&network.vpc_id)) {
            job.refuse_at(field, format!("there is no {id} in the cluster's VPC"), "check the id")?;
        }
    }
    Ok(())
}
