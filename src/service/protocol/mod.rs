//! What Terraform and OpenTofu ask for, whichever front end they come through.

pub mod cloud_locks;
pub mod grace;
pub mod locks;
mod origin;
pub mod outputs;
pub mod queue;
pub mod read;
pub mod receive;
pub mod refusal;
pub mod staleness;
pub mod usual;
pub mod waiters;
pub mod write;
