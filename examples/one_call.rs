//! Creates a cluster with one call. It stays, and bills, until `eksup down --name shop --region us-west-2`.
//!
//! Try it on the local AWS: `localstack/run cargo run --example one_call`.

use eksup::{ClusterSpec, ManagedNodeGroup, Provisioner};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), eksup::Error> {
    let spec = ClusterSpec::builder("shop")
        .region("us-west-2")
        .managed_node_group(ManagedNodeGroup::new("general").instance_type("m6i.large").size(2..=6))
        .build()?;

    let eks = Provisioner::from_env().await?.on_event(|event| eprintln!("{event}"));
    let plan = eks.plan(&spec).await?;
    println!("{plan}");
    let cluster = eks.apply(plan).await?;
    println!("{cluster}");
    Ok(())
}
