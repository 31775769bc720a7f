//! Auto Scaling groups: ours, and those that EKS makes for managed groups.

pub(super) mod hooks;
pub(super) mod members;
pub(super) mod tags;

use std::sync::Arc;

use aws_sdk_autoscaling::types::{AutoScalingGroup, Filter, Instance};

use crate::aws::{Aws, Paged};
use crate::error::Result;
use crate::identity::{Tags, key};
use crate::resources::text;
use crate::run::Run;
use crate::spec::Sizes;

/// EKS puts this on a managed group's Auto Scaling group and instances.
pub(super) const MANAGED_TAG: &str = "eks:nodegroup-name";

#[derive(Clone)]
pub(crate) struct Scaling {
    pub(crate) name: String,
    pub(super) tags: Tags,
    pub(crate) live: AutoScalingGroup,
}

impl From<AutoScalingGroup> for Scaling {
    fn from(live: AutoScalingGroup) -> Self {
        let tags = live.tags().iter().map(|tag| (text(tag.key()), text(tag.value()))).collect();
        Self { name: text(live.auto_scaling_group_name()), tags, live }
    }
}

impl Scaling {
    /// Stands, while planning, for a group that is yet to be made.
    pub(super) fn unborn(name: &str, tags: Tags) -> Self {
        Self { name: name.to_owned(), tags, live: AutoScalingGroup::builder().build() }
    }

    pub(super) fn sizes(&self) -> Sizes {
        let size = |size: Option<i32>| size.unwrap_or_default();
        Sizes {
            min: size(self.live.min_size()),
            desired: size(self.live.desired_capacity()),
            max: size(self.live.max_size()),
        }
    }

    /// The instances that are not on their way out.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Instance> {
        self.live.instances().iter().filter(|it| state(it).starts_with("Pending") || state(it) == "InService")
    }

    pub(super) fn holds(&self, instance_id: &str) -> bool {
        self.live.instances().iter().any(|instance| id(instance) == instance_id)
    }

    pub(super) fn is_deleting(&self) -> bool {
        self.live.status().is_some_and(|status| status.to_lowercase().contains("delete"))
    }

    pub(super) fn suspends(&self, process: &str) -> bool {
        self.live.suspended_processes().iter().any(|suspended| suspended.process_name() == Some(process))
    }
}

pub(super) fn id(instance: &Instance) -> &str {
    instance.instance_id().unwrap_or_default()
}

pub(super) fn state(instance: &Instance) -> &str {
    instance.lifecycle_state().map_or("", AsRef::as_ref)
}

/// A number of instances, as AWS's sizes count them.
pub(super) fn count<T>(instances: impl IntoIterator<Item = T>) -> i32 {
    i32::try_from(instances.into_iter().count()).unwrap_or(i32::MAX)
}

pub(super) async fn describe(aws: &Aws, name: &str) -> Result<Option<Scaling>> {
    let request = aws.autoscaling.describe_auto_scaling_groups().auto_scaling_group_names(name);
    Ok(request.all(aws, |page| page.auto_scaling_groups).await?.pop().map(Scaling::from))
}

async fn tagged(run: &Run, key: &str) -> Result<Vec<Scaling>> {
    let filter = Filter::builder().name(format!("tag:{key}")).values(&run.identity.cluster).build();
    let request = run.aws.autoscaling.describe_auto_scaling_groups().filters(filter).max_records(100);
    Ok(request.all(&run.aws, |page| page.auto_scaling_groups).await?.into_iter().map(Scaling::from).collect())
}

/// This cluster's self-managed groups, of any owner, as the run first saw them.
pub(crate) async fn marked(run: &Run) -> Result<Arc<Vec<Scaling>>> {
    run.once("our scaling groups", async {
        let mut groups = tagged(run, key::CLUSTER).await?;
        groups.retain(|group| run.identity.mark(&group.tags).is_some() && !group.tags.contains_key(MANAGED_TAG));
        Ok(groups)
    })
    .await
}

/// Those behind this cluster's managed groups, as the run first saw them.
pub(super) async fn of_eks(run: &Run) -> Result<Arc<Vec<Scaling>>> {
    run.once("EKS's scaling groups", tagged(run, "eks:cluster-name")).await
}
