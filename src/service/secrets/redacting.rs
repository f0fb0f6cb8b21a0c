//! The redaction. It is many short transactions, each of which leaves every version readable, so applies get the
//! workspace in between, and after a crash the same request simply goes on.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use uuid::Uuid;

use super::{
    needle::{REQUEST_TIME, is_in_current_state, needle_for},
    plans::search_plan,
};
use crate::{
    api::secrets::{Redacted, Redaction},
    authz::{Administer, Permit, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        facts::RedactionFacts,
        text::check_reason,
    },
    engine::{Content, Editing, Reservation, Upload},
    service::{App, naming::Known},
    tfstate::leak::{Needle, redact_state},
};

/// Servers before this schema would roll back to a redacted version without a word.
const KNOWS_REDACTIONS: i64 = 14;
/// A transaction takes on no more work after this long.
const TURN_TIME: Duration = Duration::from_millis(100);
const RECORDS_IN_A_TURN: usize = 50;

struct Redactor<'a> {
    app: &'a App,
    permit: &'a Permit<Administer>,
    needle: Arc<Needle>,
    /// What every audit entry says.
    facts: RedactionFacts,
}

pub async fn redact(app: &App, project: &ProjectPermit<Administer>, request: &Redaction) -> Result<Redacted> {
    let needle = needle_for(app, project, &request.secret).await?;
    check(request, &needle)?;
    app.check_all_servers_have(KNOWS_REDACTIONS, "would not know a redacted version from another").await?;
    let facts = RedactionFacts { marker: needle.marker().into(), reason: request.reason.clone(), ..Default::default() };

    let Some(name) = &request.workspace else {
        let records = app.store.leaky_records(project, &needle).await?;
        if !records.is_empty() {
            let event = Event::SecretRedact { facts: RedactionFacts { records: records.len(), ..facts } };
            app.store.redact_records(project, &records, &needle, event).await?;
        }
        return Ok(Redacted { records: records.len(), ..Redacted::default() });
    };
    Redactor { app, permit: &project.on(name.parse()?), needle, facts }.run(request).await
}

fn check(request: &Redaction, needle: &Needle) -> Result<()> {
    // Either may be quoted: one in the audit trail, the other in an error.
    if [&request.reason, &request.workspace].into_iter().flatten().any(|text| needle.is_in(text.as_bytes())) {
        return Err(Error::invalid("The reason and the workspace's name must not hold the secret."));
    }
    request.reason.as_deref().map(check_reason).transpose()?;
    let names_nothing = request.versions.is_empty() && request.refused_writes.is_empty() && request.plans.is_empty();
    if request.workspace.is_none() && !names_nothing {
        return Err(Error::invalid("versions, refused_writes and plans need a workspace."));
    }
    Ok(())
}

/// None if it has expired or been purged since it was found.
fn unless_gone<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.code, Code::NotFound | Code::VersionPurged) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Redactor<'_> {
    async fn run(&self, request: &Redaction) -> Result<Redacted> {
        let end = Instant::now() + REQUEST_TIME;
        let mut done = Redacted { plans: self.remove_plans(&request.plans).await?, ..Redacted::default() };
        let mut room = self.app.engine.reservation(self.permit.actor());
        let mut refused = request.refused_writes.clone();
        while let Some(&id) = refused.last() {
            let outcome = self.redact_refused(&mut room, id).await;
            if !room.fell_short() {
                done.refused_writes.extend(outcome?.then_some(id));
                refused.pop();
            }
        }

        // Newest first: a version is then stored anew once for itself, and once for its base.
        done.remaining = request.versions.clone();
        done.remaining.sort_unstable();
        done.remaining.dedup();
        while !done.remaining.is_empty() {
            let outcome = self.redact_newest(&mut room, &done.remaining).await;
            if room.fell_short() {
                continue;
            }
            let (settled, changed) = outcome?;
            done.remaining.truncate(done.remaining.len() - settled);
            done.versions.extend(changed);
            if Instant::now() > end && !done.remaining.is_empty() {
                return Ok(done);
            }
        }
        drop(room);
        done.records = self.redact_records().await?;
        Ok(done)
    }

    fn event(&self, fill: impl FnOnce(&mut RedactionFacts)) -> Event {
        let mut facts = self.facts.clone();
        fill(&mut facts);
        Event::SecretRedact { facts }
    }

    async fn redacted(
        &self,
        workspace: &Editing<'_, Administer>,
        content: Arc<Content>,
        name: String,
    ) -> Result<Option<Upload>> {
        let needle = self.needle.clone();
        let title = format!("{name}, once redacted,");
        let new =
            workspace.inspect(move || Ok(redact_state(content.document()?, &needle, &name)?.map(Upload::of))).await?;
        new.iter().try_for_each(|new| workspace.check_size(new.content.bytes.len(), &title))?;
        Ok(new)
    }

    /// One transaction. Returns how many of the last `versions` need no more work, and those that it changed.
    async fn redact_newest(&self, room: &mut Reservation, versions: &[i64]) -> Result<(usize, Vec<i64>)> {
        let mut workspace = self.app.engine.edit(self.permit, room).await.known()?;
        let end = Instant::now() + TURN_TIME;
        let mut settled = 0;
        let mut changed = Vec::new();
        let mut has_written = false;
        for &version in versions.iter().rev() {
            if version == workspace.status.head_version() {
                let detail = format!(
                    "Version {version} is the current state of {}, which is never redacted.",
                    self.permit.target()
                );
                return Err(Error::new(Code::VersionInUse, detail));
            }
            if let Some(old) = unless_gone(workspace.version(version).await)?.map(|it| it.stored()) {
                let content = workspace.load_past_cache(old).await?;
                if let Some(new) = self.redacted(&workspace, content, format!("Version {version}")).await? {
                    has_written = true;
                    if !workspace.rewrite_version(old, &new).await? {
                        break;
                    }
                    changed.push(version);
                }
            }
            settled += 1;
            if Instant::now() > end {
                break;
            }
        }
        if workspace.status.deleted_head.is_some_and(|last| changed.contains(&last)) {
            workspace.clear_index().await?;
        }
        if has_written {
            workspace.commit(self.event(|it| it.versions = changed.clone())).await?;
        }
        Ok((settled, changed))
    }

    /// False if it needed no change.
    async fn redact_refused(&self, room: &mut Reservation, id: Uuid) -> Result<bool> {
        let mut workspace = self.app.engine.edit(self.permit, room).await.known()?;
        let Some(refused) = unless_gone(workspace.refused_write(id).await)? else { return Ok(false) };
        let Some(content) = unless_gone(workspace.load_refused(&refused).await)? else { return Ok(false) };
        let Some(new) = self.redacted(&workspace, content, format!("Refused write {id}")).await? else {
            return Ok(false);
        };
        workspace.rewrite_refused(id, &new).await?;
        workspace.commit(self.event(|it| it.refused_writes = vec![id])).await?;
        Ok(true)
    }

    /// A plan with a marker in it could not be applied, so it loses its parts instead.
    async fn remove_plans(&self, plans: &[Uuid]) -> Result<Vec<Uuid>> {
        let mut reading = self.app.engine.read(self.app.store.view(self.permit).await.known()?);
        let mut leaky = Vec::new();
        for &id in plans {
            let outcome = search_plan(&mut reading, id, &self.needle, self.app.limits().max_plan_size).await;
            if unless_gone(outcome)?.is_some_and(|(found, _)| !found.is_empty()) {
                leaky.push(id);
            }
        }
        drop(reading);
        if !leaky.is_empty() {
            let mut workspace = self.app.store.edit(self.permit).await.known()?;
            workspace.remove_plan_parts(&leaky).await?;
            workspace.commit(self.event(|it| it.plans = leaky.clone())).await?;
        }
        Ok(leaky)
    }

    async fn redact_records(&self) -> Result<usize> {
        let mut reading = self.app.engine.read(self.app.store.view(self.permit).await.known()?);
        let records = reading.leaky_records(&self.needle).await?;
        if records.is_empty() || is_in_current_state(&mut reading, &self.needle).await? {
            return Ok(0);
        }
        drop(reading);
        for turn in records.chunks(RECORDS_IN_A_TURN) {
            let mut workspace = self.app.store.edit(self.permit).await.known()?;
            for record in turn {
                workspace.redact_record(record, &self.needle).await?;
            }
            workspace.commit(self.event(|it| it.records = turn.len())).await?;
        }
        Ok(records.len())
    }
}
