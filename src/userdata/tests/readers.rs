//! Reads boot data back, as a node would.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::yaml;

/// Content and mode, by path.
pub(super) type Files = BTreeMap<String, (String, u64)>;

fn decode(base64: &str) -> String {
    String::from_utf8(STANDARD.decode(base64.replace('\n', "")).unwrap()).unwrap()
}

/// The bodies of the parts of one type.
pub(super) fn parts(document: &str, content_type: &str) -> Vec<String> {
    let (headers, body) = document.split_once("\n\n").unwrap();
    let delimiter = format!("\n--{}", headers.split('"').nth(1).unwrap());
    let body = format!("\n{body}");
    let body = body.strip_suffix(&format!("{delimiter}--\n")).unwrap();
    let parts = body.split(&delimiter).skip(1).map(|part| part.split_once("\n\n").unwrap());
    parts
        .filter(|(headers, _)| headers.contains(content_type))
        .map(|(headers, body)| if headers.contains("base64") { decode(body) } else { body.to_owned() })
        .collect()
}

pub(super) fn scripts(document: &str) -> Vec<String> {
    parts(document, "text/x-shellscript")
}

pub(super) fn node_configs(document: &str) -> Vec<Value> {
    let parts = parts(document, "application/node.eks.aws");
    parts.iter().map(|part| yaml::parse(part).unwrap()).collect()
}

pub(super) fn cloud_init_files(document: &str) -> Files {
    let config = yaml::parse(&parts(document, "text/cloud-config")[0]).unwrap();
    let read = |file: &Value| {
        let text = |key: &str| file[key].as_str().unwrap().to_owned();
        let content = if file["encoding"] == "b64" { decode(&text("content")) } else { text("content") };
        (text("path"), (content, u64::from_str_radix(&text("permissions"), 8).unwrap()))
    };
    config["write_files"].as_array().unwrap().iter().map(read).collect()
}

pub(super) fn ignition_files(document: &str) -> Files {
    let config: Value = serde_json::from_str(document).unwrap();
    let read = |file: &Value| {
        let source = file["contents"]["source"].as_str().unwrap();
        let content = decode(source.strip_prefix("data:;base64,").unwrap());
        (file["path"].as_str().unwrap().to_owned(), (content, file["mode"].as_u64().unwrap()))
    };
    config["storage"]["files"].as_array().unwrap().iter().map(read).collect()
}

pub(super) fn ignition_unit(document: &str, name: &str) -> Value {
    let config: Value = serde_json::from_str(document).unwrap();
    let units = config["systemd"]["units"].as_array().unwrap();
    units.iter().find(|unit| unit["name"] == name).unwrap().clone()
}

pub(super) fn settings(document: &str) -> Value {
    toml::from_str::<Value>(document).unwrap()["settings"].take()
}

/// The script of the `. ([scriptblock]::Create(…))` at the start of `code`, and the code after it.
pub(super) fn powershell_block(code: &str) -> (String, &str) {
    let code = code.strip_prefix(". ([scriptblock]::Create(").unwrap();
    let encoded = code.strip_prefix("[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('");
    if let Some(encoded) = encoded {
        let (base64, rest) = encoded.split_once("'))))\n").unwrap();
        return (decode(base64), rest);
    }
    let (mut script, mut rest) = (String::new(), code.strip_prefix('\'').unwrap());
    loop {
        let (text, after) = rest.split_once('\'').unwrap();
        script += text;
        match after.strip_prefix('\'') {
            Some(after) => (script, rest) = (script + "'", after),
            None => return (script, after.strip_prefix("))\n").unwrap()),
        }
    }
}
