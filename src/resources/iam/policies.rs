//! A role's policies. Grants come at once; removals wait until nothing can still need them.

use std::collections::{BTreeMap, BTreeSet};

use futures::try_join;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::aws::{Aws, Paged, Read, Write};
use crate::error::Result;
use crate::identity::digest;
use crate::plan::{PENDING, Resource, is_pending};
use crate::policy::{Permissions, same_document};
use crate::resources::Job;
use crate::run::{Run, together};

/// What a live role holds.
#[derive(Default)]
pub(super) struct Attached {
    managed: BTreeSet<String>,
    inline: BTreeMap<String, Value>,
}

/// Policies to take from a role.
pub(crate) struct Surplus {
    role: String,
    managed: BTreeSet<String>,
    inline: BTreeSet<String>,
}

impl Attached {
    pub(super) async fn names(aws: &Aws, role: &str) -> Result<Surplus> {
        let (managed, inline) = try_join!(
            aws.iam.list_attached_role_policies().role_name(role).any(aws, |page| page.attached_policies),
            aws.iam.list_role_policies().role_name(role).any(aws, |page| Some(page.policy_names)),
        )?;
        let managed = managed.into_iter().filter_map(|policy| policy.policy_arn).collect();
        Ok(Surplus { role: role.to_owned(), managed, inline: inline.into_iter().collect() })
    }

    pub(super) async fn read(run: &Run, role: &str) -> Result<Self> {
        let aws = &run.aws;
        let names = Self::names(aws, role).await?;
        let documents = together(
            names.inline.iter().map(|name| aws.iam.get_role_policy().role_name(role).policy_name(name).find(aws)),
        );
        let inline =
            documents.await?.into_iter().flatten().map(|reply| (reply.policy_name, decode(&reply.policy_document)));
        Ok(Self { managed: names.managed, inline: inline.collect() })
    }
}

impl Surplus {
    pub(super) async fn remove(&self, aws: &Aws) -> Result<()> {
        for arn in &self.managed {
            aws.iam.detach_role_policy().role_name(&self.role).policy_arn(arn).delete(aws).await?;
        }
        for name in &self.inline {
            aws.iam.delete_role_policy().role_name(&self.role).policy_name(name).delete(aws).await?;
        }
        Ok(())
    }
}

/// IAM returns documents URL-encoded.
pub(super) fn decode(document: &str) -> Value {
    serde_json::from_str(&percent_decode_str(document).decode_utf8_lossy()).unwrap_or_default()
}

fn summary(document: &Value) -> String {
    let text = document.to_string();
    if is_pending(&text) { PENDING.to_owned() } else { format!("document {}", digest(&text, 8)) }
}

pub(super) async fn grant(job: &Job, role: &Resource, live: Attached, wanted: &Permissions) -> Result<()> {
    let aws = &job.aws;
    let managed: Vec<&String> = wanted.managed.difference(&live.managed).collect();
    let mut inline: Vec<(&String, &Value)> = wanted.inline.iter().collect();
    inline.retain(|(name, document)| !live.inline.get(*name).is_some_and(|live| same_document(live, document)));
    let change = managed.iter().fold(role.update(), |change, arn| change.set("policy", arn));
    let change = inline.iter().fold(change, |change, (name, document)| {
        change.diff(&format!("inline policy {name}"), live.inline.get(*name).map(summary), Some(summary(document)))
    });
    job.edit(change, async {
        // One at a time: IAM refuses changes to a role that overlap.
        for arn in &managed {
            aws.iam.attach_role_policy().role_name(&role.name).policy_arn(*arn).write(aws).await?;
        }
        for (name, document) in &inline {
            let request = aws.iam.put_role_policy().role_name(&role.name).policy_name(*name);
            request.policy_document(document.to_string()).write(aws).await?;
        }
        Ok(())
    })
    .await?;
    job.surplus.lock().await.push(Surplus {
        role: role.name.clone(),
        managed: live.managed.difference(&wanted.managed).cloned().collect(),
        inline: live.inline.keys().filter(|name| !wanted.inline.contains_key(*name)).cloned().collect(),
    });
    Ok(())
}

/// Takes from each role what the spec no longer gives it. By now the CNI has its own role, say.
pub(crate) async fn trim(job: &Job) -> Result<()> {
    let surplus = std::mem::take(&mut *job.surplus.lock().await);
    let none = BTreeSet::new();
    let edits = surplus.iter().map(|surplus| {
        let change = crate::plan::Kind::Role.named(&surplus.role).update();
        let change =
            change.diff_set("policy", &surplus.managed, &none).diff_set("inline policy", &surplus.inline, &none);
        job.edit(change, surplus.remove(&job.aws))
    });
    together(edits).await.map(drop)
}
