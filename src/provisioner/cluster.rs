//! What a finished run hands back.

use std::fmt;

use aws_config::SdkConfig;
use serde::Serialize;

use super::AwsOptions;
use crate::aws::{Token, mint_token};
use crate::error::Result;
use crate::event::versioned_json;
use crate::kubeconfig::Kubeconfig;
use crate::resources::access::Authorized;
use crate::resources::cluster::Active;
use crate::resources::nodes::LaunchedGroup;
use crate::run::Run;
use crate::workflow::Reached;

/// The way in to a cluster's API.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Doorway {
    name: String,
    region: String,
    account: String,
    pub(super) arn: String,
    pub(super) endpoint: String,
    pub(super) certificate_authority: String,
    #[serde(skip)]
    config: SdkConfig,
    #[serde(skip)]
    options: AwsOptions,
}

impl Doorway {
    pub(super) fn new(run: &Run, cluster: &Active, options: AwsOptions) -> Self {
        Self {
            name: run.identity.cluster.clone(),
            region: run.identity.region.clone(),
            account: run.caller.account.clone(),
            arn: cluster.arn.clone(),
            endpoint: cluster.endpoint.clone(),
            certificate_authority: cluster.certificate_authority.clone(),
            config: run.aws.config.clone(),
            options,
        }
    }

    pub(super) async fn token(&self) -> Result<Token> {
        mint_token(&self.config, &self.region, &self.name).await
    }

    pub(super) fn kubeconfig(&self) -> Kubeconfig {
        self.options.pin(Kubeconfig::new(
            &self.arn,
            &self.name,
            &self.region,
            &self.endpoint,
            &self.certificate_authority,
        ))
    }
}

impl AwsOptions {
    /// Has `kubectl` sign its tokens as this run did.
    pub(super) fn pin(&self, kubeconfig: Kubeconfig) -> Kubeconfig {
        let kubeconfig = self.profile.iter().fold(kubeconfig, Kubeconfig::profile);
        self.role_arn.iter().fold(kubeconfig, Kubeconfig::role_arn)
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    kubernetes_version: String,
    oidc_issuer: String,
    vpc_id: String,
    security_group_id: String,
    public_subnet_ids: Vec<String>,
    private_subnet_ids: Vec<String>,
    node_groups: Vec<LaunchedGroup>,
}

/// A cluster that matches its spec, with its ids and ARNs.
#[derive(Clone)]
pub struct Cluster {
    pub(super) doorway: Doorway,
    facts: Facts,
}

impl Cluster {
    pub(super) fn new(reached: &Reached<Authorized>, doorway: Doorway, node_groups: Vec<LaunchedGroup>) -> Self {
        let facts = Facts {
            kubernetes_version: reached.job.version.clone(),
            oidc_issuer: reached.proof.issuer.clone(),
            vpc_id: reached.network.vpc_id.clone(),
            security_group_id: reached.proof.security_group.clone(),
            public_subnet_ids: reached.network.default_ids(true),
            private_subnet_ids: reached.network.default_ids(false),
            node_groups,
        };
        Self { doorway, facts }
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.doorway.name
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        &self.doorway.region
    }

    /// The Kubernetes version, such as `1.35`.
    pub fn version(&self) -> &str {
        &self.facts.kubernetes_version
    }

    /// The URL of the cluster's OIDC issuer.
    pub fn oidc_issuer(&self) -> &str {
        &self.facts.oidc_issuer
    }

    /// The VPC's id.
    pub fn vpc_id(&self) -> &str {
        &self.facts.vpc_id
    }

    /// The security group that EKS made, which the control plane and the nodes share.
    pub fn security_group_id(&self) -> &str {
        &self.facts.security_group_id
    }

    /// The public subnets' ids.
    pub fn public_subnet_ids(&self) -> &[String] {
        &self.facts.public_subnet_ids
    }

    /// The private subnets' ids.
    pub fn private_subnet_ids(&self) -> &[String] {
        &self.facts.private_subnet_ids
    }

    /// The spec's groups, managed ones first.
    pub fn node_groups(&self) -> &[LaunchedGroup] {
        &self.facts.node_groups
    }

    /// All of the above as one line of versioned JSON.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            doorway: &'a Doorway,
            #[serde(flatten)]
            facts: &'a Facts,
        }
        versioned_json("cluster", &Whole { doorway: &self.doorway, facts: &self.facts })
    }
}

impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster \"{}\" in {} is up, on Kubernetes {}", self.name(), self.region(), self.version())?;
        write!(f, "\n  endpoint: {}", self.endpoint())?;
        self.node_groups().iter().try_for_each(|group| write!(f, "\n  {group}"))
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("arn", &self.arn()).finish_non_exhaustive()
    }
}
