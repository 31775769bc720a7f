//! Reports on live clusters. They need no spec, and work for clusters that eksup did not make.

mod groups;
mod joining;
mod list;
mod report;

use aws_sdk_eks::types::Cluster;
use futures::future::join_all;

pub use list::ClusterList;
pub use report::ClusterStatus;
use report::{Check, Health, Subject};

use crate::aws::{Paged, Read};
use crate::error::Result;
use crate::identity::Identity;
use crate::k8s::{Endpoint, Kube, Node};
use crate::resources::{cluster, eks};
use crate::run::Run;

/// What the Kubernetes API showed, if it could be read.
struct Inside {
    kube: Kube,
    nodes: std::sync::Arc<Vec<Node>>,
}

impl ClusterStatus {
    pub(crate) async fn observe(run: &Run, live: &Cluster) -> Self {
        let mut checks = vec![control_plane(live)];
        if cluster::is_running(live) {
            let nodes = async {
                let (mut checks, inside) = api(run, live).await;
                checks.extend(or_unchecked(Subject::NodeGroup, groups::checks(run, live, inside.as_ref()).await));
                checks
            };
            let (nodes, profiles, addons) = futures::join!(nodes, fargate_profiles(run), addons(run));
            checks.extend(nodes);
            checks.extend(or_unchecked(Subject::FargateProfile, profiles));
            checks.extend(or_unchecked(Subject::Addon, addons));
        }
        Self::new(run, owner_of(live, &run.identity.region), checks)
    }
}

/// `None` if eksup did not make it.
fn owner_of(live: &Cluster, region: &str) -> Option<String> {
    let identity = Identity { cluster: live.name()?.to_owned(), region: region.to_owned(), owner: String::new() };
    identity.mark(&eks::tags(live.tags())).map(|mark| mark.owner)
}

fn or_unchecked(subject: Subject, checks: Result<Vec<Check>>) -> Vec<Check> {
    checks.unwrap_or_else(|error| vec![Check::unchecked(subject, None, &error)])
}

/// One of EKS's health issues, in EKS's words.
fn issue(code: Option<impl AsRef<str>>, message: Option<&str>) -> String {
    format!("{}: {}", code.as_ref().map_or("issue", AsRef::as_ref), message.unwrap_or_default())
}

fn word(status: Option<&impl AsRef<str>>) -> &str {
    status.map_or("UNKNOWN", AsRef::as_ref)
}

fn control_plane(live: &Cluster) -> Check {
    let issues = live.health().into_iter().flat_map(|health| health.issues());
    let status = word(live.status());
    let summary = format!("{status}, Kubernetes {}", live.version().unwrap_or("unknown"));
    Check::new(Subject::ControlPlane, None, Health::of(status), summary)
        .faulted(issues.map(|found| issue(found.code(), found.message())))
}

/// The probe, and then whether the caller is let in.
async fn api(run: &Run, live: &Cluster) -> (Vec<Check>, Option<Inside>) {
    let probe = probe(live).await.unwrap_or_else(|error| Check::unchecked(Subject::Probe, None, &error));
    let mode = cluster::mode_of(live);
    let access = |health, verdict: &str| Check::new(Subject::Access, None, health, format!("{mode}; {verdict}"));
    if probe.health != Health::Good {
        return (vec![probe, access(Health::Unchecked, "the caller's rights are unchecked")], None);
    }
    let inside = async {
        let kube = cluster::connect(run, live)?;
        kube.nodes().await.map(|nodes| Inside { kube, nodes })
    };
    match inside.await {
        Ok(inside) => (vec![probe, access(Health::Good, &format!("{} is let in", run.caller.arn))], Some(inside)),
        Err(error) => {
            let reasons = [Some(error.cause()), error.hint()].into_iter().flatten().map(str::to_owned);
            let verdict = format!("{} cannot list nodes", run.caller.arn);
            (vec![probe, access(Health::Bad, &verdict).faulted(reasons)], None)
        }
    }
}

async fn probe(live: &Cluster) -> Result<Check> {
    let authority = live.certificate_authority().and_then(|authority| authority.data());
    let endpoint = Endpoint::new(live.endpoint().unwrap_or_default(), authority.unwrap_or_default())?;
    let exposure = format!("the endpoint is {}", cluster::exposure_of(live));
    Ok(match endpoint.probe().await? {
        None => Check::new(Subject::Probe, None, Health::Good, format!("/healthz answers; {exposure}")),
        Some(outage) => Check::new(Subject::Probe, None, Health::Bad, endpoint.explain(&outage)).faulted([exposure]),
    })
}

async fn addons(run: &Run) -> Result<Vec<Check>> {
    let (aws, cluster) = (&run.aws, &run.identity.cluster);
    let mut names = aws.eks.list_addons().cluster_name(cluster).all(aws, |page| page.addons).await?;
    names.sort();
    let checks = names.iter().map(|name| async move {
        let addon = match aws.eks.describe_addon().cluster_name(cluster).addon_name(name).find(aws).await {
            Ok(reply) => reply?.addon?,
            Err(error) => return Some(Check::unchecked(Subject::Addon, Some(name), &error)),
        };
        let issues = addon.health().into_iter().flat_map(|health| health.issues());
        let status = word(addon.status());
        let summary = format!("{status}, {}", addon.addon_version().unwrap_or("no version"));
        let check = Check::new(Subject::Addon, Some(name), Health::of(status), summary);
        Some(check.faulted(issues.map(|found| issue(found.code(), found.message()))))
    });
    Ok(join_all(checks).await.into_iter().flatten().collect())
}

async fn fargate_profiles(run: &Run) -> Result<Vec<Check>> {
    let (aws, cluster) = (&run.aws, &run.identity.cluster);
    let list = aws.eks.list_fargate_profiles().cluster_name(cluster);
    let mut names = list.all(aws, |page| page.fargate_profile_names).await?;
    names.sort();
    let checks = names.iter().map(|name| async move {
        let request = aws.eks.describe_fargate_profile().cluster_name(cluster).fargate_profile_name(name);
        let profile = match request.find(aws).await {
            Ok(reply) => reply?.fargate_profile?,
            Err(error) => return Some(Check::unchecked(Subject::FargateProfile, Some(name), &error)),
        };
        let issues = profile.health().into_iter().flat_map(|health| health.issues());
        let status = word(profile.status());
        let check = Check::new(Subject::FargateProfile, Some(name), Health::of(status), status.to_owned());
        Some(check.faulted(issues.map(|found| issue(found.code(), found.message()))))
    });
    Ok(join_all(checks).await.into_iter().flatten().collect())
}
