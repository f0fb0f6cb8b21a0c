//! Rebuilds all that a workspace stores from the database's own bytes, past the cache.

use serde::Serialize;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    authz::ServerPermit,
    domain::{
        error::{Code, Error, Result},
        review::PlanPart,
    },
    service::App,
};

#[derive(Default, Serialize)]
pub struct Findings {
    /// How many were checked, damaged or not.
    pub versions: usize,
    pub refused_writes: usize,
    pub plans: usize,
    pub damaged: Vec<Damage>,
}

/// With no version, refused write or plan, the workspace cannot be opened at all.
#[derive(Serialize)]
pub struct Damage {
    pub workspace: String,
    pub version: Option<i64>,
    pub is_current: bool,
    pub refused_write: Option<Uuid>,
    pub plan: Option<Uuid>,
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
            plan: None,
            detail: error.detail,
        };
        let permit = server.on(target.clone());
        let mut workspace = match app.store.view(&permit).await {
            Ok(workspace) if workspace.status.id == id => app.engine.read(workspace),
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
            if let Some(error) = damage_in(workspace.verify(stored).await)? {
                let version = Some(stored.version);
                let is_current = stored.version == head;
                findings.damaged.push(Damage { version, is_current, ..damage(error) });
            }
        }
        for (refused, stored) in workspace.kept_refused_writes().await? {
            findings.refused_writes += 1;
            if let Some(error) = damage_in(workspace.load_refused(refused, stored).await)? {
                findings.damaged.push(Damage { refused_write: Some(refused), ..damage(error) });
            }
        }
        // A plan that came after the handle was opened may have brought the workspace its first key.
        let plans = if workspace.status.key.is_some() || last > 0 { workspace.kept_plans().await? } else { Vec::new() };
        for (plan, _) in plans {
            findings.plans += 1;
            for part in PlanPart::VARIANTS {
                if let Some(error) = damage_in(workspace.load_plan_part(plan, *part).await)? {
                    findings.damaged.push(Damage { plan: Some(plan), ..damage(error) });
                    break;
                }
            }
        }
        return Ok(findings);
    }
}

/// The damage that a check found, if any. It fails if the check could not be made.
fn damage_in<T>(outcome: Result<T>) -> Result<Option<Error>> {
    match outcome {
        Ok(_) => Ok(None),
        Err(error) if error.code == Code::Damaged => Ok(Some(error)),
        // A refused write or a plan that has just expired, or a version that has just been purged.
        Err(error) if matches!(error.code, Code::NotFound | Code::VersionPurged) => Ok(None),
        Err(error) => Err(error),
    }
}

pub async fn workspace_ids(app: &App, permit: &ServerPermit) -> Result<Vec<Uuid>> {
    app.store.workspace_ids(permit).await
}
