//! What a write may have started from.

use std::collections::HashSet;

use sqlx::types::Json;

use super::{Edit, Workspace};
use crate::{
    domain::{error::Result, lock::Lock, lock_body::CLOUD_RUN, version::Stored},
    tfstate::{
        address::{Spelling, respelled},
        ancestry::Circumstances,
        changes::Action,
        steps::Step,
    },
};

/// Bounds the memory that the latest changes take. The one that crosses it is still read.
const MAX_TOUCHED: i64 = 100_000;

/// A version that a later one changed.
pub struct Ancestor {
    pub stored: Stored,
    pub circumstances: Circumstances,
}

/// An apply whose last write may have failed.
struct UnsavedRun {
    /// The last that it read or wrote.
    version: i64,
    lost_lock: bool,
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

    /// The applies that stored nothing, did not release their lock, or went on for seconds after their last write. A
    /// client unlocks at once after a write that succeeds, and repeats one that fails for three seconds. With a
    /// `cloud` or `remote` block, it does not unlock after one that fails.
    async fn unsaved_runs(&mut self) -> Result<Vec<UnsavedRun>> {
        let query = sqlx::query_as!(
            UnsavedRun,
            r#"WITH applies AS (
                   SELECT * FROM locks WHERE workspace_id = $1 AND ended_at IS NOT NULL AND base_version IS NOT NULL
                     AND (body->>'Operation' = 'OperationTypeApply' OR body->>'Operation' = $2 AND ending <> 'released')
               ), runs AS (
                   SELECT run, lock_id, max(version) AS last_version, max(created_at) AS last_written_at FROM versions
                   WHERE workspace_id = $1 AND version > (SELECT min(base_version) FROM applies) GROUP BY run, lock_id
               )
               SELECT DISTINCT coalesce(last_version, base_version) AS "version!", ending <> 'released' AS "lost_lock!"
               FROM applies LEFT JOIN runs ON runs.lock_id = applies.lock_id AND run = base_version + 1
               WHERE ending <> 'released' OR last_version IS NULL OR ended_at > last_written_at + interval '2.5 seconds'"#,
            self.status.id,
            CLOUD_RUN,
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }

    /// The readable earlier states of a lineage, newest first. Of versions in a row that are alike, the last stands for all.
    pub async fn ancestors(&mut self, lineage: &str, most: i64) -> Result<Vec<Ancestor>> {
        let query = sqlx::query!(
            r#"SELECT v.version, v.size, v.sha256, coalesce(v.lock_id <> next.lock_id, true) AS "ends_run!", EXISTS (
                   SELECT FROM versions WHERE workspace_id = $1 AND version > v.version AND lock_operation IN ('OperationTypeApply', $4)
               ) AS "was_applied_over!"
               FROM versions v JOIN versions next ON next.workspace_id = $1 AND next.version = v.version + 1
               WHERE v.workspace_id = $1 AND v.lineage = $2 AND v.resources IS NOT NULL AND v.purged_at IS NULL
                 AND (next.touched IS DISTINCT FROM '[]' OR next.purged_at IS NOT NULL)
               ORDER BY v.version DESC LIMIT $3"#,
            self.status.id,
            lineage,
            most,
            CLOUD_RUN,
        );
        let rows = query.fetch_all(self.db().await?).await?;
        let unsaved = self.unsaved_runs().await?;
        // None stands for the current state.
        let standing_for = |version: i64| rows.iter().map(|row| row.version).rfind(|it| *it >= version);
        let had_unsaved_run: HashSet<i64> = unsaved.iter().filter_map(|run| standing_for(run.version)).collect();
        let current_had_broken_run = unsaved.iter().any(|run| run.lost_lock && standing_for(run.version).is_none());
        let ancestors = rows.iter().map(|row| Ancestor {
            stored: Stored::new(row.version, row.size, &row.sha256),
            circumstances: Circumstances {
                ends_run: row.ends_run,
                was_applied_over: row.was_applied_over,
                had_unsaved_run: had_unsaved_run.contains(&row.version),
                current_had_broken_run,
            },
        });
        Ok(ancestors.collect())
    }

    /// The latest changes, newest first, as far back as it is known what they touched.
    pub async fn latest_steps(&mut self, most: i64) -> Result<Vec<Step>> {
        let query = sqlx::query!(
            r#"SELECT latest.version, touched AS "touched: Json<Vec<(String, Action)>>", spelled_as_clients,
                      EXISTS (
                          SELECT FROM versions WHERE workspace_id = $1 AND version = latest.version - 1 AND purged_at IS NOT NULL
                      ) AS "follows_purged!"
               FROM (
                   SELECT version, touched, spelled_as_clients, sum(added + changed + removed + moved) OVER (
                       ORDER BY version DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                   ) AS touched_since
                   FROM versions WHERE workspace_id = $1 AND touched IS DISTINCT FROM '[]' ORDER BY version DESC LIMIT $2
               ) latest WHERE coalesce(touched_since, 0) < $3 ORDER BY latest.version DESC"#,
            self.status.id,
            most,
            MAX_TOUCHED,
        );
        let steps = query.fetch_all(self.db().await?).await?.into_iter().map_while(|row| {
            let Json(mut touched) = row.touched?;
            if !row.spelled_as_clients {
                touched
                    .iter_mut()
                    .for_each(|(address, _)| *address = respelled(address, Spelling::Former, Spelling::Clients));
            }
            Some(Step { version: row.version, touched, follows_purged: row.follows_purged })
        });
        Ok(steps.collect())
    }
}
