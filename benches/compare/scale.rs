//! The same requests against a small database, and one a hundred times as large.

use anyhow::{Context, Result};

use crate::{
    console::sign_in,
    cycle::small_history,
    report::{Samples, growth_rows, header},
    rig::Server,
};

const REQUESTS: [&str; 15] = [
    "LOCK",
    "GET",
    "POST",
    "UNLOCK",
    "a page of history",
    "a page of workspaces",
    "a search by ID",
    "a search by address",
    "a search by type",
    "a search by attribute, in one workspace",
    "a page of changes",
    "a page of workspaces at a past time",
    "the console's overview",
    "the inventory",
    "shared objects",
];

/// A hundred versions and fifty instances for each workspace, by SQL: through the server it would take an hour.
/// Only the workspace that is measured has objects that open. Ten objects have two owners.
async fn populate(workspaces: usize) -> Result<Server> {
    let server = Server::start().await?;
    let fill = format!(
        "SET session_replication_role = replica;
         INSERT INTO workspaces (id, project, name, folded_name, head, last_version, indexed_version)
         SELECT gen_random_uuid(), 'bench', 'filler/' || n, 'filler/' || n, 100, 100, 100 FROM generate_series(1, {workspaces}) n;
         INSERT INTO versions (workspace_id, version, run, serial, size, is_empty, format, lineage, sha256, origin, principal, resources)
         SELECT id, n, n, n, 100000, false, 'v4', id, sha256(name::bytea), 'write', 'filler', 50 FROM workspaces, generate_series(1, 100) n ORDER BY id, n;
         INSERT INTO objects SELECT workspace_id, version, nullif(1, version), sha256 FROM versions;
         INSERT INTO instances (workspace_id, id, arn, object, is_data, address, type, provider)
         SELECT id, hashtextextended(name, n), hashtextextended(name, -n), hashtextextended(name, n), false,
                'module.' || replace(name, '/', '_') || '.aws_subnet.s' || n, 'aws_subnet', 'registry.terraform.io/hashicorp/aws'
         FROM workspaces, generate_series(1, 50) n ORDER BY id;
         INSERT INTO audit (request_id, principal, action, project, workspace, details)
         SELECT id, 'filler', 'state.write', project, name, '{{}}' FROM workspaces, generate_series(1, 100) ORDER BY name;
         INSERT INTO instances (workspace_id, id, object, is_data, address, type, provider)
         SELECT id, n, n, false, 'aws_vpc.v' || n, 'aws_vpc', 'registry.terraform.io/hashicorp/aws'
         FROM (SELECT id FROM workspaces LIMIT 2) w, generate_series(1, 10) n;
         INSERT INTO recounts SELECT id FROM workspaces;
         ANALYZE"
    );
    server.database.execute(&fill).await?;
    while !server.database.numbers("SELECT 1::float8 FROM recounts LIMIT 1").await?.is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    for sql in ["VACUUM ANALYZE", "CHECKPOINT"] {
        server.database.execute(sql).await?;
    }
    Ok(server)
}

pub async fn run() -> Result<()> {
    let (servers, history) = ([populate(100).await?, populate(10_000).await?], small_history(200));
    let mut samples = <[[Samples; 15]; 2]>::default();
    let cookies = [sign_in(&servers[0]).await?, sign_in(&servers[1]).await?];
    let first: serde_json::Value = history[0].text.parse()?;
    let id = first["resources"][0]["instances"][0]["attributes"]["id"].as_str().context("no ID")?;
    for (at, state) in history.iter().enumerate() {
        for ((server, cookie), samples) in servers.iter().zip(&cookies).zip(&mut samples) {
            let [lock, read, write, unlock, versions, list, by_id, by_address, by_type, by_value, rest @ ..] = samples;
            let [changes, past, overview, inventory, shared] = rest;
            lock.time(server.lock("LOCK", "w", state)).await?;
            if at > 0 {
                read.time(server.read("w", "identity")).await?;
            }
            write.time(server.write("w", state, true)).await?;
            unlock.time(server.lock("UNLOCK", "w", state)).await?;
            versions.time(server.get("/api/v1/projects/bench/workspaces/filler%2F50/versions")).await?;
            list.time(server.get("/api/v1/projects/bench/workspaces?limit=50")).await?;
            by_id.time(server.get(&format!("/api/v1/search?id={id}"))).await?;
            by_address.time(server.get("/api/v1/search?address=module.filler_50.aws_subnet.s7")).await?;
            by_type.time(server.get("/api/v1/search?type=aws_subnet")).await?;
            by_value.time(server.get("/api/v1/search?project=bench/w&type=aws_instance&where=id=x")).await?;
            changes.time(server.get("/api/v1/changes?limit=50")).await?;
            past.time(server.get("/api/v1/past-workspaces?at=0s&limit=50")).await?;
            overview.time(server.send(server.request("GET", "/ui").header("cookie", cookie))).await?;
            inventory.time(server.get("/api/v1/inventory")).await?;
            shared.time(server.get("/api/v1/shared-objects")).await?;
        }
    }
    header(&["median ms", "100 workspaces, 10,000 versions", "10,000 and 1,000,000", "ratio"]);
    growth_rows(&REQUESTS, &samples);
    Ok(())
}
