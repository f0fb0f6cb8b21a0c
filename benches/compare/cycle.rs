//! LOCK, GET, POST and UNLOCK on a small state.

use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::{
    estate::{Estate, Style},
    report::{Samples, header, row},
    rig::{Plain, Server, State},
};

const CLIENTS: usize = 64;

pub fn small_history(versions: usize) -> Vec<State> {
    let mut estate = Estate::new(70, Style::Indented);
    (0..versions).map(|_| State::new(estate.next_version())).collect()
}

pub async fn run() -> Result<()> {
    let (server, baseline) = (Server::start().await?, Plain::create().await?);
    let mut plain = Plain::connect(&baseline).await?;
    let [mut ours, mut gzipped, mut theirs] = <[Samples; 3]>::default();
    // Five workspaces, since a long history would outgrow 0.1 MB.
    let history = small_history(60);
    for round in 0..5 {
        let (name, other) = (format!("one-{round}"), format!("gzip-{round}"));
        server.write(&name, &history[0], false).await?;
        server.write(&other, &history[0], false).await?;
        for state in &history[1..] {
            ours.time(server.cycle(&name, state, "identity")).await?;
            gzipped.time(server.cycle(&other, state, "gzip")).await?;
            theirs.time(plain.cycle(&name, state)).await?;
        }
    }
    header(&["0.1 MB", "Statehouse", "plain SQL", "ratio"]);
    let compare = |label: &str, ours: f64, theirs: f64| {
        row(&[label.into(), format!("{ours:.1}"), format!("{theirs:.1}"), format!("{:.2}", ours / theirs)])
    };
    compare("one client, median ms", ours.median(), theirs.median());
    compare("the same, asking for gzip", gzipped.median(), theirs.median());

    let names: Vec<_> = (0..CLIENTS).map(|client| format!("many-{client}")).collect();
    try_join_all(names.iter().map(|name| server.write(name, &history[0], false))).await?;
    let connections = try_join_all(names.iter().map(|_| Plain::connect(&baseline))).await?;
    let ours = crowd(
        names.iter().map(|name| repeat(&history[1..30], async |state| server.cycle(name, state, "identity").await)),
    )
    .await?;
    let theirs = names
        .iter()
        .zip(connections)
        .map(|(name, mut plain)| repeat(&history[1..30], async move |state| plain.cycle(name, state).await));
    let theirs = crowd(theirs).await?;
    compare("64 clients, cycles a second", ours.0, theirs.0);
    compare("64 clients, p99 ms", ours.1, theirs.1);
    Ok(())
}

async fn repeat(history: &[State], mut cycle: impl AsyncFnMut(&State) -> Result<()>) -> Result<Samples> {
    let mut samples = Samples::default();
    for state in history {
        samples.time(cycle(state)).await?;
    }
    Ok(samples)
}

/// Cycles a second, and the 99th percentile.
async fn crowd(clients: impl Iterator<Item = impl Future<Output = Result<Samples>>>) -> Result<(f64, f64)> {
    let started = Instant::now();
    let all = Samples(try_join_all(clients).await?.into_iter().flat_map(|samples| samples.0).collect());
    Ok((all.0.len() as f64 / started.elapsed().as_secs_f64(), all.percentile(99)))
}
