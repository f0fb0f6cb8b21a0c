//! Takes and ends locks.

use serde_json::json;
use sqlx::types::Json;

use super::{Edit, Scope, Store, Workspace, audit::audited};
use crate::{
    authz::{MayLock, Permit},
    domain::{
        actor::Actor,
        audit::Event,
        error::Result,
        lock::{Ending, Lock, LockBody},
        names::Target,
    },
};

impl Store {
    /// The latest lock that this very credential took on `target`. It needs no permit: it is the caller's own.
    pub async fn own_latest_lock(&self, actor: &Actor, target: &Target) -> Result<Option<Lock>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp()) AS "lock!: Json<Lock>"
               FROM locks l JOIN workspaces w ON w.id = l.workspace_id
               WHERE w.project = $1 AND w.name = $2 AND l.credential = $3 ORDER BY l.id DESC LIMIT 1"#,
            target.project.as_str(),
            target.workspace.as_str(),
            &actor.credential,
        );
        Ok(query.fetch_optional(&self.pool).await?.map(|lock| lock.0))
    }

    /// The usual lock, in one statement: on a live workspace that is free. False leaves the case to a transaction.
    /// The ID must be new, or a statement that a stalled link delivers late could take a released lock again.
    pub async fn lock_at_once<A: MayLock>(&self, permit: &Permit<A>, body: &LockBody, event: Event) -> Result<bool> {
        let (actor, scope) = (permit.actor(), Scope::from(permit.target()));
        let insert = audited!(
            actor,
            scope,
            event,
            "workspace AS (
                 SELECT id FROM workspaces WHERE project = $6 AND name = $7 AND live AND frozen IS NULL FOR NO KEY UPDATE
             ), changed AS (
                 INSERT INTO locks (workspace_id, lock_id, body, principal, ci, credential, expires_at)
                 SELECT w.id, $10, $11, $2, $12, $13,
                        CASE WHEN $14 THEN clock_timestamp() + make_interval(secs => plan_lock_seconds) END
                 FROM workspace w, projects p
                 WHERE p.name = $6 AND NOT EXISTS (SELECT FROM locks WHERE workspace_id = w.id AND lock_id = $10)
                 ON CONFLICT (workspace_id) WHERE ended_at IS NULL DO NOTHING RETURNING id
             )",
            body.id,
            json!(body),
            actor.ci.as_ref().map(|ci| json!(ci)),
            &actor.credential,
            body.is_plan(),
        );
        Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The usual unlock, in one statement: by the holder, with the body that took the lock.
    pub async fn unlock_at_once<A: MayLock>(&self, permit: &Permit<A>, body: &LockBody, event: Event) -> Result<bool> {
        let scope = Scope::from(permit.target());
        let update = audited!(
            permit.actor(),
            scope,
            event,
            "workspace AS (SELECT id FROM workspaces WHERE project = $6 AND name = $7 FOR NO KEY UPDATE),
             changed AS (
                 UPDATE locks SET ended_at = clock_timestamp(), ending = 'released'
                 WHERE workspace_id = (SELECT id FROM workspace) AND ended_at IS NULL AND body = $10 AND principal = $2
                   AND ci->>'run' IS NOT DISTINCT FROM $3 AND coalesce(expires_at > clock_timestamp(), true)
                 RETURNING id
             )",
            json!(body),
        );
        Ok(update.execute(&self.pool).await?.rows_affected() > 0)
    }
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    pub async fn insert_lock(&mut self, body: &LockBody) -> Result<()> {
        let actor = self.permit.actor();
        let insert = sqlx::query!(
            "INSERT INTO locks (workspace_id, lock_id, body, principal, ci, credential, expires_at)
             SELECT $1, $2, $3, $4, $5, $6, CASE WHEN $7 THEN clock_timestamp() + make_interval(secs => plan_lock_seconds) END
             FROM projects WHERE name = $8",
            self.status.id,
            body.id,
            json!(body),
            actor.principal,
            actor.ci.as_ref().map(|ci| json!(ci)),
            &actor.credential,
            body.is_plan(),
            self.permit.target().project.as_str(),
        );
        insert.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn end_lock(&mut self, lock: &Lock, ending: Ending) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE locks SET ended_at = clock_timestamp(), ending = $3 WHERE workspace_id = $1 AND id = $2",
            self.status.id,
            lock.key,
            ending as _,
        );
        update.execute(self.db().await?).await?;
        self.status.lock = None;
        Ok(())
    }

    /// The latest lock with this ID that has ended.
    pub async fn ended_lock(&mut self, lock_id: &str) -> Result<Option<Lock>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp()) AS "lock!: Json<Lock>"
               FROM locks l WHERE workspace_id = $1 AND lock_id = $2 AND ended_at IS NOT NULL ORDER BY id DESC LIMIT 1"#,
            self.status.id,
            lock_id,
        );
        Ok(query.fetch_optional(self.db().await?).await?.map(|lock| lock.0))
    }
}
