//! Changes that are made by hand, and not by a run.

mod choosing;
pub mod deleting;
pub mod freezing;
pub mod lifecycle;
mod merge;
mod moving;
mod places;
pub mod push;
pub mod replace;
mod secrets;
