//! Waiting for capacity, and saying what stands in its way.

use aws_sdk_autoscaling::types::Instance;

use super::{Pool, node_of};
use crate::aws::Read;
use crate::error::Result;
use crate::k8s::Node;
use crate::resources::nodes::scaling::{self, Scaling, count, id, state};
use crate::wait::minutes;

/// While instances are missing, one look in this many asks Auto Scaling why.
const LOOKS_BETWEEN_REASONS: u32 = 4;

impl Pool<'_> {
    /// Waits until the group has all the Ready nodes that it wants, and returns how many.
    ///
    /// A node that someone else cordoned counts, and growth after the wait began is not waited for.
    pub(in crate::resources::nodes) async fn wait_ready(&self) -> Result<usize> {
        let mut wanted = i32::MAX;
        let need = |group: &Scaling| {
            wanted = wanted.min(group.sizes().desired);
            // Nothing will come that is not there.
            if group.suspends("Launch") { wanted.min(count(group.staying())) } else { wanted }
        };
        self.wait_for(need, |_, node| !node.is_some_and(|node| node.cordoned_by_us)).await
    }

    /// Waits until `need` instances for which `counts` holds are in service and Ready.
    pub(in crate::resources::nodes) async fn wait_for(
        &self,
        mut need: impl FnMut(&Scaling) -> i32,
        counts: impl Fn(&Instance, Option<&Node>) -> bool,
    ) -> Result<usize> {
        let mut wait = self.run.wait(self.resource, "did not get its nodes Ready", minutes(25) + self.held_for);
        wait.advise(format!(
            "`eksup status --name {}` looks for the cause; the same command resumes",
            self.run.identity.cluster
        ));
        let (mut failure, mut look) = (None, 0);
        loop {
            look += 1;
            let (group, nodes) = futures::try_join!(scaling::describe(&self.run.aws, self.name), self.nodes())?;
            let Some(group) = group else {
                wait.again("not visible yet").await?;
                continue;
            };
            let need = need(&group);
            let counted = group.staying().filter(|instance| counts(instance, node_of(&nodes, instance)));
            let obstacles: Vec<Option<String>> = counted.map(|it| self.obstacle(it, node_of(&nodes, it))).collect();
            let ready = obstacles.iter().filter(|obstacle| obstacle.is_none()).count();
            if count(0..ready) >= need {
                return Ok(ready);
            }
            let status = |reason: Option<&String>| {
                format!("{ready} of {need} Ready; {}", reason.map_or("launching", String::as_str))
            };
            let is_short = count(group.staying()) < group.sizes().desired;
            if is_short && look % LOOKS_BETWEEN_REASONS == 2 {
                wait.again(status(failure.as_ref())).await?;
                failure = self.launch_failure().await?;
            }
            wait.again(status(failure.as_ref().filter(|_| is_short).or(obstacles.iter().flatten().next()))).await?;
        }
    }

    /// Why an instance is no capacity yet. One that a launch hook holds can look Ready, and be ended later.
    fn obstacle(&self, instance: &Instance, node: Option<&Node>) -> Option<String> {
        match (state(instance), node) {
            ("InService", Some(node)) if !node.ready => Some(format!("{} is not Ready: {}", node.name, node.complaint)),
            ("InService", None) if self.kube.is_some() => Some(format!("{} has not joined", id(instance))),
            ("InService", _) => None,
            ("Pending:Wait", _) => Some(format!("{} is held by a launch hook", id(instance))),
            (state, _) => Some(format!("{} is {state}", id(instance))),
        }
    }

    /// Creating or growing a group succeeds even if no instance can launch.
    async fn launch_failure(&self) -> Result<Option<String>> {
        let aws = &self.run.aws;
        let request = aws.autoscaling.describe_scaling_activities().auto_scaling_group_name(self.name).max_records(1);
        let latest = request.find(aws).await?.and_then(|reply| reply.activities?.into_iter().next());
        let failed =
            latest.filter(|it| it.status_code().is_some_and(|code| matches!(code.as_str(), "Failed" | "Cancelled")));
        Ok(failed.and_then(|activity| activity.status_message))
    }
}
