//! What each principal last saw of a workspace.

use super::{Edit, View, Workspace, audit::audited};
use crate::{
    authz::{MayRead, MayWrite},
    domain::{error::Result, event::Event, scope::Scope},
};

impl<A: MayRead> Workspace<'_, A, View> {
    /// Notes that the principal has seen the head, with the read's audit entry, or has seen that there is none.
    ///
    /// It fails at once if another session holds the row, so that readers of one workspace cannot use up the
    /// connections.
    pub async fn note_read(&mut self) -> Result<()> {
        let permit = self.permit;
        let visit = self.status.visit;
        let version = self.status.last_version;
        let is_audited = self.status.head.is_some();
        let event = Event::StateRead { version: self.status.head_version() };
        let is_news = self.status.exists && (visit.read_version != version || visit.refused_since_read);
        if !is_news {
            return if is_audited { self.audit(event).await } else { Ok(()) };
        }
        let scope = Scope::from(permit.target());
        let upsert = audited!(
            permit.actor(),
            scope,
            event,
            "visit AS (
                 INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
                 SELECT id, $2, $13, false FROM workspaces WHERE id = $12 FOR KEY SHARE NOWAIT
                 ON CONFLICT (workspace_id, principal) DO UPDATE
                 SET read_version = greatest(visits.read_version, $13), refused_since_read = false, visited_at = now()
             ), changed AS (SELECT WHERE $14)",
            self.status.id,
            version,
            is_audited,
        );
        upsert.execute(self.db().await?).await?;
        Ok(())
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
