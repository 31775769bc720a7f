//! Which roles the nodes that stay still join with.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::Instance;

use super::{managed, scaling};
use crate::aws::Read;
use crate::error::Result;
use crate::identity::{Part, Tags, arn_name, key};
use crate::plan::Kind;
use crate::resources::ec2::{self, Object};
use crate::resources::{Owned, eks};
use crate::run::Run;

/// The access of all groups and instances, whoever made them, but for `doomed` and those that this run describes.
pub(crate) async fn access_in_use(run: &Run, doomed: &[Owned]) -> Result<BTreeSet<Part>> {
    let tag = run.identity.kubernetes_tag();
    let instances = ec2::with::<Instance>(&run.aws, "tag-key", &tag);
    let (managed, ours, instances) =
        futures::try_join!(managed::all(run), scaling::marked(run), run.once("cluster instances", instances))?;
    let stays = |kind: Kind, name: &str, tags: &Tags| {
        let mark = run.identity.mark(tags).filter(|mark| mark.owner == run.identity.owner);
        !mark.is_some_and(|mark| run.claims().is_described(&mark.part))
            && !doomed.iter().any(|item| item.resource.kind == kind && item.id == name)
    };
    let mut in_use = BTreeSet::new();
    for group in managed.iter() {
        if stays(Kind::NodeGroup, group.nodegroup_name().unwrap_or_default(), &eks::tags(group.tags())) {
            in_use.extend(group.node_role().map(Part::node_access));
        }
    }
    for group in ours.iter().filter(|group| stays(Kind::SelfManagedGroup, &group.name, &group.tags)) {
        in_use.extend(group.tags.get(key::ACCESS).map(|part| Part::from_tag(part)));
    }
    let is_counted = |instance: &&Instance| {
        instance.tag_map().contains_key(scaling::MANAGED_TAG) || ours.iter().any(|group| group.holds(&instance.id()))
    };
    let others = instances.iter().filter(|instance| !is_counted(instance));
    let profiles: BTreeSet<&str> = others.filter_map(|instance| instance.iam_instance_profile()?.arn()).collect();
    for profile in profiles {
        let request = run.aws.iam.get_instance_profile().instance_profile_name(arn_name(profile));
        let roles = request.find(&run.aws).await?.and_then(|reply| reply.instance_profile).map(|found| found.roles);
        in_use.extend(roles.iter().flatten().map(|role| Part::node_access(&role.arn)));
    }
    Ok(in_use)
}
