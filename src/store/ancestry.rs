//! What a write may have started from.

use sqlx::types::Json;

use super::{Edit, Workspace};
use crate::domain::{error::Result, lock::Lock, state::changes::Action, version::Stored};

/// A version that a later one changed.
pub struct Ancestor {
    pub stored: Stored,
    /// Whether an apply has written since.
    pub was_applied_over: bool,
}

/// The latest version that changed anything, where the version before it can no longer be read.
pub struct OrphanedChange {
    pub version: i64,
    pub touched: Json<Vec<(String, Action)>>,
}

impl<A> Workspace<'_, A, Edit> {
    /// The last version written under `lock`, or else the one that its run read.
    pub async fn last_seen_under(&mut self, lock: &Lock) -> Result<Option<i64>> {
        let query = sqlx::query_scalar!(
            "SELECT coalesce(max(version), $4) FROM versions
             WHERE workspace_id = $1 AND version > coalesce($4::bigint, 0) AND lock_id = $2 AND created_at >= $3",
            self.status.id,
            lock.body.id,
            lock.acquired_at,
            lock.base_version,
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    /// The newest version that the caller has read or written, and that a state with `serial` can have come from.
    pub async fn last_seen_by_caller(&mut self, serial: i64) -> Result<Option<i64>> {
        let query = sqlx::query_scalar!(
            "SELECT max(version) FROM versions
             WHERE workspace_id = $1 AND version >= $2 AND (version = $2 OR principal = $3) AND serial < $4",
            self.status.id,
            self.status.visit.read_version,
            self.permit.actor().principal,
            serial,
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    /// The readable earlier states of a lineage, newest first. Of versions in a row that are alike, the last stands for all.
    pub async fn ancestors(&mut self, lineage: &str, most: i64) -> Result<Vec<Ancestor>> {
        let query = sqlx::query!(
            r#"SELECT v.version, v.size, v.sha256, EXISTS (
                   SELECT FROM versions WHERE workspace_id = $1 AND version > v.version AND lock_operation = 'OperationTypeApply'
               ) AS "was_applied_over!"
               FROM versions v JOIN versions next ON next.workspace_id = $1 AND next.version = v.version + 1
               WHERE v.workspace_id = $1 AND v.lineage = $2 AND v.resources IS NOT NULL AND v.purged_at IS NULL
                 AND (next.touched IS DISTINCT FROM '[]' OR next.purged_at IS NOT NULL)
               ORDER BY v.version DESC LIMIT $3"#,
            self.status.id,
            lineage,
            most,
        );
        let rows = query.fetch_all(self.db().await?).await?.into_iter().map(|row| Ancestor {
            stored: Stored::new(row.version, row.size, &row.sha256),
            was_applied_over: row.was_applied_over,
        });
        Ok(rows.collect())
    }

    pub async fn orphaned_change(&mut self) -> Result<Option<OrphanedChange>> {
        let query = sqlx::query_as!(
            OrphanedChange,
            r#"SELECT latest.version, latest.touched AS "touched!: Json<Vec<(String, Action)>>" FROM (
                   SELECT version, touched FROM versions WHERE workspace_id = $1 AND touched IS DISTINCT FROM '[]'
                   ORDER BY version DESC LIMIT 1
               ) latest JOIN versions before ON before.workspace_id = $1 AND before.version = latest.version - 1
               WHERE before.purged_at IS NOT NULL AND latest.touched IS NOT NULL"#,
            self.status.id,
        );
        Ok(query.fetch_optional(self.db().await?).await?)
    }
}
