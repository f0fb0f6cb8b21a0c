//! The commands that replace a state: `rollback`, `push` and `refused`. Those that can lose something ask first.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use reqwest::Method;
use serde_json::Value;
use uuid::Uuid;

use super::{
    Context,
    browse::{download, fetch},
    estate::consumers,
    output::{or_dash, read_input, table},
    plan_view,
};
use crate::{
    client::{Client, workspace_path},
    domain::{
        estate::Affected,
        names::Target,
        page::Page,
        repair::{Repair, Repaired, Rollback, UploadOptions, check_reason},
        state::{
            Document,
            diff::{Diff, ownership_changes},
            encoding::to_utf8,
        },
        text::{moment, printable},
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
    /// Upload a state file. Without --force it keeps its serial, and must follow the current state
    Push {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// A file, or - for standard input
        file: PathBuf,
        /// Replace the current state whatever it holds, under a new serial, as an admin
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
            it.principal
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

fn outcome(target: &Target, version: i64, serial: i64, replaced: i64) -> String {
    let done = format!("Version {version} of {target} is current, with serial {serial}.");
    if replaced == 0 || replaced == version {
        return done;
    }
    format!(
        "{done} Next, run a plan with the code that matches it.\nTo undo: statehouse rollback {target} --version {replaced} --reason undo"
    )
}

/// A current state that cannot be read is no obstacle: replacing it may be the repair.
async fn forced_push_preview(client: &Client, target: &Target, version: i64, file: &Document) -> Result<String> {
    let current = match fetch(client, &format!("{}/versions/{version}/state", workspace_path(target))).await {
        Ok(bytes) => Document::parse_stored(bytes)?,
        Err(error) => return Ok(plan_view::replacement(&Diff::unavailable(error.to_string()), &[], &[], &[])),
    };
    let [forgets, reclaims] = ownership_changes(Some(&current), file);
    let warning = (current.lineage != file.lineage)
        .then(|| "Its lineage is not the current state's: it may describe other infrastructure.".to_owned());
    let diff = Diff::between(Some(&current), file, false);
    let affected = Affected::by(&diff, consumers(client, target).await?);
    Ok(plan_view::replacement(&diff, &forgets, &reclaims, warning.as_slice()) + &plan_view::consumers(&affected))
}

async fn push(
    context: &Context,
    client: &Client,
    target: &Target,
    file: PathBuf,
    mut options: UploadOptions,
) -> Result<()> {
    options.reason.as_deref().map(check_reason).transpose()?;
    let document =
        to_utf8(read_input(&file)?).and_then(Document::parse_stored).with_context(|| file.display().to_string())?;
    let path = workspace_path(target);
    let mut replaced = 0;
    if options.force {
        replaced = client.find::<WorkspaceInfo>(&path).await?.and_then(|it| it.version).unwrap_or(0);
        // Even 0: a state that appears meanwhile was not previewed.
        options.expect_version = Some(replaced);
    }
    if replaced > 0 {
        let preview = forced_push_preview(client, target, replaced, &document).await?;
        context.confirm(&format!(
            "This replaces version {replaced} of {target}, which stays in the history:\n\n{preview}\n"
        ))?;
    }
    let request =
        client.request(Method::POST, &format!("{path}/versions")).query(&options).body(document.bytes().clone());
    context.print(&client.answer::<VersionInfo>(request).await?, |it| outcome(target, it.version, it.serial, replaced))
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
        Command::Push { target, file, force, reason } => {
            push(context, &client, &target, file, UploadOptions { force, reason, ..UploadOptions::default() }).await
        }
        Command::Refused(command) => refused(context, &client, command).await,
    }
}
