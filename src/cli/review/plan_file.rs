//! What must hold of a plan file, and of its workspace, before the file is stored or applied.

use std::{
    fs,
    io::{self, Cursor, Read},
};

use anyhow::{Context as _, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    api::workspace::WorkspaceInfo,
    cli::protocol::exec::{runner::Runner, saved_backend::SavedBackend},
    client::workspace_path,
    domain::{backend::state_address, lock::Liveness, text::printable},
    tfstate::{Document, review::is_readable_plan_file},
};

/// None if it has never been used. The client would wait out its whole lock timeout on a freeze, so that fails here.
/// It says who holds the lock, which the client tells only once it gives up.
pub async fn unfrozen_workspace(runner: &Runner<'_>, is_plan: bool) -> Result<Option<WorkspaceInfo>> {
    let workspace = runner.session.client.find::<WorkspaceInfo>(&workspace_path(runner.target)).await?;
    if let Some(freeze) =
        workspace.as_ref().and_then(|it| it.freeze.as_ref()).filter(|freeze| !(is_plan && freeze.allow_plans))
    {
        bail!("{}", printable(&freeze.refusal().detail));
    }
    if let Some(lock) = workspace.as_ref().and_then(|it| it.lock.as_ref()) {
        let silence = if lock.liveness == Liveness::Silent {
            " Its heartbeats have stopped, so it may need `statehouse unlock`."
        } else {
            ""
        };
        eprintln!(
            "{} holds the lock.{silence} The client waits 10 minutes for it, unless given -lock-timeout.",
            printable(&lock.holder())
        );
    }
    Ok(workspace)
}

/// Whether the setting is one that leaves the run on this server, under its own credential and a real lock.
fn is_harmless(runner: &Runner, name: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    let leads_to = |address: &str, ending: &str| {
        let address = percent_decode_str(address).decode_utf8_lossy();
        runner.session.urls.iter().any(|url| address == format!("{url}/state/{}{ending}", runner.target))
    };
    match name {
        _ if value.is_null() => true,
        "address" => leads_to(text, ""),
        "lock_address" | "unlock_address" => {
            let waiting = text.split_once("?wait=").filter(|(_, seconds)| seconds.parse::<u64>().is_ok());
            ["", "/lock"].iter().any(|ending| leads_to(waiting.map_or(text, |(address, _)| address), ending))
        }
        "lock_method" => matches!(text, "LOCK" | "POST" | "PUT"),
        "unlock_method" => matches!(text, "UNLOCK" | "DELETE"),
        "update_method" => matches!(text, "POST" | "PUT"),
        "retry_max" | "retry_wait_min" | "retry_wait_max" => true,
        // Those of a cloud or remote block, which `other_than` has checked.
        "hostname" | "organization" | "workspaces" => true,
        _ => false,
    }
}

fn check_settings(runner: &Runner, saved: Option<SavedBackend>) -> Result<()> {
    let saved = saved
        .filter(|it| it.http.is_some() || it.native.is_some())
        .context("it is no http, cloud or remote backend")?;
    if let Some(other) = saved.native.and_then(|it| it.other_than(runner.target, &runner.session.hosts)) {
        bail!("it names {}. After a rename, change the block", printable(&other));
    }
    for (name, value) in saved.settings.context("its settings cannot be read")? {
        ensure!(is_harmless(runner, &name, &value), "it has its own {}", printable(&name));
    }
    Ok(())
}

/// A plan carries its backend's settings, which beat the environment. With any but ours, its apply would pass the gate
/// by, or send the applier's credential elsewhere. Those of an encrypted plan are out of sight, so the folder's count.
pub fn check_backend(runner: &Runner, path: &str, file: &[u8]) -> Result<()> {
    let saved = if is_readable_plan_file(file) {
        SavedBackend::of_plan(path.into())
    } else {
        SavedBackend::of_folder(runner.chdir)
    };
    check_settings(runner, saved).with_context(|| {
        format!(
            "the plan's backend must lead to {} under this run's credential. Use an empty `backend \"http\" {{}}`, \
             or a cloud or remote block without a token, remove .terraform, and make a new plan. What is wrong",
            state_address(runner.session.client.url(), runner.target)
        )
    })
}

/// Packs the archive's entries anew. Of two entries with one name, clients read the first and we the last, so only
/// then is what we check what they apply.
pub fn save_unambiguous(file: &[u8], path: &str) -> Result<()> {
    if !is_readable_plan_file(file) {
        return Ok(fs::write(path, file)?);
    }
    let mut archive = ZipArchive::new(Cursor::new(file))?;
    let mut copy = ZipWriter::new(fs::File::create(path)?);
    for at in 0..archive.len() {
        let mut entry = archive.by_index(at)?;
        copy.start_file(
            entry.name()?.into_owned(),
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )?;
        io::copy(&mut entry, &mut copy)?;
    }
    copy.finish()?;
    Ok(())
}

/// The lineage and the serial of the state that it was made from. None for an encrypted plan.
pub fn base_state(file: &[u8]) -> Option<(String, i64)> {
    let mut state = Vec::new();
    ZipArchive::new(Cursor::new(file)).ok()?.by_name("tfstate").ok()?.read_to_end(&mut state).ok()?;
    Document::parse_stored(state.into()).ok().map(|it| (it.lineage, it.serial))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn of_two_entries_with_one_name_only_one_is_saved() {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in [("tfplaX", "first"), ("tfplan", "last")] {
            archive
                .start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
                .unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
        let mut file = archive.finish().unwrap().into_inner();
        while let Some(at) = file.windows(6).position(|bytes| bytes == b"tfplaX") {
            file[at + 5] = b'n';
        }

        let saved = tempfile::NamedTempFile::new().unwrap();
        save_unambiguous(&file, saved.path().to_str().unwrap()).unwrap();
        let saved = String::from_utf8_lossy(&fs::read(saved.path()).unwrap()).into_owned();
        assert_eq!((saved.contains("first"), saved.contains("last")), (false, true));
    }
}
