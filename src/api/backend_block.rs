//! The backend block that points a client at a workspace.

use crate::domain::{backend::state_address, names::Target};

pub type BackendSettings = [(&'static str, String); 5];

/// POST and DELETE pass proxies that drop LOCK and UNLOCK. `lock_query` is for the lock's address.
pub fn settings(url: &str, target: &Target, lock_query: &[String]) -> BackendSettings {
    let address = state_address(url, target);
    let lock = format!("{address}/lock");
    let query = if lock_query.is_empty() { String::new() } else { format!("?{}", lock_query.join("&")) };
    [
        ("address", address),
        ("lock_address", format!("{lock}{query}")),
        ("unlock_address", lock),
        ("lock_method", "POST".to_owned()),
        ("unlock_method", "DELETE".to_owned()),
    ]
}

pub fn block(settings: &BackendSettings) -> String {
    let lines: String = settings.iter().map(|(key, value)| format!("    {key:<14} = \"{value}\"\n")).collect();
    format!(
        "# Keep credentials out of this file: set TF_HTTP_USERNAME to anything, and TF_HTTP_PASSWORD to a token.\n\
         terraform {{\n  backend \"http\" {{\n{lines}  }}\n}}"
    )
}
