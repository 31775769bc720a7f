//! Cluster files, written from the few keys that a test is about.

use std::path::PathBuf;

use serde_yaml::Value;

use super::{Account, CLUSTER, FILE, REGION};

/// Only the add-on without which no node is Ready.
pub const LEAN_ADDONS: &str = "{addonsConfig: {disableDefaultAddons: true}, addons: [{name: vpc-cni}]}";

/// `fragment` over the quickest cluster to build: two zones, no NAT and one add-on.
#[track_caller]
pub fn lean(fragment: &str) -> String {
    merged(&["{availabilityZones: [us-west-2a, us-west-2b], vpc: {nat: {gateway: Disable}}}", LEAN_ADDONS, fragment])
}

/// YAML fragments as one. Maps merge at every depth, and otherwise the later value wins.
/// A fragment may be indented as a whole.
#[track_caller]
pub fn merged(fragments: &[&str]) -> String {
    let mut whole = Value::Mapping(Default::default());
    for fragment in fragments {
        match serde_yaml::from_str(fragment) {
            Ok(Value::Null) => {}
            Ok(part) => merge(&mut whole, part),
            Err(error) => panic!("the test's YAML is bad: {error}\n{fragment}"),
        }
    }
    serde_yaml::to_string(&whole).unwrap()
}

fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Mapping(whole), Value::Mapping(part)) => {
            for (key, value) in part {
                merge(whole.entry(key).or_insert(Value::Null), value);
            }
        }
        (whole, part) => *whole = part,
    }
}

/// A whole cluster file: the fragment over `apiVersion`, `kind`, a name and a region.
#[track_caller]
pub fn cluster_yaml(name: &str, region: &str, fragment: &str) -> String {
    let head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig";
    merged(&[head, &format!("metadata: {{name: {name:?}, region: {region:?}}}"), fragment])
}

impl Account {
    /// The name of the file that `file` writes and that `up` and `plan` read.
    pub fn file_name(&self) -> String {
        match (self.cluster.as_str(), self.region.as_str()) {
            (CLUSTER, REGION) => FILE.to_owned(),
            (cluster, region) => format!("{cluster}.{region}.yaml"),
        }
    }

    /// Writes the cluster's file from a fragment, in place of the last one.
    #[track_caller]
    pub fn file(&self, fragment: &str) -> &Self {
        self.write(&self.file_name(), cluster_yaml(&self.cluster, &self.region, fragment));
        self
    }

    /// The same fragment, for the library.
    #[track_caller]
    pub fn spec(&self, fragment: &str) -> eksup::ClusterSpec {
        eksup::ClusterSpec::from_yaml(cluster_yaml(&self.cluster, &self.region, fragment)).unwrap()
    }

    /// Writes any file in the scratch folder, exactly as given.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}
