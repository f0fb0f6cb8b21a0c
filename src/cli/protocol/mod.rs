//! Running Terraform and OpenTofu against the server.

pub mod backend_config;
pub mod exec;
