//! One edit: what it touches, old and new values, and what it costs the user.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::Resource;
use crate::event::Stage;
use crate::identity::{TagEdit, Tags, key};

/// Stands, while planning, for a value that AWS has yet to choose.
pub(crate) const PENDING: &str = "(known after apply)";

pub(crate) fn is_pending(value: &str) -> bool {
    value.contains(PENDING)
}

/// A set as one value: sorted, each member once, and `None` if it is empty.
pub(crate) fn listed(members: impl IntoIterator<Item = impl Display>) -> Option<String> {
    let members: BTreeSet<String> = members.into_iter().map(|member| member.to_string()).collect();
    (!members.is_empty()).then(|| Vec::from_iter(members).join(", "))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    Create,
    Update,
    /// New nodes take over from old ones in the same group.
    Roll,
    /// A new resource takes over from the old one.
    Replace,
    Delete,
}

/// What an edit costs. It holds live counts, so it is shown and never compared.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case", tag = "type")]
pub(crate) enum Effect {
    #[default]
    None,
    Launches {
        nodes: i32,
    },
    Rolls {
        nodes: i32,
    },
    Replaces {
        nodes: i32,
    },
    Drains {
        nodes: i32,
    },
    Ends {
        nodes: i32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Change {
    pub(crate) stage: Stage,
    pub(crate) action: Action,
    pub(crate) resource: Resource,
    pub(crate) fields: Vec<Field>,
    pub(crate) effect: Effect,
    /// The plan could not read the resource, so the edit may turn out not to be needed.
    pub(crate) unchecked: bool,
}

impl Resource {
    pub(crate) fn change(&self, action: Action) -> Change {
        Change {
            stage: Stage::Start,
            action,
            resource: self.clone(),
            fields: Vec::new(),
            effect: Effect::None,
            unchecked: false,
        }
    }

    pub(crate) fn create(&self) -> Change {
        self.change(Action::Create)
    }

    /// An update with no fields is no edit, so a diff is a chain of [`Change::diff`] calls.
    pub(crate) fn update(&self) -> Change {
        self.change(Action::Update)
    }

    pub(crate) fn delete(&self) -> Change {
        self.change(Action::Delete)
    }
}

impl Change {
    /// Adds a field that had no value.
    pub(crate) fn set(self, name: &str, new: impl Display) -> Self {
        self.set_if(name, Some(new))
    }

    pub(crate) fn set_if(self, name: &str, new: Option<impl Display>) -> Self {
        self.diff(name, None::<&str>, new)
    }

    /// Adds the field if the values differ.
    pub(crate) fn diff(mut self, name: &str, old: Option<impl Display>, new: Option<impl Display>) -> Self {
        let (old, new) = (old.map(|old| old.to_string()), new.map(|new| new.to_string()));
        if old != new {
            self.fields.push(Field { name: name.to_owned(), old, new });
        }
        self
    }

    /// The same, except that no new value keeps the live one.
    pub(crate) fn diff_stated(self, name: &str, old: Option<impl Display>, new: Option<impl Display>) -> Self {
        if new.is_some() { self.diff(name, old, new) } else { self }
    }

    /// Adds a field for each key whose value differs.
    pub(crate) fn diff_map(self, prefix: &str, old: &Tags, new: &Tags) -> Self {
        let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
        keys.into_iter()
            .fold(self, |change, key| change.diff(format!("{prefix} {key}").trim_start(), old.get(key), new.get(key)))
    }

    /// Adds a field for each member that comes or goes.
    pub(crate) fn diff_set(self, prefix: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) -> Self {
        old.symmetric_difference(new).fold(self, |change, member| change.diff(prefix, old.get(member), new.get(member)))
    }

    /// Adds a field for each tag that `edit` changes. Our own records show only when alone.
    pub(crate) fn retag(self, live: &Tags, edit: &TagEdit) -> Self {
        let keys = || edit.remove.iter().chain(edit.put.keys());
        let only_ours = keys().all(|key| key.starts_with(key::PREFIX));
        keys()
            .filter(|key| only_ours || *key != key::TAGS)
            .fold(self, |change, key| change.diff(&format!("tag {key}"), live.get(key), edit.put.get(key)))
    }

    pub(crate) fn costing(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub(crate) fn unchecked(self, unchecked: bool) -> Self {
        Self { unchecked, ..self }
    }

    pub(crate) fn is_noop(&self) -> bool {
        self.action == Action::Update && self.fields.is_empty()
    }
}
