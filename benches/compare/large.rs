//! Very large states: memory, fairness, and how time grows with size.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use crate::{
    cycle::small_history,
    estate::{Estate, Style},
    report::{Samples, header, megabytes, row},
    rig::{Server, State},
};

const INSTANCES_PER_MB: usize = 750;

async fn write_and_read(server: &Server, workspace: &str, states: &[State]) -> Result<()> {
    for state in states {
        server.write(workspace, state, false).await?;
        ensure!(server.read(workspace, "identity").await? == state.text.len(), "a read was cut short");
        server.read(workspace, "gzip").await?;
    }
    Ok(())
}

pub async fn memory() -> Result<()> {
    let mut estate = Estate::new(100 * INSTANCES_PER_MB, Style::Indented);
    let states = [(); 2].map(|()| State::new(estate.next_version()));
    let size = states[0].text.len();
    header(&[
        &format!("two successive writes and reads of {}", megabytes(size)),
        "peak resident memory",
        "a small workspace's lock",
    ]);

    let server = Server::start().await?;
    write_and_read(&server, "w", &states).await?;
    let peak = server.peak_memory()?;
    row(&[
        "one workspace".into(),
        format!("{} ({:.1}x the state)", megabytes(peak), peak as f64 / size as f64),
        String::new(),
    ]);

    // They are one principal's and take turns, which on a slow machine outlasts the default wait.
    let server = Server::on(server.database.clone(), &server.token, &["--memory-wait=10m"]).await?;
    let (done, mut locks) = (Cell::new(false), Samples::default());
    let names: Vec<_> = (0..8).map(|n| format!("w{n}")).collect();
    let large = async {
        let outcome = try_join_all(names.iter().map(|name| write_and_read(&server, name, &states))).await;
        done.set(true);
        outcome
    };
    let small = async {
        let state = &small_history(1)[0];
        while !done.get() {
            locks.time(server.lock("LOCK", "small", state)).await?;
            server.lock("UNLOCK", "small", state).await?;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    };
    tokio::try_join!(large, small)?;
    row(&[
        "eight at once".into(),
        megabytes(server.peak_memory()?),
        format!("p99 {:.0} ms, of {}", locks.percentile(99), locks.0.len()),
    ]);
    Ok(())
}

pub async fn sizes() -> Result<()> {
    header(&["state", "write, ms a MB", "warm read, ms a MB", "cold read, ms a MB"]);
    for (size, versions) in [(2, 15), (20, 9), (200, 5), (300, 3)] {
        let (server, mut estate) = (Server::start().await?, Estate::new(size * INSTANCES_PER_MB, Style::Indented));
        let (replica, first) = (server.cold().await?, State::new(estate.next_version()));
        server.write("w", &first, false).await?;
        let [mut write, mut warm, mut cold] = <[Samples; 3]>::default();
        for _ in 0..versions {
            let state = State::new(estate.next_version());
            write.time(server.write("w", &state, false)).await?;
            warm.time(server.read("w", "identity")).await?;
            ensure!(cold.time(replica.read("w", "identity")).await? == state.text.len(), "a read was cut short");
        }
        let per_megabyte = |samples: Samples| format!("{:.2}", samples.median() * 1e6 / first.text.len() as f64);
        row(&[megabytes(first.text.len()), per_megabyte(write), per_megabyte(warm), per_megabyte(cold)]);
    }
    Ok(())
}
