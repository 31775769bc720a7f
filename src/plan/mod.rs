//! What a run would do, as plain data.

mod change;
mod options;
mod report;
mod resource;

pub(crate) use change::{Action, Change, Effect, Field, PENDING, is_pending, listed};
pub use options::PlanOptions;
pub(crate) use report::{Purpose, Report};
pub(crate) use resource::{Kind, Resource};
