//! The audit trail, which is only ever appended to.

use sqlx::{PgExecutor, PgTransaction};

use super::Store;
use crate::{
    authz::ProjectPermit,
    domain::{
        actor::Actor,
        audit::{AuditEntry, Event},
        error::Result,
        names::{ProjectName, Target, WorkspaceName},
    },
};

/// What an entry is about.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub project: Option<ProjectName>,
    pub workspace: Option<WorkspaceName>,
}

impl From<&Target> for Scope {
    fn from(target: &Target) -> Self {
        Self { project: Some(target.project.clone()), workspace: Some(target.workspace.clone()) }
    }
}

pub(super) async fn insert(db: impl PgExecutor<'_>, actor: &Actor, scope: &Scope, event: Event) -> Result<()> {
    let insert = sqlx::query!(
        "INSERT INTO audit (request_id, principal, ci_run, address, action, project, workspace, refusal, details)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        actor.source.request_id,
        actor.principal,
        actor.ci_run(),
        actor.source.address.map(|address| address.to_string()),
        event.action,
        scope.project.as_deref(),
        scope.workspace.as_deref(),
        event.refusal as _,
        event.details,
    );
    insert.execute(db).await?;
    Ok(())
}

/// Commits a change to a project together with its entry.
pub(super) async fn commit<A>(mut tx: PgTransaction<'_>, permit: &ProjectPermit<A>, event: Event) -> Result<()> {
    let scope = Scope { project: Some(permit.project().clone()), workspace: None };
    insert(&mut *tx, permit.actor(), &scope, event).await?;
    Ok(tx.commit().await?)
}

impl Store {
    /// For an event that changes nothing else, such as a refusal.
    pub async fn audit(&self, actor: &Actor, scope: &Scope, event: Event) -> Result<()> {
        insert(&self.pool, actor, scope, event).await
    }

    /// Other CI runs of the same principal may hold other rights, so their refusals are left out.
    pub async fn own_refusals(&self, actor: &Actor, limit: i64) -> Result<Vec<AuditEntry>> {
        let query = sqlx::query_as!(
            AuditEntry,
            "SELECT id, at, request_id, principal, ci_run, address, action, project, workspace, refusal, details
             FROM audit WHERE principal = $1 AND refusal IS NOT NULL AND ci_run IS NOT DISTINCT FROM $2
             ORDER BY id DESC LIMIT $3",
            actor.principal,
            actor.ci_run(),
            limit,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
