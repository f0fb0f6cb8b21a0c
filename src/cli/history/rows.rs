//! A line of history, for a run or a single version.

use crate::{
    api::{
        changes::{ChangeCounts, WorkspaceChange},
        version::VersionInfo,
    },
    cli::output::or_dash,
    domain::{actor::Ci, text::moment},
};

pub const COLUMNS: [&str; 7] = ["VERSION", "SERIAL", "TIME", "BY", "COMMIT", "CHANGES", "WHAT"];

pub fn commit(ci: &Option<Ci>) -> String {
    or_dash(ci.as_ref().and_then(|ci| ci.commit.as_ref()).map(|commit| commit.chars().take(10).collect::<String>()))
}

/// `notes` are put in brackets.
pub fn what(activity: String, notes: impl IntoIterator<Item = Option<String>>, reason: &Option<String>) -> String {
    let notes: String = notes.into_iter().flatten().map(|note| format!(" ({note})")).collect();
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{activity}{notes}{reason}")
}

fn counted(counts: Option<ChangeCounts>) -> String {
    counts.map_or("unknown".into(), |counts| counts.to_string())
}

pub fn change_row(it: &WorkspaceChange) -> [String; 7] {
    let (mut versions, mut serials, mut counts) = (String::from("-"), String::from("-"), String::from("-"));
    let mut notes = Vec::new();
    if let Some(run) = &it.run {
        let span =
            |from, to: i64| if run.first_version == it.version { to.to_string() } else { format!("{from}-{to}") };
        versions = span(run.first_version, it.version);
        serials = span(run.first_serial, run.serial);
        counts = counted(run.counts);
        notes = vec![run.purged.then(|| "purged".into()), run.redacted.then(|| "redacted".into()), run.clearance()];
    }
    [versions, serials, moment(it.at), it.author(), commit(&it.ci), counts, what(it.activity(), notes, &it.reason)]
}

pub fn version_row(it: &VersionInfo) -> [String; 7] {
    let counts = || {
        let [added, changed, removed, moved] = [it.added?, it.changed?, it.removed?, it.moved?].map(i64::from);
        Some(ChangeCounts { added, changed, removed, moved })
    };
    [
        it.version.to_string(),
        it.serial.to_string(),
        moment(it.created_at),
        it.author(),
        commit(&it.ci),
        counted(counts()),
        what(it.activity(), [it.redacted.then(|| "redacted".into()), it.clearance()], &it.reason),
    ]
}
