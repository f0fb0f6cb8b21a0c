//! Reads what is recorded about versions. None of it opens a state.

use futures_util::TryStreamExt;
use sqlx::types::Json;

use super::{Mode, Workspace, errors::purged};
use crate::{
    api::{
        cloud::{Counted, Stretch},
        page::{Page, Paging},
        version::{Blame, LastTouch, Measure, VersionFilter, VersionInfo},
    },
    domain::error::{Error, Result},
    tfstate::{
        address::{Spelling, as_clients_spell, respelled},
        surgery::moving::Relocation,
    },
};

/// A page of blame ends before it outgrows this, and one version's changes are cut at it.
const BLAME_PAGE_BYTES: usize = 2 << 20;

impl<A, M: Mode> Workspace<'_, A, M> {
    /// Newest first, from `newest` down.
    pub async fn versions_from(&mut self, newest: i64, filter: &VersionFilter, limit: i64) -> Result<Vec<VersionInfo>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(v) AS "version!: Json<VersionInfo>" FROM (
                   SELECT version, run, serial, lineage, format, size, encode(sha256, 'hex') AS sha256, client_version,
                          principal, ci, lock_id, lock_operation, lock_who, created_at, origin, source_version, reason,
                          pushed, base_version, principal_name, surgery, redacted,
                          resources, added, changed, removed, moved, overridden, plan_id AS plan,
                          coalesce((SELECT p.run->'approved_by' FROM plans p WHERE p.id = plan_id), '[]') AS approved_by
                   FROM versions
                   WHERE workspace_id = $1 AND version <= $2 AND purged_at IS NULL AND ($3::bigint IS NULL OR serial = $3)
                     AND ($4::timestamptz IS NULL OR created_at >= $4) AND ($5::timestamptz IS NULL OR created_at < $5)
                     AND ($7::bigint IS NULL OR run = (SELECT run FROM versions WHERE workspace_id = $1 AND version = $7))
                   ORDER BY version DESC LIMIT $6
               ) v"#,
            self.status.id,
            newest,
            filter.serial,
            filter.since,
            filter.until,
            limit,
            filter.run,
        );
        Ok(query.fetch_all(self.db().await?).await?.into_iter().map(|version| version.0).collect())
    }

    pub async fn versions(&mut self, filter: &VersionFilter, paging: &Paging) -> Result<Page<VersionInfo>> {
        let newest = paging.after::<i64>()?.map_or(i64::MAX, |last| last.saturating_sub(1));
        Ok(paging.page(self.versions_from(newest, filter, paging.rows()?).await?, |it| it.version))
    }

    /// Newest first.
    pub async fn numbered_versions(&mut self, stretch: Stretch) -> Result<Counted<VersionInfo>> {
        let query = sqlx::query!(
            r#"WITH kept AS (SELECT version FROM versions WHERE workspace_id = $1 AND purged_at IS NULL)
               SELECT (SELECT count(*) FROM kept) AS "total!",
                      (SELECT version FROM kept ORDER BY version DESC OFFSET $2 LIMIT 1) AS newest"#,
            self.status.id,
            stretch.skip,
        );
        let row = query.fetch_one(self.db().await?).await?;
        let items = self.versions_from(row.newest.unwrap_or(0), &VersionFilter::default(), stretch.take).await?;
        Ok(Counted { items, total: row.total })
    }

    /// The newest version that is no newer than `newest`.
    pub async fn version_up_to(&mut self, newest: i64) -> Result<Option<VersionInfo>> {
        Ok(self.versions_from(newest, &VersionFilter::default(), 1).await?.pop())
    }

    pub async fn version(&mut self, version: i64) -> Result<VersionInfo> {
        match self.version_up_to(version).await? {
            Some(found) if found.version == version => Ok(found),
            _ if (1..=self.status.last_version).contains(&version) => Err(purged(version)),
            _ => Err(Error::not_found(format!("{} has no version {version}.", self.permit.target()))),
        }
    }

    /// The whole history in about `most` stretches, oldest first.
    pub async fn measures(&mut self, most: i64) -> Result<Vec<Measure>> {
        let query = sqlx::query_as!(
            Measure,
            r#"SELECT max(created_at) AS "until!", ARRAY[min(size), max(size), (max(ARRAY[version, size]))[2]] AS "sizes!",
                      array_remove(ARRAY[min(resources), max(resources), (max(ARRAY[version, resources]))[2]], NULL) AS "resources!"
               FROM versions WHERE workspace_id = $1 GROUP BY version / $2 ORDER BY version / $2"#,
            self.status.id,
            self.status.last_version / most + 1,
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }

    /// The objects that got another address within the state. Its record has each as the old address and then the new.
    pub async fn moves_within(&mut self, version: i64) -> Result<Vec<Relocation>> {
        let query = sqlx::query!(
            r#"SELECT t->>0 AS "address!", spelled_as_clients FROM versions, jsonb_array_elements(touched) WITH ORDINALITY e (t, place)
               WHERE workspace_id = $1 AND version = $2 AND t->>1 = 'move' ORDER BY place"#,
            self.status.id,
            version,
        );
        let rows = query.fetch_all(self.db().await?).await?.into_iter();
        let addresses: Vec<_> = rows
            .map(|row| {
                if row.spelled_as_clients {
                    row.address
                } else {
                    respelled(&row.address, Spelling::Former, Spelling::Clients)
                }
            })
            .collect();
        Ok(addresses.chunks_exact(2).map(|pair| Relocation { from: pair[0].clone(), to: pair[1].clone() }).collect())
    }

    pub async fn last_touches(&mut self, addresses: &[String], newest: i64) -> Result<Vec<LastTouch>> {
        // Objects from each spelling to the address, whose keys are searched in order.
        let by_spelling = |spell: fn(&str) -> String| -> serde_json::Value {
            addresses.iter().map(|address| (spell(address), address.as_str())).collect()
        };
        let query = sqlx::query_as!(
            LastTouch,
            r#"SELECT DISTINCT ON (1) address AS "address!", version, principal, created_at
               FROM versions, jsonb_array_elements(touched) t,
                    LATERAL (SELECT CASE WHEN spelled_as_clients THEN $2::jsonb ELSE $4::jsonb END ->> (t->>0) AS address) wanted
               WHERE workspace_id = $1 AND version <= $3 AND address IS NOT NULL ORDER BY 1, version DESC"#,
            self.status.id,
            by_spelling(str::to_owned),
            newest,
            by_spelling(|address| respelled(address, Spelling::Clients, Spelling::Former)),
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }

    /// `address` also stands for what is inside it: a resource's instances, or a module's resources.
    pub async fn blame(&mut self, address: &str, before: i64, paging: &Paging) -> Result<Page<Blame>> {
        let query = sqlx::query!(
            r#"SELECT to_jsonb(b) AS "blame!: Json<Blame>", spelled_as_clients AS "spelled_as_clients!" FROM (
                   SELECT version, serial, principal, ci, created_at, origin, pushed, purged_at IS NOT NULL AS purged, changes,
                          principal_name, spelled_as_clients, omitted, surgery, source_version, lock_operation, lock_who, reason
                   FROM versions, LATERAL (
                       SELECT jsonb_agg(jsonb_build_object('address', t->0, 'action', t->1)) FILTER (WHERE bytes <= $6) AS changes,
                              count(*) FILTER (WHERE bytes > $6) AS omitted
                       FROM (
                           SELECT t, sum(length(t->>0) + 64) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
                           FROM jsonb_array_elements(touched) t
                           WHERE t->>0 = CASE WHEN spelled_as_clients THEN $2 ELSE $5 END
                              OR starts_with(t->>0, $2 || '[') OR starts_with(t->>0, $2 || '.')
                       ) matching
                   ) c
                   WHERE workspace_id = $1 AND version < $3 AND changes IS NOT NULL ORDER BY version DESC LIMIT $4
               ) b"#,
            self.status.id,
            as_clients_spell(address),
            paging.after()?.unwrap_or(before),
            paging.rows()?,
            respelled(address, Spelling::Clients, Spelling::Former),
            BLAME_PAGE_BYTES as i64,
        );
        let mut paging = paging.clone();
        let mut found = Vec::new();
        let mut bytes = 0;
        let mut rows = query.fetch(self.db().await?);
        while let Some(row) = rows.try_next().await? {
            let Json(mut blame) = row.blame;
            if !row.spelled_as_clients {
                for change in &mut blame.changes {
                    change.address = respelled(&change.address, Spelling::Former, Spelling::Clients);
                }
            }
            bytes += blame.changes.iter().map(|change| change.address.len() + 64).sum::<usize>();
            let is_page_full = bytes > BLAME_PAGE_BYTES && !found.is_empty();
            found.push(blame);
            if is_page_full {
                // This row only shows that another page follows.
                paging.limit = Some(found.len() as u32 - 1);
                break;
            }
        }
        Ok(paging.page(found, |it| it.version))
    }

    /// How many versions have no record of what they changed.
    pub async fn unrecorded_versions(&mut self) -> Result<i64> {
        let query = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM versions WHERE workspace_id = $1 AND touched IS NULL"#,
            self.status.id
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }
}
