//! Creating a managed group, or the successor of one.

use aws_sdk_eks::types::{Nodegroup, NodegroupScalingConfig};

use super::shape::{Shape, Template};
use super::{config, delete, live};
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::identity::{TagEdit, key, successor_name};
use crate::plan::{Action, Effect, Kind, Resource};
use crate::resources::access::Authorized;
use crate::resources::nodes::Prepared;
use crate::resources::nodes::pool::{Resize, require_drain};
use crate::resources::nodes::scaling::hooks;
use crate::resources::{Job, eks, text};
use crate::spec::Sizes;

/// Returns its name, the group unless planning, and its starting size if that is still to be set.
pub(super) async fn create(
    job: &Job,
    cluster: &Authorized,
    prepared: &Prepared,
    shape: &Shape,
    generations: &[Nodegroup],
) -> Result<(String, Option<Nodegroup>, Option<i32>)> {
    let (aws, group) = (&job.aws, &prepared.group);
    let mut older = Vec::new();
    for live in generations {
        if !delete::clear_if_useless(job, cluster, prepared, live).await? {
            older.push(live);
        }
    }
    let generation = older.first().map_or(1, |newest| live::generation(newest).saturating_add(1));
    let resource = Kind::NodeGroup.named(successor_name(&group.name, generation));
    let is_named = |live: &Nodegroup| live.nodegroup_name() == Some(&resource.name);
    if cluster.exists() && !generations.iter().any(is_named) && live::all(job).await?.iter().any(is_named) {
        job.refuse_foreign(&resource)?;
    }

    let (mut sizes, mut change) = (group.sizes(), resource.create());
    if let Some(old) = older.iter().max_by_key(|live| live::sizes(live).desired) {
        let replaced = Kind::NodeGroup.named(text(old.nodegroup_name()));
        let resize = Resize::new(job, prepared, &replaced, live::sizes(old))?;
        require_drain(job, &replaced, resize.old.desired)?;
        change = resize.describe(shape.diff(replaced.change(Action::Replace), old)).set("successor", &resource.name);
        if let (Template::Ours(ours), Some(in_use)) = (&shape.template, super::roll::template_of(old)) {
            change = if in_use.0 == ours.0.id { ours.0.explain(change, in_use, &ours.1) } else { change };
        }
        (sizes, change) = (resize.new, change.costing(Effect::Replaces { nodes: resize.old.desired }));
    } else {
        change = (change.set("instanceType", prepared.machine.types.join(", ")))
            .set_if("spot", group.spot)
            .set("size", format!("{} to {}", sizes.min, sizes.max))
            .costing(Effect::Launches { nodes: sizes.desired });
    }

    let mut tags = config::tags(job, prepared);
    tags.extend(config::records(job, group).map(|(key, record)| (key.to_owned(), record.to_string())));
    tags.insert(key::GENERATION.to_owned(), generation.to_string());
    // EKS takes no hooks, so for the first instance to meet one, the group must start empty.
    let start = hooks::wanted(group).iter().any(hooks::Hook::is_for_launch).then_some(sizes.desired);
    if let Some(size) = start {
        tags.insert(key::START.to_owned(), size.to_string());
        sizes = Sizes { min: 0, desired: 0, ..sizes };
    }
    let stock = shape.stock.as_ref();
    let request =
        (config::fill(job, group, aws.eks.create_nodegroup()).cluster_name(job.name()).nodegroup_name(&resource.name))
            .node_role(&shape.role_arn)
            .set_subnets(Some(shape.subnets.clone()))
            .set_ami_type(stock.map(|stock| stock.ami_type.as_str().into()))
            .set_release_version(group.release_version.clone())
            .capacity_type(shape.capacity_type.into())
            .set_instance_types((!shape.instance_types.is_empty()).then(|| shape.instance_types.clone()))
            .launch_template(shape.publish(job).await?)
            .scaling_config(scaling_config(sizes))
            .set_tags(eks::tag_map(&tags))
            .client_request_token(client_token());
    let created = job.edit(change, async {
        request.create(aws).await?;
        let live = live::wait_idle(job, &resource).await?;
        if !job.identity.owns(&eks::tags(live.tags()), &prepared.part) {
            job.refuse_foreign(&resource)?;
        }
        Ok(live)
    });
    let live = created.await?;
    Ok((resource.name, live, start))
}

pub(super) fn scaling_config(sizes: Sizes) -> NodegroupScalingConfig {
    NodegroupScalingConfig::builder().min_size(sizes.min).desired_size(sizes.desired).max_size(sizes.max).build()
}

/// Gives a group that started empty its size, now that its hooks are in place.
pub(super) async fn start(
    job: &Job,
    prepared: &Prepared,
    resource: &Resource,
    live: Option<&Nodegroup>,
    size: i32,
) -> Result<()> {
    let stated = prepared.group.sizes();
    let sizes = Sizes {
        desired: size.max(live.map_or(0, |live| live::sizes(live).desired)).max(stated.min).min(stated.max),
        ..stated
    };
    let started = job.edit(resource.update().set("nodes", "launched once its hooks are in place"), async {
        if live.map(live::sizes) != Some(sizes) {
            config::send(job, resource, job.aws.eks.update_nodegroup_config().scaling_config(scaling_config(sizes)))
                .await?;
        }
        eks::write_tags(&job.aws, live.and_then(Nodegroup::nodegroup_arn), &TagEdit::removing(key::START)).await
    });
    started.await.map(drop)
}
