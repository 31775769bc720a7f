//! The order. Planning and applying both run exactly this.

mod destroy;
mod prune;
mod sweep;

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, join, try_join};

pub(crate) use destroy::{Target, destroy};

use crate::error::Result;
use crate::event::Stage;
use crate::resources::access::{self, Authorized};
use crate::resources::addons::Addons;
use crate::resources::cluster::{self, Active, Healthy, Submitted};
use crate::resources::network::{self, Network};
use crate::resources::nodes::{self, LaunchedGroup, Prepared};
use crate::resources::{Job, iam, workloads};
use crate::run::Run;
use crate::spec::ClusterSpec;

/// How far a run has come. `proof` can be made only by the check that it stands for.
pub(crate) struct Reached<Proof> {
    pub(crate) job: Job,
    pub(crate) network: Network,
    groups: Vec<Prepared>,
    pub(crate) proof: Proof,
}

impl<Proof> Reached<Proof> {
    pub(crate) fn run(&self) -> Arc<Run> {
        self.job.run.clone()
    }
}

/// Stages are boxed, so that a caller's own future stays small.
type Step<'a, T> = BoxFuture<'a, Result<T>>;

pub(crate) async fn plan(run: Arc<Run>, spec: ClusterSpec) -> Result<()> {
    let stages = async {
        let active = wait_active(start(run.clone(), spec).await?).await?;
        launch_nodes(&authorize(wait_healthy(active).await?).await?).await.map(drop)
    };
    // Reads are shared, so starting these now leaves the stages little to wait for.
    try_join!(stages, sweep::read_ahead(&run)).map(drop)
}

pub(crate) fn start(run: Arc<Run>, spec: ClusterSpec) -> Step<'static, Reached<Submitted>> {
    Box::pin(async move {
        run.enter(Stage::Start);
        let job = Job::begin(run, spec).await?;
        let (network, ()) = try_join!(network::ensure_subnets(&job), cluster::logs::ensure(&job))?;
        let roles = cluster::ensure_roles(&job, &network).await?;
        let proof = cluster::submit(&job, &network, roles).await?;
        Ok(Reached { job, network, groups: Vec::new(), proof })
    })
}

pub(crate) fn wait_active(from: Reached<Submitted>) -> Step<'static, Reached<Active>> {
    Box::pin(async move {
        let Reached { job, network, proof, .. } = from;
        job.enter(Stage::WaitActive);
        let beside = async { try_join!(network::connect(&job, &network), nodes::prepare(&job, &network)) };
        let (proof, ((), groups)) = cluster::wait_active(&job, &network, &proof, beside).await?;
        Ok(Reached { job, network, groups, proof })
    })
}

pub(crate) fn wait_healthy(from: Reached<Active>) -> Step<'static, Reached<Healthy>> {
    Box::pin(async move {
        let Reached { job, network, groups, proof } = from;
        job.enter(Stage::WaitHealthy);
        let proof = cluster::wait_healthy(&job, proof).await?;
        Ok(Reached { job, network, groups, proof })
    })
}

pub(crate) fn authorize(from: Reached<Healthy>) -> Step<'static, Reached<Authorized>> {
    Box::pin(async move {
        let Reached { job, network, groups, proof } = from;
        job.enter(Stage::Authorize);
        let roles = nodes::roles(&groups);
        let (proof, ()) = try_join!(access::authorize(&job, proof.clone(), &roles), iam::oidc::ensure(&job, &proof))?;
        Ok(Reached { job, network, groups, proof })
    })
}

pub(crate) fn launch_nodes(from: &Reached<Authorized>) -> Step<'_, Vec<LaunchedGroup>> {
    Box::pin(async move {
        let Reached { job, network, groups, proof: cluster } = from;
        job.enter(Stage::LaunchNodes);
        // An add-on may use the role of a service account.
        let (addons, ()) =
            try_join!(Addons::read(job, cluster).boxed(), workloads::ensure_identities(job, cluster).boxed())?;
        let nodes = async {
            addons.before_nodes().boxed().await?;
            nodes::launch(job, network, cluster, groups).boxed().await
        };
        let beside = async {
            workloads::fargate::ensure(job, network, cluster).boxed().await?;
            addons.beside_nodes().boxed().await
        };
        let launched = match join!(nodes, beside) {
            (Err(nodes), Err(beside)) => return Err(nodes.and(beside)),
            (nodes, beside) => beside.and(nodes)?,
        };
        addons.after_nodes().boxed().await?;
        prune::remove_unused(job, cluster).boxed().await?;
        iam::trim(job).await?;
        cluster::update::narrow_endpoint(job, cluster).await?;
        Ok(launched)
    })
}
