//! AWS tags.

use std::collections::BTreeSet;

use super::field::{Field, distinct};

/// AWS allows 50. The rest are kept for eksup's own, EKS's and the autoscaler's.
const MAX_TAGS: usize = 30;
const RESERVED: [(&str, &str); 5] = [
    ("aws:", "AWS"),
    ("eksup:", "eksup"),
    ("alpha.eksctl.io/", "eksctl"),
    ("eksctl.io/", "eksctl"),
    ("eksctl.cluster.k8s.io/", "eksctl"),
];
const SAFE: &str = "letters, digits, spaces and `+-=._:/@`";

/// What every service that we tag accepts.
fn is_safe(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || " +-=._:/@".contains(c))
}

pub(super) fn check_value(field: &Field) {
    field.at_most(256).must_be(&format!("a valid tag value: use {SAFE}"), is_safe);
}

pub(super) fn check(tags: &Field) {
    tags.at_most(MAX_TAGS);
    for (key, tag) in tags.entries() {
        let lower = key.to_lowercase();
        if let Some((prefix, owner)) = RESERVED.iter().find(|(prefix, _)| lower.starts_with(prefix)) {
            tag.refuse(format!("keys that start with `{prefix}` are reserved for {owner}"));
        } else if !(1..=128).contains(&key.chars().count()) || !is_safe(key) {
            tag.refuse(format!("a tag's key is 1 to 128 {SAFE}"));
        }
        check_value(&tag);
    }
    // IAM takes keys that differ only in case for the same key.
    distinct(tags.entries().into_iter().map(|(key, tag)| (key.to_lowercase(), tag)));
}

/// For a resource that gets the cluster's tags as well.
pub(super) fn check_with_clusters(tags: &Field) {
    check(tags);
    let Some(shared) = tags.file().metadata.tags.as_ref().filter(|shared| shared.len() <= MAX_TAGS) else {
        return;
    };
    let mut keys: BTreeSet<&str> = shared.keys().map(String::as_str).collect();
    for (key, tag) in tags.entries() {
        if let Some(other) = shared.keys().find(|other| *other != key && other.eq_ignore_ascii_case(key)) {
            tag.refuse(format!("differs only in case from `{other}` in metadata.tags, which IAM refuses"));
        }
        keys.insert(key);
    }
    if keys.len() > MAX_TAGS {
        tags.refuse(format!("makes {} tags together with metadata.tags; the limit is {MAX_TAGS}", keys.len()));
    }
}
