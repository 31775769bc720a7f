//! The internet gateway, and its outbound-only twin for IPv6.

use aws_sdk_ec2::types::{EgressOnlyInternetGateway, InternetGateway};

use super::Network;
use crate::aws::{Aws, Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::Kind;
use crate::resources::Job;
use crate::resources::ec2::{self, Want};

pub(super) async fn ensure_internet(job: &Job, network: &Network) -> Result<Option<String>> {
    if job.settings.private {
        return Ok(None);
    }
    let aws = &job.aws;
    let resource = Kind::InternetGateway.named(job.name());
    let is_attached =
        |gateway: &InternetGateway| gateway.attachments().iter().any(|to| to.vpc_id() == Some(&network.vpc_id));
    let want = Want::new(job, resource.create(), Part::VPC, &Tags::new()).await?.preferring(job, is_attached).await?;
    let request = |tags| aws.ec2.create_internet_gateway().tag_specifications(tags);
    let gateway = want.ensure(job, request, |reply| reply.internet_gateway?.internet_gateway_id).await?;
    if !gateway.live.as_ref().is_some_and(is_attached) {
        let attach = aws.ec2.attach_internet_gateway().internet_gateway_id(&gateway.id).vpc_id(&network.vpc_id);
        job.edit(resource.update().set("attachedTo", &network.vpc_id), attach.create(aws)).await?;
    }
    Ok(Some(gateway.id))
}

pub(super) async fn ensure_egress(job: &Job, network: &Network, dual_stack: bool) -> Result<Option<String>> {
    if job.settings.private || !dual_stack {
        return Ok(None);
    }
    let creation = Kind::EgressGateway.named(job.name()).create();
    let want = Want::<EgressOnlyInternetGateway>::new(job, creation, Part::VPC, &Tags::new()).await?;
    let request = |tags| {
        let request = job.aws.ec2.create_egress_only_internet_gateway().vpc_id(&network.vpc_id);
        request.client_token(client_token()).tag_specifications(tags)
    };
    let gateway =
        want.ensure(job, request, |reply| reply.egress_only_internet_gateway?.egress_only_internet_gateway_id);
    Ok(Some(gateway.await?.id))
}

pub(crate) async fn delete_internet(aws: &Aws, id: &str) -> Result<()> {
    for gateway in ec2::with::<InternetGateway>(aws, "internet-gateway-id", id).await? {
        for attachment in gateway.attachments.unwrap_or_default() {
            aws.ec2.detach_internet_gateway().internet_gateway_id(id).set_vpc_id(attachment.vpc_id).delete(aws).await?;
        }
    }
    aws.ec2.delete_internet_gateway().internet_gateway_id(id).delete(aws).await
}
