//! `push`.

use std::{io::IsTerminal, path::PathBuf};

use anyhow::{Context as _, Result};
use reqwest::Method;

use crate::{
    api::{
        estate::{Affected, Owner, SharedObject},
        phrasing::ownership,
        repair::{HOLDS_MARKER, OTHER_LINEAGE, OwnedElsewhere, UploadOptions},
        version::VersionInfo,
        workspace::WorkspaceInfo,
    },
    cli::{
        context::Context,
        estate::search::consumers,
        history::browse::fetch,
        output::{read_input, warn},
        plan_view::{self, outcome},
    },
    client::{Client, workspace_path},
    domain::{names::Target, text::check_reason},
    tfstate::{
        Document, Format, changes::Action, diff::Diff, encoding::to_utf8, leak::holds_marker, ownership::Ownership,
    },
};

const UNCOMPARED: &str = "The file could not be compared with the state before it, so it may have undone changes.\n";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// A file, or - for standard input
    file: PathBuf,
    /// Replace this version even if the file knows nothing of it, but no later one
    #[arg(long, value_name = "VERSION")]
    expect_version: Option<i64>,
    /// Replace the current state whatever it holds, under a new serial, as an admin
    #[arg(long)]
    force: bool,
    /// Why, for whoever reads the history
    #[arg(long)]
    reason: Option<String>,
}

struct Preview {
    text: String,
    /// Whether an object or an output would go, or that cannot be told.
    may_lose: bool,
}

/// The current state's objects that another workspace owns too.
async fn owned_elsewhere(client: &Client, target: &Target) -> Result<Vec<OwnedElsewhere>> {
    let filter = [("project", target.project.to_string())];
    let is_own = |it: &Owner| it.project == *target.project && it.workspace == *target.workspace;
    let pairs = |object: SharedObject| {
        let (own, others): (Vec<_>, Vec<_>) = object.owners.into_iter().partition(is_own);
        let other = others.into_iter().next();
        own.into_iter().filter_map(move |it| Some(OwnedElsewhere { address: it.address, owner: other.clone()? }))
    };
    Ok(client.list("/shared-objects", &filter, None).await?.items.into_iter().flat_map(pairs).collect())
}

/// A current state that cannot be read is no obstacle: replacing it may be the repair.
async fn preview(client: &Client, target: &Target, version: i64, file: &Document) -> Result<Preview> {
    let current = match fetch(client, &format!("{}/versions/{version}/state", workspace_path(target))).await {
        Ok(bytes) => Document::parse_stored(bytes)?,
        Err(error) => {
            let text = plan_view::replacement(&Diff::unavailable(error.to_string()), &[], &[]);
            return Ok(Preview { text, may_lose: true });
        }
    };
    let Ownership { forgets, reclaims, .. } = Ownership::between(Some(&current), file, None);
    let elsewhere = if forgets.is_empty() { Vec::new() } else { owned_elsewhere(client, target).await? };
    let objects = ownership(&forgets, &reclaims, &elsewhere);
    let warning = (current.lineage != file.lineage).then(|| OTHER_LINEAGE.to_owned());
    let diff = Diff::between(Some(&current), file, false);
    let affected = Affected::by(&diff, &consumers(client, target).await?);
    let loses_output = diff.outputs.iter().any(|output| output.action == Action::Delete);
    Ok(Preview {
        text: plan_view::replacement(&diff, &objects, warning.as_slice()) + &plan_view::consumers(&affected),
        may_lose: !forgets.is_empty() || loses_output || diff.unavailable.is_some(),
    })
}

pub async fn run(context: &Context, client: &Client, args: Args) -> Result<()> {
    let Args { target, file, expect_version, force, reason } = args;
    reason.as_deref().map(check_reason).transpose()?;
    let mut document =
        to_utf8(read_input(&file)?).and_then(Document::parse_stored).with_context(|| file.display().to_string())?;
    if holds_marker(document.text()) {
        warn(&format!("this file seems to be redacted. {HOLDS_MARKER}"));
    }
    let path = workspace_path(&target);
    let refuse_stale = !force && expect_version.is_none();
    let mut options = UploadOptions { force, refuse_stale, expect_version, reason, ..UploadOptions::default() };

    let mut client = client.clone();
    let is_watched = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    if force || is_watched || expect_version.is_some() {
        let current = client.find::<WorkspaceInfo>(&path).await?;
        let stamp = current.as_ref().map(|it| it.stamp.clone()).unwrap_or_default();
        let (version, serial) = current.and_then(|it| it.version.zip(it.serial)).unwrap_or((0, -1));
        // Even 0: a state that appears meanwhile was not previewed.
        let expected = *options.expect_version.get_or_insert(version);
        // Naming the version says more than a serial can. An encrypted state's serial cannot be changed.
        if expect_version == Some(version)
            && document.serial <= serial
            && document.format != Format::Encrypted
            && !force
        {
            document = document.with_serial(serial.saturating_add(1))?;
        }
        if version > 0 && expected == version && (force || is_watched) {
            client = client.expecting(&target, &stamp);
            let look = async || preview(&client, &target, version, &document).await;
            let headed =
                |text| format!("This replaces version {version} of {target}, which stays in the history:\n\n{text}\n");
            let Preview { text, may_lose } = look().await?;
            // A script that someone runs at a terminal is held up only where something may be lost.
            if force || may_lose {
                context.confirm_unchanged(&headed(text), async { Ok(headed(look().await?.text)) }).await?;
            } else {
                eprintln!("{}", headed(text));
            }
        }
    }
    let request =
        client.request(Method::POST, &format!("{path}/versions")).query(&options).body(document.bytes().clone());
    let answer = client.send(request).await?;
    let is_new = answer.status() == reqwest::StatusCode::CREATED;
    context.print(&client.read::<VersionInfo>(answer).await?, |it| {
        let loss = match it.removed {
            Some(count) if is_new && count > 0 => format!("Instances that the state no longer holds: {count}.\n"),
            None if is_new && it.version > 1 => UNCOMPARED.to_owned(),
            _ => String::new(),
        };
        loss + &outcome(&target, it.version, it.serial, it.base_version.filter(|_| is_new).unwrap_or(0))
    })
}
