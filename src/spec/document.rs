//! Free-form documents that come as JSON or YAML text.

use serde_json::Value;

use super::file::Document;
use crate::yaml::{self, Scalars};

/// A setter cannot fail, so it leaves the reason under this key for `build` to report.
pub(super) const UNREADABLE: &str = "\0unreadable";

pub(super) fn parse(text: &str, scalars: Scalars) -> Result<Document, String> {
    // YAML reads nearly all JSON, but not escaped surrogate pairs or some tabs.
    let parsed = yaml::parse_with(text, scalars).or_else(|reason| {
        let json = (text.len() <= yaml::MAX_BYTES).then(|| serde_json::from_str(text).ok());
        json.flatten().ok_or(reason)
    });
    match parsed.map_err(|reason| format!("is neither JSON nor YAML: {reason}"))? {
        Value::Object(document) => Ok(document),
        Value::Null => Ok(Document::new()),
        _ => Err("must be a JSON object or a YAML map".to_owned()),
    }
}

pub(super) fn parse_for_build(text: &str, scalars: Scalars) -> Document {
    parse(text, scalars).unwrap_or_else(|reason| Document::from_iter([(UNREADABLE.to_owned(), reason.into())]))
}
