//! A region's clusters.

use std::fmt;

use serde::Serialize;

use super::{owner_of, word};
use crate::aws::{Aws, Paged, Read};
use crate::error::{ErrorKind, Result};
use crate::event::versioned_json;
use crate::run::together;

/// What [`Provisioner::list`](crate::Provisioner::list) found. `Display` gives a table.
#[derive(Clone, Debug)]
pub struct ClusterList(Report);

#[derive(Clone, Debug, Serialize)]
struct Report {
    region: String,
    account: String,
    clusters: Vec<Entry>,
}

/// It has only a name if the caller may not describe the cluster.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    status: Option<String>,
    kubernetes_version: Option<String>,
    /// Whether eksup made it.
    ours: Option<bool>,
    owner: Option<String>,
}

impl ClusterList {
    pub(crate) async fn observe(aws: &Aws) -> Result<Self> {
        let account = aws.caller().await?.account;
        let mut names = aws.eks.list_clusters().all(aws, |page| page.clusters).await?;
        names.sort();
        let entries = together(names.into_iter().map(|name| entry(aws, name))).await?;
        Ok(Self(Report { region: aws.region.clone(), account, clusters: entries.into_iter().flatten().collect() }))
    }

    /// Every cluster's name, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.clusters.iter().map(|entry| entry.name.as_str())
    }

    /// The list as one line of versioned JSON.
    pub fn to_json(&self) -> String {
        versioned_json("list", &self.0)
    }
}

/// `None` if it was deleted meanwhile.
async fn entry(aws: &Aws, name: String) -> Result<Option<Entry>> {
    let reply = match aws.eks.describe_cluster().name(&name).find(aws).await {
        Err(error) if error.kind() == ErrorKind::Access => return Ok(Some(Entry { name, ..Entry::default() })),
        reply => reply?,
    };
    Ok(reply.and_then(|reply| reply.cluster).map(|live| {
        let owner = owner_of(&live, &aws.region);
        let status = Some(word(live.status()).to_owned());
        Entry { name, status, kubernetes_version: live.version, ours: Some(owner.is_some()), owner }
    }))
}

impl fmt::Display for ClusterList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { region, account, clusters } = &self.0;
        if clusters.is_empty() {
            return write!(f, "No clusters in {region}, account {account}.");
        }
        let width = self.names().map(str::len).max().unwrap_or_default().max("NAME".len());
        write!(f, "Clusters in {region}, account {account}\n\n{:width$}  STATUS    VERSION  MADE BY", "NAME")?;
        for Entry { name, status, kubernetes_version, ours, owner } in clusters {
            let maker = match (ours, owner) {
                (_, Some(owner)) => format!("eksup, owner \"{owner}\""),
                (Some(_), None) => "something else".to_owned(),
                (None, None) => "(eks:DescribeCluster is denied)".to_owned(),
            };
            let [status, version] = [status, kubernetes_version].map(|cell| cell.as_deref().unwrap_or("-"));
            write!(f, "\n{name:width$}  {status:8}  {version:7}  {maker}")?;
        }
        Ok(())
    }
}
