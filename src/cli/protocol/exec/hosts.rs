//! The names under which a `cloud` or `remote` block reaches this server, and the variables that go with them.

use std::{collections::BTreeMap, env, path::PathBuf};

use hcl_edit::{
    expr::Expression,
    structure::Block,
    visit::{Visit, visit_expr},
};
use tokio::process::Command;

use super::run::{Run, working_folder};
use crate::{
    api::backend_block::cloud_variables,
    domain::cloud::{hostname, is_discoverable, token_variable},
    transfer::configuration::{files_in, parsed},
};

/// A token is lent to these alone, since a client sends it wherever a name leads.
#[derive(Default)]
pub struct Hosts(Vec<String>);

/// Those of either client.
fn cli_config_files() -> Vec<PathBuf> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(only) = path("TF_CLI_CONFIG_FILE").or_else(|| path("TERRAFORM_CONFIG")) {
        return vec![only];
    }
    let mut files = Vec::new();
    if let Some(home) = path("HOME") {
        files.extend([home.join(".terraformrc"), home.join(".tofurc")]);
        files.extend(files_in(&home.join(".terraform.d"), &[".tfrc"]));
    }
    if let Some(folder) = path("XDG_CONFIG_HOME").map(|config| config.join("opentofu")) {
        files.push(folder.join("tofurc"));
        files.extend(files_in(&folder, &[".tfrc"]));
    }
    files
}

#[derive(Default)]
struct Addresses(Vec<String>);

impl Visit for Addresses {
    fn visit_expr(&mut self, node: &Expression) {
        self.0.extend(node.as_str().filter(|text| text.contains("://")).map(str::to_owned));
        visit_expr(self, node);
    }
}

fn leads_only_to(host: &Block, urls: &[String]) -> bool {
    let mut addresses = Addresses::default();
    addresses.visit_body(&host.body);
    let is_ours = |address: &String| urls.iter().any(|url| address.starts_with(&format!("{url}/")));
    !addresses.0.is_empty() && addresses.0.iter().all(is_ours)
}

/// Whether the configuration leaves all of its `cloud` block to the environment.
pub fn has_empty_cloud_block(run: &Run) -> bool {
    let is_empty = |terraform: &Block| terraform.body.get_blocks("cloud").any(|cloud| cloud.body.is_empty());
    let files = files_in(working_folder(run.arguments), &[".tf", ".tofu"]);
    files.iter().filter_map(|file| parsed(file)).any(|body| body.get_blocks("terraform").any(is_empty))
}

impl Hosts {
    /// `urls` are the server's addresses.
    pub fn of(urls: &[String]) -> Self {
        let mut is_ours = BTreeMap::new();
        for body in cli_config_files().iter().filter_map(|file| parsed(file)) {
            for host in body.get_blocks("host") {
                let label = host.labels.first().map(|label| label.to_ascii_lowercase()).unwrap_or_default();
                *is_ours.entry(label).or_insert(true) &= leads_only_to(host, urls);
            }
        }
        for url in urls.iter().filter(|url| is_discoverable(url)) {
            is_ours.entry(hostname(url)).or_insert(true);
        }
        Self(is_ours.into_iter().filter_map(|(name, is_ours)| is_ours.then_some(name)).collect())
    }

    pub fn contains(&self, hostname: &str) -> bool {
        self.0.iter().any(|own| own.eq_ignore_ascii_case(hostname.trim_end_matches(":443")))
    }

    /// A script may drop a variable whose name has a port, so a name without one comes first.
    pub fn preferred(&self) -> Option<&str> {
        self.0.iter().min_by_key(|name| name.contains(':')).map(String::as_str)
    }

    pub fn lend(&self, command: &mut Command, token: &str) {
        for variable in self.0.iter().map(|name| token_variable(name)) {
            // A client takes several spellings, and any one of them if there are two.
            let is_same = |other: &str| token_variable(other).eq_ignore_ascii_case(&variable);
            for (other, _) in env::vars_os() {
                if other.to_str().and_then(|name| name.strip_prefix("TF_TOKEN_")).is_some_and(is_same) {
                    command.env_remove(other);
                }
            }
            command.env(variable, token);
        }
        if env::var("TFE_HOSTNAME").is_ok_and(|name| self.contains(&name)) {
            command.env("TFE_TOKEN", token);
        }
    }

    pub fn fill_empty_cloud_block(&self, command: &mut Command, run: &Run) {
        if let Some((hostname, target)) = self.preferred().zip(run.target)
            && has_empty_cloud_block(run)
        {
            command.envs(cloud_variables(hostname, target));
        }
    }
}
