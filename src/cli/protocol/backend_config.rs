//! `backend-config` and `cli-config`. They never print a credential.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    api::{
        backend_block::{BlockType, block, cloud_variables, host_block, native_block, settings},
        cloud::services,
        identity::Whoami,
    },
    cli::context::Context,
    config::base_url,
    domain::{cloud, lock::MAX_WAIT_SECONDS, names::Target, text::shell_word},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// The kind of block
    #[arg(long = "type", value_enum, default_value = "http")]
    kind: BlockType,
    #[command(flatten)]
    label: Label,
    /// Print shell exports, for use with an empty `backend "http" {}` or `cloud {}`
    #[arg(long)]
    env: bool,
    #[command(flatten)]
    wait: Wait,
}

#[derive(clap::Args)]
pub struct Label {
    /// The name by which a cloud or remote block knows the server [default: from its address]
    #[arg(long, value_parser = hostname)]
    hostname: Option<String>,
}

fn hostname(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-:".contains(&byte));
    (is_plain && !text.is_empty()).then(|| text.to_ascii_lowercase()).ok_or("give a name like state.example.com")
}

impl Label {
    fn or_of(self, url: &str) -> String {
        self.hostname.unwrap_or_else(|| cloud::hostname(url))
    }
}

#[derive(clap::Args, Default)]
pub struct Wait {
    /// Queue this long for a held lock. With -lock-timeout, a run keeps its place for longer
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=MAX_WAIT_SECONDS))]
    wait: Option<u64>,
}

impl Wait {
    pub fn seconds(&self) -> u64 {
        self.wait.unwrap_or(0)
    }

    pub fn query(&self) -> Vec<String> {
        self.wait.iter().map(|seconds| format!("wait={seconds}")).collect()
    }
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let url = given_out_url(context).await?;
    if args.kind != BlockType::Http {
        return print_native(context, args, &url);
    }
    ensure!(args.label.hostname.is_none(), "--hostname needs --type cloud or --type remote");
    let settings = settings(&url, &args.target, &args.wait.query());
    let as_json = json!(settings.iter().cloned().collect::<BTreeMap<_, _>>());
    context.print(&as_json, |_| if args.env { exports(&settings) } else { block(&settings) })
}

fn print_native(context: &Context, args: Args, url: &str) -> Result<()> {
    let Args { target, kind, label, env, wait } = args;
    ensure!(wait.wait.is_none(), "such a block has no place for --wait; give it to `statehouse exec`");
    ensure!(!env || kind == BlockType::Cloud, "a remote block reads no variables; leave out --env");
    let hostname = label.or_of(url);
    let name = cloud::cloud_name(&target.workspace);
    let as_json = json!({ "hostname": hostname, "organization": target.project.as_str(), "name": name });
    let exports =
        cloud_variables(&hostname, &target).map(|(key, value)| format!("export {key}={}", shell_word(&value)));
    context.print(&as_json, |_| if env { exports.join("\n") } else { native_block(kind, url, &hostname, &target) })
}

pub async fn cli_config(context: &Context, label: Label) -> Result<()> {
    let url = given_out_url(context).await?;
    let hostname = label.or_of(&url);
    context.print(&json!({ "host": { &hostname: { "services": services(&url) } } }), |_| host_block(&url, &hostname))
}

/// The server's `public_url`, if it can be asked. Printing settings needs no server.
pub async fn given_out_url(context: &Context) -> Result<String> {
    let asked = async { base_url(&context.client().ok()?.get::<Whoami>("/whoami").await.ok()?.public_url?).ok() };
    asked.await.map_or_else(|| context.url(), Ok)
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
