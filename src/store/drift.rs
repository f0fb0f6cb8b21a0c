//! Drift reports. They are ordered by what they checked, not by when they arrived.

use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::types::Json;

use super::{Edit, Mode, Workspace};
use crate::{api::drift::DriftReport, authz::MayLock, domain::error::Result, tfstate::drift::NewDriftReport};

const REPORTS_KEPT: i64 = 100;

impl<A, M: Mode> Workspace<'_, A, M> {
    /// The latest first.
    pub async fn drift_reports(&mut self, skip: i64, limit: i64) -> Result<Vec<DriftReport>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(r) AS "report!: Json<DriftReport>" FROM drift_reports r WHERE workspace_id = $1
               ORDER BY version DESC, checked_at DESC, id DESC OFFSET $2 LIMIT $3"#,
            self.status.id,
            skip,
            limit,
        );
        Ok(query.fetch_all(self.db().await?).await?.into_iter().map(|report| report.0).collect())
    }
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    /// Times are to the second, as a plan's is. `since` continues a series of drifted reports.
    pub async fn insert_drift_report(
        &mut self,
        new: &NewDriftReport,
        drifted: i32,
        since: Option<DateTime<Utc>>,
    ) -> Result<DriftReport> {
        let actor = self.permit.actor();
        let insert = sqlx::query_scalar!(
            r#"WITH surplus AS (
                   DELETE FROM drift_reports WHERE id IN (
                       SELECT id FROM drift_reports WHERE workspace_id = $1 ORDER BY version DESC, checked_at DESC, id DESC OFFSET $9
                   )
               )
               INSERT INTO drift_reports AS r (workspace_id, version, checked_at, drifted_since, drifted, principal, ci, changes)
               SELECT $1, coalesce($2, (
                          SELECT version FROM versions WHERE workspace_id = $1 AND created_at < at + interval '1 second' ORDER BY version DESC LIMIT 1
                      ), 0),
                      at, CASE WHEN $5 > 0 THEN least($4, at) END, $5, $6, $7, $8
               FROM date_trunc('second', least($3, clock_timestamp())) at
               RETURNING to_jsonb(r) AS "report!: Json<DriftReport>""#,
            self.status.id,
            new.version,
            new.checked_at,
            since,
            drifted,
            actor.principal,
            actor.ci.as_ref().map(|ci| json!(ci)),
            json!(new.changes),
            REPORTS_KEPT - 1,
        );
        Ok(insert.fetch_one(self.db().await?).await?.0)
    }
}
