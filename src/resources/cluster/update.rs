//! Changing a live control plane. EKS takes one kind of change a call, and one call at a time.

use aws_sdk_eks::operation::update_cluster_config::builders::UpdateClusterConfigFluentBuilder;
use aws_sdk_eks::types::{
    Cluster, KubernetesNetworkConfigRequest, Update, UpdateAccessConfigRequest, VpcConfigRequest,
};
use futures::future::BoxFuture;

use super::create::{self, AutoMode, Roles};
use super::endpoint::Exposure;
use super::{Active, describe, mode_of, resource, subnets, version};
use crate::aws::{Write, client_token};
use crate::error::Result;
use crate::plan::{Change, listed};
use crate::resources::network::Network;
use crate::resources::{Job, eks};
use crate::spec::file::AuthenticationMode;
use crate::wait::minutes;

/// Every change but the two that could shut someone out. Returns the cluster as it then is.
pub(super) async fn before_nodes(job: &Job, network: &Network, roles: &Roles, live: Cluster) -> Result<Cluster> {
    let (aws, file, resource) = (&job.aws, job.file(), resource(job));
    eks::retag(job, &resource, live.arn(), &eks::tags(live.tags()), &create::tags(job)).await?;
    let mut changed = false;
    let subnets = subnets::wanted(job, network, &live).await?;
    for (change, request) in settings(job, roles, &live, subnets)? {
        changed |= configure(job, change, request).await?;
    }
    if let (None, Some(key)) = (create::key_of(&live), &file.secrets_encryption.key_arn) {
        let request =
            aws.eks.associate_encryption_config().cluster_name(job.name()).client_request_token(client_token());
        let sent = request.set_encryption_config(Some(create::encryption(key))).write(aws);
        changed |=
            perform(job, resource.update().set("secretsKey", key), Box::pin(async { Ok(sent.await?.update) })).await?;
    }
    if live.version() != Some(&job.version) {
        job.check("that the upgrade is safe", version::check_upgrade(job, &live)).await?;
        let force = job.options.allow_disruption || file.metadata.force_update_version == Some(true);
        let request =
            aws.eks.update_cluster_version().name(job.name()).version(&job.version).set_force(force.then_some(true));
        let sent = request.client_request_token(client_token()).write(aws);
        let change = resource.update().diff("version", live.version(), Some(&job.version));
        changed |= perform(job, change, Box::pin(async { Ok(sent.await?.update) })).await?;
    }
    Ok(if changed { describe(job).await?.unwrap_or(live) } else { live })
}

type Request = UpdateClusterConfigFluentBuilder;

/// Each setting's change and call. A setting that needs none has a change with no fields.
fn settings(job: &Job, roles: &Roles, live: &Cluster, subnets: Option<Vec<String>>) -> Result<Vec<(Change, Request)>> {
    let (file, change, request) = (job.file(), || resource(job).update(), || job.aws.eks.update_cluster_config());
    let vpc = live.resources_vpc_config();
    let or_none = |list: Option<String>| list.unwrap_or_else(|| "none".to_owned());
    let mut updates = Vec::new();

    let was = Exposure::of(live);
    let widened = was.union(&Exposure::wanted(job, Some(live)));
    updates.push(exposure(job, &was, &widened));
    updates.push(mode(job, mode_of(live), job.mode.min(mode_of(live).max(AuthenticationMode::ApiAndConfigMap))));
    updates.push((
        change().diff_stated(
            "deletionProtection",
            Some(live.deletion_protection() == Some(true)),
            file.deletion_protection,
        ),
        request().set_deletion_protection(file.deletion_protection),
    ));
    if let Some(types) = file.log_types() {
        let change = change().diff("logging", Some(or_none(listed(log_types(live)))), Some(or_none(listed(&types))));
        updates.push((change, request().logging(create::logging(&types))));
    }
    let support = live.upgrade_policy().and_then(|policy| policy.support_type());
    updates.push((
        change().diff_stated("supportType", support, file.upgrade_policy.support_type),
        request().set_upgrade_policy(create::upgrade_policy(job)),
    ));
    let shifts = live.zonal_shift_config().and_then(|config| config.enabled()) == Some(true);
    updates.push((
        change().diff_stated("zonalShift", Some(shifts), file.zonal_shift_config.enabled),
        request().set_zonal_shift_config(create::zonal_shift(job)),
    ));
    if let Some(subnets) = subnets {
        updates.push((
            change().diff("subnets", vpc.and_then(|vpc| listed(vpc.subnet_ids())), listed(&subnets)),
            request().resources_vpc_config(VpcConfigRequest::builder().set_subnet_ids(Some(subnets)).build()),
        ));
    }
    if let Some(groups) = create::security_groups(job) {
        updates.push((
            change().diff("securityGroups", vpc.and_then(|vpc| listed(vpc.security_group_ids())), listed(&groups)),
            request().resources_vpc_config(VpcConfigRequest::builder().set_security_group_ids(Some(groups)).build()),
        ));
    }
    if let Some(egress) = file.vpc.control_plane_egress_mode.as_deref() {
        let was = vpc.and_then(|vpc| vpc.control_plane_egress_mode()).map_or("AWS_MANAGED", AsRef::as_ref);
        if was == "CUSTOMER_ROUTED" && egress != was {
            job.refuse_at("vpc.controlPlaneEgressMode", format!("EKS has no way back from {was}"), "put that back")?;
        }
        updates.push((
            change().diff("egressMode", Some(was), Some(egress)),
            request()
                .resources_vpc_config(VpcConfigRequest::builder().control_plane_egress_mode(egress.into()).build()),
        ));
    }
    updates.push(auto_mode(job, roles, live)?);
    Ok(updates)
}

pub(super) fn log_types(live: &Cluster) -> Vec<&str> {
    let setups = live.logging().into_iter().flat_map(|logging| logging.cluster_logging());
    setups.filter(|setup| setup.enabled() == Some(true)).flat_map(|setup| setup.types()).map(AsRef::as_ref).collect()
}

/// The file's, or else the live cluster's.
pub(in crate::resources) fn wanted_log_types(job: &Job) -> Vec<&str> {
    job.file().log_types().or(job.live.as_ref().map(log_types)).unwrap_or_default()
}

fn exposure(job: &Job, old: &Exposure, new: &Exposure) -> (Change, Request) {
    let request = job.aws.eks.update_cluster_config().resources_vpc_config(new.request().build());
    (resource(job).update().diff("endpoint", Some(old), Some(new)), request)
}

fn mode(job: &Job, old: AuthenticationMode, new: AuthenticationMode) -> (Change, Request) {
    let config = UpdateAccessConfigRequest::builder().authentication_mode(new.as_str().into()).build();
    let change = resource(job).update().diff("authenticationMode", Some(old), Some(new));
    (change, job.aws.eks.update_cluster_config().access_config(config))
}

fn auto_mode(job: &Job, roles: &Roles, live: &Cluster) -> Result<(Change, Request)> {
    let was = live.compute_config().filter(|config| config.enabled() == Some(true));
    if was.is_some() && !job.auto_mode {
        let message = "turning Auto Mode off ends its nodes and deletes its load balancers";
        job.refuse_disruption(job.problem("autoModeConfig.enabled", message, "move the workloads first"))?;
    }
    let pools = listed(create::node_pools(job)).filter(|_| job.auto_mode);
    let change = (resource(job).update().diff("autoMode", Some(was.is_some()), Some(job.auto_mode))).diff(
        "nodePools",
        was.and_then(|config| listed(config.node_pools())),
        pools,
    );
    let auto = AutoMode::new(job, roles);
    let addresses = KubernetesNetworkConfigRequest::builder().elastic_load_balancing(auto.load_balancing).build();
    let request = job.aws.eks.update_cluster_config().compute_config(auto.compute).storage_config(auto.storage);
    Ok((change, request.kubernetes_network_config(addresses)))
}

/// Whether the last step to `API` is still to come. It waits for the access entries.
pub(in crate::resources) fn leaves_aws_auth(job: &Job, cluster: &Active) -> bool {
    !job.mode.has_aws_auth() && cluster.live.as_ref().is_some_and(|live| mode_of(live).has_aws_auth())
}

pub(in crate::resources) async fn leave_aws_auth(job: &Job) -> Result<()> {
    let (change, request) = mode(job, AuthenticationMode::ApiAndConfigMap, AuthenticationMode::Api);
    configure(job, change, request).await.map(drop)
}

/// Comes last of all, because this machine may not reach the endpoint afterwards.
pub(crate) async fn narrow_endpoint(job: &Job, cluster: &Active) -> Result<()> {
    let Some(live) = cluster.live.as_ref().filter(|_| !job.file().is_existing()) else { return Ok(()) };
    let wanted = Exposure::wanted(job, Some(live));
    let (change, request) = exposure(job, &Exposure::of(live).union(&wanted), &wanted);
    configure(job, change, request).await.map(drop)
}

async fn configure(job: &Job, change: Change, request: Request) -> Result<bool> {
    let sent = request.name(job.name()).client_request_token(client_token()).write(&job.aws);
    perform(job, change, Box::pin(async { Ok(sent.await?.update) })).await
}

/// Sends an update and follows it to its end. Returns whether it did.
async fn perform(job: &Job, change: Change, send: BoxFuture<'_, Result<Option<Update>>>) -> Result<bool> {
    let resource = resource(job);
    let done = job.edit(change, async {
        match send.await {
            Ok(update) => eks::follow(job, &resource, job.name(), update, minutes(90)).await,
            Err(error) if is_already_done(error.cause()) => Ok(()),
            Err(error) => Err(error),
        }
    });
    Ok(done.await?.is_some())
}

/// What EKS says of an update that a stopped run had asked for, while the cluster still read ACTIVE.
fn is_already_done(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    let words: Vec<&str> = cause.trim_end_matches('.').split_whitespace().collect();
    let phrases = ["no changes needed", "no changes detected", "already at the desired", "already enabled"];
    phrases.iter().any(|phrase| cause.contains(phrase))
        || words.windows(4).any(|words| matches!(words, ["from", old, "to", new] if old == new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_to_the_present_value_counts_as_done() {
        assert!(is_already_done("Unsupported Kubernetes minor version update from 1.36 to 1.36"));
        assert!(is_already_done("Unsupported authentication mode update from API to API."));
        assert!(!is_already_done("Unsupported authentication mode update from CONFIG_MAP to API"));
    }
}
