//! What each principal last saw of a workspace.

use super::{Edit, View, Workspace};
use crate::{
    authz::{MayRead, MayWrite},
    domain::{audit::Event, error::Result},
};

impl<A: MayRead> Workspace<'_, A, View> {
    /// Notes that the principal has seen the head, with the read's audit entry, or that there is none.
    pub async fn note_read(&mut self, event: Option<Event>) -> Result<()> {
        let (visit, version, permit) = (self.status.visit, self.status.last_version, self.permit);
        let is_news = self.status.exists && (visit.read_version != version || visit.refused_since_read);
        if is_news {
            // No wait for the disk if the entry follows: its commit flushes this one too.
            let upsert = sqlx::query!(
                "INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
                 SELECT id, $2, $3, false FROM workspaces
                 WHERE id = $1 AND (NOT $4 OR set_config('synchronous_commit', 'off', true) = 'off') FOR KEY SHARE
                 ON CONFLICT (workspace_id, principal) DO UPDATE
                 SET read_version = greatest(visits.read_version, $3), refused_since_read = false, visited_at = now()",
                self.status.id,
                permit.actor().principal,
                version,
                event.is_some(),
            );
            upsert.execute(self.db().await?).await?;
        }
        match event {
            Some(event) => self.audit(event).await,
            None => Ok(()),
        }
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
