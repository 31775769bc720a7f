//! What is refused of a control plane before any write.

use aws_sdk_ec2::types::SecurityGroup;
use aws_sdk_eks::types::Cluster;

use super::create::{self, key_of};
use super::{Settings, endpoint};
use crate::error::Result;
use crate::resources::ec2::{self, Object};
use crate::resources::network::Network;
use crate::resources::{Job, eks, text};
use crate::spec::file::{AuthenticationMode, IpFamily};

/// What would leave the caller or the nodes shut out.
pub(super) fn access(job: &Job, network: &Network) -> Result<()> {
    let entries = &job.file().access_config.access_entries;
    if job.options.skip_kubernetes && !job.mode.has_entries() {
        let message = "--skip-kubernetes needs access entries, and the mode is CONFIG_MAP";
        job.refuse_at("accessConfig.authenticationMode", message, "use API_AND_CONFIG_MAP or API")?;
    }
    if job.mode == AuthenticationMode::ConfigMap && (job.auto_mode || !job.settings.creator_admin) {
        let message = "Auto Mode, and a creator who is no admin, need access entries";
        job.refuse_at("accessConfig.authenticationMode", message, "use API_AND_CONFIG_MAP or API")?;
    }
    if job.live.is_none()
        && !job.settings.creator_admin
        && !entries.iter().any(|entry| job.caller.is(&entry.principal_arn))
    {
        let message = format!("the creator gets no admin rights, and no access entry is for {}", job.caller.arn);
        let field = "accessConfig.bootstrapClusterCreatorAdminPermissions";
        job.refuse_disruption(job.problem(field, message, "add an entry for the caller"))?;
    }
    if job.file().is_existing() { Ok(()) } else { endpoint::check(job, network) }
}

/// What AWS cannot change on a live cluster.
pub(super) fn fixed_fields(job: &Job, live: &Cluster) -> Result<()> {
    let (file, was) = (job.file(), Settings::remembered(&eks::tags(live.tags())));
    let addresses = &file.kubernetes_network_config;
    let live_range = live.kubernetes_network_config().and_then(|config| config.service_ipv4_cidr());
    let live_family = if job.ipv6 { IpFamily::Ipv6 } else { IpFamily::Ipv4 };
    let fixed = [
        ("kubernetesNetworkConfig.ipFamily", addresses.ip_family.map(|it| it.to_string()), live_family.to_string()),
        ("kubernetesNetworkConfig.serviceIPv4CIDR", addresses.service_ipv4_cidr.clone(), text(live_range)),
        ("secretsEncryption.keyARN", key_of(live).and(file.secrets_encryption.key_arn.clone()), text(key_of(live))),
        ("privateCluster.enabled", Some(job.settings.private.to_string()), was.private.to_string()),
        (
            "accessConfig.bootstrapClusterCreatorAdminPermissions",
            Some(job.settings.creator_admin.to_string()),
            was.creator_admin.to_string(),
        ),
    ];
    for (field, _, live) in fixed.into_iter().filter(|(_, stated, live)| stated.as_ref().is_some_and(|it| it != live)) {
        let message = format!("this cannot be changed on a live cluster, and this one's is {live}");
        job.refuse_at(field, message, "put that back, or make a new cluster under another name")?;
    }
    let live_mode = super::mode_of(live);
    if job.mode < live_mode {
        job.refuse_at(
            "accessConfig.authenticationMode",
            format!("EKS has no way back from {live_mode}"),
            "put that back",
        )?;
    }
    Ok(())
}

pub(super) async fn security_groups(job: &Job, network: &Network) -> Result<()> {
    let live = job.live.as_ref().and_then(Cluster::resources_vpc_config);
    let mut added = create::security_groups(job).unwrap_or_default();
    added.retain(|id| !live.is_some_and(|live| live.security_group_ids().contains(id)));
    if added.is_empty() {
        return Ok(());
    }
    let found = SecurityGroup::search(&job.aws, vec![ec2::filter("group-id", &added)]).await?;
    let is_single = job.file().vpc.security_group.is_some();
    let field = if is_single { "vpc.securityGroup" } else { "vpc.controlPlaneSecurityGroupIDs" };
    for id in added {
        if !found.iter().any(|group| group.id() == id && group.vpc_id() == Some(&network.vpc_id)) {
            job.refuse_at(field, format!("there is no {id} in {}", network.vpc_id), "check the id")?;
        }
    }
    Ok(())
}
