//! What stands before the handlers.

pub mod guard;
pub mod observe;
pub mod operation;
pub mod paced;
pub mod standing;
