//! Logs on standard error, for `-v` and `RUST_LOG`.

use tracing::{Level, Metadata};
use tracing_subscriber::filter::{FilterExt, Targets, filter_fn};
use tracing_subscriber::layer::{Layer, SubscriberExt};

/// Returns whether anything may be logged.
pub fn start(verbosity: u8) -> bool {
    let wanted = match verbosity {
        0 => match std::env::var("RUST_LOG").ok().filter(|list| !list.is_empty()).map(|list| list.parse()) {
            Some(Ok(targets)) => targets,
            _ => return false,
        },
        1 => Targets::new().with_default(Level::DEBUG),
        _ => Targets::new().with_default(Level::TRACE),
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(console::colors_enabled_stderr())
        // It would report a closed pipe with `eprintln!`, which panics.
        .log_internal_errors(false)
        .with_filter(filter_fn(is_shown).and(wanted));
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines)).is_ok()
}

/// The SDK, kube and hyper log tokens, keys and boot data, so no setting lets their lines through.
/// The library's own lines at INFO repeat its events, which the progress already shows.
fn is_shown(metadata: &Metadata<'_>) -> bool {
    metadata.target().split("::").next() == Some("eksup") && *metadata.level() != Level::INFO
}
