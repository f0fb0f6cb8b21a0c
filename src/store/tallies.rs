//! Counts of the index, which spare the estate's questions a pass over all of it.
//!
//! A question corrects them for the workspaces in `recounts`, so its answer is exact however far counting lags behind.

use sqlx::types::Json;

use super::Store;
use crate::{
    api::{changes::Whereabouts, estate::Inventory},
    authz::{ServerPermit, Visibility},
    domain::error::Result,
};

/// The workspaces that one transaction counts.
const BATCH: i64 = 200;

impl Store {
    /// Counts some of the workspaces that have changed. False if none is left, or another server is at it.
    pub async fn recount(&self, _: &ServerPermit) -> Result<bool> {
        let mut tx = self.begin().await?;
        let turn = sqlx::query!("SELECT id FROM counting_turn WHERE EXISTS (TABLE recounts) FOR UPDATE SKIP LOCKED");
        if turn.fetch_optional(&mut *tx).await?.is_none() {
            return Ok(false);
        }
        sqlx::raw_sql("SET LOCAL jit = off").execute(&mut *tx).await?;
        // One statement, so that it takes the marks of exactly those changes that it sees.
        let count = sqlx::query_scalar!(
            r#"WITH taken AS (
                   DELETE FROM recounts WHERE workspace_id IN (SELECT DISTINCT workspace_id FROM recounts LIMIT $1)
                   RETURNING workspace_id
               ), due AS (
                   SELECT ARRAY(SELECT DISTINCT workspace_id FROM taken) AS ids
               ), outdated AS (
                   DELETE FROM workspace_tallies WHERE workspace_id = ANY((TABLE due)::uuid[]) RETURNING *
               ), counted AS (
                   INSERT INTO workspace_tallies
                   SELECT w.id, w.project, t.* FROM workspaces w, tally_of(w.id, w.head) t WHERE w.id = ANY((TABLE due)::uuid[])
                   RETURNING *
               ), sums AS (
                   DELETE FROM project_tallies WHERE project IN (SELECT project FROM outdated UNION SELECT project FROM counted)
                   RETURNING *
               ), summed AS (
                   INSERT INTO project_tallies SELECT project, is_client, name, provider, sum(instances), sum(workspaces) FROM (
                       TABLE sums
                       UNION ALL SELECT project, is_client, name, provider, -instances, -1 FROM outdated
                       UNION ALL SELECT project, is_client, name, provider, instances, 1 FROM counted
                   ) parts GROUP BY project, is_client, name, provider HAVING sum(workspaces) > 0
               ), shared AS (
                   INSERT INTO shared_ids SELECT id FROM (
                       SELECT DISTINCT id FROM instances WHERE workspace_id = ANY((TABLE due)::uuid[]) AND object IS NOT NULL
                   ) own WHERE (SELECT count(object) > count(DISTINCT object) FROM instances WHERE id = own.id)
                   ON CONFLICT DO NOTHING
               )
               SELECT cardinality(ids) = $1 AS "is_full!" FROM due"#,
            BATCH,
        );
        let is_full = count.fetch_one(&mut *tx).await?;
        if !is_full {
            let forget = sqlx::query!(
                "DELETE FROM shared_ids s WHERE (SELECT count(object) = count(DISTINCT object) FROM instances WHERE id = s.id)"
            );
            forget.execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(is_full)
    }

    /// Without its count of unsearchable states.
    pub async fn inventory(&self, visibility: &Visibility, place: &Whereabouts) -> Result<Inventory> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        // A project's sums serve only where all of its workspaces count.
        let whole_projects = if place.prefix.is_some() { Some(Vec::new()) } else { visibility.whole_projects() };
        let query = sqlx::query_scalar!(
            r#"WITH due AS (SELECT DISTINCT workspace_id AS id FROM recounts), visible AS NOT MATERIALIZED (
                   SELECT id, project, head FROM workspaces
                   WHERE may_see($1, $2, project, name) AND ($3::text IS NULL OR project = $3) AND ($4::text IS NULL OR starts_with(name, $4))
               ), parts AS (
                   SELECT is_client, name, provider, instances, workspaces FROM (
                       TABLE project_tallies
                       UNION ALL
                       SELECT project, is_client, name, provider, -instances, -1 FROM workspace_tallies
                       WHERE workspace_id = ANY(ARRAY(TABLE due))
                   ) sums WHERE ($5::text[] IS NULL OR project = ANY($5)) AND ($3 IS NULL OR project = $3)
                   UNION ALL
                   SELECT is_client, name, provider, instances, 1 FROM visible w JOIN workspace_tallies t ON t.workspace_id = w.id
                   WHERE NOT coalesce($1 <@ $5, $5 IS NULL) AND w.project <> ALL($5) AND NOT EXISTS (SELECT FROM due WHERE id = w.id)
                   UNION ALL
                   SELECT t.*, 1 FROM visible w, tally_of(w.id, w.head) t WHERE w.id = ANY(ARRAY(TABLE due))
               ), totals AS (
                   SELECT is_client, name, provider, sum(instances) AS instances, sum(workspaces) AS workspaces
                   FROM parts GROUP BY is_client, name, provider HAVING sum(workspaces) > 0
               )
               SELECT jsonb_build_object(
                   'types', ARRAY(
                       SELECT to_jsonb(t) || jsonb_build_object('type', name) FROM totals t WHERE NOT is_client
                       ORDER BY instances DESC, name, provider
                   ),
                   'clients', ARRAY(
                       SELECT to_jsonb(t) || jsonb_build_object('version', name) FROM totals t WHERE is_client
                       ORDER BY workspaces DESC, name
                   ),
                   'unsearchable', 0
               ) AS "inventory!: Json<Inventory>""#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix,
            whole_projects.as_deref(),
        );
        Ok(query.fetch_one(&mut *self.begin_search().await?).await?.0)
    }
}
