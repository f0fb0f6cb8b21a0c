//! Integration tests, in one binary so that linking stays quick. Run them with `scripts/test`.

mod support;

mod access;
mod bad_input;
mod cli;
mod clients;
mod concurrency;
mod embedded;
mod limits;
mod locks;
mod openapi;
mod properties;
mod settings;
mod storage;
mod writes;
