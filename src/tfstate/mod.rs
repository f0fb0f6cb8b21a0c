//! State and plan documents: checking them, looking inside, comparing and editing them. Nothing here does I/O.

pub mod address;
pub mod ancestry;
pub mod attributes;
pub mod changes;
pub mod conditions;
pub mod diff;
mod document;
pub mod drift;
pub mod encoding;
pub mod index;
pub mod instances;
pub mod json;
pub mod keys;
pub mod leak;
pub mod listing;
pub mod outputs;
pub mod ownership;
pub mod plan;
pub mod plan_scope;
mod resembling;
pub mod review;
mod secret_set;
pub mod secrets;
pub mod shown;
pub mod steps;
pub mod surgery;
mod unshared;

pub use document::{Document, Format, OPENING_ALLOWANCE};
