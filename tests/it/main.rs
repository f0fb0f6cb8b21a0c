//! Integration tests, in one binary so that linking stays quick. Run them with `scripts/test`.

mod support;

mod access;
mod api_fuzz;
mod audit;
mod bad_input;
mod cli;
mod cli_history;
mod clients;
mod concurrency;
mod diff;
mod embedded;
mod exec;
mod expiry;
mod export;
mod faults;
mod grace;
mod history;
mod import;
mod incidents;
mod limits;
mod locks;
mod login;
mod matrix;
mod oidc;
mod openapi;
mod properties;
mod provider;
mod prune;
mod repair;
mod settings;
mod shutdown;
mod storage;
mod tls;
mod writes;
