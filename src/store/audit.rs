//! The audit trail, which is only ever appended to.

use sqlx::{PgExecutor, PgTransaction};

use super::{Store, ledger::own_schema};
use crate::{
    api::audit::AuditEntry,
    authz::ProjectPermit,
    domain::{actor::Actor, error::Result, event::Event, scope::Scope},
};

/// One statement that makes a change and its entry, which saves the busiest requests a round trip. `$change` is a
/// WITH list, whose parameters start at `$12`. The entry is made for each row of its query `changed`.
///
/// Every change has an entry, so this is also what makes each commit durable on a database set to commit lazily.
macro_rules! audited {
    ($actor:expr, $scope:expr, $event:expr, $change:tt $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            "WITH " + $change + "
             INSERT INTO audit (request_id, principal, ci_run, address, action, project, workspace, refusal, details,
                                principal_name, server_schema, ci_commit, ci_commit_url)
             SELECT $1, $2, $3::jsonb->>'run', $4, $5, $6, $7, $8, $9, $10, $11, $3->>'commit', $3->>'commit_url' FROM changed
             WHERE current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) = 'on'",
            $actor.source.request_id,
            $actor.principal,
            $actor.ci.as_ref().map(|ci| serde_json::json!(ci)),
            $actor.source.address.map(|address| address.to_string()),
            $event.action(),
            $scope.project.as_deref(),
            $scope.workspace.as_deref(),
            $event.refusal().map(|code| code.to_string()),
            $event.details(),
            $actor.name,
            $crate::store::ledger::own_schema() as i16,
            $($parameter),*
        )
    };
}
pub(super) use audited;

pub(super) async fn insert(db: impl PgExecutor<'_>, actor: &Actor, scope: &Scope, event: Event) -> Result<()> {
    audited!(actor, scope, event, "changed AS (SELECT)").execute(db).await?;
    Ok(())
}

/// Commits a change to a project together with its entry.
pub(super) async fn commit<A>(tx: PgTransaction<'_>, permit: &ProjectPermit<A>, event: Event) -> Result<()> {
    commit_as(tx, permit.actor(), &Scope { project: Some(permit.project().clone()), workspace: None }, event).await
}

pub(super) async fn commit_as(mut tx: PgTransaction<'_>, actor: &Actor, scope: &Scope, event: Event) -> Result<()> {
    insert(&mut *tx, actor, scope, event).await?;
    Ok(tx.commit().await?)
}

impl Store {
    /// For an event that changes nothing else, such as a refusal.
    pub async fn audit(&self, actor: &Actor, scope: &Scope, event: Event) -> Result<()> {
        insert(&self.pool, actor, scope, event).await
    }

    /// One entry for each `PROJECT` and `WORKSPACE` that an answer across workspaces tells of.
    pub async fn audit_each(&self, actor: &Actor, mut places: Vec<(&str, &str)>, event: Event) -> Result<()> {
        places.sort_unstable();
        places.dedup();
        let (projects, workspaces): (Vec<_>, Vec<_>) = places.into_iter().unzip();
        let mut tx = self.begin().await?;
        let insert = sqlx::query!(
            "INSERT INTO audit (request_id, principal, ci_run, address, action, project, workspace, details, principal_name,
                                server_schema, ci_commit, ci_commit_url)
             SELECT $1, $2, $3::jsonb->>'run', $4, $5, project, workspace, $6, $9, $10, $3->>'commit', $3->>'commit_url'
             FROM unnest($7::text[], $8::text[]) place (project, workspace)",
            actor.source.request_id,
            actor.principal,
            actor.ci.as_ref().map(|ci| serde_json::json!(ci)),
            actor.source.address.map(|address| address.to_string()),
            event.action(),
            event.details(),
            &projects as _,
            &workspaces as _,
            actor.name,
            own_schema() as i16,
        );
        insert.execute(&mut *tx).await?;
        commit_as(tx, actor, &Scope::default(), event).await
    }

    /// Other CI runs of the same principal may hold other rights, so their refusals are left out.
    pub async fn own_refusals(&self, actor: &Actor, limit: i64) -> Result<Vec<AuditEntry>> {
        let query = sqlx::query_as!(
            AuditEntry,
            "SELECT id, at, request_id, principal, principal_name, ci_run, address, action, project, workspace, refusal, details,
                    ci_commit, ci_commit_url
             FROM audit WHERE principal = $1 AND refusal IS NOT NULL AND ci_run IS NOT DISTINCT FROM $2
             ORDER BY id DESC LIMIT $3",
            actor.principal,
            actor.ci_run(),
            limit,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
