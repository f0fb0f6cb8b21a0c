//! Projects, and questions across their workspaces.

pub mod cards;
pub mod coverage;
pub mod drift;
pub mod projects;
mod search;
mod workspaces;

pub use search::{
    consumers, declare_dependencies, dependencies, inventory, other_owners, reindex, search, shared_objects,
};
pub use workspaces::{describe, visible_workspaces, workspaces};
