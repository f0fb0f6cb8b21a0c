//! What each principal last saw of a workspace.

use uuid::Uuid;

use super::{Edit, Store, View, Workspace, audit::audited};
use crate::{
    authz::{MayRead, MayWrite, Permit},
    domain::{error::Result, event::Event, scope::Scope, version::Stored},
};

impl Store {
    /// Like [`Workspace::note_read`], for a head that the caller guesses. False if the guess is wrong, or the caller's
    /// grounds no longer hold.
    pub async fn read_at_once<A: MayRead>(&self, permit: &Permit<A>, workspace: Uuid, head: Stored) -> Result<bool> {
        let actor = permit.actor();
        let scope = Scope::from(permit.target());
        let event = Event::StateRead { version: head.version };
        let upsert = audited!(
            actor,
            scope,
            event,
            "changed AS (
                 SELECT w.last_version FROM workspaces w JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
                 WHERE w.id = $12 AND (w.project, w.name, w.head, v.sha256) = ($6, $7, $13, $14) AND grounds_hold($15, $16, $6)
             ), visit AS (
                 INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
                 SELECT w.id, $2, seen.last_version, false FROM workspaces w, changed seen WHERE w.id = $12 AND NOT EXISTS (
                     SELECT FROM visits
                     WHERE (workspace_id, principal, read_version, refused_since_read) = ($12, $2, seen.last_version, false)
                 ) FOR KEY SHARE OF w NOWAIT
                 ON CONFLICT (workspace_id, principal) DO UPDATE
                 SET read_version = greatest(visits.read_version, excluded.read_version), refused_since_read = false, visited_at = now()
             )",
            workspace,
            head.version,
            &head.sha256,
            &actor.grounds.tokens as _,
            actor.grounds.grants,
        );
        Ok(upsert.execute(&self.pool).await?.rows_affected() > 0)
    }
}

impl<A: MayRead> Workspace<'_, A, View> {
    /// Notes that the principal has seen the head, with the read's audit entry, or has seen that there is none.
    ///
    /// False if the database no longer has that head. An old primary can show a version that was never acknowledged,
    /// and a failover can undo it before the entry is made.
    ///
    /// It fails at once if another session holds the row, so that readers of one workspace cannot use up the
    /// connections.
    pub async fn note_read(&mut self) -> Result<bool> {
        let permit = self.permit;
        let visit = self.status.visit;
        let version = self.status.last_version;
        let head = self.status.head_stored();
        let is_news = self.status.exists && (visit.read_version != version || visit.refused_since_read);
        if !is_news && head.is_none() {
            return Ok(true);
        }
        let event = Event::StateRead { version: self.status.head_version() };
        let scope = Scope::from(permit.target());
        let upsert = audited!(
            permit.actor(),
            scope,
            event,
            "changed AS (
                 SELECT FROM versions WHERE workspace_id = $12 AND version = $15 AND sha256 = $16
             ), visit AS (
                 INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
                 SELECT id, $2, $13, false FROM workspaces
                 WHERE id = $12 AND $14 AND ($16 IS NULL OR EXISTS (SELECT FROM changed)) FOR KEY SHARE NOWAIT
                 ON CONFLICT (workspace_id, principal) DO UPDATE
                 SET read_version = greatest(visits.read_version, $13), refused_since_read = false, visited_at = now()
             )",
            self.status.id,
            version,
            is_news,
            self.status.head_version(),
            head.as_ref().map(|head| &head.sha256[..]),
        );
        Ok(upsert.execute(self.db().await?).await?.rows_affected() > 0 || head.is_none())
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    pub async fn note_refusal(&mut self) -> Result<()> {
        let upsert = sqlx::query!(
            "INSERT INTO visits (workspace_id, principal, read_version, refused_since_read) VALUES ($1, $2, 0, true)
             ON CONFLICT (workspace_id, principal) DO UPDATE SET refused_since_read = true, visited_at = now()",
            self.status.id,
            self.permit.actor().principal,
        );
        upsert.execute(self.db().await?).await?;
        Ok(())
    }
}
