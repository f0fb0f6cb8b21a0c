//! `cloud` and `remote` blocks, with real clients and by hand.

mod console;
mod exec;
mod failures;
mod logins;
mod migration;
mod outside;
mod requests;
mod workflow;
mod workspaces;
