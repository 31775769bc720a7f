//! Builders of the network, and of the way in to nodes.

use super::{builders, setters};
use crate::spec::file::{self, NatMode, SubnetEntry};

builders! {
    /// The network and the API's endpoints: a new VPC, unless it has an id or subnets.
    #[derive(Default)]
    Vpc(file::Vpc) => id;
    /// An existing subnet.
    Subnet(SubnetEntry) => id;
    /// SSH access to a group's nodes.
    Ssh(file::Ssh);
}

impl Vpc {
    /// Nothing set: a new VPC with eksup's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an existing subnet with a route to an internet gateway, under its zone or a name.
    pub fn public_subnet(mut self, key: impl Into<String>, subnet: Subnet) -> Self {
        self.0.subnets.public.insert(key.into(), subnet.0);
        self
    }

    /// Adds an existing subnet with no such route, under its zone or a name.
    pub fn private_subnet(mut self, key: impl Into<String>, subnet: Subnet) -> Self {
        self.0.subnets.private.insert(key.into(), subnet.0);
        self
    }

    setters! {
        /// An existing VPC.
        id: text => id;
        /// The VPC's address range: /16 to /24 for a new one.
        cidr: text => cidr;
        /// How many NAT gateways a new VPC gets.
        nat: word(NatMode) => nat.gateway;
        /// Whether a new VPC and its subnets get IPv6 ranges too.
        auto_allocate_ipv6: flag => auto_allocate_ipv6;
        /// Whether the Kubernetes API can be reached from the internet.
        public_access: flag => cluster_endpoints.public_access;
        /// Whether it can be reached from inside the VPC.
        private_access: flag => cluster_endpoints.private_access;
        /// Who may reach the public endpoint.
        public_access_cidrs: texts => public_access_cidrs;
        /// Existing security groups for the control plane's interfaces.
        control_plane_security_groups: texts => control_plane_security_group_ids;
        /// The ids of existing subnets for the control plane's interfaces.
        control_plane_subnets: texts => control_plane_subnet_ids;
        /// Whether the control plane's interfaces go in the private subnets only.
        control_plane_on_private_subnets: flag => control_plane_on_private_subnets;
        /// `AWS_MANAGED` or `CUSTOMER_ROUTED`.
        control_plane_egress_mode: text => control_plane_egress_mode;
        /// An existing security group for all self-managed nodes.
        shared_node_security_group: text => shared_node_security_group;
        /// Whether to open that group and the cluster's to each other. On by default.
        manage_shared_node_security_group_rules: flag => manage_shared_node_security_group_rules;
    }
}

impl Subnet {
    /// The subnet with this id.
    pub fn with_id(id: impl Into<String>) -> Self {
        Self(SubnetEntry { id: Some(id.into()), ..Default::default() })
    }

    /// The subnet that [`Vpc::id`] has in this zone.
    pub fn in_zone(zone: impl Into<String>) -> Self {
        Self(SubnetEntry::default()).zone(zone)
    }

    /// The subnet that [`Vpc::id`] has with this address range.
    pub fn with_cidr(cidr: impl Into<String>) -> Self {
        Self(SubnetEntry::default()).cidr(cidr)
    }

    setters! {
        /// The zone that it must be in.
        zone: text => az;
        /// The address range that it must have.
        cidr: text => cidr;
    }
}

impl Ssh {
    /// With an existing EC2 key pair.
    pub fn key_pair(name: impl Into<String>) -> Self {
        Self(file::Ssh { public_key_name: Some(name.into()), ..Default::default() })
    }

    /// With an OpenSSH public key, which eksup imports.
    pub fn public_key(key: impl Into<String>) -> Self {
        Self(file::Ssh { public_key: Some(key.into()), ..Default::default() })
    }

    /// With the public key in this file, which is read when planning.
    pub fn public_key_file(path: impl Into<String>) -> Self {
        Self(file::Ssh { public_key_path: Some(path.into()), ..Default::default() })
    }

    setters! {
        /// Opens port 22 to these security groups only.
        source_security_groups: texts => source_security_group_ids;
    }
}
