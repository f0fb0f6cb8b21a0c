//! Reviewed applies: protections and policies, stored plans and their approvals, and the gate that they open.

pub mod decisions;
pub mod gate;
mod insights;
mod judging;
pub mod lists;
pub mod reading;
pub mod rules;
pub mod standing;
pub mod storing;
