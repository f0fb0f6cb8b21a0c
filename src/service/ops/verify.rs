//! Rebuilds all that a workspace stores from the database's own bytes, past the cache.

use serde::Serialize;
use uuid::Uuid;

use crate::{
    authz::{Administer, ServerPermit},
    codec::object::{Place, Slot},
    domain::{
        error::{Code, Error, Result},
        version::Stored,
    },
    engine::contents::{data_key, place, rebuild},
    service::App,
    store::{View, Workspace},
};

type Viewed<'p> = Workspace<'p, Administer, View>;

#[derive(Default, Serialize)]
pub struct Findings {
    /// How many were checked, damaged or not.
    pub versions: usize,
    pub refused_writes: usize,
    pub damaged: Vec<Damage>,
}

/// With neither a version nor a refused write, the workspace cannot be opened at all.
#[derive(Serialize)]
pub struct Damage {
    pub workspace: String,
    pub version: Option<i64>,
    pub is_current: bool,
    pub refused_write: Option<Uuid>,
    pub detail: String,
}

/// An outage is an error, and never counts as damage.
pub async fn workspace(app: &App, server: &ServerPermit, id: Uuid) -> Result<Findings> {
    let mut findings = Findings::default();
    loop {
        let Some(target) = app.store.workspace_name(server, id).await? else { return Ok(findings) };
        let damage = |error: Error| Damage {
            workspace: target.to_string(),
            version: None,
            is_current: false,
            refused_write: None,
            detail: error.detail,
        };
        let permit = server.on(target.clone());
        let mut workspace = match app.store.view(&permit).await {
            Ok(workspace) if workspace.status.id == id => workspace,
            Err(error) if error.code == Code::Damaged => {
                findings.damaged.push(damage(error));
                return Ok(findings);
            }
            Err(error) if error.code != Code::UnknownProject => return Err(error),
            // Renamed or removed just now.
            _ => continue,
        };

        let head = workspace.status.head_version();
        // Up to what the handle knows: a later first version would have a key that it lacks.
        let last = workspace.status.last_version;
        for stored in workspace.unpurged_versions().await?.into_iter().filter(|stored| stored.version <= last) {
            findings.versions += 1;
            if let Some(error) = damage_in(check_version(app, &mut workspace, stored).await)? {
                let (version, is_current) = (Some(stored.version), stored.version == head);
                findings.damaged.push(Damage { version, is_current, ..damage(error) });
            }
        }
        for (refused, stored) in workspace.kept_refused_writes().await? {
            findings.refused_writes += 1;
            if let Some(error) = damage_in(check_refused(app, &mut workspace, refused, stored).await)? {
                findings.damaged.push(Damage { refused_write: Some(refused), ..damage(error) });
            }
        }

        if findings.damaged.iter().any(|damage| damage.version.is_some()) {
            // A version that was purged meanwhile is missing, and rightly so.
            let kept = workspace.unpurged_versions().await?;
            let is_kept = |version| kept.binary_search_by_key(&version, |stored| stored.version).is_ok();
            findings.damaged.retain(|damage| damage.version.is_none_or(is_kept));
        }
        return Ok(findings);
    }
}

fn damage_in(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if error.code == Code::Damaged => Ok(Some(error)),
        // A refused write that has just expired.
        Err(error) if error.code == Code::NotFound => Ok(None),
        outcome => outcome.map(|()| None),
    }
}

async fn check_version(app: &App, workspace: &mut Viewed<'_>, stored: Stored) -> Result<()> {
    let chain = workspace.chain(stored.version).await?;
    let (key, place) = (data_key(&app.engine, &workspace.status).await?, place(workspace.status.id, stored));
    app.engine.workers.run(stored.size, move || rebuild(&key, place, chain).map(drop)).await
}

async fn check_refused(app: &App, workspace: &mut Viewed<'_>, id: Uuid, stored: Stored) -> Result<()> {
    let (sealed, key) = (workspace.refused_object(id).await?, data_key(&app.engine, &workspace.status).await?);
    let place = Place { slot: Slot::RefusedWrite(id), ..place(workspace.status.id, stored) };
    app.engine.workers.run(stored.size, move || place.verify(&place.open(&key, sealed, None)?)).await
}

pub async fn workspace_ids(app: &App, permit: &ServerPermit) -> Result<Vec<Uuid>> {
    app.store.workspace_ids(permit).await
}
