//! The MIME multipart document that cloud-init, nodeadm and EKS all read.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// 57 bytes make one 76-character line of base64.
const BYTES_PER_LINE: usize = 57;

pub(super) struct Part {
    content_type: &'static str,
    body: String,
    is_base64: bool,
}

impl Part {
    pub(super) fn new(content_type: &'static str, text: String) -> Self {
        // cloud-init corrupts anything but ASCII in a part that is not encoded.
        let is_ascii = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
        // EKS writes the parts out again, between `--//` lines of its own.
        let is_base64 = !is_ascii || text.lines().any(|line| line.starts_with("--//"));
        let body = if is_base64 {
            let lines = text.as_bytes().chunks(BYTES_PER_LINE);
            lines.map(|line| STANDARD.encode(line) + "\n").collect()
        } else {
            text
        };
        Self { content_type, body, is_base64 }
    }
}

pub(super) fn multipart(parts: &[Part]) -> String {
    let boundary = unused_boundary(parts);
    let mut document = format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n");
    for Part { content_type, body, is_base64 } in parts {
        let encoding = if *is_base64 { "Content-Transfer-Encoding: base64\n" } else { "" };
        document += &format!("--{boundary}\nContent-Type: {content_type}\n{encoding}\n{body}\n");
    }
    document + &format!("--{boundary}--\n")
}

/// Not random, because a change in the boot data replaces the nodes.
fn unused_boundary(parts: &[Part]) -> String {
    let mut number = 0_u64;
    loop {
        let boundary = format!("eksup-{number}-part");
        if !parts.iter().any(|part| part.body.contains(&boundary)) {
            return boundary;
        }
        number += 1;
    }
}
