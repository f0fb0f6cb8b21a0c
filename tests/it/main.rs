//! Integration tests, in one binary so that linking stays quick. Run them with `scripts/test`.

mod support;

mod access;
mod bad_input;
mod clients;
mod concurrency;
mod limits;
mod locks;
mod openapi;
mod properties;
mod storage;
mod writes;
