//! Statehouse: a remote-state server for the Terraform and OpenTofu `http` backend.
//!
//! The supported interface is the HTTP API and the command line. This library exists for the binary and its
//! tests; docs/architecture.md is the map.
#![doc(hidden)]

pub mod api;
pub mod authn;
pub mod authz;
pub mod cli;
pub mod client;
pub mod codec;
pub mod config;
pub mod domain;
pub mod embedded;
pub mod engine;
pub mod http;
pub mod jobs;
pub mod outbound;
pub mod policy;
pub mod server;
pub mod service;
pub mod store;
pub mod telemetry;
pub mod tfstate;
pub mod transfer;
