//! Edits to a parsed kubeconfig. It stays untyped, so that keys which we do not know survive.

use serde_json::{Map, Value, json};

use super::Kubeconfig;
use crate::yaml;

type Object = Map<String, Value>;

const CURRENT_CONTEXT: &str = "current-context";
/// kubectl refuses these beside `certificate-authority-data`.
const RIVAL_TRUST: [&str; 2] = ["certificate-authority", "insecure-skip-tls-verify"];
/// kubectl would use these in place of our token.
const RIVAL_CREDENTIALS: [&str; 9] = [
    "auth-provider",
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "password",
    "token",
    "tokenFile",
    "username",
];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Config(Object);

impl Config {
    /// The error never quotes the text, which holds other clusters' credentials.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let root = match yaml::parse(text.trim_start_matches('\u{feff}')) {
            Ok(Value::Null) => Object::new(),
            Ok(Value::Object(root)) => root,
            Ok(_) => return Err("it is not a YAML map".to_owned()),
            Err(message) => {
                let place = line_in(&message).map(|line| format!(" (line {line})"));
                return Err(format!("it is not valid YAML{}", place.unwrap_or_default()));
            }
        };
        if root.get("kind").and_then(Value::as_str).is_some_and(|kind| !matches!(kind, "Config" | "")) {
            return Err("its kind is not Config".to_owned());
        }
        for list in ["clusters", "contexts", "users"] {
            match root.get(list) {
                None | Some(Value::Null) => {}
                Some(Value::Array(entries)) if entries.iter().all(Value::is_object) => {}
                Some(_) => return Err(format!("its {list:?} is not a list of entries")),
            }
        }
        Ok(Self(root))
    }

    pub(super) fn insert(&mut self, ours: &Kubeconfig) {
        let name = ours.context();
        self.0.entry("apiVersion").or_insert(json!("v1"));
        self.0.entry("kind").or_insert(json!("Config"));
        self.update("clusters", "cluster", name, |cluster| {
            cluster.retain(|key, _| !RIVAL_TRUST.contains(&key.as_str()));
            set(cluster, "server", ours.endpoint.as_str());
            set(cluster, "certificate-authority-data", ours.certificate_authority.as_str());
        });
        self.update("contexts", "context", name, |context| {
            set(context, "cluster", name);
            set(context, "user", name);
        });
        self.update("users", "user", name, |user| {
            user.retain(|key, _| !RIVAL_CREDENTIALS.contains(&key.as_str()));
            update_object(user, "exec", |exec| point_at_token_command(exec, ours));
        });
        set(&mut self.0, CURRENT_CONTEXT, name);
    }

    pub(super) fn remove(&mut self, cluster_arn: &str) {
        // A context that the user renamed is no use without its cluster either.
        let contexts = self.take("contexts", |entry| has(entry, "/context/cluster", cluster_arn));
        let current = self.0.get(CURRENT_CONTEXT);
        if current.is_some() && contexts.iter().any(|entry| entry.get("name") == current) {
            set(&mut self.0, CURRENT_CONTEXT, "");
        }
        self.take("clusters", |entry| has(entry, "/name", cluster_arn));
        let mut others = self.0.get("contexts").and_then(Value::as_array).into_iter().flatten();
        if !others.any(|entry| has(entry, "/context/user", cluster_arn)) {
            self.take("users", |entry| has(entry, "/name", cluster_arn));
        }
    }

    /// Edits the `body` of the entry with this name, which is added if it is missing.
    fn update(&mut self, list: &str, body: &str, name: &str, edit: impl Fn(&mut Object)) {
        let slot = self.0.entry(list).or_insert(Value::Null);
        let mut entries = match slot.take() {
            Value::Array(entries) => entries,
            _ => Vec::new(),
        };
        if !entries.iter().any(|entry| has(entry, "/name", name)) {
            entries.push(json!({ "name": name }));
        }
        let named = entries.iter_mut().filter(|entry| has(entry, "/name", name));
        for entry in named.filter_map(Value::as_object_mut) {
            update_object(entry, body, &edit);
        }
        *slot = entries.into();
    }

    fn take(&mut self, list: &str, is_ours: impl Fn(&Value) -> bool) -> Vec<Value> {
        match self.0.get_mut(list) {
            Some(Value::Array(entries)) => entries.extract_if(.., |entry| is_ours(entry)).collect(),
            _ => Vec::new(),
        }
    }
}

impl From<Config> for Value {
    fn from(config: Config) -> Self {
        Self::Object(config.0)
    }
}

fn point_at_token_command(exec: &mut Object, ours: &Kubeconfig) {
    // Every client library reads v1beta1; not all read v1.
    set(exec, "apiVersion", "client.authentication.k8s.io/v1beta1");
    set(exec, "command", ours.token_command());
    set(exec, "args", ours.token_arguments());
    // The AWS CLI names its entries as we do, and pins its own profile here.
    if let Some(Value::Array(variables)) = exec.get_mut("env") {
        variables.retain(|variable| !has(variable, "/name", "AWS_PROFILE"));
    }
}

fn update_object(parent: &mut Object, key: &str, edit: impl Fn(&mut Object)) {
    let slot = parent.entry(key).or_insert(Value::Null);
    let mut object = match slot.take() {
        Value::Object(object) => object,
        _ => Object::new(),
    };
    edit(&mut object);
    *slot = object.into();
}

fn set(object: &mut Object, key: &str, value: impl Into<Value>) {
    object.insert(key.to_owned(), value.into());
}

fn has(entry: &Value, pointer: &str, text: &str) -> bool {
    entry.pointer(pointer).is_some_and(|value| value == text)
}

/// The line number in a parser's message, the rest of which may quote the file.
fn line_in(message: &str) -> Option<usize> {
    let (_, rest) = message.rsplit_once("(line ")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
