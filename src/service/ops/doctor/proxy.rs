//! Whether requests get through the public address intact.
//!
//! The probes carry no credential, so they can change nothing. The server's own 401 shows that one arrived.

use std::time::Duration;

use anyhow::{Result, bail};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::Value;

use super::check::{Check, Grade};
use crate::{
    domain::{error::Code, text::rough_size},
    outbound::read_json,
};

const TIMEOUT: Duration = Duration::from_secs(120);

pub async fn examine(http: &Client, url: &str, body_size: usize) -> Vec<Check> {
    let state = format!("{url}/state/doctor/probe");
    let reached = probe("public URL", http.get(&state), url, "it must lead to the server, with no redirect").await;
    if reached.verdict == Grade::Failed {
        return vec![reached];
    }
    let mut checks = vec![reached];
    for verb in ["LOCK", "UNLOCK"] {
        let request = http.request(Method::from_bytes(verb.as_bytes()).expect("it is a token"), &state).body("{}");
        checks.push(probe(verb, request, "passes", "let the proxy pass this method").await);
    }
    let (large, size) = (http.post(&state).body(vec![b' '; body_size]), rough_size(body_size));
    let advice = format!("let the proxy pass {size} (nginx: client_max_body_size)");
    checks.push(probe("large body", large, &format!("{size} passes"), &advice).await);
    // With its slash decoded, this path matches no route.
    let nested = http.get(format!("{url}/api/v1/projects/doctor/workspaces/nested%2Fprobe"));
    checks.push(probe("%2F", nested, "passes", "the proxy must not decode paths (nginx: no path in proxy_pass)").await);
    checks
}

async fn probe(name: &str, request: RequestBuilder, praise: &str, advice: &str) -> Check {
    match arrives(request).await {
        Ok(()) => Grade::Ok.on(name, praise),
        Err(error) => Grade::Failed.on(name, format!("{error:#}; {advice}")),
    }
}

async fn arrives(request: RequestBuilder) -> Result<()> {
    let response = request.timeout(TIMEOUT).send().await?;
    let status = response.status();
    let problem: Value = read_json(response).await.unwrap_or_default();
    match problem["code"].as_str() {
        Some(code) if status == StatusCode::UNAUTHORIZED && code == Code::Unauthenticated.to_string() => Ok(()),
        Some(code) => bail!("the server answered {status} ({code})"),
        None => bail!("something other than Statehouse answered {status}"),
    }
}
