//! Moving pods off a node through the eviction API, which honours disruption budgets.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{EvictParams, ListParams};
use kube::{Api, ResourceExt};

use super::{CONFLICT, Kube, NOT_FOUND, Verb};
use crate::error::Result;

impl Kube {
    /// Asks each pod on `node` to leave, once. Returns why each one that is still there is.
    ///
    /// A node that is not `ready` has no kubelet to finish a deletion, so its pods count as
    /// gone once they are told to go.
    pub(crate) async fn evict_pods(&self, node: &str, ready: bool) -> Result<Vec<String>> {
        let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let pods = self.list(&format!("list the pods of node {node}"), Api::<Pod>::all, on_node).await?;
        let mut remaining = Vec::new();
        for pod in pods.iter().filter(|pod| must_leave(pod)) {
            let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
            let refusal = match pod.metadata.deletion_timestamp {
                Some(_) => None,
                None => self.evict(&namespace, &name).await?,
            };
            match refusal {
                Some(reason) => remaining.push(format!("pod {namespace}/{name} cannot be evicted: {reason}")),
                None if ready => remaining.push(format!("pod {namespace}/{name} is shutting down")),
                None => {}
            }
        }
        Ok(remaining)
    }

    /// Returns the API server's reason for refusing, which names the budget.
    async fn evict(&self, namespace: &str, name: &str) -> Result<Option<String>> {
        let evicted = self
            .call(Verb::Evict, &format!("evict pod {namespace}/{name}"), |client| {
                Box::pin(
                    async move { Api::<Pod>::namespaced(client, namespace).evict(name, &EvictParams::default()).await },
                )
            })
            .await;
        match evicted {
            Ok(_) => Ok(None),
            Err(error) if error.code() == NOT_FOUND => Ok(None),
            // 500 is the answer for a pod under two budgets.
            Err(error) if ["429", "500", CONFLICT].contains(&error.code()) => Ok(Some(error.cause().to_owned())),
            Err(error) => Err(error),
        }
    }
}

/// Daemons and static pods belong to the node, and finished pods hold nothing.
fn must_leave(pod: &Pod) -> bool {
    let daemon = pod.owner_references().iter().any(|owner| owner.kind == "DaemonSet");
    let mirror = pod.annotations().contains_key("kubernetes.io/config.mirror");
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    !daemon && !mirror && !matches!(phase, Some("Succeeded" | "Failed"))
}
