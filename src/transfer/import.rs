//! Copies a source's states through the API. It keeps no record of its own: hashes tell where the last run stopped.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::Utc;
use futures_util::{Stream, StreamExt, stream};
use reqwest::Method;

use super::{
    fingerprint::Fingerprint,
    report::{Outcome, Report},
    sha256_hex,
    source::{ENCRYPTED_ANEW, FoundState, ImportSource, Revision, Unreadable},
};
use crate::{
    api::{
        repair::UploadOptions,
        version::VersionInfo,
        workspace::{NewWorkspace, TagChange, WorkspaceInfo},
    },
    client::{Client, Refusal, workspace_path},
    domain::{error::Code, names::Target, version::Origin},
    tfstate::{Document, Format, encoding::to_utf8},
};

pub struct Import<'a, S> {
    pub source: &'a S,
    pub client: &'a Client,
    pub dry_run: bool,
    pub with_history: bool,
    /// Of all states together.
    pub versions_added: AtomicUsize,
}

struct State {
    document: Document,
    sha256: String,
}

/// What the source had at a revision's place.
enum Fetched {
    State(State),
    Absent,
    /// It is no state, or cannot be read at all.
    Bad(anyhow::Error),
}

/// Which of a source's earlier revisions the workspace lacks.
enum Missing<'a> {
    From(usize),
    /// The source no longer has this version, so serials decide.
    Above(&'a VersionInfo),
}

/// Without a key, two ciphertexts of one state have nothing else in common.
fn was_encrypted_anew_from(version: &VersionInfo, state: &Document) -> bool {
    version.reason.as_ref().is_some_and(|reason| reason.ends_with(ENCRYPTED_ANEW))
        && (&version.lineage, version.serial) == (&state.lineage, state.serial)
}

fn was_imported(version: &VersionInfo) -> bool {
    version.origin == Origin::Import && !version.pushed
}

impl<'a, S: ImportSource> Import<'a, S> {
    pub fn new(source: &'a S, client: &'a Client, dry_run: bool, with_history: bool) -> Self {
        Self { source, client, dry_run, with_history, versions_added: AtomicUsize::new(0) }
    }

    /// Each of the `at_once` states in flight holds two versions in memory: its current one, and one other.
    pub fn run(&self, moves: Vec<(FoundState<S::Location>, Target)>, at_once: usize) -> impl Stream<Item = Report> {
        stream::iter(moves).map(|(found, target)| self.report_on(found, target)).buffer_unordered(at_once)
    }

    pub async fn report_on(&self, mut found: FoundState<S::Location>, target: Target) -> Report {
        let blank = Report::new(found.path.clone(), Outcome::Failed, "");
        let mut report = Report { workspace: Some(target.to_string()), detail: None, ..blank };
        match self.bring(&mut found, &target, &mut report).await {
            Ok(outcome) => report.outcome = outcome,
            Err(error) => {
                report.note(format!("{error:#}"));
                if error.downcast_ref().is_some_and(|Refusal(problem)| problem.code == Code::Renamed.to_string()) {
                    report.note("For an import, give it the new name with --name.");
                }
            }
        }
        found.notes.into_iter().for_each(|note| report.note(note));
        report
    }

    async fn bring(
        &self,
        found: &mut FoundState<S::Location>,
        target: &Target,
        report: &mut Report,
    ) -> Result<Outcome> {
        self.source.look_up(found, self.with_history).await?;
        let outcome = match &found.current {
            Some(current) => self.copy(found, current, target, report).await.inspect_err(|_| {
                if report.versions > 0 && !self.dry_run {
                    report.note("Only older versions have arrived; run it again.");
                }
            })?,
            None => self.create_without_state(target, report).await?,
        };
        let is_own_copy = matches!(outcome, Outcome::Imported | Outcome::Unchanged);
        if let Some(labels) = found.labels.as_ref().filter(|_| is_own_copy) {
            self.label(target, labels, outcome, report).await.context("Its state is there, but not its tags")?;
        }
        Ok(outcome)
    }

    /// Tags that are there already may have been changed in Statehouse, and so are left alone.
    async fn label(&self, target: &Target, labels: &TagChange, outcome: Outcome, report: &mut Report) -> Result<()> {
        let path = workspace_path(target);
        let own = self.client.find::<WorkspaceInfo>(&path).await?.map(|it| it.tags).unwrap_or_default();
        if !own.is_empty() {
            if own != labels.add {
                report.note(format!("Its tags are left alone, although the source has others: {}.", labels.add));
            }
            return Ok(());
        }
        if outcome == Outcome::Unchanged && !labels.add.is_empty() {
            report.note(format!("It had no tags, and gets the source's: {}.", labels.add));
        }
        if !self.dry_run {
            self.client.call::<WorkspaceInfo>(Method::PATCH, &format!("{path}/tags"), labels).await?;
        }
        Ok(())
    }

    /// A block that selects by tags must go on finding such a workspace.
    async fn create_without_state(&self, target: &Target, report: &mut Report) -> Result<Outcome> {
        let path = workspace_path(target);
        match self.client.find::<WorkspaceInfo>(&path).await? {
            Some(known) if known.is_stateless() => Ok(Outcome::Unchanged),
            Some(_) => {
                report.note("It holds no state in the source, and the one in Statehouse is left alone.");
                Ok(Outcome::Ahead)
            }
            None => {
                if !self.dry_run {
                    self.client.call::<WorkspaceInfo>(Method::PUT, &path, &NewWorkspace::default()).await?;
                }
                report.note("It holds no state, so it has only its name and tags.");
                Ok(Outcome::Imported)
            }
        }
    }

    async fn copy(
        &self,
        found: &FoundState<S::Location>,
        revision: &Revision<S::Location>,
        target: &Target,
        report: &mut Report,
    ) -> Result<Outcome> {
        // First, so that a damaged state is not replaced by its own past.
        let current = match self.read(revision).await? {
            Fetched::State(state) => state,
            Fetched::Bad(error) => return Err(error),
            Fetched::Absent if S::LISTS_UNWRITTEN => {
                report.note("It holds no state.");
                return Ok(Outcome::Skipped);
            }
            Fetched::Absent => bail!("It is no longer in the source."),
        };
        let (head, versions) = self.stored(target).await?;
        let head = versions.iter().find(|it| Some(it.version) == head);
        let missing = match head {
            Some(head) if self.is_copy(target, head, &found.path, &current).await? => return Ok(Outcome::Unchanged),
            Some(head) if was_imported(head) => self.missing_after(head, found, &current).await?,
            None if versions.is_empty() => Missing::From(0),
            _ => {
                let change = if head.is_some() { "written" } else { "deleted" };
                let last_import = versions.iter().find(|it| was_imported(it));
                let last_import = last_import
                    .with_context(|| format!("It already has a state, {change} in Statehouse, and is left alone."))?;
                ensure!(
                    was_encrypted_anew_from(last_import, &current.document)
                        || self.is_copy(target, last_import, &found.path, &current).await?,
                    "It was {change} in Statehouse since its import, and the source has changed too. It is left alone."
                );
                report.note(format!("It was {change} in Statehouse since its import, and is left alone."));
                return Ok(Outcome::Ahead);
            }
        };

        let mut last = head.map_or((0, String::new()), |head| (head.version, head.sha256.clone()));
        let (first, floor) = match missing {
            Missing::From(first) => (first, None),
            Missing::Above(head) => (0, Some(head)),
        };
        let mut append = async |revision: &Revision<S::Location>, state: State, report: &mut Report| -> Result<()> {
            if state.sha256 != last.1 {
                last = (self.upload(target, &found.path, revision, &state, last.0).await?, state.sha256);
                report.versions += 1;
                self.versions_added.fetch_add(1, Ordering::Relaxed);
            }
            Ok(())
        };
        let mut absent = 0;
        for revision in &found.earlier[first..] {
            let is_new = |it: &Document| floor.is_none_or(|head| it.lineage == head.lineage && it.serial > head.serial);
            match self.read(revision).await? {
                Fetched::State(state) if is_new(&state.document) => append(revision, state, report).await?,
                Fetched::State(_) => {}
                Fetched::Bad(error) => report.bad_versions.push(format!("{}: {}", revision.label, error.root_cause())),
                Fetched::Absent => absent += 1,
            }
        }
        match &found.withheld_history {
            Some(why) if absent == found.earlier.len() => report.bad_versions.push(why.clone()),
            // Few histories have a serial 0, so one that is absent is no news.
            _ if absent > 1 => report.note(format!("The source has no version for {absent} of the earlier serials.")),
            _ => {}
        }
        append(revision, current, report).await?;
        Ok(Outcome::Imported)
    }

    /// Whether a stored version is this state, perhaps as a client has written it out anew.
    async fn is_copy(&self, target: &Target, stored: &VersionInfo, source_path: &str, state: &State) -> Result<bool> {
        let Document { lineage, serial, .. } = &state.document;
        if stored.sha256 == state.sha256 || (&stored.lineage, stored.serial) != (lineage, *serial) {
            return Ok(stored.sha256 == state.sha256);
        }
        let path = format!("{}/versions/{}/state", workspace_path(target), stored.version);
        let bytes = self.client.send(self.client.request(Method::GET, &path)).await?.bytes().await?;
        let stored = Document::parse_stored(bytes)?;
        if [stored.format, state.document.format] == [Format::Encrypted; 2] {
            return Ok(self.source.compare_encrypted(source_path, [&stored, &state.document]).await? == Some(true));
        }
        Ok(Fingerprint::of(&stored)? == Fingerprint::of(&state.document)?)
    }

    async fn missing_after<'v>(
        &self,
        head: &'v VersionInfo,
        found: &FoundState<S::Location>,
        current: &State,
    ) -> Result<Missing<'v>> {
        for (at, revision) in found.earlier.iter().enumerate().rev() {
            if matches!(self.read(revision).await?, Fetched::State(state) if state.sha256 == head.sha256) {
                return Ok(Missing::From(at + 1));
            }
        }
        let Document { lineage, serial, .. } = &current.document;
        ensure!(
            *lineage == head.lineage,
            "It holds an import of another lineage, and is left alone. Choose another name, or `delete` and `purge --all` that one."
        );
        ensure!(
            *serial >= head.serial,
            "It holds serial {}, and the source the older {serial}. Is the source an outdated copy?",
            head.serial
        );
        Ok(Missing::Above(head))
    }

    /// An error is a failure that may pass.
    async fn read(&self, revision: &Revision<S::Location>) -> Result<Fetched> {
        let parse = |bytes| {
            let bytes = to_utf8(bytes)?;
            ensure!(!bytes.is_empty(), "It is empty.");
            Ok(State { sha256: sha256_hex(&bytes), document: Document::parse_stored(bytes)? })
        };
        match self.source.fetch(&revision.place).await.with_context(|| format!("Cannot read {}", revision.label)) {
            Ok(Some(bytes)) => Ok(parse(bytes).map_or_else(|error| Fetched::Bad(anyhow!("{error}")), Fetched::State)),
            Ok(None) => Ok(Fetched::Absent),
            Err(error) if error.is::<Unreadable>() => Ok(Fetched::Bad(error)),
            Err(error) => Err(error),
        }
    }

    /// The workspace's current version, and all its versions, newest first.
    async fn stored(&self, target: &Target) -> Result<(Option<i64>, Vec<VersionInfo>)> {
        let path = workspace_path(target);
        let Some(workspace) = self.client.find::<WorkspaceInfo>(&path).await? else { return Ok((None, Vec::new())) };
        Ok((workspace.version, self.client.list(&format!("{path}/versions"), &(), None).await?.items))
    }

    /// Gives the new version. `after` makes the server refuse it if anyone has written meanwhile.
    async fn upload(
        &self,
        target: &Target,
        path: &str,
        revision: &Revision<S::Location>,
        state: &State,
        after: i64,
    ) -> Result<i64> {
        if self.dry_run {
            return Ok(after + 1);
        }
        let options = UploadOptions {
            verbatim: true,
            expect_version: Some(after),
            written_at: revision.written_at.filter(|time| time.timestamp() > 0 && *time < Utc::now()),
            reason: Some(format!("Imported from {}", self.source.describe(path))),
            ..UploadOptions::default()
        };
        let request = self.client.request(Method::POST, &format!("{}/versions", workspace_path(target)));
        let stored: VersionInfo =
            self.client.answer(request.query(&options).body(state.document.bytes().clone())).await?;
        if stored.sha256 != state.sha256 {
            bail!("Version {} was changed on its way to the server.", stored.version);
        }
        Ok(stored.version)
    }
}
