//! `backend-config`. It never prints a credential: one in a backend block is copied into `.terraform` and plan files.

use anyhow::Result;
use serde_json::json;

use super::{Context, output::shell_word};
use crate::{
    client::state_address,
    config::base_url,
    domain::{access::Whoami, names::Target},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// Print shell exports, for use with an empty `backend "http" {}`
    #[arg(long)]
    env: bool,
}

/// The backend's settings for a workspace. POST and DELETE pass proxies that drop LOCK and UNLOCK.
pub fn settings(url: &str, target: &Target) -> [(&'static str, String); 5] {
    let address = state_address(url, target);
    let lock = format!("{address}/lock");
    let methods = ("POST".to_owned(), "DELETE".to_owned());
    [
        ("address", address),
        ("lock_address", lock.clone()),
        ("unlock_address", lock),
        ("lock_method", methods.0),
        ("unlock_method", methods.1),
    ]
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let url = match public_url(context).await {
        Some(url) => url,
        None => context.url()?,
    };
    let settings = settings(&url, &args.target);
    let as_json = json!(settings.iter().cloned().collect::<std::collections::BTreeMap<_, _>>());
    context.print(&as_json, |_| if args.env { exports(&settings) } else { block(&settings) })
}

/// The address that the server gives out, if it can be asked. Printing settings needs no server.
async fn public_url(context: &Context) -> Option<String> {
    let me: Whoami = context.client().ok()?.get("/whoami").await.ok()?;
    base_url(&me.public_url?).ok()
}

fn block(settings: &[(&str, String)]) -> String {
    let lines: String = settings.iter().map(|(key, value)| format!("    {key:<14} = \"{value}\"\n")).collect();
    format!(
        "# Keep credentials out of this file: set TF_HTTP_USERNAME to anything, and TF_HTTP_PASSWORD to a token.\n\
         terraform {{\n  backend \"http\" {{\n{lines}  }}\n}}"
    )
}

fn exports(settings: &[(&str, String)]) -> String {
    let export =
        |(key, value): &(&str, String)| format!("export TF_HTTP_{}={}\n", key.to_uppercase(), shell_word(value));
    let password = match std::env::var_os("STATEHOUSE_TOKEN_FILE") {
        Some(_) => r#""$(cat "$STATEHOUSE_TOKEN_FILE")""#,
        None => r#""$STATEHOUSE_TOKEN""#,
    };
    format!(
        "{}export TF_HTTP_USERNAME=statehouse\nexport TF_HTTP_PASSWORD={password}",
        settings.iter().map(export).collect::<String>()
    )
}
