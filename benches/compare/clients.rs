//! Real `tofu`: on a thousand resources with three backends, and queued for one lock.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tempfile::TempDir;

use crate::{
    cycle::small_history,
    report::{Samples, header, row},
    rig::{Database, Server},
};

const ROUNDS: usize = 7;
const CONFIGURATION: &str = r#"
variable "release" { default = 0 }
resource "terraform_data" "many" {
  count = 999
  input = { name = "item-${count.index}", checksum = sha256(count.index) }
}
resource "terraform_data" "one" { input = var.release }
"#;

async fn tofu(folder: &TempDir, arguments: &str) -> Result<()> {
    let mut command = tokio::process::Command::new("tofu");
    let output = command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("CHECKPOINT_DISABLE", "1")
        .output()
        .await
        .context("cannot run tofu")?;
    ensure!(output.status.success(), "tofu {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn http_backend(server: &Server, lock_query: &str) -> String {
    let (address, token) = (format!("{}/state/bench/w", server.url), &server.token);
    let addresses =
        format!("address = \"{address}\"\nlock_address = \"{address}{lock_query}\"\nunlock_address = \"{address}\"");
    format!("\"http\" {{\n{addresses}\nusername = \"bench\"\npassword = \"{token}\"\n}}")
}

async fn initialised(backend: &str, configuration: &str) -> Result<TempDir> {
    let folder = TempDir::new()?;
    std::fs::write(folder.path().join("main.tf"), format!("terraform {{\nbackend {backend}\n}}\n{configuration}"))?;
    tofu(&folder, "init").await?;
    Ok(folder)
}

pub async fn queue() -> Result<()> {
    let (server, mut folders) = (Server::start().await?, Vec::new());
    let (replica, first) = (server.cold().await?, &small_history(1)[0]);
    for turn in 0..10 {
        let configuration = format!("resource \"terraform_data\" \"one\" {{ input = {turn} }}");
        folders.push(initialised(&http_backend([&server, &replica][turn % 2], "?wait=50"), &configuration).await?);
    }
    server.lock("LOCK", "w", first).await?;
    let release = async {
        while server.database.numbers("SELECT id::float8 FROM lock_waiters").await?.len() < folders.len() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        server.lock("UNLOCK", "w", first).await
    };
    tokio::try_join!(
        try_join_all(folders.iter().map(|folder| tofu(folder, "apply -auto-approve -lock-timeout=5m"))),
        release
    )?;
    let gaps = "SELECT date_part('epoch', acquired_at - lag(ended_at) OVER (ORDER BY id)) * 1e3 FROM locks ORDER BY id OFFSET 1";
    let handovers = Samples(server.database.numbers(gaps).await?);
    header(&["ten applies queued on two replicas", "median", "longest"]);
    row(&["handover, ms".into(), format!("{:.0}", handovers.median()), format!("{:.0}", handovers.percentile(99))]);
    Ok(())
}

pub async fn run() -> Result<()> {
    let (server, database) = (Server::start().await?, Database::create().await?);
    let options: sqlx::postgres::PgConnectOptions = database.0.parse()?;
    let (socket, name) =
        (options.get_socket().context("no socket")?.display(), options.get_database().unwrap_or_default());
    let backends = [
        ("local", "\"local\" {}".to_owned()),
        ("pg", format!("\"pg\" {{ conn_str = \"host={socket} user=postgres dbname={name} sslmode=disable\" }}")),
        ("Statehouse", http_backend(&server, "")),
    ];
    let mut stacks = Vec::new();
    for (label, backend) in backends {
        let (folder, [mut create, plan, apply]) =
            (initialised(&backend, CONFIGURATION).await?, <[Samples; 3]>::default());
        create.time(tofu(&folder, "apply -auto-approve")).await?;
        stacks.push((label, folder, [create, plan, apply]));
    }
    for round in 1..=ROUNDS {
        for (_, folder, [_, plan, apply]) in &mut stacks {
            apply.time(tofu(folder, &format!("apply -auto-approve -var=release={round}"))).await?;
            plan.time(tofu(folder, &format!("plan -detailed-exitcode -var=release={round}"))).await?;
        }
    }
    header(&["ms, and against `local`", "first apply", "plan, median", "apply of one change, median"]);
    for (label, _, samples) in &stacks {
        let cells = samples
            .iter()
            .zip(&stacks[0].2)
            .map(|(own, local)| format!("{:.0} ({:.2}x)", own.median(), own.median() / local.median()));
        row(&[label.to_string()].into_iter().chain(cells).collect::<Vec<_>>());
    }
    Ok(())
}
