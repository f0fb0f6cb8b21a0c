//! Changes that are made by hand, and not by a run.

pub mod freezing;
pub mod lifecycle;
pub mod push;
pub mod replace;
