//! What each principal last saw of a workspace.

use serde_json::Value;

use super::{Edit, View, Workspace, audit::audited};
use crate::{
    authz::{MayRead, MayWrite},
    domain::{
        error::Result,
        event::{Event, Scope},
    },
};

impl<A: MayRead> Workspace<'_, A, View> {
    /// Notes that the principal has seen the head, with the read's audit entry, or that there is none.
    pub async fn note_read(&mut self, event: Option<Event>) -> Result<()> {
        let (visit, version, permit) = (self.status.visit, self.status.last_version, self.permit);
        let is_news = self.status.exists && (visit.read_version != version || visit.refused_since_read);
        let (is_audited, event) = match event {
            Some(event) if !is_news => return self.audit(event).await,
            None if !is_news => return Ok(()),
            Some(event) => (true, event),
            None => (false, Event::new("state.read", Value::Null)),
        };
        let scope = Scope::from(permit.target());
        let upsert = audited!(
            permit.actor(),
            scope,
            event,
            "visit AS (
                 INSERT INTO visits (workspace_id, principal, read_version, refused_since_read)
                 SELECT id, $2, $12, false FROM workspaces WHERE id = $11 FOR KEY SHARE
                 ON CONFLICT (workspace_id, principal) DO UPDATE
                 SET read_version = greatest(visits.read_version, $12), refused_since_read = false, visited_at = now()
             ), changed AS (SELECT WHERE $13)",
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
