//! `backend-config`. It never prints a credential.

use anyhow::Result;
use serde_json::json;

use crate::{
    api::{
        backend_block::{block, settings},
        identity::Whoami,
    },
    cli::context::Context,
    config::base_url,
    domain::{lock::MAX_WAIT_SECONDS, names::Target, text::shell_word},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// Print shell exports, for use with an empty `backend "http" {}`
    #[arg(long)]
    env: bool,
    #[command(flatten)]
    wait: Wait,
}

#[derive(clap::Args, Default)]
pub struct Wait {
    /// Queue this long for a held lock. With -lock-timeout, a run keeps its place for longer
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=MAX_WAIT_SECONDS))]
    wait: Option<u64>,
}

impl Wait {
    pub fn query(&self) -> Vec<String> {
        self.wait.iter().map(|seconds| format!("wait={seconds}")).collect()
    }
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let url = match public_url(context).await {
        Some(url) => url,
        None => context.url()?,
    };
    let settings = settings(&url, &args.target, &args.wait.query());
    let as_json = json!(settings.iter().cloned().collect::<std::collections::BTreeMap<_, _>>());
    context.print(&as_json, |_| if args.env { exports(&settings) } else { block(&settings) })
}

/// The address that the server gives out, if it can be asked. Printing settings needs no server.
async fn public_url(context: &Context) -> Option<String> {
    let me: Whoami = context.client().ok()?.get("/whoami").await.ok()?;
    base_url(&me.public_url?).ok()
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
