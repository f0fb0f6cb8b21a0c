//! LOCK, GET, POST and UNLOCK on a small state.

use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::{
    estate::{Estate, Style},
    link::Link,
    report::{Samples, header, row},
    rig::{Database, Plain, Server, State},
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
    let history = small_history(60);
    // A database in use has statistics, and its connections have their plans. A new one gets them within a minute.
    crowds(&server, &baseline, "warm-up", &history[..20]).await?;
    for database in [&server.database, &baseline] {
        database.execute("VACUUM ANALYZE").await?;
    }
    let (our_crowd, their_crowd) = crowds(&server, &baseline, "many", &history[..30]).await?;

    // Five workspaces, since a long history would outgrow 0.1 MB.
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
    compare("one client, median ms", ours.median(), theirs.median());
    compare("the same, asking for gzip", gzipped.median(), theirs.median());
    compare("64 clients, cycles a second", our_crowd.0, their_crowd.0);
    compare("64 clients, p99 ms", our_crowd.1, their_crowd.1);
    across_zones(&server, &baseline, &history).await
}

/// What [`crowd`] finds for the server, and for plain SQL.
async fn crowds(
    server: &Server,
    baseline: &Database,
    name: &str,
    history: &[State],
) -> Result<((f64, f64), (f64, f64))> {
    let names: Vec<_> = (0..CLIENTS).map(|client| format!("{name}-{client}")).collect();
    try_join_all(names.iter().map(|name| server.write(name, &history[0], false))).await?;
    let connections = try_join_all(names.iter().map(|_| Plain::connect(baseline))).await?;
    let ours =
        names.iter().map(|name| repeat(&history[1..], async |state| server.cycle(name, state, "identity").await));
    let theirs = names
        .iter()
        .zip(connections)
        .map(|(name, mut plain)| repeat(&history[1..], async move |state| plain.cycle(name, state).await));
    Ok((crowd(ours).await?, crowd(theirs).await?))
}

fn compare(label: &str, ours: f64, theirs: f64) {
    row(&[label.into(), format!("{ours:.1}"), format!("{theirs:.1}"), format!("{:.2}", ours / theirs)]);
}

/// Medians, which also leave out the statements of the server's background work.
async fn across_zones(near: &Server, baseline: &Database, history: &[State]) -> Result<()> {
    let (link, plain_link) = (Link::to(&near.database)?, Link::to(baseline)?);
    let mut server = Server::on(link.database.clone(), &near.token, &[]).await?;
    let mut plain = Plain::connect(&plain_link.database).await?;
    for (name, credential) in [("known", "a credential that the server has just seen"), ("new", "a new credential")] {
        let [mut ours, mut theirs, mut our_statements, mut their_statements] = <[Samples; 4]>::default();
        server.write(name, &history[0], false).await?;
        for state in &history[1..] {
            if name == "new" {
                server.renew_token().await?;
            }
            link.statements();
            ours.time(server.cycle(name, state, "identity")).await?;
            our_statements.0.push(link.statements() as f64);
            theirs.time(plain.cycle(name, state)).await?;
            their_statements.0.push(plain_link.statements() as f64);
        }
        compare(&format!("statements, with {credential}"), our_statements.median(), their_statements.median());
        compare("its time with 2 ms to the database", ours.median(), theirs.median());
    }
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
