//! State documents: checking them, looking inside, and comparing two.

pub mod ancestry;
pub mod changes;
pub mod diff;
mod document;
pub mod encoding;
pub mod index;
pub mod instances;
pub mod json;
pub mod keys;
pub mod listing;
mod long_values;
pub mod outputs;
pub mod phrasing;
pub mod plan;
pub mod plan_scope;
pub mod secrets;
pub mod shown;

pub use document::{Document, Format};
