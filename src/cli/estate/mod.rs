//! Projects, and questions across their workspaces.

pub mod cards;
pub mod drift;
pub mod projects;
pub mod search;
