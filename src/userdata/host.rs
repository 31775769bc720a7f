//! The files and systemd units of a Linux node, whichever format delivers them.

use std::collections::BTreeSet;

use super::fault::Result;
use super::{Join, Node, invalid};
use crate::spec::file::{BootFileEntry, SystemdUnitEntry};

pub(super) const CLUSTER_ENV: &str = "/etc/eksup/cluster.env";
pub(super) const UNIT_FOLDER: &str = "/etc/systemd/system";

const UNIT_TYPES: [&str; 10] =
    ["service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice", "device"];

pub(super) struct File {
    pub(super) path: String,
    pub(super) content: String,
    pub(super) mode: u32,
}

pub(super) struct Unit {
    pub(super) name: String,
    pub(super) content: String,
    pub(super) enabled: bool,
}

pub(super) struct Host {
    pub(super) files: Vec<File>,
    pub(super) units: Vec<Unit>,
}

impl Host {
    /// `cluster.env` and the format's own files and units, followed by the group's.
    pub(super) fn new(node: &Node, own_files: Vec<File>, mut units: Vec<Unit>) -> Result<Self> {
        let mut files = vec![cluster_env(node.cluster)];
        files.extend(own_files);
        let own_paths = files.iter().map(|file| file.path.clone());
        let mut paths = Paths { own: own_paths.chain(units.iter().map(Unit::path)).collect(), given: BTreeSet::new() };
        for (index, entry) in node.group.files.iter().enumerate() {
            let file = File::read(entry, &format!("files[{index}]"))?;
            paths.claim(file.path.clone(), &format!("files[{index}].path"))?;
            files.push(file);
        }
        for (index, entry) in node.group.systemd_units.iter().enumerate() {
            let unit = Unit::read(entry, &format!("systemdUnits[{index}]"))?;
            paths.claim(unit.path(), &format!("systemdUnits[{index}].name"))?;
            units.push(unit);
        }
        Ok(Self { files, units })
    }
}

struct Paths {
    own: BTreeSet<String>,
    given: BTreeSet<String>,
}

impl Paths {
    fn claim(&mut self, path: String, field: &str) -> Result<()> {
        let is_inside = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let overlaps = |other: &&String| is_inside(&path, other) || is_inside(other, &path);
        if let Some(own) = self.own.iter().find(overlaps) {
            let problem = format!("collides with {own}, which eksup writes");
            return Err(invalid(field, &problem, "choose another name"));
        }
        if self.given.iter().any(|other| overlaps(&other)) {
            let problem = "collides with an earlier file or unit";
            return Err(invalid(field, problem, "remove or rename one of the two"));
        }
        self.given.insert(path);
        Ok(())
    }
}

impl File {
    fn read(entry: &BootFileEntry, field: &str) -> Result<Self> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\0');
        if !entry.path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_plain)) {
            return Err(invalid(
                &format!("{field}.path"),
                "is not a plain absolute path",
                "write it like /etc/app/config, with no '.', '..', doubled or trailing '/'",
            ));
        }
        let digits = entry.mode.as_deref().map_or("644", |mode| mode.trim_start_matches("0o"));
        let Ok(mode @ ..=0o7777) = u32::from_str_radix(digits, 8) else {
            let field = format!("{field}.mode");
            return Err(invalid(&field, "is not an octal mode", "write it like \"0644\""));
        };
        Ok(Self { path: entry.path.clone(), content: entry.content.clone(), mode })
    }

    /// Variables in the one syntax that both `sh` and systemd's `EnvironmentFile` read.
    pub(super) fn environment(path: &str, variables: &[(&str, &str)]) -> Self {
        let mut content = String::new();
        for (name, value) in variables {
            content += &format!("{name}=\"");
            for character in value.chars() {
                if matches!(character, '"' | '\\' | '$' | '`') {
                    content.push('\\');
                }
                content.push(character);
            }
            content += "\"\n";
        }
        Self { path: path.to_owned(), content, mode: 0o644 }
    }
}

impl Unit {
    fn read(entry: &SystemdUnitEntry, field: &str) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
        let stem = entry.name.rsplit_once('.').and_then(|(stem, suffix)| {
            let is_valid = !stem.is_empty() && stem.chars().all(is_allowed);
            (is_valid && UNIT_TYPES.contains(&suffix)).then_some(stem)
        });
        let Some(stem) = stem else {
            let hint = "write it like warm-cache.service; a drop-in belongs under files";
            return Err(invalid(&format!("{field}.name"), "is not a systemd unit's name", hint));
        };
        let is_template = stem.ends_with('@');
        if is_template && entry.enabled == Some(true) {
            return Err(invalid(
                &format!("{field}.enabled"),
                "is true, but a template cannot be started",
                "remove it, and start an instance such as name@one.service from another unit",
            ));
        }
        Ok(Self {
            name: entry.name.clone(),
            content: entry.content.clone(),
            enabled: entry.enabled.unwrap_or(!is_template),
        })
    }

    pub(super) fn path(&self) -> String {
        format!("{UNIT_FOLDER}/{}", self.name)
    }
}

fn cluster_env(cluster: &Join) -> File {
    let variables = [
        ("CLUSTER_NAME", cluster.name),
        ("CLUSTER_ENDPOINT", cluster.endpoint),
        ("CLUSTER_CA", cluster.certificate_authority),
        ("SERVICE_CIDR", cluster.service_cidr),
    ];
    File::environment(CLUSTER_ENV, &variables)
}

/// A command as an executable file: Bash, unless it names its own interpreter.
pub(super) fn script(command: &str) -> String {
    if command.starts_with("#!") { command.to_owned() } else { format!("#!/bin/bash\n{command}") }
}
