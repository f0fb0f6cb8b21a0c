//! Lists of workspaces. No list opens a state.

use sqlx::types::Json;

use super::Store;
use crate::{
    api::{
        drift::{Drift, LatestCheck},
        page::{Page, Paging},
        workspace::{LockInfo, WorkspaceFilter, WorkspaceInfo},
    },
    authz::Visibility,
    domain::{
        error::Result,
        freeze::Freeze,
        lock::{Lock, SILENT_AFTER},
        names::fold_case,
        tags::Tags,
    },
};

impl Store {
    /// By project and name. A name that was only ever locked, and is not now, is no workspace.
    pub async fn workspaces(
        &self,
        visibility: &Visibility,
        filter: &WorkspaceFilter,
        paging: &Paging,
    ) -> Result<Page<WorkspaceInfo>> {
        let after = paging.after::<String>()?.unwrap_or_default();
        let (after_project, after_name) = after.split_once('/').unwrap_or_default();
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let tags = filter.tags()?;
        let keys: Vec<_> = tags.keys().cloned().collect();
        let query = sqlx::query!(
            r#"SELECT w.project, w.name, w.head, w.deleted_at, w.purge_at, w.declared, w.tags AS "tags: Json<Tags>", w.frozen AS "frozen: Json<Freeze>",
                      v.serial AS "serial?", v.lineage AS "lineage?", v.size AS "size?", v.resources, v.is_empty AS "is_empty?",
                      v.created_at AS "updated_at?", v.principal AS "updated_by?",
                      to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp()) AS "lock: Json<Lock>",
                      (SELECT count(*) FROM refused_writes WHERE workspace_id = w.id AND promoted_version IS NULL) AS "refused!",
                      (SELECT count(*) FROM lock_waiters WHERE workspace_id = w.id AND holds_until > now()) AS "waiting!",
                      coalesce(w.project || '/' || w.name ~ (SELECT protected FROM projects WHERE name = w.project), false)
                          AS "protected!",
                      to_jsonb(d) AS "drift: Json<LatestCheck>"
               FROM workspaces w
               LEFT JOIN LATERAL (
                   SELECT coalesce(version = w.head, false) AS is_of_head, checked_at, drifted_since, drifted,
                          checked_at > now() - (SELECT make_interval(secs => drift_valid_seconds) FROM projects WHERE name = w.project) AS is_recent
                   FROM drift_reports WHERE workspace_id = w.id ORDER BY version DESC, checked_at DESC, id DESC LIMIT 1
               ) d ON true
               LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
               LEFT JOIN locks l ON l.workspace_id = w.id AND l.ended_at IS NULL AND coalesce(l.expires_at > now(), true)
               WHERE may_see($1, $2, w.project, w.name) AND ($10::text IS NULL OR strpos(w.folded_name, $10) > 0)
                 AND (NOT $11 OR w.frozen IS NOT NULL OR d.drifted > 0
                      OR l.acquired_at <= now() - make_interval(secs => $12) OR l.heartbeat_at < now() - make_interval(secs => $13)
                      OR EXISTS (SELECT FROM refused_writes WHERE workspace_id = w.id AND promoted_version IS NULL))
                 AND ($3::text IS NULL OR w.project = $3) AND ($4::text IS NULL OR starts_with(w.name, $4))
                 AND w.tags ?& $14 AND w.tags @> $15
                 AND (w.live OR w.declared OR l.id IS NOT NULL OR w.frozen IS NOT NULL OR ($5 AND w.last_version > 0)
                      OR ($5 AND EXISTS (SELECT FROM plans WHERE workspace_id = w.id))
                      OR EXISTS (
                     SELECT FROM refused_writes WHERE workspace_id = w.id AND ($5 OR coalesce(last_sent_at > w.deleted_at, true))
                 ))
                 AND (NOT $6 OR l.id IS NOT NULL) AND (w.project, w.name) > ($7, $8)
               ORDER BY w.project, w.name LIMIT $9"#,
            projects.as_deref(),
            &patterns,
            filter.project,
            filter.prefix,
            filter.deleted.unwrap_or(false),
            filter.locked.unwrap_or(false),
            after_project,
            after_name,
            paging.rows()?,
            filter.search.as_deref().map(fold_case),
            filter.attention.unwrap_or(false),
            self.stale_lock_age.as_secs_f64(),
            SILENT_AFTER.as_secs_f64(),
            &keys,
            serde_json::json!(tags.with_values()),
        );
        let rows = query.fetch_all(&mut *self.begin_search().await?).await?.into_iter().map(|row| WorkspaceInfo {
            lock: row.lock.map(|lock| LockInfo::of(&lock, &row.project, &row.name, self.stale_lock_age, row.waiting)),
            drift: Drift::of(row.drift.map(|latest| latest.0)),
            project: row.project,
            name: row.name,
            version: row.head,
            serial: row.serial,
            lineage: row.lineage,
            size: row.size,
            resources: row.resources,
            is_empty: row.is_empty,
            updated_at: row.updated_at,
            updated_by: row.updated_by,
            freeze: row.frozen.map(|freeze| freeze.0),
            refused_writes: row.refused,
            deleted_at: row.deleted_at,
            purge_at: row.purge_at,
            tags: row.tags.0,
            declared: row.declared,
            protected: row.protected,
        });
        Ok(paging.page(rows.collect(), |it| format!("{}/{}", it.project, it.name)))
    }
}
