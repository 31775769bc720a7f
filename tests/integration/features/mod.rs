//! What a file can ask for beyond a cluster and its groups, from creation to deletion.

mod addons;
mod compute;
mod fargate;
mod fields;
mod identities;
mod input;

use crate::support::*;

const ONE_NODE: &str = "managedNodeGroups: [{name: general, desiredCapacity: 1}]";
/// Public subnets in two zones and no NAT gateway, for tests that are not about the network.
const SMALL_NETWORK: &str = "{availabilityZones: [us-west-2a, us-west-2b], vpc: {nat: {gateway: Disable}}}";

impl Account {
    fn addon_names(&self) -> Vec<String> {
        items(&self.call("eks", "ListAddons", json!({"clusterName": self.cluster}))["addons"])
            .iter()
            .map(text)
            .collect()
    }

    #[track_caller]
    fn addon_named(&self, name: &str) -> Value {
        self.call("eks", "DescribeAddon", json!({"clusterName": self.cluster, "addonName": name}))["addon"].take()
    }

    /// The names of the managed policies of the role with this ARN.
    #[track_caller]
    fn policies_of(&self, role: &Value) -> Vec<String> {
        let attached = self.call("iam", "ListAttachedRolePolicies", json!({"RoleName": role_name(role)}));
        let mut names: Vec<_> = items(&attached["AttachedPolicies"]).iter().map(|it| text(&it["PolicyName"])).collect();
        names.sort();
        names
    }

    fn has_role(&self, role: &Value) -> bool {
        self.inventory()["roles"].contains(&role_name(role))
    }
}

#[track_caller]
fn role_name(arn: &Value) -> String {
    text(arn).rsplit('/').next().unwrap().to_owned()
}

/// Where in the log the first call of this action that mentions `word` succeeded.
#[track_caller]
fn place(calls: &Calls, action: &str, word: &str) -> usize {
    let is_it = |call: &Call| call.is(action) && call.succeeded() && call.params.to_string().contains(word);
    calls.iter().position(is_it).unwrap_or_else(|| panic!("no {action} mentions {word} in:\n{}", calls.writes()))
}

/// The boot data of a request for a launch template, followed by what its base64 parts hold.
fn readable_boot_data(request: &Value) -> String {
    decoded(request["LaunchTemplateData"]["UserData"].as_str().unwrap_or_default())
}

fn decoded(encoded: &str) -> String {
    let bytes = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, encoded);
    let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    let parts = text.split("\n\n").map(|part| part.replace('\n', ""));
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).map(str::to_owned);
    parts.chain(words).filter(|inner| inner.len() >= 8).fold(text.clone(), |all, inner| all + &decoded(&inner))
}
