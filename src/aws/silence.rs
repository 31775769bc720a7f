//! Keeping other crates' logs out of the host program's.

use std::sync::LazyLock;

use tracing::Dispatch;
use tracing::instrument::{WithDispatch, WithSubscriber};
use tracing::subscriber::NoSubscriber;

/// Unlike `Dispatch::none`, a registered one cannot turn a log statement off for everyone else.
static SILENCE: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(NoSubscriber::new()));

/// The SDK and kube log whole requests and replies, which hold boot data and session tokens.
pub(crate) fn silenced<F: Future>(call: F) -> WithDispatch<F> {
    call.with_subscriber(SILENCE.clone())
}
