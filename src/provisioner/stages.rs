//! One handle for each stage. Each is the only way to the next.

use std::fmt;
use std::sync::Arc;

use super::cluster::Doorway;
use super::{AwsOptions, Cluster};
use crate::aws::Token;
use crate::error::Result;
use crate::kubeconfig::Kubeconfig;
use crate::resources::access::Authorized;
use crate::resources::cluster::{Active, Healthy, Submitted};
use crate::run::Run;
use crate::spec::ClusterSpec;
use crate::workflow::{self, Reached};

/// EKS has been asked for the cluster, or already has it.
///
/// Nodes cannot be launched yet:
///
/// ```compile_fail,E0599
/// async fn early(cluster: eksup::PendingCluster) {
///     cluster.launch_nodes().await;
/// }
/// ```
///
/// ```
/// async fn in_order(cluster: eksup::PendingCluster) -> Result<eksup::Cluster, eksup::Error> {
///     cluster.wait_active().await?.wait_healthy().await?.authorize().await?.launch_nodes().await
/// }
/// ```
#[must_use = "call `wait_active` to go on, or `stop`"]
pub struct PendingCluster {
    reached: Reached<Submitted>,
    options: AwsOptions,
}

/// The control plane is `ACTIVE`, at the spec's version and settings.
///
/// Nodes cannot be launched yet:
///
/// ```compile_fail,E0599
/// async fn early(cluster: eksup::ActiveCluster) {
///     cluster.launch_nodes().await;
/// }
/// ```
///
/// ```
/// async fn in_order(cluster: eksup::ActiveCluster) -> Result<eksup::Cluster, eksup::Error> {
///     cluster.wait_healthy().await?.authorize().await?.launch_nodes().await
/// }
/// ```
#[must_use = "call `wait_healthy` to go on, or `stop`"]
pub struct ActiveCluster {
    reached: Reached<Active>,
    doorway: Doorway,
}

/// The API server has answered `/healthz`, over TLS that the cluster's own CA vouches for.
///
/// Nodes cannot be launched yet:
///
/// ```compile_fail,E0599
/// async fn early(cluster: eksup::HealthyCluster) {
///     cluster.launch_nodes().await;
/// }
/// ```
///
/// ```
/// async fn in_order(cluster: eksup::HealthyCluster) -> Result<eksup::Cluster, eksup::Error> {
///     cluster.authorize().await?.launch_nodes().await
/// }
/// ```
#[must_use = "call `authorize` to go on, or `stop`"]
pub struct HealthyCluster {
    reached: Reached<Healthy>,
    doorway: Doorway,
}

/// People and nodes may use the Kubernetes API. This is the place to install your own CNI.
#[must_use = "call `launch_nodes` to go on, or `stop`"]
pub struct AuthorizedCluster {
    reached: Reached<Authorized>,
    doorway: Doorway,
}

impl PendingCluster {
    pub(super) async fn start(run: Arc<Run>, spec: ClusterSpec, options: AwsOptions) -> Result<Self> {
        Ok(Self { reached: or_finish(run.clone(), workflow::start(run, spec)).await?, options })
    }

    /// Waits for the control plane and changes its settings, while NAT and the nodes' roles are built.
    ///
    /// # Errors
    ///
    /// If the cluster fails, or is not `ACTIVE` by the deadline.
    pub async fn wait_active(self) -> Result<ActiveCluster> {
        let reached = or_finish(self.reached.run(), workflow::wait_active(self.reached)).await?;
        Ok(ActiveCluster { doorway: Doorway::new(&reached.job, &reached.proof, self.options), reached })
    }
}

impl ActiveCluster {
    /// Probes `/healthz` until it answers, trusting only the cluster's CA.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Timeout`](crate::ErrorKind::Timeout), with the last cause: DNS, a refused or
    /// silent connection, a bad certificate or a bad status.
    pub async fn wait_healthy(self) -> Result<HealthyCluster> {
        let reached = or_finish(self.reached.run(), workflow::wait_healthy(self.reached)).await?;
        Ok(HealthyCluster { reached, doorway: self.doorway })
    }
}

impl HealthyCluster {
    /// Writes access entries, merges aws-auth, and registers the OIDC provider.
    ///
    /// # Errors
    ///
    /// If AWS or Kubernetes refuses, or someone else's aws-auth does not map the nodes in time.
    pub async fn authorize(self) -> Result<AuthorizedCluster> {
        let reached = or_finish(self.reached.run(), workflow::authorize(self.reached)).await?;
        Ok(AuthorizedCluster { reached, doorway: self.doorway })
    }
}

impl AuthorizedCluster {
    /// Installs add-ons, launches or rolls every group, waits for Ready nodes, and prunes.
    ///
    /// # Errors
    ///
    /// With AWS's reason for each group that failed. One group's failure stops no other.
    pub async fn launch_nodes(self) -> Result<Cluster> {
        let outcome = workflow::launch_nodes(&self.reached).await;
        self.reached.job.finish().await;
        Ok(Cluster::new(&self.reached, self.doorway, outcome?))
    }
}

/// A run that fails gives its lease back.
async fn or_finish<T>(run: Arc<Run>, stage: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = stage.await;
    if outcome.is_err() {
        run.finish().await;
    }
    outcome
}

macro_rules! stages {
    ($($handle:ident),*) => {$(
        impl $handle {
            /// The cluster's name.
            pub fn name(&self) -> &str {
                &self.reached.job.identity.cluster
            }

            /// The cluster's region.
            pub fn region(&self) -> &str {
                &self.reached.job.identity.region
            }

            /// Ends the run here, and gives the lease back. A dropped handle's lease lapses within a minute.
            pub async fn stop(self) {
                self.reached.job.finish().await;
            }
        }

        impl fmt::Debug for $handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($handle)).field("name", &self.name()).finish_non_exhaustive()
            }
        }
    )*};
}

macro_rules! doorways {
    ($($handle:ident),*) => {$(
        impl $handle {
            /// The cluster's ARN.
            pub fn arn(&self) -> &str {
                &self.doorway.arn
            }

            /// The API server's URL.
            pub fn endpoint(&self) -> &str {
                &self.doorway.endpoint
            }

            /// The cluster's CA bundle: PEM, in base64, as a kubeconfig holds it.
            pub fn certificate_authority(&self) -> &str {
                &self.doorway.certificate_authority
            }

            /// A fresh token for the Kubernetes API.
            ///
            /// # Errors
            ///
            /// If there are no credentials to sign it with.
            pub async fn token(&self) -> Result<Token> {
                self.doorway.token().await
            }

            /// The cluster's entries for a kubeconfig.
            pub fn kubeconfig(&self) -> Kubeconfig {
                self.doorway.kubeconfig()
            }
        }
    )*};
}

stages!(PendingCluster, ActiveCluster, HealthyCluster, AuthorizedCluster);
doorways!(ActiveCluster, HealthyCluster, AuthorizedCluster, Cluster);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DestroyPlan, Plan, Provisioner};

    /// The compiler makes this assertion, for the calls and for all that they hold.
    #[expect(dead_code)]
    fn public_futures_are_send(eks: Provisioner, spec: ClusterSpec, plan: Plan, down: DestroyPlan) -> impl Send {
        async move {
            let cluster = eks.apply(plan).await?;
            let _ = (cluster.token().await?, Provisioner::from_env().await?, eks.plan(&spec).await?);
            let _ = eks.plan_destroy(&spec).await?;
            eks.destroy(down).await
        }
    }
}
