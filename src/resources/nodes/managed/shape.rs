//! What EKS fixes when it creates a group, and the template that goes with it.

use aws_sdk_eks::types::{LaunchTemplateSpecification, Nodegroup};

use crate::error::Result;
use crate::identity::principal_key;
use crate::plan::{Change, Kind, listed};
use crate::resources::cluster::Active;
use crate::resources::cluster::version::minor;
use crate::resources::network::Network;
use crate::resources::nodes::image::{Stock, is_older};
use crate::resources::nodes::placement::Placed;
use crate::resources::nodes::template::{Draft, History};
use crate::resources::nodes::{Prepared, placement, security};
use crate::resources::{Job, text};
use crate::spec::file::AmiFamily;

pub(super) enum Template {
    Ours(Box<(History, Draft)>),
    Given { id: String, version: String },
}

pub(super) struct Shape {
    pub(super) role_arn: String,
    pub(super) subnets: Vec<String>,
    /// `None` for a custom image.
    pub(super) stock: Option<Stock>,
    pub(super) capacity_type: &'static str,
    /// Empty where a given template names the type.
    pub(super) instance_types: Vec<String>,
    pub(super) template: Template,
    pinned_release: Option<(AmiFamily, String)>,
}

impl Shape {
    pub(super) async fn resolve(
        job: &Job,
        network: &Network,
        cluster: &Active,
        prepared: &Prepared,
        newest: Option<&Nodegroup>,
    ) -> Result<Self> {
        let (group, given) = (&prepared.group, prepared.given_template.as_ref());
        let template = async {
            if let Some(given) = given {
                job.claims().uses(Kind::LaunchTemplate, &given.id);
                return Ok(Template::Given { id: given.id.clone(), version: given.version.clone() });
            }
            let (mut history, security_groups) =
                futures::try_join!(History::read(job, prepared), security::ensure(job, network, cluster, prepared))?;
            let draft = Draft::new(job, cluster, prepared, security_groups, None).await?;
            history.ensure(job, prepared, &draft).await?;
            Ok(Template::Ours(Box::new((history, draft))))
        };
        let has_types = newest.is_some_and(|live| live.instance_types() == prepared.machine.types);
        let placed = Placed { subnets: newest.map_or(&[], Nodegroup::subnets), has_types };
        let subnets = placement::subnets(job, network, prepared, placed);
        let (template, subnets) = futures::try_join!(template, subnets)?;

        // Bottlerocket's releases are numbered by its own versions.
        let release = group.release_version.as_deref().filter(|_| group.family() != AmiFamily::Bottlerocket);
        if let Some(release) = release.filter(|release| minor(release) != minor(&job.version)) {
            let message = format!("{release} is no release for Kubernetes {}", job.version);
            job.refuse_at(&prepared.field("releaseVersion"), message, "give one that is, or remove this field")?;
        }
        let is_custom = group.custom_image().is_some() || given.is_some_and(|given| given.has_image);
        let names_type = given.is_some_and(|given| given.instance_type.is_some());
        Ok(Self {
            role_arn: prepared.role_arn.clone(),
            subnets,
            stock: (!is_custom).then(|| Stock::of(job, prepared)),
            capacity_type: if group.spot == Some(true) { "SPOT" } else { "ON_DEMAND" },
            instance_types: if names_type { Vec::new() } else { prepared.machine.types.clone() },
            template,
            pinned_release: group.release_version.clone().map(|release| (group.family(), release)),
        })
    }

    fn template_id(&self) -> &str {
        match &self.template {
            Template::Ours(ours) => &ours.0.id,
            Template::Given { id, .. } => id,
        }
    }

    /// The template's version for new nodes, made now if need be. EKS would take the default, not the newest.
    pub(super) async fn publish(&self, job: &Job) -> Result<LaunchTemplateSpecification> {
        let version = match &self.template {
            Template::Ours(ours) => ours.0.publish(job, &ours.1).await?,
            Template::Given { version, .. } => version.clone(),
        };
        Ok(LaunchTemplateSpecification::builder().id(self.template_id()).version(version).build())
    }

    pub(super) fn fits(&self, live: &Nodegroup) -> bool {
        self.diff(Kind::NodeGroup.named("").update(), live).is_noop()
    }

    /// Adds to `change` each fixed field in which `live` differs.
    pub(super) fn diff(&self, change: Change, live: &Nodegroup) -> Change {
        let word = |member: Option<&str>| Some(text(member));
        let role = live
            .node_role()
            .map(|arn| if principal_key(arn) == principal_key(&self.role_arn) { &self.role_arn } else { arn });
        let fields = [
            (
                "instanceType",
                listed(live.instance_types()).filter(|_| !self.instance_types.is_empty()),
                listed(&self.instance_types),
            ),
            ("capacityType", word(live.capacity_type().map(AsRef::as_ref)), word(Some(self.capacity_type))),
            (
                "amiType",
                word(live.ami_type().map(AsRef::as_ref)),
                word(Some(self.stock.as_ref().map_or("CUSTOM", |it| &it.ami_type))),
            ),
            ("subnets", listed(live.subnets()), listed(&self.subnets)),
            ("role", word(role), word(Some(&self.role_arn))),
            ("launchTemplate", live.launch_template().and_then(|it| it.id.clone()), word(Some(self.template_id()))),
        ];
        // EKS rolls no group back to an earlier release.
        let pinned = self.pinned_release.as_ref();
        let earlier = pinned.filter(|(family, pin)| is_older(*family, pin, live.release_version().unwrap_or_default()));
        let change = change.diff_stated("release", live.release_version(), earlier.map(|(_, pin)| pin));
        fields.into_iter().fold(change, |change, (name, old, new)| change.diff(name, old, new))
    }
}
