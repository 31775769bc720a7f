//! Who may assume each kind of role.

use serde_json::{Value, json};

use super::Scope;
use super::document::document;

pub(crate) fn cluster(auto_mode: bool) -> Value {
    service("eks.amazonaws.com", auto_mode)
}

pub(crate) fn nodes(scope: &Scope) -> Value {
    let principal = match scope.partition {
        "aws-cn" => "ec2.amazonaws.com.cn",
        "aws-iso" => "ec2.c2s.ic.gov",
        "aws-iso-b" => "ec2.sc2s.sgov.gov",
        _ => "ec2.amazonaws.com",
    };
    service(principal, false)
}

/// Only this cluster's profiles, so that no other cluster can borrow the role.
pub(crate) fn fargate(scope: &Scope) -> Value {
    let Scope { region, account, cluster, .. } = scope;
    let profiles = scope.arn(&format!("eks:{region}:{account}:fargateprofile/{cluster}/*"));
    document(vec![json!({
        "Effect": "Allow",
        "Principal": { "Service": "eks-fargate-pods.amazonaws.com" },
        "Action": "sts:AssumeRole",
        "Condition": { "ArnLike": { "aws:SourceArn": profiles } },
    })])
}

pub(crate) fn pod_identity() -> Value {
    service("pods.eks.amazonaws.com", true)
}

/// IRSA. `subject` is a namespace and a name; with none, every service account is trusted.
pub(crate) fn web_identity(provider_arn: &str, issuer: &str, subject: Option<(&str, &str)>) -> Value {
    let issuer = issuer.strip_prefix("https://").unwrap_or(issuer);
    let (audience_key, subject_key) = (format!("{issuer}:aud"), format!("{issuer}:sub"));
    let audience = "sts.amazonaws.com";
    let subject = subject.map(|(namespace, name)| format!("system:serviceaccount:{namespace}:{name}"));
    let condition = match subject {
        None => json!({ "StringEquals": { audience_key: audience } }),
        Some(pattern) if pattern.contains(['*', '?']) => json!({
            "StringEquals": { audience_key: audience },
            "StringLike": { subject_key: pattern },
        }),
        Some(subject) => {
            json!({ "StringEquals": { audience_key: audience, subject_key: subject } })
        }
    };
    document(vec![json!({
        "Effect": "Allow",
        "Principal": { "Federated": provider_arn },
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": condition,
    })])
}

fn service(principal: &str, tags_sessions: bool) -> Value {
    let action = if tags_sessions { json!(["sts:AssumeRole", "sts:TagSession"]) } else { json!("sts:AssumeRole") };
    document(vec![json!({ "Effect": "Allow", "Principal": { "Service": principal }, "Action": action })])
}
