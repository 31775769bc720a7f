//! Each node group's wanted and Ready nodes, and what stands between the two.

use aws_sdk_autoscaling::types::{AutoScalingGroup, Filter, Instance};
use aws_sdk_eks::types::{Cluster, Nodegroup};
use futures::future::join_all;

use super::report::{Check, Counts, Health, Subject};
use super::{Inside, issue, joining, word};
use crate::aws::{Paged, Read};
use crate::error::Result;
use crate::identity::Tags;
use crate::k8s::Node;
use crate::run::{Run, together};

/// A group of either kind. A managed one has no Auto Scaling group at first.
struct Group<'a> {
    subject: Subject,
    name: String,
    managed: Option<&'a Nodegroup>,
    scaling: Option<&'a AutoScalingGroup>,
}

pub(super) async fn checks(run: &Run, live: &Cluster, inside: Option<&Inside>) -> Result<Vec<Check>> {
    let (managed, scaling) = futures::try_join!(managed_groups(run), scaling_groups(run))?;
    let tag = |group: &AutoScalingGroup, key: &str| tags(group).remove(key);
    let managed = managed.iter().map(|group| Group {
        subject: Subject::NodeGroup,
        name: group.nodegroup_name().unwrap_or_default().to_owned(),
        managed: Some(group),
        scaling: scaling.iter().find(|behind| tag(behind, "eks:nodegroup-name").as_deref() == group.nodegroup_name()),
    });
    let others = scaling.iter().filter(|group| tag(group, "eks:nodegroup-name").is_none()).map(|group| {
        let ours = run.identity.mark(&tags(group));
        let name = ours.as_ref().and_then(|mark| mark.part.as_str().split_once('/')).map(|(_, name)| name);
        let name = name.or(group.auto_scaling_group_name()).unwrap_or_default().to_owned();
        Group { subject: Subject::SelfManagedGroup, name, managed: None, scaling: Some(group) }
    });
    let mut groups: Vec<Group<'_>> = managed.chain(others).collect();
    groups.sort_by_key(|group| (group.managed.is_none(), group.name.clone()));
    Ok(join_all(groups.iter().map(|group| group.check(run, live, inside))).await)
}

async fn managed_groups(run: &Run) -> Result<Vec<Nodegroup>> {
    let (aws, cluster) = (&run.aws, &run.identity.cluster);
    let names = aws.eks.list_nodegroups().cluster_name(cluster).all(aws, |page| page.nodegroups).await?;
    let describe = |name| aws.eks.describe_nodegroup().cluster_name(cluster).nodegroup_name(name).find(aws);
    let replies = together(names.into_iter().map(describe)).await?;
    Ok(replies.into_iter().filter_map(|reply| reply?.nodegroup).collect())
}

/// Whoever makes a group of nodes gives it this tag, EKS too.
async fn scaling_groups(run: &Run) -> Result<Vec<AutoScalingGroup>> {
    let key = run.identity.kubernetes_tag();
    let filter = Filter::builder().name("tag-key").values(&key).build();
    let request = run.aws.autoscaling.describe_auto_scaling_groups().filters(filter);
    let mut groups = request.all(&run.aws, |page| page.auto_scaling_groups).await?;
    groups.retain(|group| tags(group).contains_key(&key));
    Ok(groups)
}

fn tags(group: &AutoScalingGroup) -> Tags {
    let pairs = group.tags().iter().filter_map(|tag| Some((tag.key()?, tag.value().unwrap_or_default())));
    pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

fn id(instance: &Instance) -> &str {
    instance.instance_id().unwrap_or_default()
}

fn state(instance: &Instance) -> &str {
    word(instance.lifecycle_state())
}

impl Group<'_> {
    async fn check(&self, run: &Run, live: &Cluster, inside: Option<&Inside>) -> Check {
        let serving: Vec<&Instance> = self.instances().filter(|instance| state(instance) == "InService").collect();
        let node_of = |instance: &Instance| inside?.nodes.iter().find(|node| node.instance_id == id(instance));
        let nodes: Vec<&Node> = serving.iter().filter_map(|instance| node_of(instance)).collect();
        let counts = Counts {
            wanted: self.wanted(),
            ready: inside.map(|_| nodes.iter().filter(|node| node.ready).count()),
            held: self.held().count(),
        };
        let mut check = self.headline(counts, serving.len());
        let issues = self.managed.and_then(Nodegroup::health).into_iter().flat_map(|health| health.issues());
        check = check.faulted(issues.map(|found| issue(found.code(), found.message())));
        let unchecked = |what: &str, error: crate::Error| [format!("could not check {what}: {}", error.cause())];
        if self.instances().filter(|instance| !state(instance).starts_with("Terminat")).count() < counts.wanted {
            check = match self.launch_failure(run).await {
                Ok(failure) => check.faulted(failure),
                Err(error) => check.explained(unchecked("its launches", error)),
            };
        }
        let absent: Vec<&str> =
            serving.iter().filter(|instance| node_of(instance).is_none()).map(|instance| id(instance)).collect();
        // Without the API, only EKS's complaint shows that nodes are missing.
        if !absent.is_empty() && (inside.is_some() || check.health == Health::Bad) {
            check = match joining::obstacles(run, live, inside, &absent).await {
                Ok(obstacles) if obstacles.is_empty() => check.explained(joining::no_known_obstacle(run, &absent)),
                Ok(obstacles) => check.faulted(obstacles),
                Err(error) => check.explained(unchecked("why instances have not joined", error)),
            };
        }
        check = check.explained(self.holds(run).await);
        check.explained(nodes.iter().filter_map(|node| match node {
            Node { ready: false, name, complaint, .. } => Some(format!("node {name} is not Ready: {complaint}")),
            Node { cordoned: true, name, .. } => Some(format!("node {name} is cordoned")),
            _ => None,
        }))
    }

    fn headline(&self, counts: Counts, serving: usize) -> Check {
        let status = self.managed.map(|group| word(group.status()));
        let is_moving = serving != counts.wanted || self.instances().count() != serving;
        let (health, summary) = match counts.ready {
            Some(ready) if ready < serving => (Health::Bad, format!("{ready} of {} Ready", counts.wanted)),
            Some(ready) => (Health::Good, format!("{ready} of {} Ready", counts.wanted)),
            None => (Health::Unchecked, format!("{serving} of {} in service, readiness unchecked", counts.wanted)),
        };
        let health = match status.map(Health::of) {
            // Nodes that are still booting are no fault of a group that EKS is working on.
            Some(Health::Changing) => Health::Changing,
            Some(Health::Bad) => Health::Bad,
            _ if is_moving => health.max(Health::Changing),
            _ => health,
        };
        let summary = status.map_or_else(|| summary.clone(), |status| format!("{summary}, {status}"));
        let mut check = Check::new(self.subject, Some(&self.name), health, summary);
        check.nodes = Some(counts);
        check
    }

    fn wanted(&self) -> usize {
        let stated = || self.managed?.scaling_config()?.desired_size();
        let wanted = self.scaling.and_then(AutoScalingGroup::desired_capacity).or_else(stated);
        wanted.and_then(|wanted| usize::try_from(wanted).ok()).unwrap_or_default()
    }

    fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.scaling.map(AutoScalingGroup::instances).unwrap_or_default().iter()
    }

    fn held(&self) -> impl Iterator<Item = &Instance> {
        self.instances().filter(|instance| state(instance).ends_with(":Wait"))
    }

    fn scaling_name(&self) -> Option<&str> {
        self.scaling?.auto_scaling_group_name()
    }

    /// Auto Scaling's reason, if its latest attempt failed.
    async fn launch_failure(&self, run: &Run) -> Result<Option<String>> {
        let Some(name) = self.scaling_name() else { return Ok(None) };
        let request = run.aws.autoscaling.describe_scaling_activities().auto_scaling_group_name(name).max_records(1);
        let reply = request.read(&run.aws).await?;
        let failed =
            reply.activities().first().filter(|latest| matches!(word(latest.status_code()), "Failed" | "Cancelled"));
        Ok(failed.map(|latest| format!("a launch failed: {}", latest.status_message().unwrap_or("no reason given"))))
    }

    /// AWS says that an instance waits, and not for which hook, so each hook of that moment is named.
    async fn holds(&self, run: &Run) -> Vec<String> {
        let Some(name) = self.scaling_name().filter(|_| self.held().next().is_some()) else { return Vec::new() };
        let reply = run.aws.autoscaling.describe_lifecycle_hooks().auto_scaling_group_name(name).read(&run.aws).await;
        let hooks = reply.ok().and_then(|reply| reply.lifecycle_hooks).unwrap_or_default();
        let describe = |instance: &Instance| {
            let moment = if state(instance).contains("Pending") { "LAUNCHING" } else { "TERMINATING" };
            let hooks: Vec<String> = (hooks.iter())
                .filter(|hook| hook.lifecycle_transition().is_some_and(|transition| transition.ends_with(moment)))
                .map(|hook| {
                    let (name, result) = (hook.lifecycle_hook_name(), hook.default_result());
                    let seconds = hook.heartbeat_timeout().unwrap_or_default();
                    format!("hook \"{}\" ({} after {seconds}s)", name.unwrap_or_default(), result.unwrap_or_default())
                })
                .collect();
            let hooks = if hooks.is_empty() { "a lifecycle hook".to_owned() } else { hooks.join(" or ") };
            format!("{} is held in {} by {hooks}", id(instance), state(instance))
        };
        self.held().map(describe).collect()
    }
}
