//! Going through all of a project's states, and the one change that is made to stored history.

use uuid::Uuid;

use super::{Edit, SealedLink, Store, View, Workspace};
use crate::{
    authz::{Administer, ProjectPermit},
    codec::chain::Link,
    domain::{error::Result, names::WorkspaceName, version::Stored},
    tfstate::Format,
};

/// What one statement fetches, unless a single object is larger.
const BATCH_BYTES: i64 = 1 << 20;
const BATCH_VERSIONS: i64 = 64;

pub struct WorkspaceExtent {
    pub id: Uuid,
    pub name: WorkspaceName,
    pub last_version: i64,
}

/// A version with its own object, and not the rest of its chain.
pub struct LoneObject {
    pub stored: Stored,
    pub format: Format,
    pub base: Option<Stored>,
    /// None if it is missing, or the state is encrypted.
    pub object: Option<SealedLink>,
}

impl Store {
    /// Deleted ones too. In the order of their IDs, which a rename does not change.
    pub async fn workspace_extents(&self, permit: &ProjectPermit<Administer>) -> Result<Vec<WorkspaceExtent>> {
        let query = sqlx::query!(
            "SELECT id, name, last_version FROM workspaces WHERE project = $1 ORDER BY id",
            permit.project().as_str()
        );
        let rows = query.fetch_all(&self.pool).await?.into_iter();
        rows.map(|row| Ok(WorkspaceExtent { id: row.id, name: row.name.parse()?, last_version: row.last_version }))
            .collect()
    }
}

impl Workspace<'_, Administer, View> {
    /// The next few versions from `oldest` on, as far as the handle knows them.
    pub async fn objects_from(&mut self, oldest: i64) -> Result<Vec<LoneObject>> {
        let query = sqlx::query!(
            r#"WITH next AS (
                   SELECT v.version, v.size, v.sha256, v.format, o.base, CASE WHEN v.format <> 'encrypted' THEN o.sealed END AS sealed
                   FROM versions v LEFT JOIN objects o USING (workspace_id, version)
                   WHERE v.workspace_id = $1 AND v.version BETWEEN $2 AND $3 AND v.purged_at IS NULL ORDER BY v.version LIMIT $4
               ), counted AS (
                   SELECT *, sum(octet_length(sealed)) OVER (ORDER BY version) AS bytes, row_number() OVER (ORDER BY version) AS rank FROM next
               )
               SELECT c.version AS "version!", c.size AS "size!", c.sha256 AS "sha256!", c.format AS "format!: Format", c.sealed,
                      c.base AS "base?", b.size AS "base_size?", b.sha256 AS "base_sha256?"
               FROM counted c LEFT JOIN LATERAL (
                   SELECT size, sha256 FROM versions WHERE workspace_id = $1 AND version = c.base LIMIT 1
               ) b ON true
               WHERE rank = 1 OR coalesce(bytes, 0) <= $5 ORDER BY c.version"#,
            self.status.id,
            oldest,
            self.status.last_version,
            BATCH_VERSIONS,
            BATCH_BYTES,
        );
        let objects = query.fetch_all(self.db().await?).await?.into_iter().map(|row| {
            let stored = Stored::new(row.version, row.size, &row.sha256);
            let base = |version| Stored::new(version, row.base_size.unwrap_or(0), &row.base_sha256.unwrap_or_default());
            let object =
                row.sealed.map(|sealed| SealedLink { link: Link { stored, sealed_size: sealed.len() }, sealed });
            LoneObject { stored, format: row.format, base: row.base.map(base), object }
        });
        Ok(objects.collect())
    }
}

impl Workspace<'_, Administer, Edit> {
    /// The earlier hash goes, since guesses at the secret could be tested against it.
    pub async fn note_redacted(&mut self, new: Stored) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE versions SET size = $3, sha256 = $4, redacted = true WHERE workspace_id = $1 AND version = $2",
            self.status.id,
            new.version,
            new.size as i64,
            &new.sha256,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// The same write may have been sent again after an earlier redaction. The later of the two stays.
    pub async fn replace_refused(&mut self, id: Uuid, new: Stored, sealed: Vec<u8>) -> Result<()> {
        let delete = sqlx::query!(
            "DELETE FROM refused_writes WHERE workspace_id = $1 AND sha256 = $2 AND id <> $3",
            self.status.id,
            &new.sha256,
            id,
        );
        delete.execute(self.db().await?).await?;
        let update = sqlx::query!(
            "UPDATE refused_writes SET size = $3, sha256 = $4, sealed = $5, redacted = true WHERE workspace_id = $1 AND id = $2",
            self.status.id,
            id,
            new.size as i64,
            &new.sha256,
            sealed,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// For a deleted workspace, whose index still describes its last version. A restore has it built anew.
    pub async fn clear_index(&mut self) -> Result<()> {
        let update = sqlx::query!(
            "WITH cleared AS (DELETE FROM instances WHERE workspace_id = $1)
             UPDATE workspaces SET indexed_version = NULL WHERE id = $1",
            self.status.id,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<A> Workspace<'_, A, Edit> {
    pub async fn has_redacted_states(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM versions WHERE workspace_id = $1 AND redacted)
                   OR EXISTS (SELECT FROM refused_writes WHERE workspace_id = $1 AND redacted) AS "any!""#,
            self.status.id,
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }
}
