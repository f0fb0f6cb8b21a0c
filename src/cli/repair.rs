//! The commands that replace a state: `rollback`, `push` and `refused`. Each shows what it will do, and asks.

use std::{io::Read, path::PathBuf};

use anyhow::{Context as _, Result};
use reqwest::Method;
use serde_json::Value;
use uuid::Uuid;

use super::{
    Context,
    browse::download,
    output::{or_dash, table},
    plan_view,
};
use crate::{
    client::{Client, workspace_path},
    domain::{
        names::Target,
        page::Page,
        repair::{Repair, Repaired, Rollback, UploadOptions, check_reason},
        state::{Document, diff::Diff, encoding::to_utf8},
        text::moment,
        version::{RefusedWrite, VersionInfo},
        workspace::WorkspaceInfo,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an earlier version the current state. No infrastructure changes
    Rollback {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// The serial to go back to
        #[arg(long, required_unless_present = "version", conflicts_with = "version")]
        serial: Option<i64>,
        /// The version to go back to
        #[arg(long)]
        version: Option<i64>,
        /// Why, for whoever reads the history
        #[arg(long, required_unless_present = "dry_run")]
        reason: Option<String>,
        /// Only show the preview
        #[arg(long)]
        dry_run: bool,
    },
    /// Upload a state file, keeping its serial and lineage
    Push {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// A file, or - for standard input
        file: PathBuf,
        /// Replace the current state whatever it holds, as an admin
        #[arg(long)]
        force: bool,
        /// Why, for whoever reads the history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Inspect and recover writes that were refused
    #[command(subcommand)]
    Refused(Refused),
}

#[derive(clap::Subcommand)]
pub enum Refused {
    /// List a workspace's refused writes
    #[command(alias = "ls")]
    List {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
    },
    /// Show what promoting one would change
    Diff {
        #[command(flatten)]
        which: Which,
        /// Show values, which needs the role reader and is audited. Sensitive ones stay masked
        #[arg(long)]
        values: bool,
    },
    /// Print one's exact bytes
    Pull {
        #[command(flatten)]
        which: Which,
        /// Write them to this file, mode 0600
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make one the current state
    Promote {
        #[command(flatten)]
        which: Which,
        /// Why, for whoever reads the history
        #[arg(long)]
        reason: Option<String>,
        /// Only show the preview
        #[arg(long)]
        dry_run: bool,
    },
    /// Delete one for good
    Discard {
        #[command(flatten)]
        which: Which,
    },
}

#[derive(clap::Args)]
pub struct Which {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// [default: the newest]
    id: Option<Uuid>,
}

async fn refused_writes(client: &Client, target: &Target) -> Result<Page<RefusedWrite>> {
    client.list(&format!("{}/refused-writes", workspace_path(target)), &(), None).await
}

impl Which {
    /// Its path, and a line that says what it is.
    async fn find(&self, client: &Client) -> Result<(String, String)> {
        let mut all = refused_writes(client, &self.target).await?.items.into_iter();
        let it = all
            .find(|it| self.id.is_none_or(|id| it.id == id))
            .with_context(|| format!("{} has no such refused write", self.target))?;
        let about = format!(
            "refused write {} (serial {}, sent {} by {})",
            it.id,
            it.serial,
            moment(it.last_sent_at),
            it.principal
        );
        Ok((
            format!("{}/refused-writes/{}", workspace_path(&self.target), it.id),
            crate::domain::text::printable(&about),
        ))
    }
}

/// Previews, asks, and then repairs only if the state is still the one that was previewed.
async fn repair<B: serde::Serialize>(
    context: &Context,
    client: &Client,
    path: &str,
    what: &str,
    request: Repair,
    body: impl Fn(Repair) -> B,
) -> Result<()> {
    request.reason.as_deref().map(check_reason).transpose()?;
    let preview: Repaired = client.call(Method::POST, path, &body(Repair { dry_run: true, ..request.clone() })).await?;
    let text = format!(
        "{what}, as version {} with serial {}:\n\n{}",
        preview.version,
        preview.serial,
        plan_view::repair(&preview)
    );
    if request.dry_run {
        return context.print(&preview, |_| text);
    }
    context.confirm(&format!("{text}\n"))?;
    let done: Repaired = client
        .call(Method::POST, path, &body(Repair { expect_version: Some(preview.previous_version), ..request }))
        .await?;
    context.print(&done, |done| {
        let undo = Some(done.previous_version)
            .filter(|it| *it > 0)
            .map(|it| format!(" To undo this, roll back to version {it}."));
        format!(
            "Version {} is now current, with serial {}. Next, run a plan with the code that matches it.{}",
            done.version,
            done.serial,
            undo.unwrap_or_default()
        )
    })
}

async fn push(
    context: &Context,
    client: &Client,
    target: &Target,
    file: PathBuf,
    mut options: UploadOptions,
) -> Result<()> {
    let mut bytes = Vec::new();
    match file.to_str() {
        Some("-") => _ = std::io::stdin().read_to_end(&mut bytes)?,
        _ => bytes = std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?,
    }
    let document = Document::parse_stored(to_utf8(bytes.into())?).with_context(|| file.display().to_string())?;
    let path = workspace_path(target);
    if options.force
        && let Some(version) = client.find::<WorkspaceInfo>(&path).await?.and_then(|it| it.version)
    {
        let current = async {
            Ok::<_, anyhow::Error>(
                client
                    .send(client.request(Method::GET, &format!("{path}/versions/{version}/state")))
                    .await?
                    .bytes()
                    .await?,
            )
        };
        let diff = match current.await {
            Ok(bytes) => Diff::between(Some(&Document::parse_stored(bytes)?), &document, false),
            Err(error) => Diff::unavailable(error.to_string()),
        };
        context.confirm(&format!(
            "This replaces version {version} of {target}, which stays in the history:\n\n{}\n",
            plan_view::diff(&diff)
        ))?;
        options.expect_version = Some(version);
    }
    let request =
        client.request(Method::POST, &format!("{path}/versions")).query(&options).body(document.bytes().clone());
    context.print(&client.answer::<VersionInfo>(request).await?, |it| {
        format!("Version {} of {target} is current, with serial {}.", it.version, it.serial)
    })
}

async fn refused(context: &Context, client: &Client, command: Refused) -> Result<()> {
    match command {
        Refused::List { target } => context.print(&refused_writes(client, &target).await?, |page| {
            let row = |it: &RefusedWrite| {
                [
                    it.id.to_string(),
                    moment(it.last_sent_at),
                    it.principal.clone(),
                    it.serial.to_string(),
                    it.code.clone(),
                    or_dash(it.promoted_version),
                ]
            };
            table(["ID", "SENT", "BY", "SERIAL", "REFUSED FOR", "PROMOTED AS"], page.items.iter().map(row))
        }),
        Refused::Diff { which, values } => {
            let (path, about) = which.find(client).await?;
            context.print(&client.get(&format!("{path}/diff?values={values}")).await?, |diff| {
                format!("From the current state to {about}:\n\n{}", plan_view::diff(diff))
            })
        }
        Refused::Pull { which, output } => {
            download(client, &format!("{}/state", which.find(client).await?.0), output).await
        }
        Refused::Promote { which, reason, dry_run } => {
            let (path, about) = which.find(client).await?;
            repair(
                context,
                client,
                &format!("{path}/promote"),
                &format!("Promoting {about}"),
                Repair { reason, dry_run, expect_version: None },
                |it| it,
            )
            .await
        }
        Refused::Discard { which } => {
            let (path, about) = which.find(client).await?;
            context
                .confirm(&format!("This deletes {about}, which may be the only record of what an apply created."))?;
            context
                .print(&client.answer::<Value>(client.request(Method::DELETE, &path)).await?, |_| "Discarded.".into())
        }
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Rollback { target, serial, version, reason, dry_run } => {
            let what = format!(
                "Rolling {target} back to {}",
                version.map_or(format!("serial {}", or_dash(serial)), |it| format!("version {it}"))
            );
            let body = |Repair { reason, dry_run, expect_version }| Rollback {
                serial,
                version,
                reason,
                dry_run,
                expect_version,
            };
            repair(
                context,
                &client,
                &format!("{}/rollback", workspace_path(&target)),
                &what,
                Repair { reason, dry_run, expect_version: None },
                body,
            )
            .await
        }
        Command::Push { target, file, force, reason } => {
            push(context, &client, &target, file, UploadOptions { force, reason, ..UploadOptions::default() }).await
        }
        Command::Refused(command) => refused(context, &client, command).await,
    }
}
