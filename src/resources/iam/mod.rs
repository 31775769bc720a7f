//! Roles, instance profiles and the OIDC provider.

pub(crate) mod oidc;
mod policies;
pub(crate) mod profile;
pub(crate) mod role;

use aws_sdk_iam::types::Tag;

pub(crate) use policies::{Surplus, trim};
pub(super) use role::RoleWant;

use crate::identity::Tags;

fn tags(live: &[Tag]) -> Tags {
    live.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()
}

fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    // A tag with both members always builds.
    Some(tags.iter().filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok()).collect())
}

/// Plans or makes the change to a resource's tags. IAM has a pair of calls for each kind.
macro_rules! retag {
    ($job:ident, $resource:expr, $live:expr, $wanted:expr, $untag:ident / $tag:ident.$key:ident($id:expr)) => {{
        let (aws, edit) = (&$job.aws, crate::identity::TagEdit::between($live, $wanted));
        $job.edit($resource.update().retag($live, &edit), async {
            if !edit.remove.is_empty() {
                aws.iam.$untag().$key($id).set_tag_keys(Some(edit.remove.clone())).write(aws).await?;
            }
            if !edit.put.is_empty() {
                aws.iam.$tag().$key($id).set_tags(super::tag_list(&edit.put)).write(aws).await?;
            }
            Ok(())
        })
        .await
    }};
}

use retag;
