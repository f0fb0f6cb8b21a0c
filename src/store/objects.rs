//! The chain of objects that a version is built from.

use futures_util::TryStreamExt;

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

/// An object comes in rows of this size. The database then reads while the server receives, and neither needs a buffer
/// for all of it.
const PART_BYTES: i32 = 256 << 10;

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
               SELECT version AS "version!", base, size, sha256, octet_length(sealed) AS "sealed_size!",
                      substring(sealed FROM start FOR $4::int) AS "part!"
               FROM (
                   SELECT c.*, v.*, start FROM chain c, LATERAL (
                       SELECT size, sha256 FROM versions WHERE workspace_id = $1 AND version = c.version LIMIT 1
                   ) v, generate_series(1, greatest(octet_length(c.sealed), 1), $4) start
                   ORDER BY c.version, start
               ) parts"#,
            self.status.id,
            version,
            MAX_CHAIN as i32,
            PART_BYTES,
        );
        let mut links = Vec::<SealedLink>::new();
        let mut has_keyframe = false;
        let mut rows = query.fetch(self.db().await?);
        while let Some(row) = rows.try_next().await? {
            has_keyframe |= row.base.is_none();
            if let Some(begun) = links.last_mut().filter(|last| last.link.stored.version == row.version) {
                begun.sealed.extend(row.part);
                continue;
            }
            let (mut sealed, sealed_size) = (row.part, row.sealed_size as usize);
            sealed.reserve_exact(sealed_size - sealed.len());
            let stored = Stored::new(row.version, row.size, &row.sha256);
            links.push(SealedLink { link: Link { stored, sealed_size }, sealed });
        }
        drop(rows);
        if has_keyframe { Ok(links) } else { Err(self.why_missing(version).await?) }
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
