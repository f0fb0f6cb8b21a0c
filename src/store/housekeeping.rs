//! Removes what has passed its time. Every step is safe when several replicas run it at once.

use super::Store;
use crate::{
    authz::ServerPermit,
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
