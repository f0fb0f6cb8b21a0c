//! The search: workspace by workspace, a second's worth in each request.

use std::{collections::BTreeSet, str::FromStr, sync::Arc};

use tokio::time::Instant;
use uuid::Uuid;

use super::{
    needle::{REQUEST_TIME, is_in_current_state, needle_for},
    plans::search_plan,
};
use crate::{
    api::secrets::{Hindrance, HolderKind, SecretFindings, SecretHolder, SecretSearch},
    authz::{Administer, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        scope::Scope,
    },
    engine::{Reading, Replay},
    service::App,
    store::{LeakyRecord, WorkspaceExtent},
    tfstate::{
        Format,
        leak::{Finder, Needle, Sighting, Sightings},
    },
};

/// The next version to search. A workspace's other holders come after its last version.
#[derive(Clone, Copy, Default)]
struct Position {
    workspace: Uuid,
    version: i64,
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (workspace, version) = text.split_once('.')?;
            Some(Self { workspace: workspace.parse().ok()?, version: version.parse::<u32>().ok()?.into() })
        };
        read().ok_or_else(|| Error::invalid("cursor is not a next_cursor of this search."))
    }
}

enum Ending {
    Finished,
    OutOfTime,
    /// The name no longer leads to the workspace that was listed under it.
    Renamed,
}

struct Search<'a> {
    app: &'a App,
    permit: &'a ProjectPermit<Administer>,
    needle: Arc<Needle>,
    end: Instant,
    position: Position,
    found: SecretFindings,
}

pub async fn find(app: &App, permit: &ProjectPermit<Administer>, request: &SecretSearch) -> Result<SecretFindings> {
    let position = request.cursor.as_deref().map(str::parse).transpose()?.unwrap_or_default();
    let needle = needle_for(app, permit, &request.secret).await?;
    let found = SecretFindings { marker: needle.marker().to_owned(), ..SecretFindings::default() };
    let mut search = Search { app, permit, needle, end: Instant::now() + REQUEST_TIME, position, found };
    while let Ending::Renamed = search.through_project().await? {}

    // Every request, since each can confirm a guess.
    let scope = Scope { project: Some(permit.project().clone()), workspace: None };
    app.store.audit(permit.actor(), &scope, Event::SecretFind { found: search.found.items.len() }).await?;
    Ok(search.found)
}

fn holder(workspace: Option<String>, kind: HolderKind) -> SecretHolder {
    SecretHolder {
        workspace,
        deleted: false,
        kind,
        version: None,
        id: None,
        places: Vec::new(),
        omitted: 0,
        hindrance: None,
    }
}

fn in_records(records: &[LeakyRecord]) -> Sightings {
    let mut found = Sightings::default();
    for title in records.iter().map(LeakyRecord::title).collect::<BTreeSet<_>>() {
        found.push(Sighting { address: None, path: format!("a key in {title}"), is_name: false });
    }
    found
}

/// The finder comes back, with what it has learnt for the next state.
async fn search_state(
    workspace: &mut Reading<'_, Administer>,
    mut finder: Finder,
    bytes: bytes::Bytes,
) -> Result<(Finder, Sightings)> {
    let size = bytes.len();
    let search = move || {
        let found = finder.search(str::from_utf8(&bytes).map_err(Error::internal)?, true);
        Ok((finder, found))
    };
    workspace.compute(size, search).await
}

impl Search<'_> {
    async fn through_project(&mut self) -> Result<Ending> {
        let all = self.app.store.workspace_extents(self.permit).await?;
        self.found.total = all.iter().map(|it| it.last_version).sum();
        let mut done = 0;
        for extent in &all {
            if extent.id > self.position.workspace {
                self.position = Position { workspace: extent.id, version: 1 };
            }
            if extent.id == self.position.workspace {
                match self.through_workspace(extent).await? {
                    Ending::Finished => {}
                    Ending::Renamed => return Ok(Ending::Renamed),
                    Ending::OutOfTime => {
                        self.found.done = done + (self.position.version - 1).clamp(0, extent.last_version);
                        self.found.next_cursor = Some(format!("{}.{}", extent.id, self.position.version));
                        return Ok(Ending::OutOfTime);
                    }
                }
            }
            done += extent.last_version;
        }
        let records = self.app.store.leaky_records(self.permit, &self.needle).await?;
        self.note(holder(None, HolderKind::Records), Ok(in_records(&records)))?;
        self.found.done = done;
        Ok(Ending::Finished)
    }

    /// Files the outcome of searching one holder.
    fn note(&mut self, holder: SecretHolder, outcome: Result<Sightings>) -> Result<()> {
        match outcome {
            Ok(found) if found.is_empty() => {}
            Ok(found) => self.found.items.push(holder.with(found)),
            Err(error) if error.code == Code::Damaged => self.note_unsearched(holder, Hindrance::Damaged),
            // It has just expired, or been purged.
            Err(error) if matches!(error.code, Code::NotFound | Code::VersionPurged) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn note_unsearched(&mut self, holder: SecretHolder, why: Hindrance) {
        self.found.unsearched.push(SecretHolder { hindrance: Some(why), ..holder });
    }

    async fn through_workspace(&mut self, extent: &WorkspaceExtent) -> Result<Ending> {
        let permit = self.permit.on(extent.name.clone());
        let named = holder(Some(extent.name.to_string()), HolderKind::Version);
        let mut workspace = match self.app.store.view(&permit).await {
            Ok(workspace) if workspace.status.id == extent.id => self.app.engine.read(workspace),
            Ok(_) => return Ok(Ending::Renamed),
            Err(error) => {
                let version = Some(extent.last_version);
                return self.note(SecretHolder { version, ..named }, Err(error)).map(|()| Ending::Finished);
            }
        };
        let named = SecretHolder { deleted: workspace.status.deleted_head.is_some(), ..named };
        if let Ending::OutOfTime = self.through_versions(&mut workspace, &named).await? {
            return Ok(Ending::OutOfTime);
        }
        // Without a key, the handle knows of nothing that is sealed.
        if workspace.status.key.is_some() {
            self.through_refused_writes(&mut workspace, &named).await?;
            self.through_plans(&mut workspace, &named).await?;
        }
        let records = workspace.leaky_records(&self.needle).await?;
        let is_in_use = !records.is_empty() && is_in_current_state(&mut workspace, &self.needle).await?;
        let hindrance = is_in_use.then_some(Hindrance::InUse);
        self.note(SecretHolder { kind: HolderKind::Records, hindrance, ..named }, Ok(in_records(&records)))?;
        Ok(Ending::Finished)
    }

    async fn through_versions(
        &mut self,
        workspace: &mut Reading<'_, Administer>,
        named: &SecretHolder,
    ) -> Result<Ending> {
        let head = workspace.status.head_version();
        let mut replay = Replay::default();
        let mut finder = Finder::new(self.needle.clone());
        loop {
            let batch = workspace.objects_from(self.position.version).await?;
            if batch.is_empty() {
                return Ok(Ending::Finished);
            }
            // Before any state is held, since a request should not wait for memory while it holds one.
            workspace.make_room(batch.iter().map(|it| it.stored.size).max().unwrap_or(0)).await?;
            for next in batch {
                let version = next.stored.version;
                let hindrance = (version == head).then_some(Hindrance::Current).or(old_format(next.format));
                let holder = SecretHolder { version: Some(version), hindrance, ..named.clone() };
                if next.format == Format::Encrypted {
                    self.note_unsearched(holder, Hindrance::Encrypted);
                } else {
                    let found;
                    (finder, found) = match workspace.replay(&mut replay, next).await {
                        Ok(bytes) => search_state(workspace, finder, bytes).await.map(|(it, found)| (it, Ok(found)))?,
                        Err(error) => (finder, Err(error)),
                    };
                    self.note(holder, found)?;
                }
                self.position.version = version + 1;
                if Instant::now() > self.end {
                    return Ok(Ending::OutOfTime);
                }
            }
        }
    }

    async fn through_refused_writes(
        &mut self,
        workspace: &mut Reading<'_, Administer>,
        named: &SecretHolder,
    ) -> Result<()> {
        for refused in workspace.refused_writes().await? {
            let hindrance = old_format(refused.format);
            let holder =
                SecretHolder { kind: HolderKind::RefusedWrite, id: Some(refused.id), hindrance, ..named.clone() };
            if refused.format == Format::Encrypted {
                self.note_unsearched(holder, Hindrance::Encrypted);
                continue;
            }
            let found = match workspace.load_refused(refused.id, refused.stored()).await {
                Ok(content) => {
                    Ok(search_state(workspace, Finder::new(self.needle.clone()), content.bytes.clone()).await?.1)
                }
                Err(error) => Err(error),
            };
            self.note(holder, found)?;
        }
        Ok(())
    }

    async fn through_plans(&mut self, workspace: &mut Reading<'_, Administer>, named: &SecretHolder) -> Result<()> {
        for (id, _) in workspace.kept_plans().await? {
            let holder = SecretHolder { kind: HolderKind::Plan, id: Some(id), ..named.clone() };
            match search_plan(workspace, id, &self.needle, self.app.limits().max_plan_size).await {
                Ok((found, Some(why))) if found.is_empty() => self.note_unsearched(holder, why),
                outcome => self.note(holder, outcome.map(|(found, _)| found))?,
            }
        }
        Ok(())
    }
}

fn old_format(format: Format) -> Option<Hindrance> {
    (format == Format::V3).then_some(Hindrance::OldFormat)
}
