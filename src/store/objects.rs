//! The chain of objects that a version is built from.

use super::{
    Mode, Workspace,
    errors::{missing_object, purged},
};
use crate::{
    codec::chain::{Link, MAX_CHAIN},
    domain::{
        error::{Error, Result},
        version::Stored,
    },
};

pub struct SealedLink {
    pub link: Link,
    pub sealed: Vec<u8>,
}

impl<A, M: Mode> Workspace<'_, A, M> {
    /// From the keyframe to `version`. One statement, so that it sees one whole chain even while a purge rebuilds it.
    pub async fn chain(&mut self, version: i64) -> Result<Vec<SealedLink>> {
        let query = sqlx::query!(
            r#"WITH RECURSIVE chain AS (
                   SELECT version, base, sealed, 1 AS length FROM objects WHERE workspace_id = $1 AND version = $2
                   UNION ALL
                   SELECT o.version, o.base, o.sealed, length + 1
                   FROM chain c, LATERAL (
                       SELECT * FROM objects WHERE workspace_id = $1 AND version = c.base LIMIT 1
                   ) o WHERE length < $3
               )
               SELECT c.version AS "version!", c.base, v.size, v.sha256, c.sealed AS "sealed!"
               FROM chain c, LATERAL (
                   SELECT size, sha256 FROM versions WHERE workspace_id = $1 AND version = c.version LIMIT 1
               ) v ORDER BY c.version"#,
            self.status.id,
            version,
            MAX_CHAIN as i32,
        );
        let rows = query.fetch_all(self.db().await?).await?;
        if rows.first().is_none_or(|keyframe| keyframe.base.is_some()) {
            return Err(self.why_missing(version).await?);
        }
        let links = rows.into_iter().map(|row| SealedLink {
            link: Link { stored: Stored::new(row.version, row.size, &row.sha256), sealed_size: row.sealed.len() },
            sealed: row.sealed,
        });
        Ok(links.collect())
    }

    /// A view holds no row, so the version or its whole workspace may have been purged since it was looked up.
    async fn why_missing(&mut self, version: i64) -> Result<Error> {
        let query = sqlx::query_scalar!(
            r#"SELECT NOT EXISTS (SELECT FROM workspaces WHERE id = $1)
                   OR EXISTS (SELECT FROM versions WHERE workspace_id = $1 AND version = $2 AND purged_at IS NOT NULL)
               AS "is_purged!""#,
            self.status.id,
            version,
        );
        let is_purged = query.fetch_one(self.db().await?).await?;
        Ok(if is_purged { purged(version) } else { missing_object(version) })
    }
}
