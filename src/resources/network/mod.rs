//! The network: a VPC that we build, or one that we are given.

pub(crate) mod endpoints;
pub(crate) mod gateways;
mod given;
pub(crate) mod nat;
mod routes;
pub(crate) mod security_groups;
mod subnets;
pub(crate) mod vpc;
pub(super) mod zones;

use std::collections::BTreeMap;

use aws_sdk_ec2::types::Vpc;
use futures::try_join;

use super::ec2::{self, Object};
use super::{Job, cluster};
use crate::error::Result;
use crate::identity::{Part, Tags, key};
use crate::spec::file::NatMode;

#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub(crate) vpc_id: String,
    pub(super) cidrs: Vec<String>,
    /// Every subnet that a node or the control plane could use.
    pub(super) subnets: Vec<Subnet>,
    pub(super) origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Built {
        nat: NatMode,
        dual_stack: bool,
    },
    /// The file lists its subnets.
    Listed,
    /// The file is silent, so it is the live cluster's.
    Inferred,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Subnet {
    pub(super) id: String,
    pub(super) zone: String,
    pub(super) public: bool,
    /// Its key in `vpc.subnets`.
    pub(super) alias: Option<String>,
    /// Whether a group or the control plane that names no subnets runs here.
    pub(super) default: bool,
    pub(super) route_table: Option<String>,
    /// Why a node launched here could not reach AWS, if it could not.
    pub(super) dead_end: Option<&'static str>,
    /// EKS runs no control plane in its zone.
    pub(super) is_in_refused_zone: bool,
    /// It has too few free addresses for a control plane.
    pub(super) is_full: bool,
}

impl Network {
    pub(super) fn subnet(&self, id_or_alias: &str) -> Option<&Subnet> {
        (self.subnets.iter()).find(|subnet| subnet.id == id_or_alias || subnet.alias.as_deref() == Some(id_or_alias))
    }

    pub(super) fn defaults(&self, public: bool) -> impl Iterator<Item = &Subnet> {
        self.subnets.iter().filter(move |subnet| subnet.default && subnet.public == public)
    }

    pub(crate) fn default_ids(&self, public: bool) -> Vec<String> {
        self.defaults(public).map(|subnet| subnet.id.clone()).collect()
    }

    /// Remembers a given VPC on a resource that outlives the cluster.
    pub(super) fn remember_in(&self, tags: &mut Tags) {
        if !matches!(self.origin, Origin::Built { .. }) {
            tags.insert(key::VPC.to_owned(), self.vpc_id.clone());
        }
    }
}

/// As much of the network as CreateCluster needs.
pub(crate) async fn ensure_subnets(job: &Job) -> Result<Network> {
    if is_given(job).await? { given::look_up(job).await } else { vpc::ensure(job).await }
}

/// A partial file may not say so, and then the live cluster does.
async fn is_given(job: &Job) -> Result<bool> {
    if job.file().has_given_network() || job.file().is_existing() {
        return Ok(true);
    }
    let built = ec2::of_part::<Vpc>(job, &Part::VPC).await?;
    Ok(job.live.as_ref().map(cluster::vpc_of).is_some_and(|id| !built.iter().any(|vpc| vpc.id() == id)))
}

/// The rest, which is built beside the control plane: gateways, routes and endpoints.
pub(crate) async fn connect(job: &Job, network: &Network) -> Result<()> {
    let Origin::Built { nat, dual_stack } = network.origin else {
        let tables = network.defaults(false).filter_map(|subnet| subnet.route_table.clone()).collect();
        return endpoints::ensure(job, network, tables).await;
    };
    let (internet, egress, tables) = try_join!(
        gateways::ensure_internet(job, network),
        gateways::ensure_egress(job, network, dual_stack),
        routes::ensure_tables(job, network),
    )?;
    // A NAT gateway made before its VPC has an internet gateway fails, minutes later.
    let private_tables = tables.private.values().map(|table| table.id().to_owned()).collect();
    let (nat_gateways, ()): (BTreeMap<String, String>, ()) =
        try_join!(nat::ensure(job, network, nat), endpoints::ensure(job, network, private_tables))?;
    let exits = routes::Exits { internet, egress, nat: nat_gateways, dual_stack };
    routes::ensure_routes(job, &tables, &exits).await
}
