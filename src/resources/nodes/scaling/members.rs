//! An Auto Scaling group's suspended processes, metrics and target groups. Those that others added stay.

use std::collections::BTreeSet;

use super::{Scaling, tags};
use crate::aws::{Aws, Write};
use crate::error::Result;
use crate::identity::{Record, key};
use crate::plan::Resource;
use crate::resources::Job;
use crate::spec::METRICS;
use crate::spec::file::Group;

#[derive(Clone, Copy)]
pub(in crate::resources::nodes) enum Collection {
    Suspended,
    Metrics,
    TargetGroups,
}

impl Collection {
    /// Its name in the plan, and the key of our record of it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Suspended => ("suspended", key::SUSPENDED),
            Self::Metrics => ("metric", key::METRICS),
            Self::TargetGroups => ("targetGroup", key::ATTACHED),
        }
    }

    pub(in crate::resources::nodes) fn record(self, group: &Group) -> (&'static str, Record) {
        (self.names().1, Record::of(self.wanted(group)))
    }

    fn wanted(self, group: &Group) -> BTreeSet<String> {
        match self {
            Self::Suspended => group.asg_suspend_processes.iter().cloned().collect(),
            Self::TargetGroups => group.target_group_arns.iter().cloned().collect(),
            Self::Metrics if group.asg_metrics_collection.iter().any(|it| it.metrics.is_empty()) => {
                METRICS.into_iter().map(str::to_owned).collect()
            }
            Self::Metrics => group.asg_metrics_collection.iter().flat_map(|it| it.metrics.clone()).collect(),
        }
    }

    fn live(self, group: &Scaling) -> BTreeSet<String> {
        match self {
            Self::Suspended => {
                group.live.suspended_processes().iter().filter_map(|it| it.process_name.clone()).collect()
            }
            Self::Metrics => group.live.enabled_metrics().iter().filter_map(|it| it.metric.clone()).collect(),
            Self::TargetGroups => group.live.target_group_arns().iter().cloned().collect(),
        }
    }

    pub(in crate::resources::nodes) async fn ensure(
        self,
        job: &Job,
        resource: &Resource,
        scaling: &Scaling,
        group: &Group,
    ) -> Result<()> {
        let ((label, key), wanted) = (self.names(), self.wanted(group));
        let (ours, mut live) = (Record::read(&scaling.tags, key), self.live(scaling));
        live.retain(|member| wanted.contains(member) || ours.contains(member));
        let change = resource.update().diff_set(label, &live, &wanted);
        tags::recording(job, resource, scaling, &[self.record(group)], vec![change], async {
            self.set(&job.aws, &scaling.name, Vec::from_iter(&wanted - &live), true).await?;
            self.set(&job.aws, &scaling.name, Vec::from_iter(&live - &wanted), false).await
        })
        .await
    }

    /// An empty list makes no call: to AWS it would mean all.
    pub(in crate::resources::nodes) async fn set(
        self,
        aws: &Aws,
        group: &str,
        members: Vec<String>,
        on: bool,
    ) -> Result<()> {
        let client = &aws.autoscaling;
        // The calls for target groups take ten at a time.
        for members in members.chunks(10) {
            macro_rules! send {
                ($request:expr, $setter:ident) => {
                    $request.auto_scaling_group_name(group).$setter(Some(members.to_vec())).write(aws).await.map(drop)
                };
            }
            match (self, on) {
                (Self::Suspended, true) => send!(client.suspend_processes(), set_scaling_processes),
                (Self::Suspended, false) => send!(client.resume_processes(), set_scaling_processes),
                (Self::Metrics, true) => send!(client.enable_metrics_collection().granularity("1Minute"), set_metrics),
                (Self::Metrics, false) => send!(client.disable_metrics_collection(), set_metrics),
                (Self::TargetGroups, true) => send!(client.attach_load_balancer_target_groups(), set_target_group_arns),
                (Self::TargetGroups, false) => {
                    send!(client.detach_load_balancer_target_groups(), set_target_group_arns)
                }
            }?;
        }
        Ok(())
    }
}
