//! Work on a 20 MB state, beside the simplest request that does the same part of it.

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::{
    estate::{Estate, Style},
    report::{Samples, header, row},
    rig::{Server, State},
};

const INSTANCES: usize = 15_000;
const ROUNDS: usize = 21;

fn compare(label: &str, samples: &Samples, measure: &Samples) {
    let (own, measure) = (samples.median(), measure.median());
    row(&[label.into(), format!("{own:.1}"), format!("{:.2}", own / measure)]);
}

pub async fn diff() -> Result<()> {
    let (server, mut estate) = (Server::start().await?, Estate::new(INSTANCES, Style::Indented));
    let (replica, path) = (server.cold().await?, "/api/v1/projects/bench/workspaces/w");
    server.write("w", &State::new(estate.next_version()), false).await?;
    let [mut read, mut cold, mut warm] = <[Samples; 3]>::default();
    for _ in 0..ROUNDS {
        server.write("w", &State::new(estate.next_version()), false).await?;
        read.time(replica.read("w", "identity")).await?;
        cold.time(replica.get(&format!("{path}/diff?values=true"))).await?;
        warm.time(server.get(&format!("{path}/diff?values=true"))).await?;
    }
    header(&["a few changes among 15,000 instances", "median ms", "in cold reads"]);
    compare("a cold read", &read, &read);
    compare("a diff with values, on a server with no cache", &cold, &read);
    compare("the same, on the server that took the write", &warm, &read);
    Ok(())
}

/// As a client sends it: with a `json-state` beside the state, which is about as large.
fn cloud_body(state: &State) -> Bytes {
    let (encoded, md5) = (BASE64_STANDARD.encode(&*state.text), hex::encode(Md5::digest(&*state.text)));
    let attributes = json!({ "md5": md5, "state": encoded, "json-state": encoded });
    json!({ "data": { "type": "state-versions", "attributes": attributes } }).to_string().into()
}

pub async fn cloud() -> Result<()> {
    let (server, mut estate) = (Server::start().await?, Estate::new(INSTANCES, Style::Indented));
    let first = State::new(estate.next_version());
    for workspace in ["http", "cloud"] {
        server.write(workspace, &first, false).await?;
    }
    let found: Value =
        server.request("GET", "/api/v2/organizations/bench/workspaces/cloud").send().await?.json().await?;
    let path = format!("/api/v2/workspaces/{}", found["data"]["id"].as_str().context("no workspace")?);
    let post = |action: &str| server.request("POST", &format!("{path}/{action}"));

    let [mut http, mut cloud] = <[Samples; 2]>::default();
    for _ in 0..ROUNDS {
        let state = State::new(estate.next_version());
        server.lock("LOCK", "http", &state).await?;
        http.time(server.write("http", &state, true)).await?;
        server.lock("UNLOCK", "http", &state).await?;
        let write = post("state-versions").body(cloud_body(&state));
        server.send(post("actions/lock")).await?;
        cloud.time(server.send(write)).await?;
        server.send(post("actions/unlock")).await?;
    }
    header(&["a write of 20 MB", "median ms", "ratio"]);
    compare("through `http`", &http, &http);
    compare("through `cloud`", &cloud, &http);
    Ok(())
}
