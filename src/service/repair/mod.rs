//! Changes that are made by hand, and not by a run.

pub mod delete;
pub mod freezing;
pub mod lifecycle;
mod merge;
mod moving;
pub mod push;
mod refused;
mod replace;
mod rollback;

pub use merge::merge;
pub use moving::move_instances;
pub use refused::{discard, promote};
pub use rollback::rollback;
