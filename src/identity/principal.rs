//! IAM principals, in the several ways that AWS spells one.

/// Who is calling AWS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Caller {
    pub(crate) account: String,
    pub(crate) partition: String,
    pub(crate) arn: String,
}

impl Caller {
    pub(crate) fn is(&self, principal: &str) -> bool {
        principal_key(&self.arn) == principal_key(principal)
    }
}

/// The last segment of an ARN: a role's, user's or profile's name.
pub(crate) fn arn_name(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

/// A role's ARN as aws-auth needs it. Users keep their path there.
pub(crate) fn without_path(arn: &str) -> String {
    match arn.split_once(":role/") {
        Some((front, _)) => format!("{front}:role/{}", arn_name(arn)),
        None => arn.to_owned(),
    }
}

/// One spelling for a principal, whatever its path, case or session: `<account>:role/<name>`.
pub(crate) fn principal_key(arn: &str) -> String {
    let mut fields = arn.splitn(6, ':').skip(4);
    let (Some(account), Some(resource)) = (fields.next(), fields.next()) else {
        return arn.to_lowercase();
    };
    let mut segments = resource.split('/');
    let resource = match (segments.next(), segments.next()) {
        (Some("assumed-role"), Some(role)) => format!("role/{role}"),
        (Some(kind), Some(_)) => format!("{kind}/{}", arn_name(resource)),
        _ => resource.to_owned(),
    };
    format!("{account}:{resource}").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_the_same_principal_as_its_role() {
        assert_eq!(
            principal_key("arn:aws:sts::012345678901:assumed-role/Admin/me@example.com"),
            principal_key("arn:aws:iam::012345678901:role/aws-reserved/sso.amazonaws.com/Admin"),
        );
        assert_ne!(
            principal_key("arn:aws:iam::012345678901:user/Admin"),
            principal_key("arn:aws:iam::012345678901:role/Admin"),
        );
    }

    #[test]
    fn aws_auth_drops_a_roles_path_and_keeps_a_users() {
        assert_eq!(without_path("arn:aws-cn:iam::1:role/a/b/n"), "arn:aws-cn:iam::1:role/n");
        assert_eq!(without_path("arn:aws:iam::1:user/a/n"), "arn:aws:iam::1:user/a/n");
    }
}
