//! The queue for each lock. It is rows, so that all replicas keep one order.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Store, Workspace};
use crate::{
    authz::MayLock,
    codec::sha256,
    domain::{Sha256, error::Result, lock::Waiter, lock_body::LockBody},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Waiting,
    /// Its request is being refused, and its client may come back.
    TimedOut,
    /// Its server is stopping, and has told it to come back.
    SentAway,
}

impl Store {
    /// Renews these requests' places, and returns those that should look again: with nothing in their way, or no place.
    pub async fn whose_turn(&self, requests: &[Uuid]) -> Result<Vec<Uuid>> {
        let query = sqlx::query_scalar!(
            r#"WITH renewed AS (
                   UPDATE lock_waiters SET holds_until = now() + interval '3 seconds' WHERE id IN (
                       SELECT id FROM lock_waiters
                       WHERE request_id = ANY($1) AND NOT is_away AND holds_until < now() + interval '2 seconds'
                       FOR UPDATE SKIP LOCKED
                   )
               )
               SELECT request AS "request!" FROM unnest($1::uuid[]) request WHERE NOT EXISTS (
                   SELECT FROM lock_waiters own WHERE request_id = request AND (
                       EXISTS (SELECT FROM locks WHERE workspace_id = own.workspace_id AND ended_at IS NULL AND coalesce(expires_at > now(), true))
                       OR blocks AND EXISTS (SELECT FROM lock_waiters WHERE workspace_id = own.workspace_id AND id < own.id AND holds_until > now())
                   )
               )"#,
            requests,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn abandon_place(&self, request: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM lock_waiters WHERE request_id = $1", request).execute(&self.pool).await?;
        Ok(())
    }
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    fn claim(&self, body: &LockBody) -> Sha256 {
        let actor = self.permit.actor();
        sha256(json!([body.asker(), actor.principal, actor.ci_run()]).to_string().as_bytes())
    }

    /// The first of those ahead of the caller. One that is away, or is a plan about to pass, holds up only a caller who `can_wait`.
    pub async fn waiter_ahead(&mut self, body: &LockBody, can_wait: bool) -> Result<Option<Waiter>> {
        if !self.status.has_waiters {
            return Ok(None);
        }
        let claim = self.claim(body);
        let query = sqlx::query!(
            r#"SELECT principal, body AS "body: Json<LockBody>" FROM lock_waiters
               WHERE workspace_id = $1 AND holds_until > clock_timestamp() AND ($3 OR (blocks AND NOT is_away))
                 AND id < ALL (SELECT id FROM lock_waiters WHERE workspace_id = $1 AND claim = $2)
               ORDER BY id LIMIT 1"#,
            self.status.id,
            &claim,
            can_wait,
        );
        Ok(query
            .fetch_optional(self.db().await?)
            .await?
            .map(|row| Waiter { body: row.body.0, principal: row.principal }))
    }

    /// Takes a place, or keeps the one from an earlier request, and commits. Waiting changes nothing, so it is not audited.
    ///
    /// Clients ask again after 1, 2, 4, 8 and then every 16 seconds, or 10 after a 503, and the place holds that long.
    pub async fn join_queue(mut self, body: &LockBody, presence: Presence, blocks: bool) -> Result<()> {
        let claim = self.claim(body);
        let actor = self.permit.actor();
        let upsert = sqlx::query!(
            "INSERT INTO lock_waiters AS own (workspace_id, claim, request_id, principal, body, is_away, blocks, timeouts, holds_until)
             VALUES ($1, $2, $3, $4, $5, $6, $8, $7::bool::int, clock_timestamp() + interval '3 seconds')
             ON CONFLICT (workspace_id, claim) DO UPDATE
             SET request_id = $3, body = $5, is_away = $6, blocks = $8, timeouts = least(own.timeouts + $7::int, 4),
                 holds_until = clock_timestamp() + make_interval(secs => CASE
                     WHEN NOT $6 THEN 3 WHEN NOT $8 THEN 0 WHEN $7 THEN 1 + 2 ^ own.timeouts ELSE 12
                 END)",
            self.status.id,
            &claim,
            actor.source.request_id,
            actor.principal,
            json!(body),
            presence != Presence::Waiting,
            presence == Presence::TimedOut,
            blocks,
        );
        upsert.execute(self.db().await?).await?;
        Ok(self.mode.tx.commit().await?)
    }

    pub(super) async fn leave_queue(&mut self, body: &LockBody) -> Result<()> {
        if self.status.has_waiters {
            let claim = self.claim(body);
            let delete =
                sqlx::query!("DELETE FROM lock_waiters WHERE workspace_id = $1 AND claim = $2", self.status.id, &claim);
            delete.execute(self.db().await?).await?;
        }
        Ok(())
    }
}
