//! From where the Kubernetes API can be reached.

use std::collections::BTreeSet;
use std::fmt;

use aws_sdk_eks::types::builders::VpcConfigRequestBuilder;
use aws_sdk_eks::types::{Cluster, VpcConfigRequest};

use crate::error::Result;
use crate::resources::Job;
use crate::resources::network::{Network, Origin};

const ANYWHERE: &str = "0.0.0.0/0";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Exposure {
    pub(super) private: bool,
    /// Who may use the public endpoint. Empty when there is none.
    pub(super) public: BTreeSet<String>,
}

impl Exposure {
    pub(super) fn of(cluster: &Cluster) -> Self {
        let config = cluster.resources_vpc_config();
        let is_public = config.is_some_and(|config| config.endpoint_public_access);
        Self {
            private: config.is_some_and(|config| config.endpoint_private_access),
            public: if is_public { ranges_of(Some(cluster)) } else { BTreeSet::new() },
        }
    }

    /// What the file says, and for the rest what is `live`, or the default.
    pub(super) fn wanted(job: &Job, live: Option<&Cluster>) -> Self {
        let (vpc, isolated) = (&job.file().vpc, job.settings.private);
        let was = live.map(Self::of);
        let is_public = vpc.cluster_endpoints.public_access.or(was.as_ref().map(|was| !was.public.is_empty()));
        let stated = vpc.public_access_cidrs.as_ref().map(|ranges| ranges.iter().cloned().collect::<BTreeSet<_>>());
        let ranges = match stated {
            Some(ranges) if !ranges.is_empty() => ranges,
            // An empty list means anywhere, which EKS may spell with an IPv6 range too.
            Some(_) if !ranges_of(live).contains(ANYWHERE) => ranges_of(None),
            _ => ranges_of(live),
        };
        Self {
            private: vpc.cluster_endpoints.private_access.or(was.map(|was| was.private)).unwrap_or(isolated),
            public: if is_public.unwrap_or(!isolated) { ranges } else { BTreeSet::new() },
        }
    }

    /// Open to all whom either is open to: the step between them that locks no one out.
    pub(super) fn union(&self, other: &Self) -> Self {
        let widest = [self, other].into_iter().find(|exposure| exposure.public.contains(ANYWHERE));
        let public = widest.map_or_else(|| &self.public | &other.public, |widest| widest.public.clone());
        Self { private: self.private || other.private, public }
    }

    fn is_restricted(&self) -> bool {
        !self.public.contains(ANYWHERE)
    }

    pub(super) fn request(&self) -> VpcConfigRequestBuilder {
        VpcConfigRequest::builder()
            .endpoint_private_access(self.private)
            .endpoint_public_access(!self.public.is_empty())
            .set_public_access_cidrs((!self.public.is_empty()).then(|| self.public.iter().cloned().collect()))
    }

    /// What to try when the endpoint does not answer from here.
    pub(super) fn advice(&self, vpc_id: &str) -> String {
        if self.public.is_empty() {
            format!("the endpoint is private; run from inside {vpc_id}, or pass --skip-kubernetes")
        } else if self.is_restricted() {
            format!(
                "the endpoint is {self}; add this machine's address to vpc.publicAccessCIDRs, or pass --skip-kubernetes"
            )
        } else {
            "check this machine's DNS, firewall and HTTPS_PROXY, then run the same command to resume".to_owned()
        }
    }
}

impl fmt::Display for Exposure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = Vec::from_iter(self.public.clone()).join(", ");
        match (self.private, self.public.is_empty()) {
            (_, true) => f.write_str("private only"),
            (true, false) => write!(f, "private, and public to {ranges}"),
            (false, false) => write!(f, "public to {ranges}"),
        }
    }
}

/// EKS keeps the list while the public endpoint is off.
fn ranges_of(cluster: Option<&Cluster>) -> BTreeSet<String> {
    match cluster.and_then(Cluster::resources_vpc_config).map(|config| config.public_access_cidrs()) {
        Some(ranges) if !ranges.is_empty() => ranges.iter().cloned().collect(),
        _ => BTreeSet::from([ANYWHERE.to_owned()]),
    }
}

pub(super) fn check(job: &Job, network: &Network) -> Result<()> {
    let wanted = Exposure::wanted(job, job.live.as_ref());
    let was = job.live.as_ref().map(Exposure::of);
    let turn_on = "set vpc.clusterEndpoints.privateAccess";
    if wanted.public.is_empty() && !wanted.private {
        return job.refuse_at("vpc.clusterEndpoints", "the cluster would have no endpoint at all", turn_on);
    }
    if wanted.public.is_empty() && job.file().vpc.public_access_cidrs.as_ref().is_some_and(|ranges| !ranges.is_empty())
    {
        job.refuse_at(
            "vpc.publicAccessCIDRs",
            "the public endpoint is off",
            "set vpc.clusterEndpoints.publicAccess too",
        )?;
    }
    let shuts_out_nodes = wanted.is_restricted() && !wanted.private;
    match was {
        None if wanted.public.is_empty()
            && matches!(network.origin, Origin::Built { .. })
            && !job.options.skip_kubernetes =>
        {
            let message = "the endpoint will be private to a new VPC, so it cannot be reached from here";
            job.refuse_at("vpc.clusterEndpoints", message, "pass --skip-kubernetes, or keep a public endpoint")?;
        }
        None if shuts_out_nodes => job.warn(format!(
            "nodes cannot join unless their public or NAT addresses are in vpc.publicAccessCIDRs; {turn_on} to let them"
        )),
        Some(was) if was.union(&wanted) != wanted && shuts_out_nodes => {
            let message = "nodes use the public endpoint, and this change may shut them out";
            job.refuse_disruption(job.problem("vpc.publicAccessCIDRs", message, turn_on))?;
        }
        Some(was) if was.union(&wanted).public != wanted.public => {
            job.warn(format!("the endpoint becomes {wanted}, last of all; later runs must be able to reach it"));
        }
        _ => {}
    }
    Ok(())
}
