//! Lifecycle hooks. With none in the file and none on record, no call mentions them.

use std::time::Duration;

use aws_sdk_autoscaling::types::{LifecycleHook, LifecycleHookSpecification};

use super::{Scaling, tags};
use crate::aws::{Aws, Read, Write};
use crate::error::Result;
use crate::identity::{Record, Tags, key};
use crate::plan::{Action, Change, Kind, Resource};
use crate::resources::{Job, text};
use crate::spec::file::{Group, HookEntry, HookResult, Transition};

/// A hook with AWS's defaults filled in.
#[derive(Clone, Default, PartialEq)]
pub(in crate::resources::nodes) struct Hook {
    name: String,
    transition: String,
    heartbeat: i32,
    result: String,
    target: Option<String>,
    role: Option<String>,
    metadata: Option<String>,
}

impl From<&HookEntry> for Hook {
    fn from(entry: &HookEntry) -> Self {
        Self {
            name: entry.lifecycle_hook_name.clone(),
            transition: text(entry.lifecycle_transition.map(Transition::as_str)),
            heartbeat: entry.heartbeat_timeout.unwrap_or(3600),
            result: entry.default_result.unwrap_or(HookResult::Abandon).to_string(),
            target: entry.notification_target_arn.clone(),
            role: entry.role_arn.clone(),
            metadata: entry.notification_metadata.clone().filter(|text| !text.is_empty()),
        }
    }
}

impl From<LifecycleHook> for Hook {
    fn from(live: LifecycleHook) -> Self {
        let stated = |member: Option<String>| member.filter(|text| !text.is_empty());
        Self {
            name: live.lifecycle_hook_name.unwrap_or_default(),
            transition: live.lifecycle_transition.unwrap_or_default(),
            heartbeat: live.heartbeat_timeout.unwrap_or_default(),
            result: live.default_result.unwrap_or_default(),
            target: stated(live.notification_target_arn),
            role: stated(live.role_arn),
            metadata: stated(live.notification_metadata),
        }
    }
}

/// A hook in a create call and PutLifecycleHook take the same members.
macro_rules! filled {
    ($builder:expr, $hook:expr) => {
        ($builder.lifecycle_hook_name(&$hook.name).lifecycle_transition(&$hook.transition))
            .heartbeat_timeout($hook.heartbeat)
            .default_result(&$hook.result)
            .set_notification_target_arn($hook.target.clone())
            .set_role_arn($hook.role.clone())
            .set_notification_metadata($hook.metadata.clone())
    };
}

impl Hook {
    pub(in crate::resources::nodes) fn is_for_launch(&self) -> bool {
        self.transition == Transition::Launching.as_str()
    }

    fn fields(&self) -> Tags {
        let fields = [
            ("transition", Some(self.transition.trim_start_matches("autoscaling:EC2_INSTANCE_").to_owned())),
            ("heartbeat", Some(format!("{}s", self.heartbeat))),
            ("defaultResult", Some(self.result.clone())),
            ("target", self.target.clone()),
            ("role", self.role.clone()),
            ("metadata", self.metadata.clone()),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    fn resource(&self, group: &Resource) -> Resource {
        Kind::LifecycleHook.named(format!("{}/{}", group.name, self.name))
    }

    pub(in crate::resources::nodes) fn creation(&self, group: &Resource) -> Change {
        self.resource(group).create().diff_map("", &Tags::new(), &self.fields())
    }

    /// An update keeps the members that it leaves out.
    fn loses_a_member_to(&self, new: &Self) -> bool {
        (self.target.is_some() && new.target.is_none()) || (self.metadata.is_some() && new.metadata.is_none())
    }
}

pub(in crate::resources::nodes) fn wanted(group: &Group) -> Vec<Hook> {
    group.lifecycle_hooks.iter().map(Hook::from).collect()
}

pub(in crate::resources::nodes) fn record(group: &Group) -> (&'static str, Record) {
    (key::HOOKS, Record::of(group.lifecycle_hooks.iter().map(|hook| &hook.lifecycle_hook_name)))
}

/// For the create call, so that the first instance meets them. An empty list is left out.
pub(in crate::resources::nodes) fn specifications(hooks: &[Hook]) -> Option<Vec<LifecycleHookSpecification>> {
    (!hooks.is_empty())
        .then(|| hooks.iter().map(|hook| filled!(LifecycleHookSpecification::builder(), hook).build()).collect())
}

/// How long `hooks` may hold an instance that nothing releases.
pub(in crate::resources::nodes) fn allowance(hooks: &[Hook]) -> Duration {
    Duration::from_secs(hooks.iter().filter_map(|hook| u64::try_from(hook.heartbeat).ok()).sum())
}

pub(in crate::resources::nodes) fn warn_of_abandon(job: &Job, resource: &Resource, group: &Group) {
    for hook in wanted(group).iter().filter(|hook| hook.is_for_launch() && hook.result == HookResult::Abandon.as_str())
    {
        job.warn(format!(
            "launch hook \"{}\" of {resource} defaults to ABANDON: unless something of yours completes it, \
             each new instance is ended after {}s",
            hook.name, hook.heartbeat
        ));
    }
}

pub(in crate::resources::nodes) async fn live(aws: &Aws, group: &str) -> Result<Vec<Hook>> {
    let reply = aws.autoscaling.describe_lifecycle_hooks().auto_scaling_group_name(group).find(aws).await?;
    Ok(reply.and_then(|reply| reply.lifecycle_hooks).into_iter().flatten().map(Hook::from).collect())
}

async fn delete(aws: &Aws, group: &str, hook: &Hook) -> Result<()> {
    aws.autoscaling
        .delete_lifecycle_hook()
        .auto_scaling_group_name(group)
        .lifecycle_hook_name(&hook.name)
        .delete(aws)
        .await
}

/// Deletes those on record, which releases any instance that they hold.
pub(in crate::resources::nodes) async fn delete_ours(aws: &Aws, scaling: &Scaling) -> Result<()> {
    if !scaling.tags.contains_key(key::HOOKS) {
        return Ok(());
    }
    let ours = Record::read(&scaling.tags, key::HOOKS);
    for hook in live(aws, &scaling.name).await? {
        if ours.contains(&hook.name) {
            delete(aws, &scaling.name, &hook).await?;
        }
    }
    Ok(())
}

pub(in crate::resources::nodes) async fn ensure(
    job: &Job,
    resource: &Resource,
    scaling: &Scaling,
    group: &Group,
) -> Result<()> {
    let (aws, wanted) = (&job.aws, wanted(group));
    if wanted.is_empty() && !scaling.tags.contains_key(key::HOOKS) {
        return Ok(());
    }
    let exists = scaling.live.auto_scaling_group_name().is_some();
    let live = if exists { live(aws, &scaling.name).await? } else { Vec::new() };
    let ours = Record::read(&scaling.tags, key::HOOKS);
    let (mut changes, mut gone, mut put) = (Vec::new(), Vec::new(), Vec::new());
    for old in live.iter().filter(|old| ours.contains(&old.name) && wanted.iter().all(|new| new.name != old.name)) {
        changes.push(old.resource(resource).delete());
        gone.push(old);
    }
    for new in &wanted {
        match live.iter().find(|old| old.name == new.name) {
            None => changes.push(new.creation(resource)),
            Some(_) if !ours.contains(&new.name) => job.refuse_foreign(&new.resource(resource))?,
            Some(old) if old == new => continue,
            Some(old) => {
                let action = if old.loses_a_member_to(new) { Action::Replace } else { Action::Update };
                changes.push(new.resource(resource).change(action).diff_map("", &old.fields(), &new.fields()));
                gone.extend((action == Action::Replace).then_some(old));
            }
        }
        put.push(new);
    }
    tags::recording(job, resource, scaling, &[record(group)], changes, async {
        for hook in gone {
            delete(aws, &scaling.name, hook).await?;
        }
        for hook in put {
            filled!(aws.autoscaling.put_lifecycle_hook().auto_scaling_group_name(&scaling.name), hook)
                .write(aws)
                .await?;
        }
        Ok(())
    })
    .await
}
