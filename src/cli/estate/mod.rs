//! Projects, and questions across their workspaces.

pub mod drift;
pub mod projects;
pub mod search;
