//! State documents: checking them, looking inside, and comparing two.

pub mod changes;
mod document;
pub mod encoding;
pub mod instances;
pub mod json;

pub use document::{Document, Format};
