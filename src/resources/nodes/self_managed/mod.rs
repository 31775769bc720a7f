//! Self-managed groups: a launch template and an Auto Scaling group each.

mod delete;
mod marks;
mod roll;
mod settings;

pub(super) use delete::delete;
pub(crate) use delete::list;
use roll::{Staleness, Surge};
use settings::Settings;

use super::image::Stock;
use super::placement::Placed;
use super::pool::{Pool, Resize, require_drain};
pub(crate) use super::scaling::marked as all;
use super::scaling::members::Collection;
use super::scaling::{self, Scaling, count, hooks, tags};
use super::template::{Draft, History};
use super::{LaunchedGroup, Prepared, placement, security};
use crate::aws::Write;
use crate::error::Result;
use crate::identity::{Part, Tags, key};
use crate::plan::{Action, Effect, Kind};
use crate::resources::access::Authorized;
use crate::resources::network::Network;
use crate::resources::{Job, text};

pub(super) async fn ensure(
    job: &Job,
    network: &Network,
    cluster: &Authorized,
    prepared: &Prepared,
) -> Result<LaunchedGroup> {
    let (group, name) = (&prepared.group, job.identity.name(&prepared.part));
    let resource = Kind::SelfManagedGroup.named(&group.name);
    let held_for = hooks::allowance(&hooks::wanted(group));
    let pool = Pool { run: job, kube: cluster.kube.as_ref(), resource: &resource, name: &name, held_for };
    job.claims().uses(Kind::SelfManagedGroup, &name);
    hooks::warn_of_abandon(job, &resource, group);

    let (ours, mut history, security_groups) =
        futures::try_join!(all(job), History::read(job, prepared), security::ensure(job, network, cluster, prepared),)?;
    let found = ours.iter().find(|live| live.name == name && job.identity.owns(&live.tags, &prepared.part));
    let live = found.filter(|live| !live.is_deleting());
    let was = live.map(Settings::of);
    let runs = |name: &String| live.is_some_and(|live| live.staying().any(|it| it.instance_type() == Some(name)));
    let has_types = prepared.machine.types.iter().all(runs);
    let placed = Placed { subnets: was.as_ref().map_or(&[], |was| &was.subnets), has_types };
    let subnets = placement::subnets(job, network, prepared, placed).await?;

    let stock = Stock::of(job, prepared);
    let kept = history.image_from(&stock.path, was.as_ref().map(Settings::template)).filter(|_| !job.options.upgrade);
    let image = match (group.custom_image(), kept) {
        (Some(_), _) => None,
        (None, Some(kept)) => Some(kept),
        (None, None) => Some(stock.newest_image(job, prepared).await?),
    };
    let draft = Draft::new(job, cluster, prepared, security_groups, image.map(|id| (stock.path.as_str(), id))).await?;
    history.ensure(job, prepared, &draft).await?;
    let wanted = Settings::wanted(prepared, (&history.id, &history.publish(job, &draft).await?), subnets);

    match live {
        Some(live) => Box::pin(update(job, pool, prepared, live, &wanted, (&history, &draft))).await?,
        None => Box::pin(create(job, pool, prepared, &wanted, found.is_some())).await?,
    }
    let launched =
        job.settle(async { Ok((pool.wait_ready().await?, pool.describe().await?.live.auto_scaling_group_arn)) });
    let (nodes, arn) = launched.await?.unwrap_or_default();
    Ok(LaunchedGroup {
        name: group.name.clone(),
        managed: false,
        arn: text(arn.as_deref()),
        role_arn: prepared.role_arn.clone(),
        nodes,
        auto_scaling_group: name,
    })
}

fn wanted_tags(job: &Job, prepared: &Prepared) -> Result<Tags> {
    let mut tags = job.identity.tags(&prepared.part, &tags::wanted(job, prepared)?);
    tags.insert(key::ACCESS.to_owned(), Part::node_access(&prepared.role_arn).as_str().to_owned());
    Ok(tags)
}

/// `follows_deletion` says that a group of ours by this name is still being deleted.
async fn create(
    job: &Job,
    pool: Pool<'_>,
    prepared: &Prepared,
    wanted: &Settings,
    follows_deletion: bool,
) -> Result<()> {
    let (aws, group, resource) = (&job.aws, &prepared.group, pool.resource);
    let check_name = async {
        let live = scaling::describe(aws, pool.name).await?;
        let is_foreign = live.is_some_and(|live| !job.identity.owns(&live.tags, &prepared.part));
        if is_foreign { job.refuse_foreign(&Kind::SelfManagedGroup.named(pool.name)) } else { Ok(()) }
    };
    job.check("the group's name", check_name).await?;

    let (sizes, hooks) = (group.sizes(), hooks::wanted(group));
    let mut tags = wanted_tags(job, prepared)?;
    let records = [Collection::Suspended, Collection::Metrics, Collection::TargetGroups].map(|it| it.record(group));
    let records = records.into_iter().chain(marks::records(group)).chain([hooks::record(group)]);
    tags.extend(
        records.filter(|(_, record)| !record.is_empty()).map(|(key, record)| (key.to_owned(), record.to_string())),
    );
    let request =
        (wanted.creation(aws, pool.name).min_size(sizes.min).desired_capacity(sizes.desired).max_size(sizes.max))
            .set_lifecycle_hook_specification_list(hooks::specifications(&hooks))
            .set_target_group_arns((!group.target_group_arns.is_empty()).then(|| group.target_group_arns.clone()))
            .set_tags(tags::list(pool.name, &tags));
    let change = (resource.create().set("instanceType", prepared.machine.types.join(", ")))
        .set("size", format!("{} to {}", sizes.min, sizes.max))
        .costing(Effect::Launches { nodes: sizes.desired });
    let changes = std::iter::once(change).chain(hooks.iter().map(|hook| hook.creation(resource))).collect();
    job.edit_together(changes, async {
        if follows_deletion {
            delete::wait_gone(pool).await?;
        }
        request.create(aws).await.map(drop).map_err(|error| error.about(resource))
    })
    .await?;

    let new = Scaling::unborn(pool.name, tags);
    Collection::Suspended.ensure(job, resource, &new, group).await?;
    Collection::Metrics.ensure(job, resource, &new, group).await
}

async fn update(
    job: &Job,
    pool: Pool<'_>,
    prepared: &Prepared,
    live: &Scaling,
    wanted: &Settings,
    (history, draft): (&History, &Draft),
) -> Result<()> {
    let (group, resource, was) = (&prepared.group, pool.resource, Settings::of(live));
    let surge = Surge::recorded(live);
    let resize = Resize::new(job, prepared, resource, surge.map_or(live.sizes(), |surge| surge.undone(live.sizes())))?;
    let staleness = Staleness::read(job, live, wanted, history, draft).await?;
    let marks = marks::Edit::read(job, pool, live, group).await?;

    if was.purchases() != wanted.purchases() && live.staying().next().is_some() {
        job.warn(format!("Auto Scaling may replace nodes of {resource} to reach the new Spot share, with no drain"));
    }

    // These come first, so that any new node meets them.
    hooks::ensure(job, resource, live, group).await?;
    tags::ensure(job, resource, live, &wanted_tags(job, prepared)?).await?;
    for collection in [Collection::TargetGroups, Collection::Suspended, Collection::Metrics] {
        collection.ensure(job, resource, live, group).await?;
    }
    if !resize.shrinks() {
        pool.uncordon(live, |id| !staleness.of(live).iter().any(|stale| stale == id)).await?;
    }

    let stale = count(staleness.of(live));
    let repoint = || wanted.update(&job.aws, pool.name).write(&job.aws);
    if stale > 0 || surge.is_some() || history.is_outdated(job, was.template(), draft) || was.is_narrowed_by(wanted) {
        require_drain(job, resource, stale)?;
        let blocker =
            ["Launch", "Terminate"].into_iter().find(|it| group.asg_suspend_processes.iter().any(|own| own == it));
        if let Some(process) = blocker.filter(|_| stale > 0) {
            let message = format!("nodes cannot be rolled while {process} is suspended");
            job.refuse_at(&prepared.field("asgSuspendProcesses"), message, "take it out for this run")?;
        }
        let oldest = staleness.oldest_template(live).unwrap_or(was.template());
        let change = history.explain(was.diff(resource.change(Action::Roll), wanted), oldest, draft);
        let roll = roll::roll(pool, group, &staleness, async { repoint().await.map(drop) });
        job.edit(change.costing(Effect::Rolls { nodes: stale }), roll).await?;
    } else {
        let change = was.diff(resource.update(), wanted).diff(
            "templateVersion",
            Some(was.template().1),
            Some(wanted.template().1),
        );
        job.edit(change, async { repoint().await }).await?;
    }
    live.staying().filter_map(roll::template_of).for_each(|it| history.warn_if_behind(job, resource, it, draft));
    job.edit(resize.describe(resource.update()), apply_sizes(pool, resize)).await?;
    marks.apply(job, pool, live, group).await
}

async fn apply_sizes(pool: Pool<'_>, resize: Resize) -> Result<()> {
    let aws = &pool.run.aws;
    let request =
        || aws.autoscaling.update_auto_scaling_group().auto_scaling_group_name(pool.name).min_size(resize.new.min);
    if resize.shrinks() {
        request().write(aws).await?;
        pool.shrink_to(resize.new.max).await?;
    }
    // With no desired size, AWS moves it only as far as the bounds require.
    request().max_size(resize.new.max).write(aws).await.map(drop)
}
