//! `doctor`: checks an installation, from the database to the proxy.

use anyhow::{Result, ensure};
use serde_json::json;

use super::offline::{with_app, with_cause};
use crate::{
    authz::ServerPermit,
    cli::{context::Context, output::table},
    client::TlsFiles,
    config::{Config, ConfigFile, Settings, state_size},
    service::ops::{
        database::{self, OlderSchema},
        doctor::{
            self,
            check::{Check, Grade},
            proxy,
        },
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Check only the public URL, which needs no database and no key
    #[arg(long)]
    proxy_only: bool,
    /// How large a body the proxy must pass
    #[arg(long, default_value = "64MiB", value_parser = state_size, value_name = "SIZE")]
    body_size: usize,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(context: &Context, args: Args, file: &ConfigFile) -> Result<()> {
    ensure!(!args.proxy_only || args.settings.public_url.is_some(), "--proxy-only needs --public-url");
    let mut checks = Vec::new();
    if !args.proxy_only {
        let config = Config::new(args.settings.clone(), file)?;
        let examined = with_app(config, OlderSchema::Leave, async |app| {
            let schema = doctor::upgrade(database::schema(app).await?);
            let others = doctor::examine(app, &ServerPermit::system()).await.map_err(with_cause)?;
            Ok([schema].into_iter().chain(others).collect())
        });
        checks = examined
            .await
            .unwrap_or_else(|error| vec![Grade::Failed.on("start", format!("{error:#}").replace('\n', " "))]);
    }
    match &args.settings.public_url {
        Some(url) => {
            let http = TlsFiles::from_env()?.issuer_client()?;
            let size = args.settings.limits.max_state_size;
            checks.extend(proxy::examine(&http, url, args.body_size.min(size)).await);
        }
        None => checks.push(Grade::Warning.on("public URL", "not checked; pass --public-url")),
    }

    let row = |check: &Check| [check.name.clone(), check.verdict.to_string(), check.detail.clone()];
    context.print(&json!({ "checks": checks }), |_| table(["CHECK", "RESULT", "DETAIL"], checks.iter().map(row)))?;
    let failed = checks.iter().filter(|check| check.verdict == Grade::Failed).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}
