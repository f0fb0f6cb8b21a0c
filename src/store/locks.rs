//! Takes and ends locks.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Audited, Edit, Pass, Store, Workspace, audit::audited};
use crate::{
    api::review::run::PlanRun,
    authz::{MayLock, Permit, ServerPermit},
    domain::{
        actor::Actor,
        admission::{Admission, Intent},
        error::{Error, Result},
        event::Event,
        facts::LockFacts,
        lock::{Ending, Lock, LockRequest},
        lock_body::{CloudHolder, LockBody, TOOL_PATH},
        names::{ProjectName, Target},
        scope::Scope,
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

    /// The locks that this very credential holds in a project.
    pub async fn own_locks_in(&self, actor: &Actor, project: &ProjectName) -> Result<Vec<Lock>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp()) AS "lock!: Json<Lock>"
               FROM locks l JOIN workspaces w ON w.id = l.workspace_id
               WHERE l.ended_at IS NULL AND l.credential = $1 AND w.project = $2"#,
            &actor.credential,
            project.as_str(),
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|lock| lock.0).collect())
    }

    /// The latest lock that this very credential took below `/api/v2` as this holder.
    pub async fn own_cloud_lock<A: MayLock>(&self, permit: &Permit<A>, holder: CloudHolder) -> Result<Option<Lock>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp()) AS "lock!: Json<Lock>"
               FROM locks l JOIN workspaces w ON w.id = l.workspace_id
               WHERE w.project = $1 AND w.name = $2 AND l.credential = $3 AND l.session IS NOT DISTINCT FROM $4
                 AND (l.lock_id = $6 OR $6 IS NULL AND l.body->>'Path' = $5)
               ORDER BY l.id DESC LIMIT 1"#,
            permit.target().project.as_str(),
            permit.target().workspace.as_str(),
            &permit.actor().credential,
            holder.session,
            TOOL_PATH,
            holder.run.map(|run| run.to_string()),
        );
        Ok(query.fetch_optional(&self.pool).await?.map(|lock| lock.0))
    }

    /// The usual lock, in one statement: on a live workspace that is neither locked nor frozen, and unless it is a plan's
    /// neither protected nor asked for with a pass, so that nothing could be in its way.
    /// False leaves the case to a transaction.
    /// It never waits for the row, since it would commit even after its request had failed.
    /// The ID must be new, or a statement that a stalled link delivers late could take a released lock again.
    pub async fn lock_at_once<A: MayLock>(&self, permit: &Permit<A>, request: &LockRequest) -> Result<bool> {
        let actor = permit.actor();
        let scope = Scope::from(permit.target());
        let body = &request.body;
        if !permit.may_lock_for(body) {
            return Ok(false);
        }
        let event = Event::lock_acquired(body, false);
        let insert = audited!(
            actor,
            scope,
            event,
            "workspace AS (
                 SELECT id, head FROM workspaces WHERE project = $6 AND name = $7 AND head IS NOT NULL AND frozen IS NULL
                   AND grounds_hold($18, $19, $6)
                 FOR NO KEY UPDATE SKIP LOCKED
             ), changed AS (
                 INSERT INTO locks (workspace_id, lock_id, body, principal, ci, credential, session, heartbeat_at, expires_at,
                                    base_version, principal_name)
                 SELECT w.id, $12, $13, $2, $14, $15, $17, CASE WHEN $17::uuid IS NOT NULL THEN clock_timestamp() END,
                        CASE WHEN $16 THEN clock_timestamp() + make_interval(secs => plan_lock_seconds) END, w.head, $10
                 FROM workspace w, projects p
                 WHERE p.name = $6 AND (p.plans_block OR NOT $16) AND ($16 OR coalesce($6 || '/' || $7 !~ p.protected, true)
                               AND NOT EXISTS (SELECT FROM passes WHERE workspace_id = w.id AND session = $17))
                   AND NOT EXISTS (SELECT FROM lock_waiters WHERE workspace_id = w.id)
                   AND NOT EXISTS (SELECT FROM locks WHERE workspace_id = w.id AND lock_id = $12)
                 ON CONFLICT (workspace_id) WHERE ended_at IS NULL DO NOTHING RETURNING id
             )",
            body.id,
            json!(body),
            actor.ci.as_ref().map(|ci| json!(ci)),
            &actor.credential,
            body.is_plan(),
            request.session,
            &actor.grounds.tokens as _,
            actor.grounds.grants,
        );
        Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The usual unlock, in one statement: by the holder, with the body that took the lock, and with no plan to settle.
    pub async fn unlock_at_once<A: MayLock>(&self, permit: &Permit<A>, body: &LockBody) -> Result<bool> {
        if body.is_bare() || !permit.may_lock_for(body) {
            return Ok(false);
        }
        let scope = Scope::from(permit.target());
        let event = Event::LockRelease { lock: LockFacts::new(body, &permit.actor().principal, None) };
        let update = audited!(
            permit.actor(),
            scope,
            event,
            "workspace AS (
                 SELECT id FROM workspaces WHERE project = $6 AND name = $7 AND grounds_hold($13, $14, $6)
                 FOR NO KEY UPDATE SKIP LOCKED
             ), changed AS (
                 UPDATE locks SET ended_at = clock_timestamp(), ending = 'released'
                 WHERE workspace_id = (SELECT id FROM workspace) AND ended_at IS NULL AND body = $12 AND principal = $2
                   AND ci->>'run' IS NOT DISTINCT FROM $3::jsonb->>'run' AND coalesce(expires_at > clock_timestamp(), true)
                   AND plan_id IS NULL
                 RETURNING id
             )",
            json!(body),
            &permit.actor().grounds.tokens as _,
            permit.actor().grounds.grants,
        );
        Ok(update.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// It needs no permit: it touches only locks that this very credential took.
    pub async fn heartbeat(&self, actor: &Actor, session: Uuid) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE locks SET heartbeat_at = now() WHERE ended_at IS NULL AND session = $1 AND credential = $2",
            session,
            &actor.credential,
        );
        update.execute(&self.pool).await?;
        Ok(())
    }

    /// Where a lock has turned stale, and a webhook may want to hear of it.
    pub async fn unreported_stale_locks(&self, _: &ServerPermit) -> Result<Vec<Target>> {
        let query = sqlx::query!(
            "SELECT w.project, w.name FROM locks l JOIN workspaces w ON w.id = l.workspace_id
             WHERE l.ended_at IS NULL AND NOT l.reported_stale AND l.acquired_at <= now() - make_interval(secs => $1)
               AND w.project IN (SELECT project FROM webhooks)",
            self.stale_lock_age.as_secs_f64(),
        );
        query.fetch_all(&self.pool).await?.iter().map(|row| Target::new(&row.project, &row.name)).collect()
    }
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    /// A lock that `is_waived` ends as it begins, and its row only lets its unlock be recognised.
    pub async fn insert_lock(&mut self, request: &LockRequest, is_waived: bool, pass: Option<&Pass>) -> Result<()> {
        let actor = self.permit.actor();
        let body = &request.body;
        let insert = sqlx::query!(
            "INSERT INTO locks (workspace_id, lock_id, body, principal, ci, credential, expires_at, session, heartbeat_at, ending, ended_at, base_version, principal_name, plan_id, override_reason)
             SELECT $1, $2, $3, $4, $5, $6, CASE WHEN $7 THEN clock_timestamp() + make_interval(secs => plan_lock_seconds) END,
                    $9, CASE WHEN $9::uuid IS NOT NULL THEN clock_timestamp() END,
                    $10, CASE WHEN $10::text IS NOT NULL THEN clock_timestamp() END, $11, $12, $13, $14
             FROM projects WHERE name = $8",
            self.status.id,
            body.id,
            json!(body),
            actor.principal,
            actor.ci.as_ref().map(|ci| json!(ci)),
            &actor.credential,
            body.is_plan(),
            self.permit.target().project.as_str(),
            request.session,
            is_waived.then_some(Ending::Waived) as _,
            self.status.head_version(), actor.name, pass.and_then(Pass::plan), pass.and_then(Pass::reason),
        );
        insert.execute(self.db().await?).await?;
        self.leave_queue(body).await
    }

    /// Like [`Self::admit`], and also ends a lock that must give way.
    pub async fn enter(&mut self, intent: Intent<'_>) -> Result<Admission> {
        let admission = self.admit(intent)?;
        if let Admission::OnceLockEnds(ending) = admission {
            self.end_lock(ending, None).await?;
        }
        Ok(admission)
    }

    /// False if it is marked already.
    pub async fn mark_reported_stale(&mut self, lock: &Lock) -> Result<bool> {
        let update =
            sqlx::query!("UPDATE locks SET reported_stale = true WHERE id = $1 AND NOT reported_stale", lock.key);
        Ok(update.execute(self.db().await?).await?.rows_affected() > 0)
    }

    /// Ends the lock that is held. It makes the check and records the event itself, so that no lock can end without them.
    pub async fn end_lock(&mut self, ending: Ending, reason: Option<&str>) -> Result<Audited> {
        let lock = self.status.lock.clone().ok_or_else(|| Error::internal("there is no lock to end"))?;
        let actor = self.permit.actor();
        lock.check_may_end(ending, actor, self.permit.role())?;
        let scope = Scope::from(self.permit.target());
        let event = Event::lock_ended(LockFacts::new(&lock.body, &lock.principal, reason), ending);
        self.announce(&event).await?;
        let update = audited!(
            actor,
            scope,
            event,
            "changed AS (
                 UPDATE locks SET ended_at = clock_timestamp(), ending = $14 WHERE workspace_id = $12 AND id = $13 RETURNING id
             )",
            self.status.id,
            lock.key,
            ending as _,
        );
        update.execute(self.db().await?).await?;
        self.status.lock = None;
        if let Some(plan) = lock.plan_id {
            let end = |run: &mut PlanRun| {
                run.ended_at = Some(lock.seen_at);
                run.was_forced = ending != Ending::Released;
            };
            let event = self.settle_run(plan, end).await?;
            self.record(event).await?;
        }
        Ok(Audited(()))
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
