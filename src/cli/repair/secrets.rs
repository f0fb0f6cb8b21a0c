//! `secret find` and `secret redact`.

use std::{io::IsTerminal, path::Path};

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::json;

use crate::{
    api::secrets::{
        HolderGroup, NOT_FOUND_IN, Redacted, Redaction, RedactionTally, SecretFindings, SecretHolder, SecretSearch,
        WHAT_REMAINS, grouped,
    },
    cli::{context::Context, output::read_input, plan_view::DRY_RUN, progress::progress_bar},
    client::Client,
    domain::{
        names::ProjectName,
        text::{check_reason, printable},
    },
    tfstate::{encoding::to_utf8, leak::Secret},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the versions, refused writes and plans that hold a value, in deleted workspaces too
    ///
    /// The value comes from standard input, or from a prompt that does not show it.
    Find(Within),
    /// Replace a value with a marker in all that holds it, except the current states. This cannot be undone
    ///
    /// The value comes from standard input, or from a prompt that does not show it. If the command is interrupted, run
    /// it again.
    Redact {
        #[command(flatten)]
        within: Within,
        /// Why, for the audit trail
        #[arg(long)]
        reason: Option<String>,
        /// Only show the preview
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub struct Within {
    /// All of its workspaces are searched
    #[arg(value_parser = whole_project)]
    project: ProjectName,
    /// Taken only to be refused, since the usual error would print it.
    #[arg(hide = true)]
    misplaced: Vec<String>,
}

fn whole_project(text: &str) -> Result<ProjectName> {
    ensure!(!text.contains('/'), "give the project alone, since all of its workspaces are searched");
    Ok(text.parse()?)
}

impl Within {
    fn read_secret(&self) -> Result<Secret> {
        ensure!(
            self.misplaced.is_empty(),
            "the secret is never an argument: pipe it in, or type it at the prompt; take it out of your shell's history"
        );
        let text = if std::io::stdin().is_terminal() {
            let terminal = console::Term::stderr();
            ensure!(terminal.is_term(), "there is no terminal to ask for the secret on; pipe it in");
            terminal.write_str("The secret (one line, not shown): ")?;
            terminal.read_secure_line()?
        } else {
            String::from_utf8(to_utf8(read_input(Path::new("-"))?)?.into()).ok().context("the secret is not UTF-8")?
        };
        let secret = Secret::new(text);
        secret.check()?;
        Ok(secret)
    }
}

async fn find(client: &Client, project: &ProjectName, secret: &Secret) -> Result<SecretFindings> {
    let path = format!("/projects/{project}/secrets/find");
    let bar = progress_bar(0);
    let mut found = SecretFindings::default();
    loop {
        let request = SecretSearch { secret: secret.clone(), cursor: found.next_cursor.take() };
        found.continue_with(client.call(Method::POST, &path, &request).await.inspect_err(|_| bar.finish_and_clear())?);
        bar.set_length(found.total as u64);
        bar.set_position(found.done as u64);
        if found.next_cursor.is_none() {
            bar.finish_and_clear();
            return Ok(found);
        }
    }
}

async fn redact(client: &Client, project: &ProjectName, mut requests: Vec<Redaction>) -> Result<RedactionTally> {
    let path = format!("/projects/{project}/secrets/redact");
    let bar = progress_bar(requests.iter().map(|it| it.versions.len()).sum());
    let mut tally = RedactionTally::default();
    requests.reverse();
    while let Some(request) = requests.pop() {
        let answer = client.call::<Redacted>(Method::POST, &path, &request).await;
        let done =
            answer.inspect_err(|_| bar.finish_and_clear()).context("the redaction is not finished; run it again")?;
        bar.inc((request.versions.len() - done.remaining.len()) as u64);
        tally.add(&done);
        requests.extend(request.rest_after(done));
    }
    bar.finish_and_clear();
    Ok(tally)
}

fn holders(project: &ProjectName, all: &[SecretHolder]) -> String {
    let lines = |group: HolderGroup| {
        let HolderGroup { first, what } = group;
        let hindrance = first.hindrance.map(|it| format!(" ({})", it.explanation())).unwrap_or_default();
        let heading = format!("  {}, {what}{hindrance}", first.owner(project));
        [heading].into_iter().chain(first.place_lines().map(|place| format!("      {place}"))).collect::<Vec<_>>()
    };
    grouped(all).into_iter().flat_map(lines).map(|line| format!("\n{}", printable(&line))).collect()
}

/// `heading` stands over what holds the secret.
fn findings(project: &ProjectName, found: &SecretFindings, heading: &str) -> String {
    let mut paragraphs = vec![match found.items.is_empty() {
        true => found.absence(project),
        false => format!("{heading}{}", holders(project, &found.items)),
    }];
    if !found.unsearched.is_empty() {
        paragraphs.push(format!("These could not be searched:{}", holders(project, &found.unsearched)));
    }
    paragraphs.push(NOT_FOUND_IN.to_owned());
    paragraphs.join("\n\n")
}

pub async fn run(context: &Context, client: &Client, command: Command) -> Result<()> {
    let (Command::Find(within) | Command::Redact { within, .. }) = &command;
    let (project, secret) = (&within.project, within.read_secret()?);
    if let Command::Redact { reason: Some(reason), .. } = &command {
        check_reason(reason)?;
    }
    let found = find(client, project, &secret).await?;
    let listed = findings(project, &found, "These hold the secret:");
    let Command::Redact { reason, dry_run, .. } = &command else { return context.print(&found, |_| listed) };

    let requests = found.redactions(&secret, reason);
    let preview = format!("{listed}\n\n{}", found.effects().join("\n"));
    if *dry_run {
        return context.print(&found, |_| format!("{preview}\n\n{DRY_RUN}"));
    }
    if requests.is_empty() {
        return context.print(&json!({ "redacted": RedactionTally::default(), "left": found }), |_| preview);
    }
    context.confirm_after_input(&format!("{preview}\nIf it is interrupted, run it again.\n"))?;
    let tally = redact(client, project, requests).await?;
    // A run may have written it again meanwhile.
    let left = find(client, project, &secret).await.context("the redaction is finished, but not its check")?;
    context.print(&json!({ "redacted": tally, "left": left }), |_| {
        format!("{tally}\n\n{}\n\n{WHAT_REMAINS}", findings(project, &left, "These still hold the secret:"))
    })
}
