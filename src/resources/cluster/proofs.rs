//! The first two proofs. Only the checks in this file can make them.

use std::time::Duration;

use aws_sdk_eks::types::{Cluster, ClusterStatus};

use super::endpoint::Exposure;
use super::{Submitted, create, describe, is_running, issuer_of, mode_of, resource, status_of, update};
use crate::error::{Problem, Result};
use crate::identity::key;
use crate::k8s::{Endpoint, Kube, Outage};
use crate::plan::PENDING;
use crate::resources::network::Network;
use crate::resources::{Job, eks, text};
use crate::run::{Run, refusal};
use crate::wait::minutes;

/// How long a plan tries an API server before it calls it unchecked.
const PLAN_PATIENCE: Duration = Duration::from_secs(2);

/// The control plane is ACTIVE, with the spec's settings and version.
#[derive(Clone)]
pub(crate) struct Active {
    pub(crate) arn: String,
    pub(crate) endpoint: String,
    pub(crate) certificate_authority: String,
    pub(crate) security_group: String,
    pub(crate) issuer: String,
    pub(in crate::resources) service_cidr: String,
    /// What EKS last reported. `None` while planning a cluster that is not there yet.
    pub(super) live: Option<Cluster>,
}

/// Its API server answered `/healthz` over a connection that its own CA vouches for.
#[derive(Clone)]
pub(crate) struct Healthy {
    active: Active,
    /// `None` under `--skip-kubernetes`, and while planning a cluster that is not there yet.
    pub(crate) kube: Option<Kube>,
}

impl std::ops::Deref for Healthy {
    type Target = Active;

    fn deref(&self) -> &Active {
        &self.active
    }
}

impl Active {
    fn new(live: Option<Cluster>) -> Self {
        let known = |member: fn(&Cluster) -> Option<&str>| match &live {
            Some(live) => text(member(live)),
            None => PENDING.to_owned(),
        };
        Self {
            arn: known(Cluster::arn),
            endpoint: known(Cluster::endpoint),
            certificate_authority: known(|live| live.certificate_authority()?.data()),
            security_group: known(|live| live.resources_vpc_config()?.cluster_security_group_id()),
            issuer: known(issuer_of),
            service_cidr: known(|live| {
                let addresses = live.kubernetes_network_config()?;
                addresses.service_ipv6_cidr().or(addresses.service_ipv4_cidr())
            }),
            live,
        }
    }

    /// Whether there is anything inside it to read. While planning its creation, there is not.
    pub(crate) fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// Whether EKS can list its access entries. While planning a change of mode, it cannot.
    pub(crate) fn has_entries(&self) -> bool {
        self.live.as_ref().is_some_and(|live| mode_of(live).has_entries())
    }

    /// Whether EKS made `principal` an admin, as the creator of a cluster of this owner's.
    pub(in crate::resources) fn is_creator(&self, job: &Job, principal: &str) -> bool {
        let recorded = match &job.live {
            Some(live) => eks::tags(live.tags()).remove(key::CREATOR),
            None => Some(create::creator_record(&job.caller.arn)),
        };
        !job.file().is_existing() && job.settings.creator_admin && recorded == Some(create::creator_record(principal))
    }
}

/// Waits out the creation, or an update that was already under way.
async fn settled(job: &Job) -> Result<Option<Cluster>> {
    let resource = resource(job);
    let waited = job.settle(async {
        let mut wait = job.wait(&resource, "did not become ACTIVE", minutes(60));
        loop {
            let Some(live) = describe(job).await? else {
                if job.live.is_some() {
                    return Err(
                        eks::failed(&resource, "it was deleted meanwhile", "").with_hint("run the same command")
                    );
                }
                wait.again("not visible yet").await?;
                continue;
            };
            if !job.file().is_existing() && !job.identity.owns(&eks::tags(live.tags()), &crate::identity::Part::CLUSTER)
            {
                return Err(refusal(Problem::new(format!("{resource} was created by something else meanwhile"))));
            }
            match live.status() {
                Some(ClusterStatus::Active) => return Ok(live),
                Some(ClusterStatus::Failed | ClusterStatus::Deleting) => {
                    let error = eks::failed(&resource, &format!("it is {}", status_of(&live)), "");
                    return Err(error.with_hint("eksup never replaces a cluster: run `eksup down`, then this again"));
                }
                _ => wait.again(status_of(&live)).await?,
            }
        }
    });
    Ok(waited.await?.or_else(|| job.live.clone()))
}

/// `beside` is the work that overlaps the wait. Updates follow it, since some use its results.
pub(crate) async fn wait_active<T>(
    job: &Job,
    network: &Network,
    submitted: &Submitted,
    beside: impl Future<Output = Result<T>>,
) -> Result<(Active, T)> {
    let (mut live, made) = futures::try_join!(settled(job), beside)?;
    if let Some(seen) = live.take_if(|_| !job.file().is_existing()) {
        live = Some(update::before_nodes(job, network, &submitted.roles, seen).await?);
    }
    Ok((Active::new(live.filter(is_running)), made))
}

pub(crate) async fn wait_healthy(job: &Job, active: Active) -> Result<Healthy> {
    let Some(live) = active.live.as_ref().filter(|_| !job.options.skip_kubernetes) else {
        if job.options.skip_kubernetes {
            job.unchecked("/healthz, aws-auth and whether nodes are Ready, because of --skip-kubernetes");
        }
        return Ok(Healthy { active, kube: None });
    };
    job.settle(async {
        let endpoint = Endpoint::new(&active.endpoint, &active.certificate_authority)?;
        // A failed DNS lookup can be cached for 15 minutes.
        let mut wait = job.wait(&resource(job), "is ACTIVE, but its API did not answer", minutes(20));
        while let Some(outage) = endpoint.probe().await? {
            wait.advise(match outage {
                Outage::Certificate(_) => {
                    "a proxy may be intercepting TLS; exempt the endpoint, or list it in NO_PROXY".to_owned()
                }
                Outage::Status(_) => {
                    "the control plane is unwell; see its health in the EKS console, then run the same command"
                        .to_owned()
                }
                _ => Exposure::of(live).advice(&super::vpc_of(live)),
            });
            wait.again(endpoint.explain(&outage)).await?;
        }
        Ok(())
    })
    .await?;
    let kube = connect(job, live)?;
    Ok(Healthy { active, kube: Some(kube) })
}

/// A connection to a running cluster. It proves nothing about its health.
pub(crate) fn connect(run: &Run, live: &Cluster) -> Result<Kube> {
    connect_within(run, live, run.timeout.unwrap_or(minutes(5)))
}

/// The same, for calls that are worth retrying for `patience` only.
pub(crate) fn connect_within(run: &Run, live: &Cluster, patience: Duration) -> Result<Kube> {
    let authority = live.certificate_authority().and_then(|authority| authority.data());
    let endpoint = Endpoint::new(live.endpoint().unwrap_or_default(), authority.unwrap_or_default())?;
    let patience = if run.is_planning() { PLAN_PATIENCE } else { patience };
    Ok(Kube::new(endpoint, run.aws.config.clone(), &run.identity.region, &run.identity.cluster, patience))
}
