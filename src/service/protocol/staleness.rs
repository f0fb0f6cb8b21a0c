//! Finds out whether a pushed file would undo work that its sender never saw.
//!
//! A client reads the current state just before it pushes, so neither the request nor the serial tells.

use std::sync::Arc;

use tokio::time::Instant;

use super::origin;
use crate::{
    api::version::{ECHO, RefusedWrite},
    domain::{
        error::{Code, Error, Result},
        names::Target,
        text::{moment, shell_word, some_of},
        version::Head,
    },
    engine::{Content, Editing, unless_damaged},
    service::App,
    tfstate::{
        Format,
        ancestry::{Circumstances, Descent, Evidence, is_same_state, may_be_unredacted},
        steps::{Basis, Outdated},
        surgery::moving::blank,
    },
};

pub enum Freshness {
    /// With the refused writes that the file repeats, which storing it settles.
    Fresh { repeated: Vec<RefusedWrite> },
    /// With the version that the file seems to be made from.
    Stale { refusal: Error, base_version: Option<i64> },
}

/// When a search that starts now stops looking further back. A push makes two, and must be answered before the
/// request takes the database to be away.
fn end_of_search(app: &App) -> Instant {
    Instant::now() + app.limits().database_wait / 3
}

/// The refused writes that hold the same state as `file`, apart from its serial.
pub async fn repeated_refusals<A>(
    app: &App,
    workspace: &mut Editing<'_, A>,
    file: &Arc<Content>,
) -> Result<Vec<RefusedWrite>> {
    let document = file.document()?;
    let end = end_of_search(app);
    let mut repeated = Vec::new();
    for refused in workspace.refused_writes().await? {
        if (refused.format, &refused.lineage) != (document.format, &document.lineage) {
            continue;
        }
        let kept = match workspace.load_refused(&refused).await {
            // It has just expired.
            Err(error) if error.code == Code::NotFound => None,
            outcome => unless_damaged(outcome)?,
        };
        let Some(kept) = kept else { continue };
        let file = file.clone();
        let is_alike = if refused.redacted { may_be_unredacted } else { is_same_state };
        let compare = move || Ok(kept.bytes == file.bytes || is_alike(kept.document()?, file.document()?));
        if workspace.inspect(compare).await? {
            repeated.push(refused);
        }
        if Instant::now() > end {
            break;
        }
    }
    Ok(repeated)
}

/// A client that began with no state reads once more before its first write. If it finds a state, it sends that one
/// back, and saves its own in `errored.tfstate` under that state's lineage. Returns what to tell its user, or nothing.
pub async fn note_on_echo<A>(workspace: &mut Editing<'_, A>, sent: &Arc<Content>) -> Result<String> {
    let Some(current) = unless_damaged(workspace.load_head().await)?.flatten() else { return Ok(String::new()) };
    let sent = sent.clone();
    let is_echo = workspace.inspect(move || Ok(is_same_state(current.document()?, sent.document()?))).await?;
    Ok(if is_echo { format!(" {ECHO} {}", way_to_merge_file(workspace.permit.target())) } else { String::new() })
}

pub fn way_to_merge_file(target: &Target) -> String {
    let target = shell_word(&target.to_string());
    format!(
        "Run `statehouse push {target} errored.tfstate`, which is refused and kept, and then `statehouse refused merge \
         {target} --base 0`."
    )
}

/// After an [echo](note_on_echo), the addresses that the file would undo if it is that run's own.
async fn missed_by_first_run<A>(workspace: &mut Editing<'_, A>, file: &Arc<Content>) -> Result<Option<Vec<String>>> {
    if !workspace.refused_writes().await?.iter().any(|it| it.is_echo() && it.promoted_version.is_none()) {
        return Ok(None);
    }
    let Some(current) = unless_damaged(workspace.load_head().await)?.flatten() else { return Ok(None) };
    let file = file.clone();
    let compare = move || {
        let file = file.document()?;
        let history = Circumstances {
            ends_run: true,
            was_applied_over: true,
            had_unsaved_run: true,
            current_had_broken_run: false,
        };
        let evidence = Evidence::gather(file, current.document()?, &blank(file, &file.lineage)?);
        Ok(match evidence.map(|it| it.conclude(history)) {
            Ok(Descent::FromEarlier(missed)) => Some(missed),
            _ => None,
        })
    };
    workspace.inspect(compare).await
}

/// What a file is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Against {
    /// For a write that may be an apply's, which is free to undo any earlier change.
    RefusedWrites,
    RefusedWritesAndHistory,
}

pub async fn judge<A>(
    app: &App,
    workspace: &mut Editing<'_, A>,
    file: &Arc<Content>,
    against: Against,
) -> Result<Freshness> {
    let repeated = repeated_refusals(app, workspace, file).await?;
    // Another lineage gets this far only over an empty state, of which there is nothing to lose.
    let lineage = &file.document()?.lineage;
    let Some(head) = workspace.status.head.clone().filter(|head| head.lineage == *lineage) else {
        return Ok(Freshness::Fresh { repeated });
    };
    let target = workspace.permit.target();

    let is_migration = workspace.status.lock.as_ref().is_some_and(|lock| lock.body.is_migration_destination());
    if is_migration && !head.is_empty && file.document()?.format == Format::Encrypted {
        return Ok(Freshness::Stale { refusal: migrates_again(target), base_version: None });
    }
    if repeated.iter().any(|it| it.exact_base() == Some(head.stored.version)) {
        return Ok(Freshness::Fresh { repeated });
    }
    let serial = file.document()?.serial;
    let may_be_a_push =
        |it: &RefusedWrite| against == Against::RefusedWritesAndHistory || !is_an_applys(serial, &head, it);
    let overtaken: Vec<_> = repeated
        .iter()
        .filter(|it| may_be_a_push(it) && it.is_overtaken(head.stored.version, head.created_at))
        .collect();
    let repeats = |refused: &RefusedWrite| Freshness::Stale {
        refusal: repeats_a_refusal(target, &head, refused),
        base_version: refused.base_version,
    };
    // A file that was refused as stale before is better explained by what it would undo.
    if let Some(refused) =
        overtaken.iter().rfind(|it| it.first().code != Code::StaleState.to_string() || it.promoted_version.is_some())
    {
        return Ok(repeats(refused));
    }
    if (against == Against::RefusedWritesAndHistory || serial - 1 > head.serial)
        && let Some(missed) = missed_by_first_run(workspace, file).await?
    {
        return Ok(misses_changes(target, &head, Outdated { base: 0, missed, basis: Basis::Compared }));
    }
    if against == Against::RefusedWritesAndHistory
        && let Some(outdated) = origin::search(workspace, &head, file, end_of_search(app)).await?
    {
        return Ok(misses_changes(target, &head, outdated));
    }
    Ok(match overtaken.last() {
        Some(refused) => repeats(refused),
        None => Freshness::Fresh { repeated },
    })
}

/// A state of this lineage has moved in already, and an encrypted one cannot be compared with it.
fn migrates_again(target: &Target) -> Error {
    let detail = format!(
        "{target} already holds this stack's state, and the copy from the old backend could undo what was applied \
         since. Do not migrate again: remove .terraform/, and run `init`. If the copy is the right state, an admin can \
         promote it, as `statehouse refused {}` shows.",
        shell_word(&target.to_string())
    );
    Error::new(Code::StaleState, detail)
}

/// Whether the serial shows an apply that has come to the same result as `refused`, rather than a push of that file.
///
/// An apply takes the next serial. OpenTofu adds one when it saves `errored.tfstate`, and a push adds another. A file
/// whose serial was raised past the current one, so that the client would push it, arrives with a gap.
fn is_an_applys(serial: i64, head: &Head, refused: &RefusedWrite) -> bool {
    serial - 1 == head.serial && serial - 2 > refused.serial
}

/// The command that stores a refused file all the same.
pub fn way_to_replace(target: &Target, head: &Head) -> String {
    format!("`statehouse push {} FILE --expect-version {}`", shell_word(&target.to_string()), head.stored.version)
}

fn refusal(head: &Head, finding: String, advice: String) -> Error {
    let detail = format!(
        "{finding} The current version is {}, written by {} at {}. {advice}",
        head.stored.version,
        head.principal,
        moment(head.created_at),
    );
    Error::new(Code::StaleState, detail)
}

fn repeats_a_refusal(target: &Target, head: &Head, refused: &RefusedWrite) -> Error {
    let (finding, safe_way) = match refused.promoted_version {
        Some(version) => (
            format!("This file is refused write {}, which already became version {version}.", refused.id),
            "Delete the file.".to_owned(),
        ),
        None => (
            format!("This file is refused write {}, and would undo what was written since its base.", refused.id),
            format!("`statehouse refused merge {} {}` keeps both.", shell_word(&target.to_string()), refused.id),
        ),
    };
    refusal(head, finding, format!("{safe_way} To replace it all the same, run {}.", way_to_replace(target, head)))
}

fn misses_changes(target: &Target, head: &Head, Outdated { base, missed, basis }: Outdated) -> Freshness {
    let (origin, caution) = match basis {
        Basis::Compared if base == 0 => ("no state".to_owned(), ""),
        Basis::Compared => (format!("version {base}"), ""),
        Basis::CutShort => (
            format!("a version before {}", base + 1),
            " The check did not look far enough back to find it. Look it up in `statehouse history`, and if in doubt \
             take an earlier one: with too late a base, the merge drops what the file never saw.",
        ),
        Basis::Purged => (
            format!("version {base}"),
            " A purged version, as this one is, cannot be a base: take an earlier one, or 0, which also brings back \
             what has been destroyed since.",
        ),
    };
    let finding = format!("This file seems to be made from {origin}, and would undo: {}.", some_of(&missed));
    let advice = format!(
        "To keep the changes of both, an admin can run `statehouse refused merge {} --base N`, where N is the version \
         that the file was made from.{caution} If you mean to undo those changes, or this is the errored.tfstate of a \
         run that started later, run {}. If not, start again from the current state.",
        shell_word(&target.to_string()),
        way_to_replace(target, head),
    );
    Freshness::Stale { refusal: refusal(head, finding, advice), base_version: Some(base) }
}
