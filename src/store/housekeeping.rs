//! Removes what has passed its time. Every step is safe when several replicas run it at once.

use super::{Edit, Store, Workspace};
use crate::{
    authz::{Administer, ServerPermit},
    domain::{error::Result, names::Target},
};

impl Store {
    pub async fn forget_expired(&self, _: &ServerPermit) -> Result<()> {
        let delete = sqlx::query!(
            "WITH refused AS (DELETE FROM refused_writes WHERE expires_at < now()),
                  ended AS (DELETE FROM locks WHERE ended_at < now() - interval '2 days'),
                  exchanged AS (DELETE FROM exchanged_tokens WHERE expires_at < now() - interval '2 days')
             DELETE FROM visits WHERE visited_at < now() - interval '30 days'"
        );
        delete.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn due_for_purge(&self, _: &ServerPermit) -> Result<Vec<Target>> {
        let rows =
            sqlx::query!("SELECT project, name FROM workspaces WHERE purge_at <= now()").fetch_all(&self.pool).await?;
        rows.iter().map(|row| Target::new(&row.project, &row.name)).collect()
    }
}

impl Workspace<'_, Administer, Edit> {
    /// A write may have cancelled the purge, and a write refused since the deletion holds it off.
    pub async fn is_due_for_purge(&mut self) -> Result<bool> {
        let query = sqlx::query!(
            "SELECT id FROM workspaces w WHERE id = $1 AND head IS NULL AND purge_at <= now()
             AND NOT EXISTS (SELECT FROM refused_writes WHERE workspace_id = $1 AND last_sent_at > w.deleted_at)",
            self.status.id,
        );
        Ok(query.fetch_optional(self.db().await?).await?.is_some())
    }

    /// Removes the workspace, its history and its key, for good.
    pub async fn purge(&mut self) -> Result<()> {
        let delete = sqlx::query!(
            "WITH key AS (DELETE FROM data_keys WHERE id = $1) DELETE FROM workspaces WHERE id = $1",
            self.status.id,
        );
        delete.execute(self.db().await?).await?;
        Ok(())
    }
}
