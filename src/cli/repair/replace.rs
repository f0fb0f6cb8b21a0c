//! The commands that change a state by hand. Those that can lose something ask first.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;

use super::{
    choosing::{Chosen, How, Which},
    merge, moving, push, secrets,
};
use crate::{
    api::{
        repair::{Repair, Repaired, Rollback},
        version::RefusedWrite,
    },
    cli::{
        context::Context,
        history::browse::download,
        output::{or_dash, table},
        plan_view::{self, DRY_RUN, outcome},
    },
    client::{Client, workspace_path},
    domain::{
        names::Target,
        text::{check_reason, moment},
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
        #[command(flatten)]
        how: How,
    },
    /// Upload a state file. Without --force it keeps its serial, and must be made from the current state
    Push(push::Args),
    /// Inspect and recover writes that were refused
    #[command(subcommand)]
    Refused(Refused),
    /// Move resources to another workspace, in one transaction. No infrastructure changes
    Move(moving::Args),
    /// Find a leaked secret in a project's history, and take it out
    #[command(subcommand, alias = "secrets")]
    Secret(secrets::Command),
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
    /// Combine one with the current state, keeping what each has changed
    Merge(merge::Args),
    /// Make one the current state, and drop what was written since its run began
    Promote {
        #[command(flatten)]
        which: Which,
        /// Why, for whoever reads the history
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        how: How,
    },
    /// Delete one for good
    Discard {
        #[command(flatten)]
        which: Which,
    },
}

/// Previews, asks, and then repairs only if all is still as it was previewed.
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
    let client = &client.pinned_to(target).await?;
    let look = async || {
        let preview: Repaired =
            client.call(Method::POST, path, &body(Repair { dry_run: true, ..request.clone() })).await?;
        let (version, serial) = (preview.version, preview.serial);
        let text = format!("{what}, as version {version} with serial {serial}:\n\n{}\n", plan_view::repair(&preview));
        anyhow::Ok((preview, text))
    };
    let (preview, text) = look().await?;
    if request.dry_run {
        return context.print(&preview, |_| format!("{text}\n{DRY_RUN}"));
    }
    context.confirm_unchanged(&text, async { Ok(look().await?.1) }).await?;
    let done: Repaired = client
        .call(Method::POST, path, &body(Repair { expect_version: Some(preview.previous_version), ..request }))
        .await?;
    context.print(&done, |done| outcome(target, done.version, done.serial, done.previous_version))
}

fn refusal_notes(it: &RefusedWrite) -> String {
    let first =
        it.first_sending.as_ref().map(|first| format!("first sent {} by {}", moment(it.created_at), first.author()));
    it.fate().filter(|_| it.is_open()).into_iter().chain(first).collect::<Vec<_>>().join("; ")
}

async fn refused(context: &Context, client: &Client, command: Refused) -> Result<()> {
    match command {
        Refused::List { target } => context.print(&client.refused_writes(&target).await?, |page| {
            let row = |it: &RefusedWrite| {
                [
                    it.id.to_string(),
                    moment(it.last_sent_at),
                    it.author(),
                    it.serial.to_string(),
                    it.code.clone() + if it.redacted { " (redacted)" } else { "" },
                    moment(it.expires_at),
                    or_dash(it.promoted_version),
                    refusal_notes(it),
                ]
            };
            table(
                ["ID", "SENT", "BY", "SERIAL", "REFUSED FOR", "KEPT UNTIL", "IN VERSION", "NOTES"],
                page.items.iter().map(row),
            )
        }),
        Refused::Diff { which, values } => {
            let Chosen { path, about, .. } = which.find(client).await?;
            context.print(&client.get(&format!("{path}/diff?values={values}")).await?, |diff| {
                format!("From the current state to {about}:\n\n{}", plan_view::diff(diff))
            })
        }
        Refused::Pull { which, output } => {
            let found = which.find(client).await?;
            download(client, &format!("{}/state", found.path), found.is_redacted, output).await
        }
        Refused::Merge(args) => merge::run(context, client, args).await,
        Refused::Promote { which, reason, how } => {
            let Chosen { path, about, .. } = which.find(client).await?;
            repair(
                context,
                client,
                &which.target,
                &format!("{path}/promote"),
                &format!("Promoting {about}"),
                how.request(reason),
                |it| it,
            )
            .await
        }
        Refused::Discard { which } => {
            let client = &client.pinned_to(&which.target).await?;
            let Chosen { path, about, .. } = which.find(client).await?;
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
        Command::Rollback { target, serial, version, reason, how } => {
            let what = format!(
                "Rolling {target} back to {}",
                version.map_or(format!("serial {}", or_dash(serial)), |it| format!("version {it}"))
            );
            let body = |Repair { reason, dry_run, expect_version, allow_redacted }| Rollback {
                allow_redacted,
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
                how.request(reason),
                body,
            )
            .await
        }
        Command::Push(args) => push::run(context, &client, args).await,
        Command::Refused(command) => refused(context, &client, command).await,
        Command::Move(args) => moving::run(context, &client, args).await,
        Command::Secret(command) => secrets::run(context, &client, command).await,
    }
}
