//! NAT gateways and their addresses.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{Address, DomainType, NatGateway, NatGatewayState};

use super::{Network, Subnet};
use crate::aws::{Read, Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Kind, Resource};
use crate::resources::ec2::{self, Want};
use crate::resources::{Job, eks, text};
use crate::run::{Run, together};
use crate::spec::file::NatMode;
use crate::wait::minutes;

/// The gateway through which each zone's private subnet gets out, once it is available.
pub(super) async fn ensure(job: &Job, network: &Network, mode: NatMode) -> Result<BTreeMap<String, String>> {
    let public: Vec<&Subnet> = network.defaults(true).collect();
    // The sweep takes the gateways that a smaller mode leaves unused, once routes have left them.
    public.iter().for_each(|subnet| job.claims().describes(&part(subnet)));
    let count = match mode {
        NatMode::Disable => 0,
        NatMode::Single => 1,
        NatMode::HighlyAvailable => public.len(),
    };
    let hosts: Vec<&Subnet> = public.iter().copied().take(count).collect();
    if mode == NatMode::Disable && !ec2::ours::<NatGateway>(job).await?.is_empty() {
        job.warn("with NAT off, whatever runs in the private subnets loses its way out");
    }
    job.check("the Elastic IP quota", check_quota(job, &hosts)).await?;
    let gateways = together(hosts.iter().map(|subnet| ensure_one(job, subnet))).await?;
    Ok(public.iter().map(|subnet| subnet.zone.clone()).zip(gateways.into_iter().cycle()).collect())
}

fn part(subnet: &Subnet) -> Part {
    Part::new("nat", &subnet.zone)
}

/// It can be overruled, since the figure that EC2 reports can lag a raise in Service Quotas.
async fn check_quota(job: &Job, hosts: &[&Subnet]) -> Result<()> {
    let aws = &job.aws;
    let mut needed = 0;
    for subnet in hosts {
        needed += usize::from(ec2::of_part::<Address>(job, &part(subnet)).await?.is_empty());
    }
    if needed == 0 {
        return Ok(());
    }
    let request = aws.ec2.describe_account_attributes();
    let (attributes, used) = futures::try_join!(request.read(aws), ec2::with::<Address>(aws, "domain", "vpc"))?;
    let attribute =
        attributes.account_attributes().iter().find(|found| found.attribute_name() == Some("vpc-max-elastic-ips"));
    let quota = attribute.and_then(|found| found.attribute_values().first()?.attribute_value()?.parse::<usize>().ok());
    let used = used.iter().filter(|address| address.public_ipv4_pool().is_none_or(|pool| pool == "amazon")).count();
    if let Some(quota) = quota.filter(|quota| used + needed > *quota) {
        let message = format!("NAT needs {needed} more Elastic IPs, and {used} of this region's {quota} are in use");
        let hint = "release some, raise the quota in Service Quotas, or use fewer NAT gateways";
        job.refuse_disruption(job.problem("vpc.nat.gateway", message, hint))?;
    }
    Ok(())
}

async fn ensure_one(job: &Job, subnet: &Subnet) -> Result<String> {
    let aws = &job.aws;
    let want = Want::new(job, Kind::ElasticIp.named(&subnet.zone).create(), part(subnet), &Tags::new()).await?;
    let want = want.preferring(job, |address: &Address| address.association_id().is_some()).await?;
    let request = |tags| aws.ec2.allocate_address().domain(DomainType::Vpc).tag_specifications(tags);
    let address = want.ensure(job, request, |reply| reply.allocation_id).await?;

    let resource = Kind::NatGateway.named(&subnet.zone);
    let want = Want::<NatGateway>::new(job, resource.create(), part(subnet), &Tags::new()).await?;
    let want = want.outlasting(job, "nat-gateway-id", |it| it.state() == Some(&NatGatewayState::Deleting)).await?;
    let request = |tags| {
        let request = aws.ec2.create_nat_gateway().subnet_id(&subnet.id).allocation_id(&address.id);
        request.client_token(client_token()).tag_specifications(tags)
    };
    let gateway = want.ensure(job, request, |reply| reply.nat_gateway?.nat_gateway_id).await?;
    if gateway.live.and_then(|live| live.state) != Some(NatGatewayState::Available) {
        job.settle(wait_available(job, &resource, &gateway.id)).await?;
    }
    Ok(gateway.id)
}

async fn wait_available(run: &Run, resource: &Resource, id: &str) -> Result<()> {
    let mut wait = run.wait(resource, "did not become available", minutes(10));
    loop {
        let reply = run.aws.ec2.describe_nat_gateways().nat_gateway_ids(id).find(&run.aws).await?;
        let gateway = reply.and_then(|reply| reply.nat_gateways?.pop());
        match gateway.as_ref().and_then(|gateway| Some((gateway, gateway.state()?))) {
            Some((_, NatGatewayState::Available)) => return Ok(()),
            Some((gateway, state @ (NatGatewayState::Failed | NatGatewayState::Deleted))) => {
                return Err(eks::failed(resource, &format!("{id} is {state}"), &text(gateway.failure_message())));
            }
            _ => wait.again("pending").await?,
        }
    }
}

pub(crate) async fn delete(run: &Run, resource: &Resource, id: &str) -> Result<()> {
    run.aws.ec2.delete_nat_gateway().nat_gateway_id(id).delete(&run.aws).await?;
    ec2::wait_gone::<NatGateway>(run, resource, "nat-gateway-id", id).await
}
