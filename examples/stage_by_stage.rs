//! Creates a cluster one stage at a time, looks at it, and deletes it again.
//!
//! Try it on the local AWS: `localstack/run cargo run --example stage_by_stage`.

use std::time::Duration;

use eksup::{ClusterSpec, LifecycleHook, Provisioner, SelfManagedNodeGroup};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), eksup::Error> {
    let drain = LifecycleHook::on_terminate("drain").heartbeat(Duration::from_secs(300));
    let spec = ClusterSpec::builder("stage-by-stage")
        .region("us-west-2")
        .self_managed_node_group(SelfManagedNodeGroup::new("batch").size(1..=3).lifecycle_hook(drain))
        .build()?;

    let eks = Provisioner::from_env().await?;
    let pending = eks.start(eks.plan(&spec).await?).await?;

    let active = pending.wait_active().await?;
    println!("ACTIVE at {}", active.endpoint());

    let healthy = active.wait_healthy().await?;
    println!("/healthz answers");

    // No node exists yet, and the API is open: this is the place to install your own CNI.
    let authorized = healthy.authorize().await?;
    println!("{}", authorized.kubeconfig().to_yaml());

    let cluster = authorized.launch_nodes().await?;
    println!("{cluster}\n\n{}", eks.status(&spec).await?);

    eks.destroy(eks.plan_destroy(&spec).await?).await?;
    println!("deleted");
    Ok(())
}
