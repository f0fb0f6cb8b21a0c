//! Writes, reads and growth over one workspace's history.

use anyhow::{Result, ensure};

use crate::{
    estate::{Estate, Style},
    report::{Samples, header, megabytes, row, versus},
    rig::{Plain, Server, State},
};

/// Plain rows cost the same whatever came before, so they are sampled. Not a factor of the anchor interval.
const SAMPLE_EVERY: usize = 7;

pub async fn run() -> Result<()> {
    println!("Statehouse / plain row. Times are medians, in ms.\n");
    header(&["state", "write", "read, warm", "read, cold", "kB a version", "gzip read: first, again, size"]);
    for (instances, style, versions) in [
        (1500, Style::Indented, 300),
        (2600, Style::OneLine, 300),
        (15_000, Style::Indented, 300),
        (26_000, Style::OneLine, 300),
        (1950, Style::Encrypted, 50),
        (19_500, Style::Encrypted, 30),
    ] {
        measure(Estate::new(instances, style), style, versions).await?;
    }
    Ok(())
}

async fn measure(mut estate: Estate, style: Style, versions: usize) -> Result<()> {
    let (server, baseline) = (Server::start().await?, Plain::create().await?);
    let mut plain = Plain::connect(&baseline).await?;
    let sizes_before = (server.database.size().await?, baseline.size().await?);
    let [mut write, mut warm, mut cold, mut plain_write, mut plain_read, mut gzip_first, mut gzip_again] =
        <[Samples; 7]>::default();
    let (mut sizes, mut gzip_size) = (Vec::new(), 0);

    for version in 0..versions {
        let state = State::new(estate.next_version());
        sizes.push(state.text.len());
        server.lock("LOCK", "w", &state).await?;
        write.time(server.write("w", &state, true)).await?;
        server.lock("UNLOCK", "w", &state).await?;
        ensure!(warm.time(server.read("w", "identity")).await? == state.text.len(), "a read was cut short");
        if version % SAMPLE_EVERY == 0 {
            gzip_first.time(server.read("w", "gzip")).await?;
            gzip_size = gzip_again.time(server.read("w", "gzip")).await?;
            plain_write.time(plain.write("w", &state)).await?;
            plain_read.time(plain.read("w")).await?;
        }
    }
    let growth = (server.database.size().await? - sizes_before.0) / versions as f64;
    let plain_growth = (baseline.size().await? - sizes_before.1) / plain_write.0.len() as f64;

    let replica = server.cold().await?;
    // So that its connections are as ready as the plain row's.
    for _ in 0..20 {
        replica.get("/api/v1/projects/bench/workspaces/w/versions/1/state").await?;
    }
    for (version, size) in (1..).zip(&sizes).step_by(SAMPLE_EVERY) {
        let path = format!("/api/v1/projects/bench/workspaces/w/versions/{version}/state");
        ensure!(cold.time(replica.get(&path)).await? == *size, "a read was cut short");
    }
    row(&[
        format!("{} {style:?}", megabytes(sizes[0])),
        versus(write.median(), plain_write.median()),
        versus(warm.median(), plain_read.median()),
        versus(cold.median(), plain_read.median()),
        versus(growth / 1e3, plain_growth / 1e3),
        format!("{:.1}, {:.1}, {}", gzip_first.median(), gzip_again.median(), megabytes(gzip_size)),
    ]);
    Ok(())
}
