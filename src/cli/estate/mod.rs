//! Projects, and questions across their workspaces.

pub mod cards;
pub mod changes;
pub mod drift;
mod project_file;
pub mod projects;
pub mod search;
mod sharing;
mod terragrunt;
