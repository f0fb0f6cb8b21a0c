//! Protections, policies, and stored plans.

pub mod finding;
pub mod markdown;
pub mod plan;
pub mod rules;
pub mod run;
pub mod wording;
