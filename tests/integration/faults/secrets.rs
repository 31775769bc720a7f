//! No key, token or boot data in anything that eksup says.

use std::sync::{Arc, Mutex};

use super::SMALL;
use crate::support::*;

const IN_BOOT_DATA: &str = "correct-horse-battery";

fn file(revision: u32) -> String {
    let secret = format!("{IN_BOOT_DATA}-{revision}");
    let group = |name: &str| {
        json!([{
            "name": name,
            "desiredCapacity": 1,
            "preBootstrapCommands": [format!("login --password {secret}")],
            "files": [{"path": "/etc/secret", "content": secret}],
        }])
    };
    merged(&[SMALL, &json!({"managedNodeGroups": group("general"), "nodeGroups": group("batch")}).to_string()])
}

#[track_caller]
fn assert_no_secret(aws: &Account, said: &str) {
    let keys = &aws.principal;
    let mut secrets = vec![keys.secret_access_key.clone(), keys.session_token.clone().unwrap()];
    secrets.extend([IN_BOOT_DATA, "k8s-aws-v1", "Signature="].map(str::to_owned));
    for request in aws.calls().params("CreateLaunchTemplate*") {
        secrets.push(text(&request["LaunchTemplateData"]["UserData"])[..24].to_owned());
    }
    for secret in secrets {
        let leak = said.lines().find(|line| line.contains(&secret));
        assert!(leak.is_none(), "{secret} is in: {:.600}", leak.unwrap_or_default());
    }
}

#[tokio::test]
async fn nothing_that_the_library_or_the_command_says_holds_a_secret() {
    let aws = Account::new().acting_as(json!({"name": "deployer", "kind": "role"}));

    // A host program that logs everything, the SDK and the HTTP stack included.
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(log.reopen().unwrap());
    let logging = tracing::subscriber::set_default(subscriber.finish());
    let events = Arc::new(Mutex::new(String::new()));
    let sink = events.clone();
    let eks = aws.provisioner().on_event(move |event| sink.lock().unwrap().push_str(&format!("{event:?}\n")));
    let spec = aws.spec(&file(1));
    let plan = eks.plan(&spec).await.unwrap();
    let mut said = format!("{eks:?}\n{spec:?}\n{plan:?}\n{plan}\n{}\n", plan.to_json());
    let healthy = eks.start(plan).await.unwrap().wait_active().await.unwrap().wait_healthy().await.unwrap();
    said += &format!("{healthy:?}\n{:?}\n", healthy.token().await.unwrap());
    let cluster = healthy.authorize().await.unwrap().launch_nodes().await.unwrap();
    said += &format!("{cluster:?}\n{cluster}\n{}\n{}", cluster.to_json(), events.lock().unwrap());
    drop(logging);
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.contains("CreateLaunchTemplate"), "eksup's own log is missing");
    assert_no_secret(&aws, &(said + &log));

    aws.file(&file(2));
    let run = |arguments: &str| {
        let outcome = Running::start(aws.command(&format!("{arguments} -vvv")).env("RUST_LOG", "trace")).wait();
        assert_no_secret(&aws, &outcome.to_string());
        outcome
    };
    run("plan -f cluster.yaml").ok().says(&["rolls 1 node"]);
    aws.fault(json!({"action": "CreateLaunchTemplateVersion", "kind": "deny", "times": 1}));
    run("up -f cluster.yaml --yes -o json").exits(1);
    run("up -f cluster.yaml --yes").ok();
    run("status --name demo").ok();
    assert_no_secret(&aws, &std::fs::read_to_string(aws.path("kubeconfig")).unwrap());
}
