//! The blocks that point a client at a workspace.

use super::cloud::{API_SERVICES, services};
use crate::domain::{
    backend::state_address,
    cloud::{cloud_name, hostname, is_discoverable},
    names::Target,
};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum BlockType {
    Http,
    Cloud,
    Remote,
}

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

/// Each line of a block has two spaces for each level that it is nested in that block.
pub fn http_lines(settings: &BackendSettings) -> Vec<String> {
    let inner = settings.iter().map(|(key, value)| format!("  {key:<14} = \"{value}\""));
    ["backend \"http\" {".to_owned()].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}

/// A `cloud` block, or else a `remote` one. `selection` is its line within `workspaces`.
pub fn native_lines(kind: BlockType, hostname: &str, organization: &str, selection: &str) -> Vec<String> {
    vec![
        if kind == BlockType::Cloud { "cloud {" } else { "backend \"remote\" {" }.to_owned(),
        format!("  hostname     = \"{hostname}\""),
        format!("  organization = \"{organization}\""),
        "  workspaces {".to_owned(),
        format!("    {selection}"),
        "  }".to_owned(),
        "}".to_owned(),
    ]
}

pub fn in_terraform_block(lines: &[String]) -> String {
    format!("terraform {{\n{}}}", lines.iter().map(|line| format!("  {line}\n")).collect::<String>())
}

pub fn block(settings: &BackendSettings) -> String {
    format!(
        "# Keep credentials out of this file: set TF_HTTP_USERNAME to anything, and TF_HTTP_PASSWORD to a token.\n{}",
        in_terraform_block(&http_lines(settings))
    )
}

/// What an empty `cloud {}` block reads.
pub fn cloud_variables(hostname: &str, target: &Target) -> [(&'static str, String); 3] {
    [
        ("TF_CLOUD_HOSTNAME", hostname.to_owned()),
        ("TF_CLOUD_ORGANIZATION", target.project.to_string()),
        ("TF_WORKSPACE", cloud_name(&target.workspace)),
    ]
}

/// A `cloud` block, or else a `remote` one, for the server at `url`.
pub fn native_block(kind: BlockType, url: &str, hostname: &str, target: &Target) -> String {
    let first = if is_discoverable(url) {
        ""
    } else {
        "# Clients find this server through a host block: see `statehouse cli-config`.\n"
    };
    let selection = format!("name = \"{}\"", cloud_name(&target.workspace));
    format!(
        "{first}# Keep credentials out of this file: run `tofu login {hostname}`, or the same with terraform.\n{}",
        in_terraform_block(&native_lines(kind, hostname, &target.project, &selection))
    )
}

/// For the clients' own configuration. It stands in for discovery, which needs HTTPS.
pub fn host_block(url: &str, hostname: &str) -> String {
    let services = services(url);
    let api: String =
        API_SERVICES.iter().map(|name| format!("    {:<10} = {}\n", format!("{name:?}"), services[name])).collect();
    let login = services["login.v1"].as_object().into_iter().flatten();
    let login: String = login.map(|(key, value)| format!("      {key:<11} = {value}\n")).collect();
    format!(
        "# Save this as ~/.terraform.d/statehouse.tfrc, which both Terraform and OpenTofu read.\n\
         host \"{hostname}\" {{\n  services = {{\n{api}    \"login.v1\" = {{\n{login}    }}\n  }}\n}}"
    )
}

/// Each way to point a client at `target`, with its title.
pub fn choices(url: &str, target: &Target) -> Vec<(&'static str, String)> {
    let hostname = hostname(url);
    let mut all = vec![
        ("backend \"http\"", block(&settings(url, target, &[]))),
        ("cloud", native_block(BlockType::Cloud, url, &hostname, target)),
        ("backend \"remote\"", native_block(BlockType::Remote, url, &hostname, target)),
    ];
    all.extend((!is_discoverable(url)).then(|| ("The host block that those two need", host_block(url, &hostname))));
    all
}
