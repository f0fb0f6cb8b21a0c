//! Real `tofu` on a thousand resources, with three backends.

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{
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

pub async fn run() -> Result<()> {
    let (server, database) = (Server::start().await?, Database::create().await?);
    let options: sqlx::postgres::PgConnectOptions = database.0.parse()?;
    let (socket, name) =
        (options.get_socket().context("no socket")?.display(), options.get_database().unwrap_or_default());
    let address = format!("\"{}/state/bench/w\"", server.url);
    let backends = [
        ("local", "\"local\" {}".to_owned()),
        ("pg", format!("\"pg\" {{ conn_str = \"host={socket} user=postgres dbname={name} sslmode=disable\" }}")),
        (
            "Statehouse",
            format!(
                "\"http\" {{\naddress = {address}\nlock_address = {address}\nunlock_address = {address}\nusername = \"bench\"\npassword = \"{}\"\n}}",
                server.token
            ),
        ),
    ];
    let mut stacks = Vec::new();
    for (label, backend) in backends {
        let (folder, [mut create, plan, apply]) = (TempDir::new()?, <[Samples; 3]>::default());
        std::fs::write(folder.path().join("main.tf"), format!("terraform {{\nbackend {backend}\n}}\n{CONFIGURATION}"))?;
        tofu(&folder, "init").await?;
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
