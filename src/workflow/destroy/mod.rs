//! `down`: the order in which a cluster, and all that was made for it, is deleted.

mod scope;

use aws_sdk_eks::types::Cluster;
use futures::join;

use super::sweep::{self, Inside, Manner};
use crate::error::{Error, ErrorKind, Result};
use crate::identity::Part;
use crate::plan::{Kind, listed};
use crate::resources::leftovers::{self, Site};
use crate::resources::{Owned, cluster};
use crate::run::Run;
use scope::{Scope, Whole};

/// What a `down` was asked to delete, beyond the cluster's name and region.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// The file has `existingCluster: true`.
    pub(crate) additions_only: bool,
    /// The only account in which the file may run.
    pub(crate) account: Option<String>,
    /// Whether the run's owner came from the caller. By name alone, any owner's cluster is meant.
    pub(crate) owner_stated: bool,
}

pub(crate) async fn destroy(run: &Run, target: &Target) -> Result<()> {
    match scope::survey(run, target).await? {
        Scope::Additions { inside, owned } => sweep::delete(run, inside.as_ref(), &owned, Manner::Drain).await,
        Scope::Whole(whole) => destroy_whole(run, *whole).await,
    }
}

/// When each of our resources goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// EKS deletes it with the cluster.
    Never,
    Nodes(Kind),
    /// Rules that name EKS's security group would keep EKS from deleting it.
    Rules,
    /// NAT gateways and endpoints take minutes, and nothing needs them once the nodes are gone.
    Nat,
    Endpoints,
    /// EKS cleans up with the roles, so they outlast it.
    Supplies,
    NodeSecurityGroups,
    Network,
    /// The VPC and the cluster's role are how a resumed run knows where to look for leftovers.
    Last,
}

impl Step {
    fn of(owned: &Owned) -> Self {
        let part = &owned.mark.part;
        match owned.resource.kind {
            kind @ (Kind::NodeGroup | Kind::SelfManagedGroup | Kind::FargateProfile) => Self::Nodes(kind),
            Kind::SecurityGroup | Kind::SecurityGroupRule if *part == Part::ENDPOINTS => Self::Network,
            Kind::SecurityGroupRule => Self::Rules,
            Kind::SecurityGroup => Self::NodeSecurityGroups,
            Kind::NatGateway | Kind::ElasticIp => Self::Nat,
            Kind::VpcEndpoint => Self::Endpoints,
            Kind::Subnet | Kind::RouteTable | Kind::InternetGateway | Kind::EgressGateway => Self::Network,
            Kind::Vpc => Self::Last,
            Kind::Role if *part == Part::CLUSTER => Self::Last,
            kind if kind > Kind::Cluster => Self::Never,
            _ => Self::Supplies,
        }
    }
}

struct Teardown<'a> {
    run: &'a Run,
    inside: Option<&'a Inside>,
    owned: &'a [Owned],
}

async fn destroy_whole(run: &Run, whole: Whole) -> Result<()> {
    let Whole { live, inside, owned, site, has_logs, is_site_recorded } = whole;
    let teardown = Teardown { run, inside: inside.as_ref(), owned: &owned };
    teardown.vacate(live.as_ref()).await?;
    let exits_closed = match &live {
        Some(live) => teardown.delete_control_plane(live, &site, is_site_recorded).await?,
        None => false,
    };
    // From here on, what one obstacle keeps does not keep the rest.
    let site = Site { has_control_plane: false, ..site };
    let teardown = Teardown { inside: None, ..teardown };
    let (supplies, network) = join!(teardown.delete(Step::Supplies), teardown.delete_network(&site, exits_closed));
    let logs = if has_logs { cluster::logs::delete(run).await } else { Ok(()) };
    if !site.has_namesake {
        leftovers::volumes::report(run).await;
    }
    all([supplies, network, logs])
}

impl Teardown<'_> {
    async fn delete(&self, step: Step) -> Result<()> {
        self.delete_where(|owned| Step::of(owned) == step).await
    }

    async fn delete_where(&self, is_due: impl Fn(&Owned) -> bool) -> Result<()> {
        let due: Vec<Owned> = self.owned.iter().filter(|owned| is_due(owned)).cloned().collect();
        // No budget can be met in a cluster that is losing every node.
        sweep::delete(self.run, self.inside, &due, Manner::Abrupt).await
    }

    /// Load balancers go first, while their controllers have nodes to run on. Then the nodes.
    async fn vacate(&self, live: Option<&Cluster>) -> Result<()> {
        let running = live.filter(|live| cluster::is_running(live));
        if let Some(live) = running {
            leftovers::objects::release(self.run, live).await?;
        }
        let (managed, self_managed, fargate) = join!(
            self.delete(Step::Nodes(Kind::NodeGroup)),
            self.delete(Step::Nodes(Kind::SelfManagedGroup)),
            self.delete(Step::Nodes(Kind::FargateProfile)),
        );
        all([managed, self_managed, fargate])?;
        if running.is_some() {
            self.run.settle(cluster::wait_detached(self.run, self.owned)).await?;
        }
        self.delete(Step::Rules).await
    }

    /// Does the other slow deletes beside it. Returns whether those included the ways out of the VPC.
    async fn delete_control_plane(&self, live: &Cluster, site: &Site, is_site_recorded: bool) -> Result<bool> {
        let run = self.run;
        // What fails here is tried again once the cluster is gone, and reported then.
        let clear = || async { leftovers::clear(run, site).await.is_ok() };
        if !is_site_recorded {
            // Only the cluster says which VPC it is in, so a resumed run could not find these.
            run.settle(async { Ok(clear().await) }).await?;
        }
        let beside = run.settle(async {
            if needs_network(live) || !clear().await || !leftovers::tenants(run, site).await?.is_empty() {
                return Ok(false);
            }
            self.close_exits(site).await.map(|()| true)
        });
        let (deleted, closed) = join!(cluster::delete(run), beside);
        deleted?;
        Ok(closed? == Some(true))
    }

    async fn close_exits(&self, site: &Site) -> Result<()> {
        let (nat, endpoints, guard_duty) =
            join!(self.delete(Step::Nat), self.delete(Step::Endpoints), leftovers::guard_duty::clear(self.run, site));
        all([nat, endpoints, guard_duty])
    }

    async fn delete_network(&self, site: &Site, exits_closed: bool) -> Result<()> {
        let run = self.run;
        let cleared = leftovers::clear(run, site).await;
        let cleared = all([cleared, self.delete(Step::NodeSecurityGroups).await]);
        let network = async {
            check_vacant(run, site).await?;
            if !exits_closed {
                self.close_exits(site).await?;
            }
            self.delete(Step::Network).await
        };
        let outcome = all([cleared, network.await]);
        if outcome.is_ok() {
            return self.delete(Step::Last).await;
        }
        // A VPC that we built is its own record, so then the role need not stay.
        let is_spare =
            |it: &Owned| site.vpcs == site.built && Step::of(it) == Step::Last && it.resource.kind != Kind::Vpc;
        all([outcome, self.delete_where(is_spare).await])
    }
}

/// Auto Mode ends its nodes as part of the delete, and a control plane can be routed through the VPC.
fn needs_network(live: &Cluster) -> bool {
    let egress = live.resources_vpc_config().and_then(|config| config.control_plane_egress_mode());
    live.compute_config().and_then(|config| config.enabled()) == Some(true)
        || egress.is_some_and(|mode| mode.as_str() == "CUSTOMER_ROUTED")
}

/// The plan warns and still shows the network's deletes, since only the run can tell who is left by then.
async fn check_vacant(run: &Run, site: &Site) -> Result<()> {
    let tenants = leftovers::tenants(run, site).await?;
    let (Some(names), Some(vpc)) = (listed(&tenants), listed(&site.built)) else { return Ok(()) };
    if run.is_planning() {
        run.warn(format!(
            "the network is kept, NAT and routes included, unless these have left {vpc} by then: {names}"
        ));
        return Ok(());
    }
    let message = format!("the network of cluster \"{}\" is kept, because other things use it", run.identity.cluster);
    Err(Error::new(ErrorKind::Refused, message)
        .because(format!("{vpc} holds {names}"))
        .with_hint("move or delete them, then run the same command; until then, any NAT gateway goes on being billed"))
}

fn all<const N: usize>(outcomes: [Result<()>; N]) -> Result<()> {
    Error::merge(outcomes.into_iter().filter_map(Result::err).collect()).map_or(Ok(()), Err)
}
