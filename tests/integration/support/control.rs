//! The emulator's control API, which docs/emulator.md describes.

use std::sync::LazyLock;

use serde_json::Value;

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_idle_connections(0);
    config.timeout_global(Some(super::PATIENCE)).build().into()
});

/// A URL that `localstack/run` set. Anything else could be real AWS, so it fails the test.
pub fn local_url(variable: &str) -> String {
    let url = std::env::var(variable).unwrap_or_default();
    assert!(url.starts_with("http://127.0.0.1:"), "these tests need the local AWS: run `localstack/run cargo test`");
    url
}

/// The reply, or `{code, message}` for a refusal.
pub fn request(method: &str, path: &str, body: &Value) -> Result<Value, Value> {
    let url = format!("{}{path}", local_url("EKSUP_TEST_CONTROL"));
    let request = http::Request::builder().method(method).uri(url);
    let sent = match method {
        "GET" | "DELETE" => AGENT.run(request.body(()).unwrap()),
        _ => AGENT.run(request.body(body.to_string()).unwrap()),
    };
    let unanswered = |error: ureq::Error| serde_json::json!({"code": "NoAnswer", "message": error.to_string()});
    let mut response = sent.map_err(unanswered)?;
    let bytes = response.body_mut().with_config().limit(u64::MAX).read_to_vec().map_err(unanswered)?;
    let reply = serde_json::from_slice(&bytes).unwrap();
    if response.status().is_success() { Ok(reply) } else { Err(reply) }
}
