//! Why boot data cannot be rendered.

use crate::error::{Error, ErrorKind, Problem};

pub(super) type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug)]
pub(super) enum Fault {
    /// `field` is a path within the group, and may go on into a text, as in `command's spec.name`.
    Field { field: String, problem: String, hint: String },
    /// What EKS reported in place of one.
    ServiceRange(String),
}

/// Boot data may hold secrets, so `problem` never quotes a value.
pub(super) fn invalid(field: &str, problem: &str, hint: &str) -> Fault {
    Fault::Field { field: field.to_owned(), problem: problem.to_owned(), hint: hint.to_owned() }
}

impl Fault {
    /// `None` if the spec is not at fault.
    pub(super) fn into_problem(self) -> Option<Problem> {
        let Self::Field { field, problem, hint } = self else { return None };
        let (field, message) = match field.split_once("'s ") {
            Some((field, inner)) => (field.to_owned(), format!("its {inner} {problem}")),
            None => (field, problem),
        };
        Some(Problem { field: Some(field), ..Problem::new(message).with_hint(hint) })
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Field { field, problem, hint } => {
                Self::new(ErrorKind::InvalidSpec, format!("{field} {problem}")).with_hint(hint)
            }
            Fault::ServiceRange(range) => Self::new(ErrorKind::Aws, "the cluster has no usable service range")
                .because(format_args!("EKS reported {range:?}"))
                .with_hint("wait until the cluster is ACTIVE, then run the command again"),
        }
    }
}
