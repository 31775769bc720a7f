//! What pods need from AWS: roles, and Fargate to run on.

mod account_object;
pub(crate) mod fargate;
pub(crate) mod pod_identity;
pub(crate) mod service_accounts;

use super::Job;
use super::access::Authorized;
use super::iam::role;
use crate::error::{Error, Result};

pub(crate) async fn ensure_identities(job: &Job, cluster: &Authorized) -> Result<()> {
    let outcomes = futures::join!(service_accounts::ensure(job, cluster), pod_identity::ensure(job, cluster));
    Error::merge(outcomes.0.err().into_iter().chain(outcomes.1.err()).collect()).map_or(Ok(()), Err)
}

/// The ARN of a role that the file names at `field`. The file may itself make that role.
pub(super) async fn given_role(job: &Job, field: &str, arn: &str) -> Result<String> {
    if makes_role(job, arn) { Ok(arn.to_owned()) } else { role::given(job, field, arn).await }
}

fn makes_role(job: &Job, arn: &str) -> bool {
    let iam = &job.file().iam;
    let accounts = iam.service_accounts.iter().map(|account| &account.role_name);
    let mut made = accounts.chain(iam.pod_identity_associations.iter().map(|identity| &identity.role_name)).flatten();
    made.any(|name| role::arn(job, name) == arn)
}

/// Whether `text` fits `pattern`, in which `*` stands for any characters and `?` for one.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // The lengths of the starts of `text` that the pattern so far can cover.
    let mut covered = vec![0];
    for symbol in pattern.chars() {
        covered = match (symbol, covered.first()) {
            ('*', Some(&least)) => (least..=text.len()).collect(),
            _ => {
                let fits = |length: &usize| text.get(*length).is_some_and(|next| symbol == '?' || symbol == *next);
                covered.into_iter().filter(fits).map(|length| length + 1).collect()
            }
        };
    }
    covered.contains(&text.len())
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn wildcards_match_as_in_fargate_selectors() {
        for pattern in ["kube-system", "*", "kube-*", "k?be*m", "*-system*"] {
            assert!(matches(pattern, "kube-system"), "{pattern}");
        }
        for pattern in ["kube", "", "kube-system?", "*-public", "x*"] {
            assert!(!matches(pattern, "kube-system"), "{pattern}");
        }
    }
}
