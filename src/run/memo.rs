//! Reading a list once for all the resources of a run that need it.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use super::{Run, locked};
use crate::error::Result;
use crate::k8s::{Kube, Node};

#[derive(Default)]
pub(super) struct Memo(Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>);

impl Run {
    /// Every Node: once for a whole plan, and afresh while applying. `None` if a plan may not read them.
    pub(crate) async fn nodes(&self, what: &str, kube: &Kube) -> Result<Option<Arc<Vec<Node>>>> {
        if !self.is_planning() {
            return kube.nodes().await.map(Some);
        }
        Ok(self.peek(what, self.once("nodes", kube.nodes())).await?.as_deref().cloned())
    }

    /// What `read` gave the first time that this run asked for `key`, failure included.
    pub(crate) fn once<'a, T: Send + Sync + 'static>(
        &self,
        key: &str,
        read: impl Future<Output = Result<T>> + Send + 'a,
    ) -> BoxFuture<'a, Result<Arc<T>>> {
        let fresh = || Arc::new(OnceCell::<Result<Arc<T>>>::new());
        let key = format!("{key} {}", std::any::type_name::<T>());
        let cell = locked(&self.memo.0).entry(key).or_insert_with(|| fresh()).clone();
        let cell = cell.downcast().unwrap_or_else(|_| fresh());
        Box::pin(async move { cell.get_or_init(|| async { read.await.map(Arc::new) }).await.clone() })
    }
}
