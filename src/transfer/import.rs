//! Copies a source's states through the API. It keeps no record of its own: hashes tell where the last run stopped.

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use futures_util::{Stream, StreamExt, stream};
use reqwest::Method;

use super::{
    AT_ONCE,
    report::{Outcome, Report},
    sha256_hex,
    source::{FoundState, ImportSource, Revision},
};
use crate::{
    api::{repair::UploadOptions, version::VersionInfo, workspace::WorkspaceInfo},
    client::{Client, Refusal, workspace_path},
    domain::{names::Target, text::excerpt, version::Origin},
    tfstate::{Document, encoding::to_utf8},
};

pub struct Import<'a, S> {
    pub source: &'a S,
    pub client: &'a Client,
    pub dry_run: bool,
}

struct State {
    document: Document,
    sha256: String,
}

/// Which of a source's earlier revisions the workspace lacks.
enum Missing<'a> {
    From(usize),
    /// The source no longer has this version, so serials decide.
    Above(&'a VersionInfo),
}

impl<S: ImportSource> Import<'_, S> {
    pub fn run(&self, moves: Vec<(FoundState<S::Location>, Target)>) -> impl Stream<Item = Report> {
        stream::iter(moves).map(|(found, target)| self.report_on(found, target)).buffer_unordered(AT_ONCE)
    }

    async fn report_on(&self, found: FoundState<S::Location>, target: Target) -> Report {
        let blank = Report::new(found.path.clone(), Outcome::Failed, "");
        let mut report = Report { workspace: Some(target.to_string()), detail: None, ..blank };
        match self.copy(&found, &target, &mut report).await {
            Ok(outcome) => report.outcome = outcome,
            Err(error) if report.versions == 0 || self.dry_run => report.detail = Some(format!("{error:#}")),
            Err(error) => report.detail = Some(format!("Only older versions have arrived; run it again. {error:#}")),
        }
        report
    }

    async fn copy(&self, found: &FoundState<S::Location>, target: &Target, report: &mut Report) -> Result<Outcome> {
        // First, so that a damaged state is not replaced by its own past.
        let current = self.read(&found.current).await?.context("It is no longer in the source.")??;
        let (head, versions) = self.stored(target).await?;
        let head = versions.iter().find(|it| Some(it.version) == head);
        let was_imported = |it: &VersionInfo| it.origin == Origin::Import && !it.pushed;
        let missing = match head {
            Some(head) if head.sha256 == current.sha256 => return Ok(Outcome::Unchanged),
            Some(head) if was_imported(head) => self.missing_after(head, found, &current).await?,
            None if versions.is_empty() => Missing::From(0),
            _ => {
                let change = if head.is_some() { "written" } else { "deleted" };
                let last_import = versions.iter().find(|it| was_imported(it));
                let last_import = last_import
                    .with_context(|| format!("It already has a state, {change} in Statehouse, and is left alone."))?;
                ensure!(
                    last_import.sha256 == current.sha256,
                    "It was {change} in Statehouse since its import, and the source has changed too. It is left alone."
                );
                report.detail = Some(format!("It was {change} in Statehouse since its import, and is left alone."));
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
            }
            Ok(())
        };
        for revision in &found.earlier[first..] {
            let is_new = |it: &Document| floor.is_none_or(|head| it.lineage == head.lineage && it.serial > head.serial);
            match self.read(revision).await? {
                Some(Ok(state)) if is_new(&state.document) => append(revision, state, report).await?,
                Some(Err(error)) => report.bad_versions.push(format!("{}: {error}", revision.label)),
                _ => {}
            }
        }
        append(&found.current, current, report).await?;
        Ok(Outcome::Imported)
    }

    async fn missing_after<'v>(
        &self,
        head: &'v VersionInfo,
        found: &FoundState<S::Location>,
        current: &State,
    ) -> Result<Missing<'v>> {
        for (at, revision) in found.earlier.iter().enumerate().rev() {
            if matches!(self.read(revision).await?, Some(Ok(state)) if state.sha256 == head.sha256) {
                return Ok(Missing::From(at + 1));
            }
        }
        let Document { lineage, serial, .. } = &current.document;
        ensure!(*lineage == head.lineage, "It holds an import of another lineage, and is left alone.");
        ensure!(*serial >= head.serial, "It holds serial {}, and the source the older {serial}.", head.serial);
        Ok(Missing::Above(head))
    }

    /// The outer error is the source's failure to answer; the inner one says why the bytes are no state.
    async fn read(&self, revision: &Revision<S::Location>) -> Result<Option<Result<State>>> {
        let bytes = self.source.fetch(&revision.place).await;
        let parse = |bytes| {
            let bytes = to_utf8(bytes)?;
            ensure!(!bytes.is_empty(), "It is empty.");
            Ok(State { sha256: sha256_hex(&bytes), document: Document::parse_stored(bytes)? })
        };
        Ok(bytes.with_context(|| format!("Cannot read {}", revision.label))?.map(parse))
    }

    /// The workspace's current version, and all its versions, newest first.
    async fn stored(&self, target: &Target) -> Result<(Option<i64>, Vec<VersionInfo>)> {
        let path = workspace_path(target);
        let workspace: WorkspaceInfo = match self.client.get(&path).await {
            Err(error) if error.downcast_ref().is_some_and(|Refusal(problem)| problem.status == 404) => {
                return Ok((None, Vec::new()));
            }
            answer => answer?,
        };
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
            reason: Some(format!("Imported from {}", excerpt(path, 100))),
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
