//! The web console.

mod access;
mod actions;
pub mod browser;
mod forms;
mod history;
mod overview;
mod sign_in;
mod tour;

/// The page of the workspace `acme/w`.
const W: &str = "/ui/projects/acme/workspaces/w";
const CONFIRMED: [(&str, &str); 2] = [("reason", "an incident"), ("confirmed", "true")];
