//! What a group's launch template should hold.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{
    LaunchTemplateBlockDeviceMappingRequest, LaunchTemplateEbsBlockDeviceRequest,
    LaunchTemplateIamInstanceProfileSpecificationRequest, LaunchTemplateInstanceMetadataOptionsRequest,
    LaunchTemplateInstanceNetworkInterfaceSpecificationRequest, LaunchTemplatePlacementRequest,
    LaunchTemplateTagSpecificationRequest, LaunchTemplatesMonitoringRequest, RequestLaunchTemplateData,
    ResponseLaunchTemplateData,
};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::stamp::{self, Stamp, hash};
use crate::error::Result;
use crate::identity::{Tags, arn_name, digest};
use crate::plan::listed;
use crate::resources::cluster::Active;
use crate::resources::nodes::{Prepared, image};
use crate::resources::{Job, ec2, text};
use crate::spec::GroupKind;
use crate::spec::file::{Group, VolumeEntry};
use crate::userdata::{self, Join};

pub(super) const IMAGE: &str = "image";

/// About the size of a cluster's CA, in base64.
const CA_LENGTH: usize = 1500;

pub(in crate::resources::nodes) struct Draft {
    pub(super) data: RequestLaunchTemplateData,
    pub(super) fields: Tags,
    pub(super) stamp: Stamp,
}

/// The members that need a restart, as the plan shows them. Requests and replies have types of their own.
macro_rules! fields {
    ($data:expr) => {{
        let data = $data;
        let on = |flag: Option<bool>| flag.filter(|on| *on).map(|on| on.to_string());
        let (interfaces, metadata) = (data.network_interfaces(), data.metadata_options());
        let groups = data.security_group_ids().iter().chain(interfaces.iter().flat_map(|it| it.groups()));
        let named = [
            (IMAGE, data.image_id().map(str::to_owned)),
            ("instanceType", data.instance_type().map(ToString::to_string)),
            (
                "instanceProfile",
                data.iam_instance_profile().and_then(|it| it.arn()).map(|arn| arn_name(arn).to_owned()),
            ),
            ("keyPair", data.key_name().map(str::to_owned)),
            ("securityGroups", listed(groups)),
            ("metadataTokens", metadata.and_then(|it| it.http_tokens()).map(ToString::to_string)),
            ("metadataHops", metadata.and_then(|it| it.http_put_response_hop_limit()).map(|hops| hops.to_string())),
            ("detailedMonitoring", on(data.monitoring().and_then(|it| it.enabled()))),
            ("ebsOptimized", data.ebs_optimized().map(|on| on.to_string())),
            ("placementGroup", data.placement().and_then(|it| it.group_name()).map(str::to_owned)),
            ("efaInterfaces", (!interfaces.is_empty()).then(|| interfaces.len().to_string())),
        ];
        let mut fields: Tags = named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        for (device, ebs) in data.block_device_mappings().iter().filter_map(|it| Some((it.device_name(), it.ebs()?))) {
            let traits = [
                ebs.volume_size().map(|size| format!("{size} GiB")),
                ebs.volume_type().map(ToString::to_string),
                ebs.iops().map(|iops| format!("{iops} IOPS")),
                ebs.throughput().map(|rate| format!("{rate} MiB/s")),
                on(ebs.encrypted()).map(|_| "encrypted".to_owned()),
                ebs.kms_key_id().map(str::to_owned),
                ebs.snapshot_id().map(str::to_owned),
            ];
            fields.insert(
                format!("volume {}", text(device)),
                traits.into_iter().flatten().collect::<Vec<_>>().join(", "),
            );
        }
        fields
    }};
}

pub(super) fn fields_of(data: &ResponseLaunchTemplateData) -> Tags {
    fields!(data)
}

impl Draft {
    /// `stock` is the SSM path and the id of EKS's image, for a self-managed group that has none of its own.
    pub(in crate::resources::nodes) async fn new(
        job: &Job,
        cluster: &Active,
        prepared: &Prepared,
        security_groups: BTreeSet<String>,
        stock: Option<(&str, String)>,
    ) -> Result<Self> {
        let (group, kind) = (&prepared.group, prepared.kind);
        let device = image::data_device(job, prepared).await?;
        let boot_data = boot_data(job, cluster, prepared, group)?;
        let (source, image) = stock.unzip();
        let tags = prepared.instance_tags(job);
        let data = request(prepared, device, security_groups, &tags)
            .set_image_id(image.or(group.custom_image().map(str::to_owned)))
            .set_user_data(boot_data.as_ref().map(|text| STANDARD.encode(text)))
            .build();

        // A self-managed group's labels and taints reach its nodes in place, and new ones through the template.
        let rendered = match kind {
            GroupKind::Managed => boot_data.clone(),
            GroupKind::SelfManaged => self::boot_data(
                job,
                cluster,
                prepared,
                &Group { labels: Tags::new(), taints: Vec::new(), ..group.clone() },
            )?,
        };
        let (fields, boot) = (fields!(&data), stamp::boot_settings(group));
        let stamp = Stamp {
            restart: hash(json!([fields, boot])),
            rendered: hash(json!(rendered)),
            source: digest(source.unwrap_or_default(), 8),
            whole: hash(json!([fields, boot_data, tags])),
            boot,
        };
        Ok(Self { data, fields, stamp })
    }
}

fn boot_data(job: &Job, cluster: &Active, prepared: &Prepared, group: &Group) -> Result<Option<String>> {
    // Before the cluster exists, values of the usual length still show whether the data fits.
    let (endpoint, authority) = (format!("https://{}.eks.amazonaws.com", "0".repeat(52)), "A".repeat(CA_LENGTH));
    let join = match cluster.exists() {
        true => Join {
            name: job.name(),
            endpoint: &cluster.endpoint,
            certificate_authority: &cluster.certificate_authority,
            service_cidr: &cluster.service_cidr,
        },
        false => Join {
            name: job.name(),
            endpoint: &endpoint,
            certificate_authority: &authority,
            service_cidr: "10.100.0.0/16",
        },
    };
    let data = userdata::render(group, prepared.kind, &join)?;
    if data.as_ref().is_some_and(|data| data.len() > userdata::MAX_BYTES) {
        let message = "its boot data is over EC2's limit of 16 KB";
        job.refuse_at(&prepared.field(""), message, "have a script fetch large files, or build them into an image")?;
    }
    Ok(data)
}

fn request(
    prepared: &Prepared,
    device: String,
    security_groups: BTreeSet<String>,
    tags: &Tags,
) -> aws_sdk_ec2::types::builders::RequestLaunchTemplateDataBuilder {
    let (group, machine) = (&prepared.group, &prepared.machine);
    let data_volume = VolumeEntry { volume_name: Some(device), ..group.data_volume() };
    let volumes = std::iter::once(&data_volume).chain(&group.additional_volumes).map(volume);
    let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .http_endpoint("enabled".into())
        .http_tokens(if group.disable_imds_v1 == Some(false) { "optional" } else { "required" }.into())
        // A pod that is off the host's network is one hop further away.
        .http_put_response_hop_limit(if group.disable_pod_imds == Some(true) { 1 } else { 2 });
    let security_groups = Vec::from_iter(security_groups);
    let adapters = (0..machine.adapters).map(|card| {
        LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
            .interface_type("efa")
            .network_card_index(card)
            .device_index(card.min(1))
            .delete_on_termination(true)
            .set_groups(Some(security_groups.clone()))
            .build()
    });
    let tagged = ["instance", "volume", "network-interface"].map(|kind| {
        LaunchTemplateTagSpecificationRequest::builder()
            .resource_type(kind.into())
            .set_tags(ec2::tag_list(tags))
            .build()
    });
    // A managed group and a mix name their types themselves.
    let has_type = prepared.kind == GroupKind::SelfManaged && group.instances_distribution.is_none();
    let profile = prepared.profile_arn.as_ref();
    RequestLaunchTemplateData::builder()
        .set_instance_type(machine.types.first().filter(|_| has_type).map(|name| name.as_str().into()))
        .set_iam_instance_profile(
            profile.map(|arn| LaunchTemplateIamInstanceProfileSpecificationRequest::builder().arn(arn).build()),
        )
        .set_key_name(prepared.key_pair.clone())
        .set_block_device_mappings(Some(volumes.collect()))
        .metadata_options(metadata.build())
        .set_monitoring(
            group.enable_detailed_monitoring.map(|on| LaunchTemplatesMonitoringRequest::builder().enabled(on).build()),
        )
        .set_ebs_optimized(group.ebs_optimized)
        .set_placement(
            prepared
                .placement_group
                .as_ref()
                .map(|name| LaunchTemplatePlacementRequest::builder().group_name(name).build()),
        )
        .set_network_interfaces((machine.adapters > 0).then(|| adapters.collect()))
        // Groups go on the instance or on its interfaces, never both.
        .set_security_group_ids((machine.adapters == 0).then(|| security_groups.clone()))
        .set_tag_specifications(Some(tagged.into()))
}

fn volume(entry: &VolumeEntry) -> LaunchTemplateBlockDeviceMappingRequest {
    let ebs = LaunchTemplateEbsBlockDeviceRequest::builder()
        .set_volume_size(entry.volume_size)
        .volume_type(entry.volume_type.as_deref().unwrap_or("gp3").into())
        .encrypted(entry.volume_encrypted != Some(false))
        .set_kms_key_id(entry.volume_kms_key_id.clone())
        .set_iops(entry.volume_iops)
        .set_throughput(entry.volume_throughput)
        .set_snapshot_id(entry.snapshot_id.clone())
        .delete_on_termination(true);
    LaunchTemplateBlockDeviceMappingRequest::builder()
        .set_device_name(entry.volume_name.clone())
        .ebs(ebs.build())
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Live templates carry these hashes. If they change, every node is rolled.
    #[test]
    fn what_decides_a_roll_is_pinned() {
        let disk = VolumeEntry {
            volume_name: Some("/dev/xvda".into()),
            volume_iops: Some(3000),
            ..Group::default().data_volume()
        };
        let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder().http_tokens("required".into());
        let data = (RequestLaunchTemplateData::builder().image_id("ami-1").instance_type("m5.large".into()))
            .iam_instance_profile(LaunchTemplateIamInstanceProfileSpecificationRequest::builder().arn("a/b").build())
            .key_name("key")
            .set_security_group_ids(Some(vec!["sg-2".into(), "sg-1".into()]))
            .metadata_options(metadata.http_put_response_hop_limit(2).build())
            .monitoring(LaunchTemplatesMonitoringRequest::builder().enabled(true).build())
            .ebs_optimized(true)
            .placement(LaunchTemplatePlacementRequest::builder().group_name("near").build())
            .block_device_mappings(volume(&disk))
            .build();
        let group = Group {
            pre_bootstrap_commands: vec!["echo hello".into()],
            max_pods_per_node: Some(50),
            ..Group::default()
        };
        let (fields, boot) = (fields!(&data), stamp::boot_settings(&group));
        insta::assert_snapshot!(format!("{fields:#?}\nboot={boot} restart={}", hash(json!([fields, boot]))));
    }
}
