//! `health`: a readiness probe for images that have no curl.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, ensure};

use crate::{cli::context::Context, outbound};

const WAIT: Duration = Duration::from_secs(4);

pub async fn run(context: &Context) -> Result<()> {
    let url = format!("{}/readyz", context.url()?);
    let client = if url.starts_with("https:") {
        outbound::client_trusting(std::env::var_os("STATEHOUSE_CA_FILE").map(PathBuf::from).as_deref())?
    } else {
        outbound::client().tls_certs_only([])
    };
    // A container's proxy is for the outside world, and not for the server beside it.
    let answer = client.no_proxy().timeout(WAIT).build()?.get(&url).send().await;
    let status = answer.with_context(|| format!("cannot reach {url}"))?.status();
    ensure!(status == reqwest::StatusCode::OK, "the server is not ready: {url} answered {status}");
    context.print(&serde_json::json!({ "ready": true }), |_| "ready".to_owned())
}
