//! What joins the two versions of a move, so that blame can follow an object.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Mode, Workspace};
use crate::{
    authz::Administer,
    domain::{error::Result, names::Target},
    tfstate::surgery::moving::Relocation,
};

/// The other side of a move.
pub struct Counterpart {
    /// Under its name of today.
    pub workspace: Target,
    pub version: i64,
    pub renames: Vec<Relocation>,
}

impl Workspace<'_, Administer, Edit> {
    pub async fn insert_move(&mut self, version: i64, other: (Uuid, i64), renames: &[Relocation]) -> Result<()> {
        let insert = sqlx::query!(
            "INSERT INTO moves (workspace_id, version, other_id, other_version, renames) VALUES ($1, $2, $3, $4, $5)",
            self.status.id,
            version,
            other.0,
            other.1,
            json!(renames),
        );
        insert.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    /// None if the other workspace has been purged. Its name is only for a caller who may see it.
    pub async fn counterpart(&mut self, version: i64) -> Result<Option<Counterpart>> {
        let query = sqlx::query!(
            r#"SELECT w.project, w.name, m.other_version, m.renames AS "renames: Json<Vec<Relocation>>"
               FROM moves m JOIN workspaces w ON w.id = m.other_id WHERE m.workspace_id = $1 AND m.version = $2"#,
            self.status.id,
            version,
        );
        let Some(row) = query.fetch_optional(self.db().await?).await? else { return Ok(None) };
        let workspace = Target::new(&row.project, &row.name)?;
        Ok(Some(Counterpart { workspace, version: row.other_version, renames: row.renames.0 }))
    }
}
