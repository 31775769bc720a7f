//! The control plane's roles, what it is to be, and the call that creates it.

use std::collections::BTreeSet;

use aws_sdk_eks::types::{
    BlockStorage, Cluster, ComputeConfigRequest, CreateAccessConfigRequest, ElasticLoadBalancing, EncryptionConfig,
    KubernetesNetworkConfigRequest, LogSetup, Logging, Provider, StorageConfigRequest, UpgradePolicyRequest,
    ZonalShiftConfigRequest,
};

use super::endpoint::Exposure;
use super::{checks, resource, subnets, version};
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags, digest, key, principal_key};
use crate::plan::listed;
use crate::policy::{self, trust};
use crate::resources::iam::{RoleWant, role};
use crate::resources::network::Network;
use crate::resources::{Job, eks};
use crate::spec::LOG_TYPES;

/// The roles of the control plane and of Auto Mode's nodes.
pub(crate) struct Roles {
    cluster: String,
    pub(super) auto_mode: Option<String>,
}

/// The cluster exists or is on its way.
pub(crate) struct Submitted {
    pub(super) roles: Roles,
}

pub(crate) async fn ensure_roles(job: &Job, network: &Network) -> Result<Roles> {
    if job.file().is_existing() {
        return Ok(Roles { cluster: String::new(), auto_mode: None });
    }
    let (cluster, auto_mode) = futures::try_join!(cluster_role(job, network), auto_mode_role(job))?;
    Ok(Roles { cluster, auto_mode })
}

async fn cluster_role(job: &Job, network: &Network) -> Result<String> {
    let iam = &job.file().iam;
    let key = job.file().secrets_encryption.key_arn.as_deref().or(job.live.as_ref().and_then(key_of));
    let permissions = policy::cluster_role(&job.scope(), job.settings.vpc_controller, job.auto_mode, key);
    // Always as for Auto Mode, which needs the right to tag sessions even while it is turned off.
    let mut want = RoleWant::new(job, &Part::CLUSTER, trust::cluster(true), permissions);
    network.remember_in(&mut want.tags);
    let live = job.live.as_ref().and_then(Cluster::role_arn);
    let boundary = iam.service_role_permissions_boundary.as_deref();
    fixed_role(job, "iam.serviceRoleARN", iam.service_role_arn.as_deref(), live, want.bounded(boundary)).await
}

async fn auto_mode_role(job: &Job) -> Result<Option<String>> {
    let (config, part) = (&job.file().auto_mode_config, Part::AUTO_MODE);
    let live = job.live.as_ref().and_then(|live| live.compute_config()?.node_role_arn());
    if !job.auto_mode {
        job.claims().describes(&part);
    }
    if !job.auto_mode || node_pools(job).is_empty() {
        return Ok(None);
    }
    let want = RoleWant::new(job, &part, trust::nodes(&job.scope()), policy::auto_mode_node_role(&job.scope()));
    let want = want.bounded(config.permissions_boundary_arn.as_deref());
    fixed_role(job, "autoModeConfig.nodeRoleARN", config.node_role_arn.as_deref(), live, want).await.map(Some)
}

/// A role that EKS fixes once it has one: the `stated` one, else the `live` one, else ours.
async fn fixed_role(
    job: &Job,
    field: &str,
    stated: Option<&str>,
    live: Option<&str>,
    want: RoleWant<'_>,
) -> Result<String> {
    if let (Some(stated), Some(live)) = (stated, live)
        && principal_key(stated) != principal_key(live)
    {
        job.refuse_at(field, format!("EKS cannot change this role, which is {live}"), "put that back")?;
    }
    match (stated, live) {
        (Some(arn), _) => role::given(job, field, arn).await,
        (None, Some(arn)) if arn != role::arn(job, &want.name) => {
            if want.boundary.is_some() {
                job.refuse_at(
                    field,
                    format!("eksup did not make {arn}, so it sets no boundary on it"),
                    "remove the boundary",
                )?;
            }
            Ok(arn.to_owned())
        }
        _ => RoleWant { keeps_boundary: true, ..want }.ensure(job).await,
    }
}

pub(crate) async fn submit(job: &Job, network: &Network, roles: Roles) -> Result<Submitted> {
    job.check("the cluster", async { checks::access(job, network) }).await?;
    job.check("the control plane's security groups", checks::security_groups(job, network)).await?;
    match &job.live {
        Some(live) if !job.file().is_existing() => checks::fixed_fields(job, live)?,
        Some(_) => {}
        None => {
            job.check("the Kubernetes version", version::check_creatable(job)).await?;
            create(job, network, &roles).await?;
        }
    }
    Ok(Submitted { roles })
}

async fn create(job: &Job, network: &Network, roles: &Roles) -> Result<()> {
    let (aws, file) = (&job.aws, job.file());
    let exposure = Exposure::wanted(job, None);
    let subnets = subnets::stated(job, network)?;
    if subnets.iter().map(|subnet| &subnet.zone).collect::<BTreeSet<_>>().len() < 2 {
        job.refuse_at(
            "vpc.subnets",
            "EKS needs subnets in two or more of the zones that it serves",
            "list another subnet",
        )?;
    }
    for subnet in subnets.iter().filter(|subnet| subnet.is_full) {
        let message = format!("{} has fewer than the 6 free addresses that EKS needs", subnet.id);
        job.refuse_at("vpc.subnets", message, "free some, or choose others with `vpc.controlPlaneSubnetIDs`")?;
    }
    let subnets: Vec<String> = subnets.into_iter().map(|subnet| subnet.id.clone()).collect();
    let (log_types, service_range) =
        (file.log_types().unwrap_or_default(), &file.kubernetes_network_config.service_ipv4_cidr);
    let change = (resource(job).create().set("version", &job.version).set("authenticationMode", job.mode))
        .set("endpoint", &exposure)
        .set_if("subnets", listed(&subnets))
        .set_if("securityGroups", security_groups(job).and_then(listed))
        .set_if("logging", listed(&log_types))
        .set_if("secretsKey", file.secrets_encryption.key_arn.as_ref())
        .set_if("serviceRange", service_range.as_ref())
        .set_if("ipFamily", file.kubernetes_network_config.ip_family)
        .set_if("autoMode", file.auto_mode_config.enabled)
        .set_if("deletionProtection", file.deletion_protection);

    let mut tags = tags(job);
    tags.insert(key::CREATOR.to_owned(), creator_record(&job.caller.arn));
    let vpc = (exposure.request().set_subnet_ids(Some(subnets)))
        // Left to EKS, "anywhere" includes IPv6 for a cluster that has it.
        .set_public_access_cidrs(file.vpc.public_access_cidrs.clone().filter(|ranges| !ranges.is_empty()))
        .set_security_group_ids(security_groups(job).filter(|groups| !groups.is_empty()))
        .set_control_plane_egress_mode(file.vpc.control_plane_egress_mode.as_deref().map(Into::into));
    let auto_mode = job.auto_mode.then(|| AutoMode::new(job, roles));
    let addresses = KubernetesNetworkConfigRequest::builder()
        .ip_family(if job.ipv6 { "ipv6" } else { "ipv4" }.into())
        .set_service_ipv4_cidr(service_range.clone())
        .set_elastic_load_balancing(auto_mode.as_ref().map(|auto| auto.load_balancing.clone()));
    let access = CreateAccessConfigRequest::builder()
        .authentication_mode(job.mode.as_str().into())
        .bootstrap_cluster_creator_admin_permissions(job.settings.creator_admin);
    let request = (aws.eks.create_cluster().name(job.name()).version(&job.version).role_arn(&roles.cluster))
        .resources_vpc_config(vpc.build())
        .kubernetes_network_config(addresses.build())
        .access_config(access.build())
        // EKS's unmanaged copies would conflict with the add-ons, and never be upgraded.
        .bootstrap_self_managed_addons(false)
        .set_logging((!log_types.is_empty()).then(|| logging(&log_types)))
        .set_encryption_config(file.secrets_encryption.key_arn.as_deref().map(encryption))
        .set_upgrade_policy(upgrade_policy(job))
        .set_zonal_shift_config(zonal_shift(job))
        .set_compute_config(auto_mode.as_ref().map(|auto| auto.compute.clone()))
        .set_storage_config(auto_mode.map(|auto| auto.storage))
        .set_deletion_protection(file.deletion_protection)
        .set_tags(eks::tag_map(&tags))
        .client_request_token(client_token());
    job.edit(change, async {
        let mut wait = job.wait(&resource(job), "could not be created", crate::wait::minutes(2));
        // A name stays taken for a moment after a delete. If it is taken for good, waiting checks whose it is.
        while request.clone().create(aws).await?.is_none() && super::describe(job).await?.is_none() {
            wait.again("the name is still taken").await?;
        }
        Ok(())
    })
    .await
    .map(drop)
}

pub(super) fn tags(job: &Job) -> Tags {
    let mut tags = job.tags_for(&Part::CLUSTER, &Tags::new());
    tags.insert(key::SETTINGS.to_owned(), job.settings.to_tag());
    tags
}

pub(super) fn creator_record(principal: &str) -> String {
    digest(&principal_key(principal), 16)
}

pub(super) fn key_of(cluster: &Cluster) -> Option<&str> {
    cluster.encryption_config().iter().find_map(|config| config.provider()?.key_arn())
}

/// The control plane's extra security groups, if the file says anything of them.
pub(super) fn security_groups(job: &Job) -> Option<Vec<String>> {
    let vpc = &job.file().vpc;
    let stated = vpc.security_group.is_some() || vpc.control_plane_security_group_ids.is_some();
    let groups: BTreeSet<&String> =
        vpc.security_group.iter().chain(vpc.control_plane_security_group_ids.iter().flatten()).collect();
    stated.then(|| groups.into_iter().cloned().collect())
}

/// EKS turns off only the types that are named as off.
pub(super) fn logging(enabled: &[&str]) -> Logging {
    let setups = [true, false].into_iter().filter_map(|on| {
        let types: Vec<_> = LOG_TYPES.into_iter().filter(|name| enabled.contains(name) == on).map(Into::into).collect();
        (!types.is_empty()).then(|| LogSetup::builder().enabled(on).set_types(Some(types)).build())
    });
    Logging::builder().set_cluster_logging(Some(setups.collect())).build()
}

#[expect(deprecated, reason = "EKS has always required `resources`, and does not say that it may be left out")]
pub(super) fn encryption(key_arn: &str) -> Vec<EncryptionConfig> {
    vec![
        EncryptionConfig::builder().resources("secrets").provider(Provider::builder().key_arn(key_arn).build()).build(),
    ]
}

pub(super) fn upgrade_policy(job: &Job) -> Option<UpgradePolicyRequest> {
    let support = job.file().upgrade_policy.support_type?;
    Some(UpgradePolicyRequest::builder().support_type(support.as_str().into()).build())
}

pub(super) fn zonal_shift(job: &Job) -> Option<ZonalShiftConfigRequest> {
    Some(ZonalShiftConfigRequest::builder().enabled(job.file().zonal_shift_config.enabled?).build())
}

pub(super) fn node_pools(job: &Job) -> Vec<String> {
    let live = job.live.as_ref().and_then(Cluster::compute_config).filter(|config| config.enabled() == Some(true));
    let pools = job.file().auto_mode_config.node_pools.clone().or(live.map(|config| config.node_pools().to_vec()));
    pools.unwrap_or_else(|| vec!["general-purpose".to_owned(), "system".to_owned()])
}

/// Auto Mode's three parts, which EKS takes only together and with equal flags.
pub(super) struct AutoMode {
    pub(super) compute: ComputeConfigRequest,
    pub(super) storage: StorageConfigRequest,
    pub(super) load_balancing: ElasticLoadBalancing,
}

impl AutoMode {
    pub(super) fn new(job: &Job, roles: &Roles) -> Self {
        let enabled = job.auto_mode;
        Self {
            compute: (ComputeConfigRequest::builder().enabled(enabled))
                .set_node_pools(enabled.then(|| node_pools(job)))
                .set_node_role_arn(roles.auto_mode.clone())
                .build(),
            storage: StorageConfigRequest::builder()
                .block_storage(BlockStorage::builder().enabled(enabled).build())
                .build(),
            load_balancing: ElasticLoadBalancing::builder().enabled(enabled).build(),
        }
    }
}
