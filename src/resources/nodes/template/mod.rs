//! A group's launch template. Its versions are never changed or deleted, so each says how its nodes were made.

mod draft;
mod given;
mod stamp;

use std::collections::BTreeMap;

use aws_sdk_ec2::types::LaunchTemplate;

pub(super) use draft::Draft;
pub(super) use given::Given;
use stamp::Stamp;

use super::Prepared;
use crate::aws::{Paged, Write, client_token, required};
use crate::error::Result;
use crate::identity::{Tags, digest};
use crate::plan::{Change, Kind, PENDING, Resource};
use crate::resources::Job;
use crate::resources::ec2::{self, Object, Want};

/// A template's id, and a version's number.
pub(super) type Reference<'a> = (&'a str, &'a str);

struct Version {
    /// `None` if something else made it.
    stamp: Option<Stamp>,
    fields: Tags,
}

/// The versions that a group's template has.
pub(super) struct History {
    resource: Resource,
    pub(super) id: String,
    versions: BTreeMap<i64, Version>,
}

impl History {
    pub(super) async fn read(job: &Job, prepared: &Prepared) -> Result<Self> {
        let resource = Kind::LaunchTemplate.named(job.identity.name(&prepared.part));
        let Some(live) = ec2::of_part::<LaunchTemplate>(job, &prepared.part).await?.into_iter().next() else {
            return Ok(Self { resource, id: PENDING.to_owned(), versions: BTreeMap::new() });
        };
        let request = job.aws.ec2.describe_launch_template_versions().launch_template_id(live.id());
        let versions = request.any(&job.aws, |page| page.launch_template_versions).await?;
        let versions = versions.iter().filter_map(|version| {
            let stamp = version.version_description().and_then(Stamp::parse);
            Some((
                version.version_number()?,
                Version { stamp, fields: draft::fields_of(version.launch_template_data()?) },
            ))
        });
        Ok(Self { resource, id: live.id(), versions: versions.collect() })
    }

    /// Creates the template with `draft` as its first version, or keeps its tags up to date.
    pub(super) async fn ensure(&mut self, job: &Job, prepared: &Prepared, draft: &Draft) -> Result<()> {
        let want =
            Want::<LaunchTemplate>::new(job, self.resource.create(), prepared.part.clone(), &prepared.group.tags);
        let request = (job.aws.ec2.create_launch_template().launch_template_name(&self.resource.name))
            .version_description(draft.stamp.to_string())
            .launch_template_data(draft.data.clone())
            .client_token(client_token());
        let id_in = |reply: aws_sdk_ec2::operation::create_launch_template::CreateLaunchTemplateOutput| {
            reply.launch_template?.launch_template_id
        };
        let template = want.await?.ensure(job, |tags| request.tag_specifications(tags), id_in).await?;
        if template.live.is_none() {
            self.versions.insert(1, Version { stamp: Some(draft.stamp.clone()), fields: draft.fields.clone() });
        }
        self.id = template.id;
        Ok(())
    }

    /// The number of a version that is exactly `draft`, made now if there is none.
    pub(super) async fn publish(&self, job: &Job, draft: &Draft) -> Result<String> {
        if let Some((number, _)) =
            self.versions.iter().rfind(|(_, version)| version.stamp.as_ref() == Some(&draft.stamp))
        {
            return Ok(number.to_string());
        }
        let request = (job.aws.ec2.create_launch_template_version().launch_template_id(&self.id))
            .version_description(draft.stamp.to_string())
            .launch_template_data(draft.data.clone())
            .client_token(client_token());
        let change = self.resource.update().diff("version", self.versions.keys().next_back(), Some(PENDING));
        let published = job.edit(change, async {
            let version = request.write(&job.aws).await?.launch_template_version;
            required(version.and_then(|version| version.version_number), "the template's version")
        });
        Ok(published.await?.map_or_else(|| PENDING.to_owned(), |number| number.to_string()))
    }

    fn version(&self, (id, number): Reference) -> Option<&Version> {
        self.versions.get(&number.parse().ok()?).filter(|_| id == self.id)
    }

    /// The image that was chosen from the SSM path `source`, for `in_use` or else most recently.
    pub(super) fn image_from(&self, source: &str, in_use: Option<Reference>) -> Option<String> {
        let ours = |version: &&Version| version.stamp.is_some();
        let version = in_use.and_then(|it| self.version(it)).filter(ours).or(self.versions.values().rfind(ours))?;
        version
            .fields
            .get(draft::IMAGE)
            .filter(|_| version.stamp.as_ref().is_some_and(|it| it.source == digest(source, 8)))
            .cloned()
    }

    /// Whether a node made from `reference` must be replaced to match `draft`.
    pub(super) fn is_outdated(&self, job: &Job, reference: Reference, draft: &Draft) -> bool {
        let stamp = self.version(reference).and_then(|version| version.stamp.as_ref());
        stamp.is_none_or(|old| {
            old.restart != draft.stamp.restart || (job.options.upgrade && old.rendered != draft.stamp.rendered)
        })
    }

    /// Warns if nodes made from `reference` stay although they would now boot differently.
    pub(super) fn warn_if_behind(&self, job: &Job, group: &Resource, reference: Reference, draft: &Draft) {
        let stamp = self.version(reference).and_then(|version| version.stamp.as_ref());
        if stamp.is_some_and(|old| old.rendered != draft.stamp.rendered) && !self.is_outdated(job, reference, draft) {
            job.warn(format!("nodes of {group} have older boot data, such as an earlier CA; --upgrade rolls them"));
        }
    }

    /// Adds to `change` what differs between nodes made from `reference` and from `draft`.
    pub(super) fn explain(&self, change: Change, reference: Reference, draft: &Draft) -> Change {
        let Some(Version { stamp: Some(old), fields }) = self.version(reference) else {
            return change.diff(
                "launchTemplate",
                Some(format!("{}, version {}", reference.0, reference.1)),
                Some("the file's"),
            );
        };
        let change =
            change.diff_map("", fields, &draft.fields).diff("bootSettings", Some(&old.boot), Some(&draft.stamp.boot));
        if old.boot == draft.stamp.boot {
            change.diff("bootData", Some(&old.rendered), Some(&draft.stamp.rendered))
        } else {
            change
        }
    }
}
