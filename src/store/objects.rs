//! The chain of objects that a version is built from.

use super::{Mode, Workspace};
use crate::{
    codec::chain::{Link, MAX_CHAIN},
    domain::{
        error::{Code, Error, Result},
        version::Stored,
    },
};

pub struct SealedLink {
    pub link: Link,
    pub sealed: Vec<u8>,
}

pub(super) fn missing(version: i64) -> Error {
    Error::new(Code::Damaged, format!("A stored object that version {version} needs is missing."))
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
            return Err(missing(version));
        }
        let links = rows.into_iter().map(|row| SealedLink {
            link: Link { stored: Stored::new(row.version, row.size, &row.sha256), sealed_size: row.sealed.len() },
            sealed: row.sealed,
        });
        Ok(links.collect())
    }
}
