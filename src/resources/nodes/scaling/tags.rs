//! An Auto Scaling group's tags, which also reach its live instances, and our records among them.

use aws_sdk_autoscaling::types::Tag;
use aws_sdk_ec2::types::Instance;

use super::{Scaling, id};
use crate::aws::{Aws, Write};
use crate::error::Result;
use crate::identity::{Record, TagEdit, Tags, key};
use crate::plan::{Change, Resource};
use crate::resources::Job;
use crate::resources::ec2::{self, Object};
use crate::resources::nodes::Prepared;
use crate::spec::GroupKind;

const AUTOSCALER: &str = "k8s.io/cluster-autoscaler/";

/// The most that AWS allows on a group, less our records and EKS's own.
const MOST_TAGS: usize = 36;

/// The tags that the file asks for, or implies.
pub(in crate::resources::nodes) fn wanted(job: &Job, prepared: &Prepared) -> Result<Tags> {
    let group = &prepared.group;
    let mut tags = prepared.instance_tags(job);
    if group.propagate_asg_tags == Some(true) {
        let template = |kind: &str, key: &str| format!("{AUTOSCALER}node-template/{kind}/{key}");
        tags.extend(group.labels.iter().map(|(key, value)| (template("label", key), value.clone())));
        tags.extend(
            group.taints.iter().map(|it| (template("taint", &it.key), format!("{}:{}", it.value, it.effect()))),
        );
    }
    let discovery = [(format!("{AUTOSCALER}enabled"), "true"), (format!("{AUTOSCALER}{}", job.name()), "owned")];
    match prepared.kind {
        GroupKind::Managed => {
            // EKS sets these itself, and the template holds the default name.
            tags.retain(|key, _| *key != job.identity.kubernetes_tag() && discovery.iter().all(|(own, _)| own != key));
            if group.instance_name.is_none() && group.instance_prefix.is_none() && !group.tags.contains_key("Name") {
                tags.remove("Name");
            }
        }
        GroupKind::SelfManaged => {
            tags.insert(job.identity.kubernetes_tag(), "owned".to_owned());
            for (key, value) in discovery.into_iter().filter(|_| group.iam.with_addon_policies.auto_scaler) {
                tags.entry(key).or_insert_with(|| value.to_owned());
            }
        }
    }
    if tags.len() > MOST_TAGS || tags.keys().any(|key| key.len() > 128) {
        let message = format!("an Auto Scaling group has room for {MOST_TAGS} tags, with keys of 128 characters");
        job.refuse_at(&prepared.field("propagateASGTags"), message, "use fewer or shorter labels, taints and tags")?;
    }
    Ok(tags)
}

/// Our mark does, so that `down` can tell our instances from other tenants of the VPC.
fn reaches_instances(key: &str) -> bool {
    let is_mark = [key::CLUSTER, key::REGION, key::OWNER, key::ID].contains(&key);
    (is_mark || !key.starts_with(key::PREFIX)) && !key.starts_with(&format!("{AUTOSCALER}node-template/"))
}

pub(in crate::resources::nodes) fn list(group: &str, tags: &Tags) -> Option<Vec<Tag>> {
    let tag = |(key, value): (&String, &String)| {
        named(group, key).value(value).propagate_at_launch(reaches_instances(key)).build()
    };
    Some(tags.iter().map(tag).collect())
}

fn named(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

pub(in crate::resources::nodes) async fn write(aws: &Aws, group: &str, edit: &TagEdit) -> Result<()> {
    if !edit.remove.is_empty() {
        let tags = edit.remove.iter().map(|key| named(group, key).build()).collect();
        aws.autoscaling.delete_tags().set_tags(Some(tags)).delete(aws).await?;
    }
    if !edit.put.is_empty() {
        aws.autoscaling.create_or_update_tags().set_tags(list(group, &edit.put)).write(aws).await?;
    }
    Ok(())
}

pub(in crate::resources::nodes) async fn ensure(
    job: &Job,
    resource: &Resource,
    group: &Scaling,
    wanted: &Tags,
) -> Result<()> {
    let edit = TagEdit::between(&group.tags, wanted);
    job.edit(resource.update().retag(&group.tags, &edit), async {
        // Instances come first, so that a stopped run still sees the difference.
        tag_instances(&job.aws, group, edit.clone()).await?;
        write(&job.aws, &group.name, &edit).await
    })
    .await
    .map(drop)
}

async fn tag_instances(aws: &Aws, group: &Scaling, mut edit: TagEdit) -> Result<()> {
    edit.remove.retain(|key| reaches_instances(key));
    edit.put.retain(|key, _| reaches_instances(key));
    let instances: Vec<&str> = group.staying().map(id).filter(|_| !edit.is_empty()).collect();
    let mut ids = Vec::new();
    for instances in instances.chunks(100) {
        for instance in Instance::search(aws, vec![ec2::filter("instance-id", instances)]).await? {
            // A volume that outlives its instance belongs to a pod.
            let disks = instance.block_device_mappings().iter().filter_map(|mapping| mapping.ebs());
            let own = disks.filter(|disk| disk.delete_on_termination() == Some(true));
            ids.extend(own.filter_map(|disk| disk.volume_id.clone()).chain([instance.id()]));
        }
    }
    ec2::write_tags(aws, &ids, &edit).await
}

/// Makes `changes` to a collection that we share with others, under a record that covers old and new members alike.
pub(in crate::resources::nodes) async fn recording(
    job: &Job,
    resource: &Resource,
    group: &Scaling,
    records: &[(&str, Record)],
    mut changes: Vec<Change>,
    writes: impl Future<Output = Result<()>> + Send,
) -> Result<()> {
    let (before, after) = TagEdit::around(&group.tags, records);
    changes.retain(|change| !change.is_noop());
    if changes.is_empty() {
        changes.push(resource.update().retag(&group.tags, &before).retag(&group.tags, &after));
    }
    job.edit_together(changes, async {
        write(&job.aws, &group.name, &before).await?;
        writes.await?;
        write(&job.aws, &group.name, &after).await
    })
    .await
}
