//! Listing all that carries the cluster's tags, and deleting it from the top layer down.

use aws_sdk_ec2::types::{
    Address, EgressOnlyInternetGateway, InternetGateway, KeyPairInfo, LaunchTemplate, NatGateway, PlacementGroup,
    RouteTable, SecurityGroup, SecurityGroupRule, Subnet, Vpc, VpcEndpoint,
};
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};

use crate::aws::Write;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Kind;
pub(super) use crate::resources::Inside;
pub(super) use crate::resources::nodes::Manner;
use crate::resources::workloads::{fargate, pod_identity, service_accounts};
use crate::resources::{Owned, access, addons, ec2, iam, leftovers, network, nodes};
use crate::run::{Run, together};

/// What goes together, in the order in which it can go.
const LAYERS: [&[Kind]; 8] = [
    &[Kind::NodeGroup, Kind::SelfManagedGroup, Kind::FargateProfile],
    &[Kind::Addon, Kind::PodIdentity, Kind::ServiceAccount],
    &[Kind::AwsAuth, Kind::AccessEntry, Kind::SecurityGroupRule],
    &[
        Kind::LaunchTemplate,
        Kind::KeyPair,
        Kind::PlacementGroup,
        Kind::InstanceProfile,
        Kind::VpcEndpoint,
        Kind::NatGateway,
    ],
    &[Kind::SecurityGroup, Kind::Role, Kind::OidcProvider, Kind::ElasticIp, Kind::LogGroup],
    &[Kind::Subnet],
    &[Kind::RouteTable, Kind::InternetGateway, Kind::EgressGateway],
    &[Kind::Vpc],
];

type Listing<'a> = BoxFuture<'a, Result<Vec<Owned>>>;

fn outside_cluster(run: &Run, thorough: bool) -> Vec<Listing<'_>> {
    vec![
        ec2::list::<Vpc>(run, thorough).boxed(),
        ec2::list::<Subnet>(run, thorough).boxed(),
        ec2::list::<RouteTable>(run, thorough).boxed(),
        ec2::list::<InternetGateway>(run, thorough).boxed(),
        ec2::list::<EgressOnlyInternetGateway>(run, thorough).boxed(),
        ec2::list::<Address>(run, thorough).boxed(),
        ec2::list::<NatGateway>(run, thorough).boxed(),
        ec2::list::<VpcEndpoint>(run, thorough).boxed(),
        ec2::list::<SecurityGroup>(run, thorough).boxed(),
        ec2::list::<SecurityGroupRule>(run, thorough).boxed(),
        ec2::list::<LaunchTemplate>(run, thorough).boxed(),
        ec2::list::<KeyPairInfo>(run, thorough).boxed(),
        ec2::list::<PlacementGroup>(run, thorough).boxed(),
        iam::role::list(run).boxed(),
        iam::profile::list(run).boxed(),
        nodes::self_managed::list(run).boxed(),
    ]
}

fn in_eks(run: &Run) -> [Listing<'_>; 4] {
    [
        nodes::managed::list(run).boxed(),
        fargate::list(run).boxed(),
        addons::list(run).boxed(),
        pod_identity::list(run).boxed(),
    ]
}

/// Starts the reads that need nothing but the cluster's name. Their failures show where they are used.
pub(super) async fn read_ahead(run: &Run) -> Result<()> {
    let mut listings = outside_cluster(run, false);
    listings.extend(in_eks(run));
    listings.push(access::entries::list(run).boxed());
    futures::future::join_all(listings).await;
    Ok(())
}

/// What a listing covers. A `down` must miss nothing, while `up` lists on every run.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// Search each kind in EC2, whatever its index of tags says.
    pub(super) every_kind: bool,
    pub(super) oidc_provider: bool,
    pub(super) service_accounts: bool,
}

/// Every owner's, but for the cluster and its log group. `inside` is `None` if no cluster is running.
pub(super) async fn list(run: &Run, inside: Option<&Inside>) -> Result<Vec<Owned>> {
    list_within(run, inside, Reach { every_kind: true, oidc_provider: true, service_accounts: true }).await
}

pub(super) async fn list_within(run: &Run, inside: Option<&Inside>, reach: Reach) -> Result<Vec<Owned>> {
    let mut listings = outside_cluster(run, reach.every_kind);
    if reach.oidc_provider {
        listings.push(iam::oidc::list(run, inside.map(|inside| inside.issuer.as_str())).boxed());
    }
    if let Some(inside) = inside {
        listings.extend(in_eks(run));
        listings.push(access::list(run, inside).boxed());
        if let Some(kube) = inside.kube.as_ref().filter(|_| reach.service_accounts) {
            let accounts = run.peek("service accounts", service_accounts::list(run, kube));
            listings.push(accounts.map(|found| Ok(found?.unwrap_or_default())).boxed());
        }
    }
    Ok(try_join_all(listings).await?.concat())
}

/// Takes out of `doomed` the nodes' access that a group which stays, of any owner or tool, still uses.
pub(super) async fn spare_shared_access(run: &Run, doomed: &mut Vec<Owned>) -> Result<()> {
    if doomed.iter().any(|item| item.mark.part.is_node_access()) {
        let mut in_use = nodes::access_in_use(run, doomed).await?;
        in_use.extend(fargate::access_in_use(run, doomed).await?);
        doomed.retain(|item| !in_use.contains(&item.mark.part));
    }
    Ok(())
}

/// A layer that fails keeps all those beneath it.
pub(super) async fn delete(run: &Run, inside: Option<&Inside>, doomed: &[Owned], manner: Manner) -> Result<()> {
    for kinds in LAYERS {
        let layer: Vec<&Owned> = doomed.iter().filter(|item| kinds.contains(&item.resource.kind)).collect();
        let deletions = layer.iter().map(|item| match item.resource.kind {
            Kind::NodeGroup | Kind::SelfManagedGroup => nodes::delete(run, inside, item, doomed, manner).boxed(),
            _ => run.edit(item.resource.delete(), delete_one(run, inside, item)).map(|done| done.map(drop)).boxed(),
        });
        together(deletions).await?;
    }
    Ok(())
}

async fn delete_one(run: &Run, inside: Option<&Inside>, item: &Owned) -> Result<()> {
    let (aws, id) = (&run.aws, item.id.as_str());
    match (item.resource.kind, inside.and_then(|inside| inside.kube.as_ref())) {
        (Kind::FargateProfile, _) => fargate::delete(run, item).boxed().await,
        (Kind::Addon, _) => addons::delete(run, item).boxed().await,
        (Kind::PodIdentity, _) => pod_identity::delete(run, item).boxed().await,
        (Kind::ServiceAccount, Some(kube)) => service_accounts::delete(run, kube, item).boxed().await,
        (Kind::AwsAuth, Some(kube)) => access::mappings::delete(kube, item).boxed().await,
        (Kind::AccessEntry, _) => access::entries::delete(run, id).await,
        (Kind::SecurityGroupRule, _) => network::security_groups::delete_rule(aws, id).await,
        (Kind::LaunchTemplate, _) => aws.ec2.delete_launch_template().launch_template_id(id).delete(aws).await,
        (Kind::KeyPair, _) => aws.ec2.delete_key_pair().key_pair_id(id).delete(aws).await,
        (Kind::PlacementGroup, _) => nodes::delete_placement_group(aws, id).await,
        (Kind::InstanceProfile, _) => iam::profile::delete(run, id).await,
        (Kind::VpcEndpoint, _) => network::endpoints::delete(run, &item.resource, id).await,
        (Kind::NatGateway, _) => network::nat::delete(run, &item.resource, id).await,
        (Kind::SecurityGroup, _) => leftovers::delete_security_group(run, id).boxed().await,
        (Kind::Role, _) => iam::role::delete(run, id).await,
        (Kind::OidcProvider, _) => {
            aws.iam.delete_open_id_connect_provider().open_id_connect_provider_arn(id).delete(aws).await
        }
        (Kind::ElasticIp, _) => aws.ec2.release_address().allocation_id(id).delete(aws).await,
        (Kind::LogGroup, _) => aws.logs.delete_log_group().log_group_name(id).delete(aws).await,
        (Kind::Subnet, _) => aws.ec2.delete_subnet().subnet_id(id).delete(aws).await,
        (Kind::RouteTable, _) => aws.ec2.delete_route_table().route_table_id(id).delete(aws).await,
        (Kind::InternetGateway, _) => network::gateways::delete_internet(aws, id).await,
        (Kind::EgressGateway, _) => {
            aws.ec2.delete_egress_only_internet_gateway().egress_only_internet_gateway_id(id).delete(aws).await
        }
        (Kind::Vpc, _) => network::vpc::delete(run, id).await,
        _ => Err(Error::new(ErrorKind::Kubernetes, "it cannot be deleted without the Kubernetes API")),
    }
}
