//! What changes in place: sizes, labels, taints, tags, and how EKS rolls and repairs nodes.

use aws_sdk_eks::operation::create_nodegroup::builders::CreateNodegroupFluentBuilder;
use aws_sdk_eks::operation::update_nodegroup_config::builders::UpdateNodegroupConfigFluentBuilder;
use aws_sdk_eks::types::{
    NodeRepairConfig, Nodegroup, NodegroupScalingConfig, NodegroupUpdateConfig, Taint, UpdateLabelsPayload,
    UpdateTaintsPayload,
};

use super::create::scaling_config;
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::identity::{Record, TagEdit, Tags, key};
use crate::plan::Resource;
use crate::resources::nodes::Prepared;
use crate::resources::nodes::pool::{Pool, Resize};
use crate::resources::{Job, eks, text};
use crate::spec::file::{Group, TaintEffect};
use crate::wait::minutes;

const EFFECTS: [(TaintEffect, &str); 3] = [
    (TaintEffect::NoSchedule, "NO_SCHEDULE"),
    (TaintEffect::PreferNoSchedule, "PREFER_NO_SCHEDULE"),
    (TaintEffect::NoExecute, "NO_EXECUTE"),
];

pub(super) fn tags(job: &Job, prepared: &Prepared) -> Tags {
    job.tags_for(&prepared.part, &prepared.group.tags)
}

pub(super) fn records(job: &Job, group: &Group) -> [(&'static str, Record); 2] {
    [
        (key::LABELS, Record::of(group.node_labels(job.name()).keys())),
        (key::TAINTS, Record::of(taints(group).iter().map(taint_key))),
    ]
}

fn taints(group: &Group) -> Vec<Taint> {
    let taint = |entry: &crate::spec::file::TaintEntry| {
        let effect = EFFECTS.iter().find(|(effect, _)| *effect == entry.effect()).map(|(_, word)| (*word).into());
        Taint::builder()
            .key(&entry.key)
            .set_value(Some(entry.value.clone()).filter(|it| !it.is_empty()))
            .set_effect(effect)
            .build()
    };
    group.taints.iter().map(taint).collect()
}

/// Kubernetes tells taints apart by key and effect.
fn taint_key(taint: &Taint) -> String {
    let word = taint.effect().map_or("", AsRef::as_ref);
    let effect = EFFECTS.iter().find(|(_, known)| *known == word).map_or(word, |(effect, _)| effect.as_str());
    format!("{}:{effect}", text(taint.key()))
}

fn taint_map(taints: &[Taint]) -> Tags {
    taints.iter().map(|taint| (taint_key(taint), format!("{:?}", text(taint.value())))).collect()
}

fn update_config(group: &Group) -> NodegroupUpdateConfig {
    let stated = &group.update_config;
    NodegroupUpdateConfig::builder()
        .set_max_unavailable(stated.max_unavailable.or(stated.max_unavailable_percentage.is_none().then_some(1)))
        .set_max_unavailable_percentage(stated.max_unavailable_percentage)
        .build()
}

fn pace(config: Option<&NodegroupUpdateConfig>) -> String {
    match config.and_then(|it| it.max_unavailable_percentage) {
        Some(percentage) => format!("{percentage}%"),
        None => config.and_then(|it| it.max_unavailable).unwrap_or(1).to_string(),
    }
}

fn repair_config(group: &Group) -> NodeRepairConfig {
    let stated = &group.node_repair_config;
    NodeRepairConfig::builder()
        .enabled(stated.enabled == Some(true))
        .set_max_unhealthy_node_threshold_count(stated.max_unhealthy_node_threshold_count)
        .set_max_unhealthy_node_threshold_percentage(stated.max_unhealthy_node_threshold_percentage)
        .set_max_parallel_nodes_repaired_count(stated.max_parallel_nodes_repaired_count)
        .set_max_parallel_nodes_repaired_percentage(stated.max_parallel_nodes_repaired_percentage)
        .build()
}

fn repair(config: Option<&NodeRepairConfig>) -> String {
    let Some(config) = config.filter(|it| it.enabled == Some(true)) else { return "off".to_owned() };
    let limits = [
        config.max_unhealthy_node_threshold_count.map(|count| format!(", until {count} are unhealthy")),
        config.max_unhealthy_node_threshold_percentage.map(|share| format!(", until {share}% are unhealthy")),
        config.max_parallel_nodes_repaired_count.map(|count| format!(", {count} at once")),
        config.max_parallel_nodes_repaired_percentage.map(|share| format!(", {share}% at once")),
    ];
    std::iter::once("on".to_owned()).chain(limits.into_iter().flatten()).collect()
}

/// Adds to a create call the members that can change later.
pub(super) fn fill(job: &Job, group: &Group, request: CreateNodegroupFluentBuilder) -> CreateNodegroupFluentBuilder {
    (request.set_labels(eks::tag_map(&group.node_labels(job.name()))))
        .set_taints(Some(taints(group)).filter(|taints| !taints.is_empty()))
        .update_config(update_config(group))
        .set_node_repair_config(group.node_repair_config.enabled.map(|_| repair_config(group)))
}

pub(super) async fn send(job: &Job, resource: &Resource, request: UpdateNodegroupConfigFluentBuilder) -> Result<()> {
    let request = request.cluster_name(job.name()).nodegroup_name(&resource.name).client_request_token(client_token());
    eks::follow(job, resource, &resource.name, request.write(&job.aws).await?.update, minutes(60)).await
}

pub(super) async fn ensure(
    job: &Job,
    pool: Pool<'_>,
    prepared: &Prepared,
    live: &Nodegroup,
    resize: Resize,
) -> Result<()> {
    let (aws, group, resource) = (&job.aws, &prepared.group, pool.resource);
    let live_tags = eks::tags(live.tags());
    eks::retag(job, resource, live.nodegroup_arn(), &live_tags, &tags(job, prepared)).await?;

    // Labels and taints that others added are no concern of ours.
    let (labels, taints) = (group.node_labels(job.name()), taints(group));
    let (our_labels, our_taints) = (Record::read(&live_tags, key::LABELS), Record::read(&live_tags, key::TAINTS));
    let (mut old_labels, mut old_taints) = (eks::tags(live.labels()), live.taints().to_vec());
    old_labels.retain(|key, _| labels.contains_key(key) || our_labels.contains(key));
    let (wanted_taints, live_taints) = (taint_map(&taints), taint_map(&old_taints));
    old_taints.retain(|taint| wanted_taints.contains_key(&taint_key(taint)) || our_taints.contains(&taint_key(taint)));

    let (pacing, repairing) = (update_config(group), repair_config(group));
    let (old_pace, new_pace) = (pace(live.update_config()), pace(Some(&pacing)));
    let (old_repair, new_repair) = (repair(live.node_repair_config()), repair(Some(&repairing)));
    let change = (resize.describe(resource.update()).diff_map("label", &old_labels, &labels))
        .diff_map("taint", &taint_map(&old_taints), &wanted_taints)
        .diff("maxUnavailable", Some(&old_pace), Some(&new_pace))
        .diff("nodeRepair", Some(&old_repair), Some(&new_repair));

    let put_labels: Tags =
        labels.clone().into_iter().filter(|(key, value)| old_labels.get(key) != Some(value)).collect();
    let gone_labels: Vec<String> = old_labels.keys().filter(|key| !labels.contains_key(*key)).cloned().collect();
    let label_edit = UpdateLabelsPayload::builder()
        .set_add_or_update_labels(eks::tag_map(&put_labels).filter(|it| !it.is_empty()))
        .set_remove_labels(Some(gone_labels).filter(|it| !it.is_empty()));
    let is_new = |taint: &Taint| live_taints.get(&taint_key(taint)) != wanted_taints.get(&taint_key(taint));
    let gone_taints: Vec<Taint> =
        old_taints.iter().filter(|it| !wanted_taints.contains_key(&taint_key(it))).cloned().collect();
    let taint_edit = UpdateTaintsPayload::builder()
        .set_add_or_update_taints(
            Some(taints.into_iter().filter(is_new).collect::<Vec<_>>()).filter(|it| !it.is_empty()),
        )
        .set_remove_taints(Some(gone_taints).filter(|it| !it.is_empty()));
    let request = (aws.eks.update_nodegroup_config().set_scaling_config(resize.is_needed().then(|| bounds(resize))))
        .set_labels((old_labels != labels).then(|| label_edit.build()))
        .set_taints((taint_map(&old_taints) != wanted_taints).then(|| taint_edit.build()))
        .set_update_config((old_pace != new_pace).then_some(pacing))
        .set_node_repair_config((old_repair != new_repair).then_some(repairing));

    let (before, after) = TagEdit::around(&live_tags, &records(job, group));
    let is_recording_only = change.is_noop();
    let change = if is_recording_only { change.retag(&live_tags, &before).retag(&live_tags, &after) } else { change };
    let changed = job.edit(change, async {
        eks::write_tags(aws, live.nodegroup_arn(), &before).await?;
        if resize.shrinks() {
            shrink(job, pool, resize).await?;
        }
        if !is_recording_only {
            send(job, resource, request).await?;
        }
        eks::write_tags(aws, live.nodegroup_arn(), &after).await
    });
    changed.await.map(drop)
}

/// The desired size is sent only where the bounds move it, so that an autoscaler's latest choice stands.
fn bounds(Resize { old, new }: Resize) -> NodegroupScalingConfig {
    let mut config = scaling_config(new);
    config.desired_size = config.desired_size.filter(|size| *size != old.desired);
    config
}

/// EKS's own scale-in ignores disruption budgets, so we end the nodes as Cluster Autoscaler does.
async fn shrink(job: &Job, pool: Pool<'_>, resize: Resize) -> Result<()> {
    if resize.old.min > resize.new.max {
        let lowered = NodegroupScalingConfig::builder().min_size(resize.new.min).build();
        send(job, pool.resource, job.aws.eks.update_nodegroup_config().scaling_config(lowered)).await?;
    }
    pool.shrink_to(resize.new.max).await
}
