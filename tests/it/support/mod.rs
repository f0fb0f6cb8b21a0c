//! Real parts for the tests: a database each, servers on port 0, and callers.

pub mod browser;
pub mod bucket;
mod caller;
pub mod cli;
pub mod costly;
pub mod daemon;
mod database;
pub mod issuer;
pub mod mock;
pub mod native;
pub mod page;
pub mod pki;
pub mod plans;
pub mod process;
pub mod programs;
pub mod provider;
mod proxy;
pub mod receiver;
mod server;
pub mod stack;
pub mod states;
pub mod visitor;

use std::time::Duration;

pub use caller::{Caller, Reply};
pub use cli::Cli;
pub use database::Database;
pub use process::{DataDir, Launch};
pub use proxy::{COMMITTED, Proxy};
pub use server::Server;
pub(crate) use stack::with_each_client;
pub use stack::{Client, Stack};

pub const ADMIN_TOKEN: &str = "test-admin-token-0123456789abcdefghij";
pub const MASTER_KEY: &str = "c3RhdGVob3VzZS10ZXN0LW1hc3Rlci1rZXktMzJieXQ=";

/// Waits for a condition. The deadline only turns a hang into a failure.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = tokio::time::Instant::now() + Duration::from_secs(120);
    while !holds().await {
        assert!(tokio::time::Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// The fenced blocks of one language in a page of the manual.
pub fn examples(page: &str, language: &str) -> Vec<String> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}
