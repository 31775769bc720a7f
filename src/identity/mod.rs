//! How eksup marks, names and recognises what is its own.
//!
//! Tags, records and names are the storage format: changing one orphans live clusters.

mod names;
mod principal;
mod record;
mod tags;

pub(crate) use names::{Part, digest, successor_name};
pub(crate) use principal::{Caller, arn_name, principal_key, without_path};
pub(crate) use record::Record;
pub(crate) use tags::{TagEdit, Tags, key, user_tags};

/// Whose resources a run is about.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) cluster: String,
    pub(crate) region: String,
    pub(crate) owner: String,
}

/// What eksup's tags say of a resource of this cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) owner: String,
    pub(crate) part: Part,
}

impl Identity {
    /// The one ownership check: exact tags, never a name or a prefix.
    pub(crate) fn mark(&self, tags: &Tags) -> Option<Mark> {
        let is = |key: &str, value: &str| tags.get(key).is_some_and(|found| found == value);
        // Tags get copied, so those of another tool's stack outrank ours.
        let claimed =
            tags.keys().any(|key| key == "aws:cloudformation:stack-name" || key == "alpha.eksctl.io/cluster-name");
        if claimed || !is(key::CLUSTER, &self.cluster) || !is(key::REGION, &self.region) {
            return None;
        }
        Some(Mark { owner: tags.get(key::OWNER)?.clone(), part: Part::from_tag(tags.get(key::ID)?) })
    }

    /// Whether these tags are those of this owner's `part`.
    pub(crate) fn owns(&self, tags: &Tags, part: &Part) -> bool {
        self.mark(tags).is_some_and(|mark| mark.owner == self.owner && mark.part == *part)
    }

    /// `user`'s tags, the record of their keys, and our mark.
    pub(crate) fn tags(&self, part: &Part, user: &Tags) -> Tags {
        let mut tags = user.clone();
        if !user.is_empty() {
            tags.insert(key::TAGS.to_owned(), Record::of(user.keys()).to_string());
        }
        let mark = [
            (key::CLUSTER, self.cluster.as_str()),
            (key::REGION, &self.region),
            (key::OWNER, &self.owner),
            (key::ID, part.as_str()),
            (key::FORMAT, "1"),
        ];
        tags.extend(mark.map(|(key, value)| (key.to_owned(), value.to_owned())));
        tags
    }

    /// The tag by which Kubernetes' AWS controllers know the cluster.
    pub(crate) fn kubernetes_tag(&self) -> String {
        format!("kubernetes.io/cluster/{}", self.cluster)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(cluster: &str, region: &str, owner: &str) -> Identity {
        Identity { cluster: cluster.into(), region: region.into(), owner: owner.into() }
    }

    /// Live clusters carry these. A change here needs a migration.
    #[test]
    fn tags_and_names_are_pinned() {
        let shop = identity("shop", "us-west-2", "default");
        let general = Part::managed_group("general");
        let tags = shop.tags(&general, &Tags::from([("team".into(), "web".into())]));
        let lines: Vec<String> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
        insta::assert_snapshot!(format!(
            "{}\n{}\n{}\n{}\n{}",
            lines.join("\n"),
            shop.name(&general),
            shop.name(&Part::CLUSTER),
            shop.role_description(),
            successor_name("general", 2),
        ));
    }

    #[test]
    fn only_exact_tags_prove_ownership() {
        let shop = identity("shop", "us-west-2", "default");
        let tags = shop.tags(&Part::VPC, &Tags::new());
        assert!(shop.owns(&tags, &Part::VPC));
        assert!(!shop.owns(&tags, &Part::CLUSTER));
        assert!(!identity("shop", "us-west-2", "other").owns(&tags, &Part::VPC));
        assert_eq!(identity("shop-2", "us-west-2", "default").mark(&tags), None);
        assert_eq!(identity("Shop", "us-west-2", "default").mark(&tags), None);
        assert_eq!(identity("shop", "us-east-1", "default").mark(&tags), None);
    }

    #[test]
    fn a_stack_that_copied_our_tags_is_not_ours() {
        let shop = identity("shop", "us-west-2", "default");
        let mut tags = shop.tags(&Part::VPC, &Tags::new());
        tags.insert("aws:cloudformation:stack-name".into(), "eksctl-shop-cluster".into());
        assert_eq!(shop.mark(&tags), None);
    }
}
