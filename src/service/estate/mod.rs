//! Projects, and questions across their workspaces.

mod badges;
pub mod cards;
pub mod changes;
pub mod coverage;
mod dependencies;
pub mod drift;
mod looking;
pub mod projects;
mod search;
pub mod sharing;
mod workspaces;

pub use dependencies::{consumers, declare_dependencies, dependencies};
pub use search::{inventory, reindex, search};
pub use sharing::other_owners;
pub use workspaces::{Obstacles, describe, obstacles, visible_workspaces, workspaces};
