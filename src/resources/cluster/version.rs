//! Which Kubernetes version the cluster is to run, and whether it is safe to go there.

use aws_sdk_eks::types::{
    Category, Cluster, ClusterVersionInformation, InsightStatusValue, InsightsFilter, VersionStatus,
};

use super::{connect, is_running};
use crate::aws::{Paged, required};
use crate::error::Result;
use crate::plan::listed;
use crate::resources::nodes::managed;
use crate::resources::{Job, text};
use crate::run::{Run, refusal};
use crate::spec::{ClusterSpec, SupportType};

const FIELD: &str = "metadata.version";
/// How many minor versions a kubelet may trail the control plane.
const SKEW: u32 = 3;

/// The minor number of `1.35`, `1.35.2-20261201` or `v1.35.2-eks-1a2b`.
pub(in crate::resources) fn minor(version: &str) -> Option<u32> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

async fn offered(run: &Run) -> Result<Vec<ClusterVersionInformation>> {
    let mut versions = run.aws.eks.describe_cluster_versions().all(&run.aws, |page| page.cluster_versions).await?;
    versions.retain(|version| version.version_status() != Some(&VersionStatus::Unsupported));
    Ok(versions)
}

pub(in crate::resources) async fn target(run: &Run, spec: &ClusterSpec, live: Option<&Cluster>) -> Result<String> {
    let live = live.and_then(Cluster::version);
    match (spec.file().pinned_version(), live) {
        (Some(stated), Some(live)) if stated != live => {
            let next = minor(live).map(|minor| format!("1.{}", minor.saturating_add(1))).unwrap_or_default();
            let (message, hint) = match minor(stated) < minor(live) {
                true => (format!("the cluster runs {live}, and eksup does not downgrade"), format!("set it to {live}")),
                false => (
                    format!("EKS upgrades one minor version at a time, and the cluster runs {live}"),
                    format!("go to {next} first"),
                ),
            };
            if stated == next { Ok(next) } else { Err(refusal(spec.problem(FIELD, message).with_hint(hint))) }
        }
        (Some(version), _) | (None, Some(version)) => Ok(version.to_owned()),
        (None, None) => {
            let newest =
                spec.file().metadata.version.as_deref().is_some_and(|word| word.eq_ignore_ascii_case("latest"));
            run.choose("version", async {
                let rank = |offer: &ClusterVersionInformation| {
                    (offer.default_version && !newest, offer.cluster_version().and_then(minor))
                };
                let best = offered(run).await?.into_iter().max_by_key(rank);
                required(best.and_then(|offer| offer.cluster_version), "a Kubernetes version")
            })
            .await
        }
    }
}

pub(super) async fn check_creatable(job: &Job) -> Result<()> {
    let Some(version) = job.file().pinned_version() else { return Ok(()) };
    let offers = offered(job).await?;
    match offers.iter().find(|offer| offer.cluster_version() == Some(version)) {
        Some(offer) if offer.version_status() == Some(&VersionStatus::ExtendedSupport) => {
            let message = format!("Kubernetes {version} is in extended support");
            if job.file().upgrade_policy.support_type == Some(SupportType::Standard) {
                return job.refuse_at("upgradePolicy.supportType", message, "use EXTENDED, or a newer version");
            }
            job.warn(format!("{message}, which costs more"));
            Ok(())
        }
        Some(_) => Ok(()),
        None => {
            let choices = listed(offers.iter().filter_map(|offer| offer.cluster_version())).unwrap_or_default();
            job.refuse_at(FIELD, format!("EKS does not offer Kubernetes {version}"), format!("choose among {choices}"))
        }
    }
}

pub(super) async fn check_upgrade(job: &Job, live: &Cluster) -> Result<()> {
    job.check("the Kubernetes version", check_creatable(job)).await?;
    if !is_running(live) {
        return job.refuse_at(FIELD, "the cluster is still being created", "let it finish at its first version");
    }
    futures::try_join!(job.check("EKS's upgrade insights", check_insights(job)), check_nodes(job, live)).map(drop)
}

async fn check_insights(job: &Job) -> Result<()> {
    let filter =
        InsightsFilter::builder().categories(Category::UpgradeReadiness).kubernetes_versions(&job.version).build();
    let request = job.aws.eks.list_insights().cluster_name(job.name()).filter(filter);
    for insight in request.all(&job.aws, |page| page.insights).await? {
        let Some(status) = insight.insight_status() else { continue };
        let message = format!("EKS's upgrade insight \"{}\" says: {}", text(insight.name()), text(status.reason()));
        match status.status() {
            Some(InsightStatusValue::Error) if job.file().metadata.force_update_version != Some(true) => {
                job.refuse_disruption(job.problem(FIELD, message, "mend that and refresh the insights"))?;
            }
            Some(InsightStatusValue::Error | InsightStatusValue::Warning) => job.warn(message),
            _ => {}
        }
    }
    Ok(())
}

async fn check_nodes(job: &Job, live: &Cluster) -> Result<()> {
    let (current, target) = (text(live.version()), minor(&job.version).unwrap_or_default());
    let catch_up = format!("run `up` at {current} first, so that they catch up");
    for group in
        managed::all(job).await?.iter().filter(|group| group.version().is_some_and(|version| version != current))
    {
        let message = format!("node group \"{}\" still runs {}", text(group.nodegroup_name()), text(group.version()));
        job.refuse_at(FIELD, message, &catch_up)?;
    }
    if job.options.skip_kubernetes {
        job.unchecked("that every node stays within the version skew");
        return Ok(());
    }
    let kube = connect(job, live)?;
    let nodes = job.nodes("that every node stays within the version skew", &kube).await?.unwrap_or_default();
    for node in nodes.iter() {
        let Some(kubelet) = minor(&node.kubelet_version) else { continue };
        let group = node.labels.get("alpha.eksctl.io/nodegroup-name");
        let is_listed =
            job.file().node_groups.iter().any(|listed| Some(&listed.name) == group && listed.custom_image().is_none());
        let runs = format!("node {} runs {}", node.name, node.kubelet_version);
        if kubelet.saturating_add(SKEW) < target {
            job.refuse_at(FIELD, format!("{runs}, too old for {}", job.version), "upgrade or remove it first")?;
        } else if is_listed && Some(kubelet) < minor(&current) {
            job.refuse_at(FIELD, format!("{runs}, behind the control plane"), &catch_up)?;
        }
    }
    if !job.file().fargate_profiles.is_empty() {
        job.note("Fargate pods keep their Kubernetes version until they are restarted");
    }
    Ok(())
}
