//! Moves, merges and redactions: how their time grows, and how long they keep an apply waiting.

use std::{cell::Cell, time::Duration};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    estate::{Estate, Style},
    report::{Samples, header, megabytes, row},
    rig::{Server, State},
};

const SECRET: &str = "a-leaked-password";
const VERSIONS: usize = 1000;
const STEPS: [&str; 5] =
    ["a write, for comparison", "moving one resource", "moving the whole state", "merging", "redacting one version"];

async fn post(server: &Server, path: &str, body: &Value) -> Result<Value> {
    let answer = server.admin_request("POST", &format!("/api/v1/projects/bench/{path}")).json(body).send().await?;
    ensure!(answer.status().is_success(), "{path}: {}", answer.text().await?);
    Ok(answer.json().await?)
}

/// The version with one more resource, `box.NAME`, that holds `value`.
fn with_box(version: &Bytes, name: &str, value: &str) -> Result<State> {
    let instance = json!({ "attributes": { "id": name, "password": value } });
    let added = json!({ "mode": "managed", "type": "box", "name": name, "provider": "p", "instances": [instance] });
    let text = str::from_utf8(version)?;
    let at = text.find("\"resources\"").and_then(|key| Some(key + text[key..].find('[')? + 1)).context("no list")?;
    Ok(State::new(format!("{}{added},{}", &text[..at], &text[at..]).into()))
}

/// The state's size, the median for each of [`STEPS`], and the server's peak memory.
async fn measure(instances: usize) -> Result<(usize, [f64; 5], usize)> {
    let server = Server::start().await?;
    let mut estate = Estate::new(instances, Style::Indented);
    let mut samples = <[Samples; 5]>::default();
    let mut size = 0;
    for name in ["a", "b", "c"] {
        let base = with_box(&estate.next_version(), "old", SECRET)?;
        let next = estate.next_version();
        let (current, refused) = (with_box(&next, "current", "")?, with_box(&next, "refused", "")?);
        size = base.text.len();
        server.write(name, &base, false).await?;
        samples[0].time(server.write(name, &current, false)).await?;
        ensure!(server.write(name, &refused, false).await.is_err(), "a rival write was stored");

        let path = format!("workspaces/{name}");
        let listed = server.request("GET", &format!("/api/v1/projects/bench/{path}/refused-writes")).send().await?;
        let id = listed.json::<Value>().await?["items"][0]["id"].take();
        let merge = format!("{path}/refused-writes/{}/merge", id.as_str().context("no refused write")?);
        samples[3].time(post(&server, &merge, &json!({ "base": 1 }))).await?;
        let (path, to) = (format!("{path}/move"), format!("bench/{name}2"));
        samples[1].time(post(&server, &path, &json!({ "to": to, "addresses": ["box.refused"] }))).await?;
        samples[2].time(post(&server, &path, &json!({ "to": to, "all": true }))).await?;
        let redaction = json!({ "secret": SECRET, "workspace": name, "versions": [1] });
        samples[4].time(post(&server, "secrets/redact", &redaction)).await?;
    }
    Ok((size, samples.map(|it| it.median()), server.peak_memory()?))
}

async fn growth() -> Result<()> {
    let (small, large) = (measure(1500).await?, measure(15_000).await?);
    header(&["median ms", &megabytes(small.0), &megabytes(large.0)]);
    for ((step, small), large) in STEPS.iter().zip(small.1).zip(large.1) {
        row(&[(*step).into(), format!("{small:.0}"), format!("{large:.0} ({:.1}x)", large / small)]);
    }
    row(&["the server's peak resident memory".into(), megabytes(small.2), megabytes(large.2)]);
    Ok(())
}

/// The versions that hold the secret.
async fn find(server: &Server) -> Result<Vec<Value>> {
    let (mut versions, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let mut found = post(server, "secrets/find", &json!({ "secret": SECRET, "cursor": cursor })).await?;
        versions.extend(found["items"].as_array().context("no items")?.iter().map(|it| it["version"].clone()));
        cursor = found["next_cursor"].take();
        if cursor.is_null() {
            return Ok(versions);
        }
    }
}

/// Takes the workspace's lock again and again while `work` runs. Returns the work's seconds, and the locks' times.
async fn amid_locks(server: &Server, state: &State, work: impl Future<Output = Result<()>>) -> Result<(f64, Samples)> {
    let (mut whole, mut locks) = (Samples::default(), Samples::default());
    let is_done = Cell::new(false);
    let locking = async {
        while !is_done.get() {
            locks.time(server.lock("LOCK", "w", state)).await?;
            server.lock("UNLOCK", "w", state).await?;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    };
    tokio::try_join!(locking, async { whole.time(work).await.map(|()| is_done.set(true)) })?;
    Ok((whole.median() / 1e3, locks))
}

async fn long_history() -> Result<()> {
    let server = Server::start().await?;
    let mut estate = Estate::new(1500, Style::Indented);
    for _ in 0..VERSIONS {
        server.write("w", &with_box(&estate.next_version(), "db", SECRET)?, false).await?;
    }
    let head = with_box(&estate.next_version(), "db", "rotated")?;
    server.write("w", &head, false).await?;

    let replica = server.cold().await?;
    let reading = amid_locks(&server, &head, async {
        for version in 1..=VERSIONS {
            replica.get(&format!("/api/v1/projects/bench/workspaces/w/versions/{version}/state")).await?;
        }
        Ok(())
    });
    let reading = reading.await?;
    let mut versions = Vec::new();
    let searching = amid_locks(&server, &head, async { find(&replica).await.map(|found| versions = found) }).await?;
    ensure!(versions.len() == VERSIONS, "the search found {} versions", versions.len());
    let redacting = amid_locks(&server, &head, async {
        let mut remaining = Value::from(versions);
        while remaining != json!([]) {
            let redaction = json!({ "secret": SECRET, "workspace": "w", "versions": remaining });
            remaining = post(&server, "secrets/redact", &redaction).await?["remaining"].take();
        }
        Ok(())
    });
    let redacting = redacting.await?;
    ensure!(find(&replica).await?.is_empty(), "the redaction missed some");

    println!();
    header(&[
        &format!("{VERSIONS} versions of {}", megabytes(head.text.len())),
        "seconds",
        "a LOCK meanwhile: median, longest ms",
    ]);
    for (step, (seconds, locks)) in
        [("reading each cold", &reading), ("searching", &searching), ("redacting", &redacting)]
    {
        let longest = locks.0.iter().copied().fold(0.0, f64::max);
        let time = format!("{seconds:.1} ({:.2}x)", seconds / reading.0);
        row(&[step.into(), time, format!("{:.0}, {longest:.0}", locks.median())]);
    }
    Ok(())
}

pub async fn run() -> Result<()> {
    growth().await?;
    long_history().await
}
