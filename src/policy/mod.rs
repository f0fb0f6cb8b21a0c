//! Runs Rego policies. Each runs in a process of its own, so that one that loops or allocates without end can be
//! stopped, and takes nothing from the server.

mod builtins;
mod child;
mod job;
mod process;
mod rego;

pub use child::{CHILD_ARGUMENT, serve_parent};
pub use job::{Allowance, Messages, Source};
pub use process::run;
