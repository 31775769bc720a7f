//! Values to block YAML that readers of YAML 1.1 and 1.2 agree on.

use serde_json::{Number, Value};

/// A longer key needs the explicit `? key` form.
const MAX_SIMPLE_KEY: usize = 1000;
/// What some reader takes for a boolean or null.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Pure ASCII, with every scalar on one line.
pub(crate) fn emit(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0);
    out
}

/// Continues the current line, and indents any further ones.
fn write(out: &mut String, value: &Value, indent: usize) {
    let margin = |out: &mut String, index: usize| {
        if index > 0 {
            out.push_str(&" ".repeat(indent));
        }
    };
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                margin(out, index);
                out.push_str("- ");
                write(out, item, indent + 2);
            }
        }
        Value::Object(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                margin(out, index);
                write_entry(out, key, value, indent);
            }
        }
        _ => {
            out.push_str(&match value {
                Value::String(text) => string(text),
                Value::Number(value) => number(value),
                other => other.to_string(),
            });
            out.push('\n');
        }
    }
}

fn write_entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = string(key);
    if key.len() > MAX_SIMPLE_KEY {
        out.push_str(&format!("? {key}\n{}", " ".repeat(indent)));
    } else {
        out.push_str(&key);
    }
    let is_block = match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        _ => false,
    };
    if is_block {
        out.push_str(&format!(":\n{}", " ".repeat(indent + 2)));
    } else {
        out.push_str(": ");
    }
    write(out, value, indent + 2);
}

/// YAML 1.1 wants a point in every float, and a sign in every exponent.
fn number(value: &Number) -> String {
    let text = value.to_string();
    let Some((digits, exponent)) = text.split_once('e') else {
        return text;
    };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
    format!("{digits}{point}e{sign}{exponent}")
}

fn string(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            ' '..='~' => quoted.push(c),
            '\0'..='\u{ffff}' => quoted.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => quoted.push_str(&format!("\\U{:08X}", u32::from(c))),
        }
    }
    quoted + "\""
}

/// Numbers, dates and indicators never start with a letter or a slash.
fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=+@{}".contains(c))
        && !text.ends_with(':')
        && !KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}
