//! The VPC endpoints through which a private cluster's nodes reach AWS.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{VpcEndpoint, VpcEndpointType};

use super::Network;
use super::security_groups::{self, Rule};
use crate::aws::{Paged, Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Kind, PENDING, Resource};
use crate::resources::ec2::{self, Object, Want};
use crate::resources::{Job, cluster, eks, text};
use crate::run::{Run, together};
use crate::wait::minutes;

/// What a node needs in order to boot and pull its images.
const BASICS: [&str; 5] = ["ec2", "ecr.api", "ecr.dkr", "s3", "sts"];

pub(super) async fn ensure(job: &Job, network: &Network, route_tables: BTreeSet<String>) -> Result<()> {
    let file = job.file();
    if file.private_cluster.enabled != Some(true) || file.private_cluster.skip_endpoint_creation == Some(true) {
        return Ok(());
    }
    for endpoint in ec2::ours::<VpcEndpoint>(job).await?.iter() {
        if let Some(mark) = job.identity.mark(&endpoint.tag_map()) {
            job.claims().describes(&mark.part);
        }
    }
    let mut services: BTreeSet<&str> = BTreeSet::from(BASICS);
    services.extend(implied(job).await?);
    services.extend(file.private_cluster.additional_endpoint_services.iter().map(String::as_str));

    let group = security_groups::ensure(job, &Part::ENDPOINTS, &network.vpc_id, &Tags::new()).await?;
    let rules: Vec<Rule> = network
        .cidrs
        .iter()
        .map(|cidr| Rule::inbound(format!("HTTPS from {cidr}"), &group, cidr, Some((443, 443))))
        .collect();
    security_groups::ensure_rules(job, &Part::ENDPOINTS, &rules).await?;
    let present = match network.vpc_id.as_str() {
        PENDING => Vec::new(),
        vpc_id => ec2::with::<VpcEndpoint>(&job.aws, "vpc-id", vpc_id).await?,
    };
    let site = Site { network, group: &group, route_tables: &route_tables, present: &present };
    together(services.into_iter().map(|service| ensure_one(job, &site, service))).await.map(drop)
}

/// The services that the cluster's other settings call for, those that a partial file leaves out included.
async fn implied(job: &Job) -> Result<Vec<&'static str>> {
    let file = job.file();
    let has_logs = !cluster::update::wanted_log_types(job).is_empty();
    let had_agent = !ec2::of_part::<VpcEndpoint>(job, &Part::new("endpoint", "eks-auth")).await?.is_empty();
    let has_agent = job.auto_mode
        || !file.iam.pod_identity_associations.is_empty()
        || file
            .addons
            .iter()
            .any(|addon| addon.name == "eks-pod-identity-agent" || addon.pod_identity_associations.is_some())
        || (had_agent && !job.options.prune);
    Ok(has_logs.then_some("logs").into_iter().chain(has_agent.then_some("eks-auth")).collect())
}

struct Site<'a> {
    network: &'a Network,
    group: &'a str,
    route_tables: &'a BTreeSet<String>,
    present: &'a [VpcEndpoint],
}

async fn ensure_one(job: &Job, site: &Site<'_>, service: &str) -> Result<()> {
    let aws = &job.aws;
    let resource = Kind::VpcEndpoint.named(service);
    let want = Want::<VpcEndpoint>::new(job, resource.create(), Part::new("endpoint", service), &Tags::new()).await?;
    let want = want.outlasting(job, "vpc-endpoint-id", is_deleting).await?;
    // In China, some services put `cn.` in front.
    let plain = format!("com.amazonaws.{}.{service}", job.identity.region);
    let names = [format!("cn.{plain}"), plain];
    let mut request = aws.ec2.create_vpc_endpoint().vpc_id(&site.network.vpc_id).client_token(client_token());
    if want.live.is_none() {
        let serves = |endpoint: &&VpcEndpoint| names.contains(&text(endpoint.service_name())) && !is_deleting(endpoint);
        if let Some(theirs) = site.present.iter().find(serves) {
            job.note(format!("the VPC already has endpoint {} for {service}", theirs.id()));
            return Ok(());
        }
        let offered = aws.ec2.describe_vpc_endpoint_services().filters(ec2::filter("service-name", &names));
        let offered = offered.all(aws, |page| page.service_details).await?;
        let Some(offer) = offered.iter().find(|offer| names.contains(&text(offer.service_name()))) else {
            let message = format!("{} has no VPC endpoint for {service}", job.identity.region);
            return job.refuse_at("privateCluster.additionalEndpointServices", message, "check the service's name");
        };
        // An endpoint takes one subnet in each zone that the service runs in.
        let subnets: BTreeMap<&String, String> = (site.network.defaults(false))
            .filter(|subnet| offer.availability_zones().contains(&subnet.zone))
            .map(|subnet| (&subnet.zone, subnet.id.clone()))
            .collect();
        request = request.set_service_name(offer.service_name.clone());
        request = match service {
            "s3" => (request.vpc_endpoint_type(VpcEndpointType::Gateway))
                .set_route_table_ids(Some(site.route_tables.iter().cloned().collect())),
            _ => (request.vpc_endpoint_type(VpcEndpointType::Interface).private_dns_enabled(true))
                .security_group_ids(site.group)
                .set_subnet_ids(Some(subnets.into_values().collect())),
        };
    }
    let endpoint =
        want.ensure(job, |tags| request.tag_specifications(tags), |reply| reply.vpc_endpoint?.vpc_endpoint_id).await?;
    if let Some(live) = endpoint.live.as_ref().filter(|_| service == "s3") {
        let missing: Vec<String> =
            site.route_tables.iter().filter(|id| !live.route_table_ids().contains(id)).cloned().collect();
        let change = resource.update().set_if("routeTables", crate::plan::listed(&missing));
        let request =
            aws.ec2.modify_vpc_endpoint().vpc_endpoint_id(&endpoint.id).set_add_route_table_ids(Some(missing));
        job.edit(change, request.write(aws)).await?;
    }
    if !endpoint.live.as_ref().is_some_and(is_available) {
        job.settle(wait_available(job, &resource, &endpoint.id)).await?;
    }
    Ok(())
}

/// The API's model spells states with a capital, and its replies do not.
fn is_in(endpoint: &VpcEndpoint, wanted: &str) -> bool {
    endpoint.state().is_some_and(|state| state.as_str().eq_ignore_ascii_case(wanted))
}

fn is_available(endpoint: &VpcEndpoint) -> bool {
    is_in(endpoint, "available")
}

fn is_deleting(endpoint: &VpcEndpoint) -> bool {
    is_in(endpoint, "deleting")
}

async fn wait_available(run: &Run, resource: &Resource, id: &str) -> Result<()> {
    let mut wait = run.wait(resource, "did not become available", minutes(10));
    loop {
        match ec2::with::<VpcEndpoint>(&run.aws, "vpc-endpoint-id", id).await?.pop() {
            Some(endpoint) if is_available(&endpoint) => return Ok(()),
            endpoint => {
                wait.again(eks::status_line(endpoint.as_ref().and_then(|it| it.state()).map(AsRef::as_ref), "")).await?
            }
        }
    }
}

pub(crate) async fn delete(run: &Run, resource: &Resource, id: &str) -> Result<()> {
    let reply = run.aws.ec2.delete_vpc_endpoints().vpc_endpoint_ids(id).write(&run.aws).await?;
    let mut errors = reply.unsuccessful().iter().filter_map(|item| item.error());
    if let Some(error) = errors.find(|error| !text(error.code()).ends_with("NotFound")) {
        return Err(eks::failed(resource, "EC2 would not delete it", &text(error.message())));
    }
    ec2::wait_gone::<VpcEndpoint>(run, resource, "vpc-endpoint-id", id).await
}
