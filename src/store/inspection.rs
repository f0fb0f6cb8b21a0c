//! What `verify` and `doctor` ask of the database. Nothing here changes it.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Store, View, Workspace};
use crate::{
    authz::{Administer, ServerPermit},
    domain::{error::Result, names::Target, version::Stored},
};

pub struct DatabaseFacts {
    pub fsync: bool,
    pub full_page_writes: bool,
    pub synchronous_commit: String,
    pub has_synchronous_standby: bool,
    pub now: DateTime<Utc>,
}

impl Store {
    pub async fn database_facts(&self, _: &ServerPermit) -> Result<DatabaseFacts> {
        let facts = sqlx::query_as!(
            DatabaseFacts,
            r#"SELECT current_setting('fsync')::bool AS "fsync!",
                      current_setting('full_page_writes')::bool AS "full_page_writes!",
                      current_setting('synchronous_commit') AS "synchronous_commit!",
                      current_setting('synchronous_standby_names') <> '' AS "has_synchronous_standby!",
                      clock_timestamp() AS "now!""#
        );
        Ok(facts.fetch_one(&self.pool).await?)
    }

    /// Deleted ones too.
    pub async fn workspace_ids(&self, _: &ServerPermit) -> Result<Vec<Uuid>> {
        Ok(sqlx::query_scalar!("SELECT id FROM workspaces ORDER BY project, name").fetch_all(&self.pool).await?)
    }

    pub async fn workspace_name(&self, _: &ServerPermit, id: Uuid) -> Result<Option<Target>> {
        let row = sqlx::query!("SELECT project, name FROM workspaces WHERE id = $1", id);
        row.fetch_optional(&self.pool).await?.map(|row| Target::new(&row.project, &row.name)).transpose()
    }
}

impl Workspace<'_, Administer, View> {
    /// Every version that should be readable. One that has lost its row is listed too, with no size or hash.
    pub async fn unpurged_versions(&mut self) -> Result<Vec<Stored>> {
        let query = sqlx::query!(
            r#"SELECT n AS "version!", v.size AS "size?", v.sha256 AS "sha256?"
               FROM workspaces w CROSS JOIN generate_series(1, w.last_version) n
               LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = n
               WHERE w.id = $1 AND v.purged_at IS NULL ORDER BY n"#,
            self.status.id
        );
        let rows = query.fetch_all(self.db().await?).await?.into_iter();
        Ok(rows.map(|row| Stored::new(row.version, row.size.unwrap_or(0), &row.sha256.unwrap_or_default())).collect())
    }

    /// The ID, size and hash of each.
    pub async fn kept_refused_writes(&mut self) -> Result<Vec<(Uuid, Stored)>> {
        let query = sqlx::query!(
            "SELECT id, size, sha256 FROM refused_writes WHERE workspace_id = $1 ORDER BY created_at",
            self.status.id
        );
        let rows = query.fetch_all(self.db().await?).await?;
        Ok(rows.iter().map(|row| (row.id, Stored::new(0, row.size, &row.sha256))).collect())
    }
}
