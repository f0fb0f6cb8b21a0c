//! The command that mends each kind of refusal.

use std::collections::HashSet;

use anyhow::{Context as _, Result};

use super::access_advice;
use crate::{
    api::{audit::AuditEntry, identity::Whoami, version::ECHO, workspace::WorkspaceInfo},
    cli::identity::whoami,
    client::{Client, workspace_path},
    domain::text::{printable, shell_word},
    tfstate::Format,
};

pub const IF_UNSAVED: &str = "If a state was not saved, keep the errored.tfstate that the client wrote: after a \
    revocation or an outage it is the only copy. With a credential that works, release the run's lock \
    (`statehouse locks` lists it), and then send the file with `statehouse push`.";

/// Oldest first. Of a refusal that the client repeated, as it does while it waits for a lock, only the last.
pub async fn report(client: &Client, me: &Whoami) -> String {
    let mut seen = HashSet::new();
    let distinct =
        me.refusals.iter().filter(|it| seen.insert((it.place(), &it.refusal, it.details["refused_write"].as_str())));
    let mut lines = vec![format!("\nstatehouse: the server refused {} during this run:", printable(&me.principal))];
    for entry in distinct.collect::<Vec<_>>().into_iter().rev() {
        lines.push(whoami::refusal(entry));
        let all = remedies(entry, me).into_iter().chain(for_kept_write(client, entry).await);
        lines.extend(all.map(|remedy| format!("    {}", printable(&remedy))));
    }
    if me.refusals.iter().any(|entry| entry.refusal.as_deref() == Some("forbidden")) {
        lines.extend(me.notes.iter().map(|note| format!("  {}", printable(note))));
    }
    lines.push("  Parallel runs under this identity are listed too, so check that a line is this run's.".to_owned());
    lines.join("\n")
}

fn remedies(entry: &AuditEntry, me: &Whoami) -> Vec<String> {
    let Some(project) = &entry.project else { return Vec::new() };
    let target = shell_word(&entry.place());
    match entry.refusal.as_deref().unwrap_or_default() {
        "locked" | "not_lock_holder" | "lock_mismatch" => vec![
            "See who holds it: statehouse locks".to_owned(),
            format!("If that run is dead: statehouse unlock {target}"),
        ],
        "frozen" => vec![format!("When the incident is over: statehouse unfreeze {target}")],
        "lock_required" => vec!["Run without -lock=false.".to_owned()],
        "unknown_project" => vec![format!("If the name is right: statehouse project create {}", shell_word(project))],
        "forbidden" => access_advice::for_forbidden(me, project, entry.workspace.as_deref()),
        _ => Vec::new(),
    }
}

pub fn is_echo(entry: &AuditEntry) -> bool {
    entry.details["detail"].as_str().is_some_and(|detail| detail.contains(ECHO))
}

async fn for_kept_write(client: &Client, entry: &AuditEntry) -> Vec<String> {
    let Some(id) = entry.details["refused_write"].as_str().filter(|_| !is_echo(entry)) else { return Vec::new() };
    let which = format!("{} {}", shell_word(&entry.place()), shell_word(id));
    let mut advice = Vec::new();
    // That refusal names its own way on.
    if entry.refusal.as_deref() != Some("stale_state") {
        advice.extend(warning_against_push(client, entry, id).await.unwrap_or_default());
    }
    if is_encrypted(client, entry, id).await.unwrap_or(false) {
        advice.push(format!(
            "It is encrypted, so it cannot be merged or compared here. To get it: statehouse refused pull {which}"
        ));
        return advice;
    }
    advice.push(format!("Keep its changes and the current state's, after a preview: statehouse refused merge {which}"));
    advice.push(format!("Compare it with the current state: statehouse refused diff {which}"));
    advice
}

async fn is_encrypted(client: &Client, entry: &AuditEntry, id: &str) -> Result<bool> {
    let kept = client.refused_writes(&entry.place().parse()?).await?.items;
    Ok(kept.iter().any(|it| it.id.to_string() == id && it.format == Format::Encrypted))
}

/// After a failed write, clients advise `state push errored.tfstate`.
async fn warning_against_push(client: &Client, entry: &AuditEntry, id: &str) -> Result<Option<String>> {
    let target = entry.place().parse()?;
    let workspace: WorkspaceInfo = client.get(&workspace_path(&target)).await?;
    let kept = client.refused_writes(&target).await?.items;
    let refused = kept.iter().find(|it| it.id.to_string() == id).context("it is no longer kept")?;
    let advice = "Do not follow the client's advice to run `state push errored.tfstate`";
    if let (Some(version), Some(at), Some(by)) = (workspace.version, workspace.updated_at, &workspace.updated_by)
        && refused.is_overtaken(version, at)
    {
        return Ok(Some(format!(
            "{advice}: {by} has written version {version} since this run read the state, and the push would undo that."
        )));
    }
    let rival = workspace.lock.filter(|lock| Some(&lock.id) != refused.lock_id.as_ref());
    Ok(rival
        .map(|lock| format!("{advice} yet: {} holds the lock, and the push is refused if it writes.", lock.principal)))
}
