//! What a reviewer is shown of a JSON plan, and what its apply is compared with.

mod document;
pub mod expectation;
mod marks;
mod moves;
pub mod origin;
pub mod outline;
pub mod planned;
mod provisioners;
pub mod sameness;

pub use document::{PlanDocument, check_is_plan_file, is_readable_plan_file};
