//! What each principal last saw of a workspace.

use super::{Edit, View, Workspace};
use crate::{
    authz::{MayRead, MayWrite},
    domain::error::Result,
};

impl<A: MayRead> Workspace<'_, A, View> {
    /// Notes that the principal has seen the head, or that there is none.
    pub async fn note_read(&mut self) -> Result<()> {
        let (visit, version) = (self.status.visit, self.status.last_version);
        if !self.status.exists || (visit.read_version == version && !visit.refused_since_read) {
            return Ok(());
        }
        let upsert = sqlx::query!(
            "INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
             SELECT id, $2, $3, false FROM workspaces WHERE id = $1 FOR KEY SHARE
             ON CONFLICT (workspace_id, principal) DO UPDATE
             SET read_version = greatest(visits.read_version, $3), refused_since_read = false, visited_at = now()",
            self.status.id,
            self.permit.actor().principal,
            version,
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
