//! A plan of 15,000 changes, against one of 1,500: storing it, judging it, and opening its review.

#[path = "../../tests/it/support/plans.rs"]
mod plans;

use anyhow::{Context, Result};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    console::sign_in,
    report::{Samples, header, megabytes, row},
    rig::Server,
};

const PROJECT: &str = "/api/v1/projects/bench";
const STEPS: [&str; 6] = [
    "stored, with no policy",
    "stored, and judged by the three example policies",
    "the review page",
    "the review page, with values",
    "the whole review as JSON",
    "compared with the derived JSON",
];

struct Measured {
    size: usize,
    /// For each of [`STEPS`].
    milliseconds: [f64; 6],
    peak_memory: usize,
}

async fn measure(count: usize) -> Result<Measured> {
    let server = Server::start().await?;
    let plan = plans::large(count);
    let body = Bytes::from(plans::upload(1, &plan).to_string());
    let derived = Bytes::from(plan.to_string());
    let post = |path: &str| server.request("POST", &format!("{PROJECT}/{path}"));
    let mut samples = <[Samples; 6]>::default();

    for name in ["plain", "judged"] {
        server
            .send(server.request("POST", &format!("/state/bench/{name}")).json(&plans::state_before(&plan, 1)))
            .await?;
    }
    for (at, text) in include_str!("../../docs/policies.md").split("```rego\n").skip(1).enumerate() {
        let rego = text.split("```").next();
        let policy = json!({ "name": at.to_string(), "rego": rego, "workspaces": "judged" });
        server.send(server.admin_request("POST", &format!("{PROJECT}/policies")).json(&policy)).await?;
    }
    for _ in 0..3 {
        samples[0].time(server.send(post("workspaces/plain/plans").body(body.clone()))).await?;
        samples[1].time(server.send(post("workspaces/judged/plans").body(body.clone()))).await?;
    }
    let newest = server.request("GET", "/api/v1/plans").send().await?.json::<Value>().await?["items"][0].take();
    anyhow::ensure!(newest["status"] == "approved", "a policy has denied the plan, and so may have stopped early");
    let path = format!("workspaces/judged/plans/{}", newest["id"].as_str().context("no plan")?);

    let cookie = sign_in(&server).await?;
    let page =
        |query: &str| server.request("GET", &format!("/ui/projects/bench/{path}{query}")).header("cookie", &cookie);
    for _ in 0..3 {
        samples[2].time(server.send(page(""))).await?;
        samples[3].time(server.send(page("?values=true"))).await?;
        samples[4].time(server.get(&format!("{PROJECT}/{path}"))).await?;
        samples[5]
            .time(server.send(post(&format!("{path}/verify?session={}", uuid::Uuid::nil())).body(derived.clone())))
            .await?;
    }
    Ok(Measured {
        size: derived.len(),
        milliseconds: samples.map(|it| it.median()),
        peak_memory: server.peak_memory()?,
    })
}

pub async fn run() -> Result<()> {
    let small = measure(1500).await?;
    let large = measure(15_000).await?;
    header(&["median ms", "1,500 changes", "15,000 changes"]);
    for ((step, small), large) in STEPS.iter().zip(small.milliseconds).zip(large.milliseconds) {
        row(&[(*step).into(), format!("{small:.0}"), format!("{large:.0} ({:.1}x)", large / small)]);
    }
    row(&["size of the JSON".into(), megabytes(small.size), megabytes(large.size)]);
    row(&["the server's peak resident memory".into(), megabytes(small.peak_memory), megabytes(large.peak_memory)]);
    Ok(())
}
