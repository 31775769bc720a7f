//! Route tables: one for all public subnets, and one for each private subnet.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{Route, RouteTable};
use futures::try_join;

use super::{Network, Subnet, subnets};
use crate::aws::{Aws, Write, client_token};
use crate::error::Result;
use crate::identity::{Part, Tags};
use crate::plan::{Kind, Resource};
use crate::resources::Job;
use crate::resources::ec2::{self, Ensured, Want};
use crate::run::together;

const ANY_IPV4: &str = "0.0.0.0/0";
const ANY_IPV6: &str = "::/0";

pub(super) struct Table {
    resource: Resource,
    table: Ensured<RouteTable>,
}

pub(super) struct Tables {
    public: Option<Table>,
    /// By zone.
    pub(super) private: BTreeMap<String, Table>,
}

/// The gateways that default routes lead to.
pub(super) struct Exits {
    pub(super) internet: Option<String>,
    pub(super) egress: Option<String>,
    /// By zone.
    pub(super) nat: BTreeMap<String, String>,
    pub(super) dual_stack: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Via {
    Internet,
    Egress,
    Nat,
}

impl Table {
    pub(super) fn id(&self) -> &str {
        &self.table.id
    }

    fn route(&self, destination: &str) -> Option<&Route> {
        let mut routes = self.table.live.iter().flat_map(RouteTable::routes);
        routes.find(|route| route.destination_cidr_block().or(route.destination_ipv6_cidr_block()) == Some(destination))
    }
}

pub(super) async fn ensure_tables(job: &Job, network: &Network) -> Result<Tables> {
    let public: Vec<&Subnet> = network.defaults(true).collect();
    let public = async {
        if public.is_empty() { Ok(None) } else { ensure_table(job, network, "public", &public).await.map(Some) }
    };
    let private = together(network.defaults(false).map(|subnet| async move {
        let table = ensure_table(job, network, &subnets::name(false, &subnet.zone), &[subnet]).await?;
        Ok((subnet.zone.clone(), table))
    }));
    let (public, private) = try_join!(public, private)?;
    Ok(Tables { public, private: private.into_iter().collect() })
}

async fn ensure_table(job: &Job, network: &Network, name: &str, members: &[&Subnet]) -> Result<Table> {
    let aws = &job.aws;
    let resource = Kind::RouteTable.named(name);
    let want = Want::new(job, resource.create(), Part::new("routes", name), &Tags::new()).await?;
    let want = want.preferring(job, |table: &RouteTable| !table.associations().is_empty()).await?;
    let request = |tags| {
        aws.ec2.create_route_table().vpc_id(&network.vpc_id).client_token(client_token()).tag_specifications(tags)
    };
    let table = want.ensure(job, request, |reply| reply.route_table?.route_table_id).await?;
    for subnet in members {
        let mut associations = table.live.iter().flat_map(RouteTable::associations);
        if !associations.any(|association| association.subnet_id() == Some(&subnet.id)) {
            let change = resource.update().set("subnet", subnets::name(subnet.public, &subnet.zone));
            job.edit(change, associate(aws, &table.id, &subnet.id)).await?;
        }
    }
    Ok(Table { resource, table })
}

async fn associate(aws: &Aws, table: &str, subnet: &str) -> Result<()> {
    if aws.ec2.associate_route_table().route_table_id(table).subnet_id(subnet).create(aws).await?.is_some() {
        return Ok(());
    }
    // Someone gave the subnet another table.
    let tables = ec2::with::<RouteTable>(aws, "association.subnet-id", subnet).await?;
    for association in tables.into_iter().flat_map(|table| table.associations.unwrap_or_default()).collect::<Vec<_>>() {
        if association.subnet_id() == Some(subnet) && association.route_table_id() != Some(table) {
            let replace =
                aws.ec2.replace_route_table_association().set_association_id(association.route_table_association_id);
            replace.route_table_id(table).write(aws).await?;
        }
    }
    Ok(())
}

pub(super) async fn ensure_routes(job: &Job, tables: &Tables, exits: &Exits) -> Result<()> {
    let mut routes = Vec::new();
    if let Some(table) = &tables.public {
        routes.push((table, ANY_IPV4, Via::Internet, exits.internet.as_deref()));
        routes.push((table, ANY_IPV6, Via::Internet, exits.internet.as_deref().filter(|_| exits.dual_stack)));
    }
    for (zone, table) in &tables.private {
        routes.push((table, ANY_IPV4, Via::Nat, exits.nat.get(zone).map(String::as_str)));
        routes.push((table, ANY_IPV6, Via::Egress, exits.egress.as_deref()));
    }
    let edits = routes
        .into_iter()
        .map(|(table, destination, via, gateway)| ensure_route(job, table, destination, via, gateway));
    together(edits).await.map(drop)
}

async fn ensure_route(job: &Job, table: &Table, destination: &str, via: Via, gateway: Option<&str>) -> Result<()> {
    let aws = &job.aws;
    let live = table.route(destination);
    let target = live.map(|route| {
        let targets = [
            route.nat_gateway_id(),
            route.gateway_id(),
            route.egress_only_internet_gateway_id(),
            route.transit_gateway_id(),
        ];
        targets.into_iter().flatten().next().unwrap_or("another target")
    });
    let change = table.resource.update().diff(&format!("route {destination}"), target, gateway);
    let destination_if = |wanted: &str| (destination == wanted).then(|| destination.to_owned());
    let gateway_if = |wanted: Via| gateway.filter(|_| via == wanted).map(str::to_owned);
    // CreateRoute and ReplaceRoute take the same members.
    macro_rules! route {
        ($request:ident) => {
            (aws.ec2.$request().route_table_id(table.id()))
                .set_destination_cidr_block(destination_if(ANY_IPV4))
                .set_destination_ipv6_cidr_block(destination_if(ANY_IPV6))
                .set_gateway_id(gateway_if(Via::Internet))
                .set_egress_only_internet_gateway_id(gateway_if(Via::Egress))
                .set_nat_gateway_id(gateway_if(Via::Nat))
        };
    }
    match (live, gateway) {
        (None, Some(_)) => job.edit(change, route!(create_route).create(aws)).await.map(drop),
        (Some(_), Some(_)) => job.edit(change, route!(replace_route).write(aws)).await.map(drop),
        // With NAT off, a way out that someone else added stays.
        (Some(route), None) if leads_to_our_nat(job, route).await? => {
            let request = aws.ec2.delete_route().route_table_id(table.id()).destination_cidr_block(destination);
            job.edit(change, request.delete(aws)).await.map(drop)
        }
        _ => Ok(()),
    }
}

async fn leads_to_our_nat(job: &Job, route: &Route) -> Result<bool> {
    let ours = ec2::ours::<aws_sdk_ec2::types::NatGateway>(job).await?;
    Ok(ours.iter().any(|gateway| gateway.nat_gateway_id() == route.nat_gateway_id()))
}
