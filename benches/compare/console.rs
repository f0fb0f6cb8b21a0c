//! The console's pages, for a workspace with 15,000 instances and 10,000 versions.

use anyhow::{Context, Result};

use crate::{
    estate::{Estate, Style},
    report::{Samples, header, row},
    rig::{Server, State},
};

/// Copies of the second version's row, without objects: through the server they would take twenty minutes.
const FILL: &str = "
    CREATE TEMPORARY TABLE copies AS SELECT v.*, n FROM versions v, generate_series(3, 9998) n WHERE version = 2;
    UPDATE copies SET version = n, run = n;
    ALTER TABLE copies DROP n;
    INSERT INTO versions SELECT * FROM copies;
    UPDATE workspaces SET last_version = 9998;
    ANALYZE";

/// Returns the cookie.
pub async fn sign_in(server: &Server) -> Result<String> {
    let answer = server.request("POST", "/ui/login").form(&[("token", &server.token)]).send().await?;
    let cookie = answer.headers().get("set-cookie").context("no cookie")?.to_str()?;
    Ok(cookie.split(';').next().unwrap_or_default().to_owned())
}

pub async fn run() -> Result<()> {
    let (server, mut estate) = (Server::start().await?, Estate::new(15_000, Style::Indented));
    for written in 1..=4 {
        server.write("w", &State::new(estate.next_version()), false).await?;
        if written == 2 {
            server.database.execute(FILL).await?;
        }
    }
    let cookie = &sign_in(&server).await?;
    header(&["page", "median ms"]);
    for (page, path) in [
        ("runs and charts", ""),
        ("resources, with blame", "/resources"),
        ("resources, filtered", "/resources?search=k0149"),
        ("one module's blame", "/blame?address=module.api"),
        ("a diff", "/diff?from=1&to=10000"),
    ] {
        let (mut samples, path) = (Samples::default(), format!("/ui/projects/bench/workspaces/w{path}"));
        for _ in 0..9 {
            samples.time(server.send(server.request("GET", &path).header("cookie", cookie))).await?;
        }
        row(&[page.into(), format!("{:.0}", samples.median())]);
    }
    Ok(())
}
