//! `token`, `kubeconfig`, and what logs may show.

use crate::support::*;

#[test]
fn token_is_an_exec_credential_that_took_no_call() {
    let aws = Account::new();
    let credential = aws.eksup("token --name anyones").ok().json();
    assert_eq!(credential["kind"], "ExecCredential");
    assert_eq!(credential["apiVersion"], "client.authentication.k8s.io/v1beta1");
    assert!(text(&credential["status"]["token"]).starts_with("k8s-aws-v1."));
    let expiry = humantime::parse_rfc3339(&text(&credential["status"]["expirationTimestamp"])).unwrap();
    assert!(expiry > std::time::SystemTime::now());

    let v1 = json!({"apiVersion": "client.authentication.k8s.io/v1"});
    let asked = Running::start(aws.command("token --name anyones").env("KUBERNETES_EXEC_INFO", v1.to_string()));
    assert_eq!(asked.wait().ok().json()["apiVersion"], v1["apiVersion"]);
    assert!(aws.calls().is_empty());
    aws.eksup("token --name anyones --profile absent").fails(&["cannot load AWS credentials", "profile \"absent\""]);
}

#[test]
fn kubeconfig_pins_the_profile_and_goes_with_its_cluster() {
    let owner = Account::new();
    let Principal { access_key_id, secret_access_key, .. } = &owner.principal;
    let profile = format!("[prod]\naws_access_key_id={access_key_id}\naws_secret_access_key={secret_access_key}\n");
    owner.write("aws-credentials", profile);
    owner.write("kubeconfig", "kind: Config\nclusters: [{name: neighbour, cluster: {}}]");
    let kubeconfig = || std::fs::read_to_string(owner.path("kubeconfig")).unwrap();

    // The environment holds the keys of someone whom the cluster does not know.
    let aws = owner.acting_as(json!({"name": "stranger", "kind": "user"}));
    aws.file("managedNodeGroups: [{name: general, desiredCapacity: 1, preBootstrapCommands: [echo swordfish]}]");
    let up = Running::start(aws.command("up -f cluster.yaml --yes --profile prod").env("RUST_LOG", "trace")).wait();
    let up =
        up.ok().says(&["CreateCluster"]).never_says(&[access_key_id, secret_access_key, "k8s-aws-v1", "swordfish"]);
    up.never_says(&["aws_smithy", "aws_config", "aws_sigv4", "kube_client", "hyper", "rustls"]);
    aws.kubectl("get nodes").ok().says(&[" Ready "]);

    aws.eksup("kubeconfig --name demo").ok().says(&["is the current context"]);
    aws.kubectl("get nodes").fails(&["logged in"]);
    let mut ambient = aws.command("kubeconfig --name demo");
    ambient.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY").env("AWS_PROFILE", "prod");
    Running::start(&mut ambient).wait().ok();
    aws.kubectl("get nodes").ok();

    let (before, role) = (kubeconfig(), format!("arn:aws:iam::{}:role/ops", aws.id));
    aws.eksup(&format!("kubeconfig --name demo --print --role-arn {role}")).ok().says(&["--role-arn", &role]);
    aws.eksup("kubeconfig --name other").fails(&["no cluster \"other\" in us-west-2", "eksup list"]);
    assert_eq!(kubeconfig(), before);

    owner.down().says(&["Removed its context"]);
    assert!(kubeconfig().contains("neighbour") && !kubeconfig().contains("demo"), "{}", kubeconfig());
}
