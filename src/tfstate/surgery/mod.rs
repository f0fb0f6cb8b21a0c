//! Editing states by address: merging two, and moving instances from one to another. Whatever an edit does not touch
//! keeps its bytes, fields that this server does not know included.

mod differences;
mod draft;
mod mending;
pub mod merge;
pub mod moving;
mod rules;
mod selection;
mod splice;
