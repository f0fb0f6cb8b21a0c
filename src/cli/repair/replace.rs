//! The commands that replace a state: `rollback`, `push` and `refused`. Those that can lose something ask first.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use reqwest::Method;
use serde_json::Value;
use uuid::Uuid;

use super::push;
use crate::{
    api::{
        page::Page,
        repair::{Repair, Repaired, Rollback},
        version::RefusedWrite,
    },
    cli::{
        context::Context,
        history::browse::download,
        output::{or_dash, table},
        plan_view::{self, outcome},
    },
    client::{Client, workspace_path},
    domain::{
        names::Target,
        text::{check_reason, moment, printable},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an earlier version the current state. No infrastructure changes
    Rollback {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// The serial to go back to. Give this or --version
        #[arg(long, required_unless_present = "version", conflicts_with = "version")]
        serial: Option<i64>,
        /// The version to go back to
        #[arg(long)]
        version: Option<i64>,
        /// Why, for whoever reads the history. Required, except with --dry-run
        #[arg(long, required_unless_present = "dry_run")]
        reason: Option<String>,
        /// Only show the preview
        #[arg(long)]
        dry_run: bool,
    },
    /// Upload a state file. Without --force it keeps its serial, and must be made from the current state
    Push(push::Args),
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
    /// An ID from `refused list` [default: the newest]
    id: Option<Uuid>,
}

async fn refused_writes(client: &Client, target: &Target) -> Result<Page<RefusedWrite>> {
    client.list(&format!("{}/refused-writes", workspace_path(target)), &(), None).await
}

impl Which {
    /// Its path, and a line that says what it is.
    async fn find(&self, client: &Client) -> Result<(String, String)> {
        let mut all = refused_writes(client, &self.target).await?.items.into_iter();
        let it = all.find(|it| self.id.is_none_or(|id| it.id == id)).with_context(|| match self.id {
            Some(id) => format!("{} has no refused write {id}", self.target),
            None => format!("{} has no refused writes", self.target),
        })?;
        let about = format!(
            "refused write {} (serial {}, sent {} by {})",
            it.id,
            it.serial,
            moment(it.last_sent_at),
            it.author()
        );
        Ok((format!("{}/refused-writes/{}", workspace_path(&self.target), it.id), printable(&about)))
    }
}

/// Previews, asks, and then repairs only if the state is still the one that was previewed.
async fn repair<B: serde::Serialize>(
    context: &Context,
    client: &Client,
    target: &Target,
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
        return context.print(&preview, |_| text + "\n\nThis was a dry run: nothing was changed.");
    }
    context.confirm(&format!("{text}\n"))?;
    let done: Repaired = client
        .call(Method::POST, path, &body(Repair { expect_version: Some(preview.previous_version), ..request }))
        .await?;
    context.print(&done, |done| outcome(target, done.version, done.serial, done.previous_version))
}

async fn refused(context: &Context, client: &Client, command: Refused) -> Result<()> {
    match command {
        Refused::List { target } => context.print(&refused_writes(client, &target).await?, |page| {
            let row = |it: &RefusedWrite| {
                [
                    it.id.to_string(),
                    moment(it.last_sent_at),
                    it.author(),
                    it.serial.to_string(),
                    it.code.clone(),
                    moment(it.expires_at),
                    or_dash(it.promoted_version),
                ]
            };
            table(
                ["ID", "SENT", "BY", "SERIAL", "REFUSED FOR", "KEPT UNTIL", "PROMOTED AS"],
                page.items.iter().map(row),
            )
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
                &which.target,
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
            context.print(&client.answer::<Value>(client.request(Method::DELETE, &path)).await?, |_| {
                format!("Discarded {about}.")
            })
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
                &target,
                &format!("{}/rollback", workspace_path(&target)),
                &what,
                Repair { reason, dry_run, expect_version: None },
                body,
            )
            .await
        }
        Command::Push(args) => push::run(context, &client, args).await,
        Command::Refused(command) => refused(context, &client, command).await,
    }
}
