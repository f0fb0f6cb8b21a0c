//! Dependencies that a workspace declares, because its state does not record them.

use super::{Edit, Workspace};
use crate::{authz::Write, domain::error::Result};

impl Workspace<'_, Write, Edit> {
    /// Whether that changed anything.
    pub async fn declare_dependencies(&mut self, producers: &[String]) -> Result<bool> {
        let replace = sqlx::query_scalar!(
            r#"WITH gone AS (DELETE FROM declared_dependencies WHERE workspace_id = $1 AND producer <> ALL($2) RETURNING 1),
                    added AS (INSERT INTO declared_dependencies SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING RETURNING 1)
               SELECT EXISTS (TABLE gone UNION ALL TABLE added) AS "changed!""#,
            self.status.id,
            producers,
        );
        Ok(replace.fetch_one(self.db().await?).await?)
    }
}
