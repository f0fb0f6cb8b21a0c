//! Lists of workspaces. No list opens a state.

use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::Store;
use crate::{
    api::{
        attention::Concern,
        drift::{Drift, LatestCheck},
        page::{MAX_LIMIT, Page, Paging},
        workspace::{LockInfo, WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Permit, Visibility},
    domain::{
        cloud::with_slashes,
        error::Result,
        freeze::Freeze,
        lock::{Lock, SILENT_AFTER},
        names::fold_case,
        stamp::Stamp,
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
        self.select_workspaces(&mut *self.begin_search().await?, visibility, filter, None, paging).await
    }

    /// None if there is nothing under this name, not even a deleted state.
    pub async fn workspace<A>(&self, permit: &Permit<A>) -> Result<Option<WorkspaceInfo>> {
        self.select_workspace(&mut *self.begin_search().await?, permit).await
    }

    pub(super) async fn stamp<A>(&self, db: &mut PgConnection, permit: &Permit<A>) -> Result<String> {
        Ok(self.select_workspace(db, permit).await?.map_or_else(|| Stamp::default().to_string(), |it| it.stamp))
    }

    /// How many workspaces have this concern, and a page of them. Those that have had it longest come first, but
    /// refused writes come newest first, since a fresh one is the most likely to be news.
    pub async fn concerned(
        &self,
        visibility: &Visibility,
        kind: Concern,
        project: Option<&str>,
        paging: &Paging,
    ) -> Result<(usize, Page<WorkspaceInfo>)> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query!(
            r#"SELECT w.id, w.project, w.name, count(*) OVER () AS "count!"
               FROM concerns(make_interval(secs => $3), make_interval(secs => $4)) c JOIN workspaces w ON w.id = c.workspace_id
               WHERE c.kind = $5 AND may_see($1, $2, w.project, w.name) AND ($6::text IS NULL OR w.project = $6)
                 AND (w.deleted_at IS NULL OR c.kind IN ('stuck_lock', 'freeze') OR c.kind = 'refused_write' AND c.since > w.deleted_at)
               ORDER BY CASE WHEN $5 = 'refused_write' THEN c.since END DESC, c.since, w.project, w.name OFFSET $7 LIMIT $8"#,
            projects.as_deref(),
            &patterns,
            self.stale_lock_age.as_secs_f64(),
            SILENT_AFTER.as_secs_f64(),
            kind as _,
            project,
            paging.skipped()?,
            paging.rows()?,
        );
        let mut db = self.begin_search().await?;
        let rows = query.fetch_all(&mut *db).await?;
        let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
        let filter = WorkspaceFilter::default();
        let mut found =
            self.select_workspaces(&mut db, visibility, &filter, Some(&ids), &Paging::first(MAX_LIMIT)).await?.items;
        found.sort_by_key(|it| rows.iter().position(|row| (&row.project, &row.name) == (&it.project, &it.name)));
        Ok((rows.first().map_or(0, |row| row.count as usize), paging.page_by_position(found)?))
    }

    async fn select_workspace<A>(&self, db: &mut PgConnection, permit: &Permit<A>) -> Result<Option<WorkspaceInfo>> {
        let prefix = Some(permit.target().workspace.to_string());
        let filter = WorkspaceFilter { prefix, deleted: Some(true), ..WorkspaceFilter::default() };
        Ok(self.select_workspaces(db, &permit.visibility(), &filter, None, &Paging::default()).await?.items.pop())
    }

    async fn select_workspaces(
        &self,
        db: &mut PgConnection,
        visibility: &Visibility,
        filter: &WorkspaceFilter,
        ids: Option<&[Uuid]>,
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
                      (SELECT count(*) FROM refused_writes WHERE workspace_id = w.id AND (promoted_version IS NULL OR reopened)) AS "refused!",
                      (SELECT max(coalesce((resent->>'at')::timestamptz, created_at)) FROM refused_writes WHERE workspace_id = w.id) AS refused_at,
                      CASE WHEN v.lock_id = l.lock_id AND v.created_at >= l.acquired_at THEN v.created_at END AS holder_wrote_at,
                      (SELECT count(*) FROM lock_waiters WHERE workspace_id = w.id AND holds_until > now()) AS "waiting!",
                      coalesce(w.project || '/' || w.name ~ (SELECT protected FROM projects WHERE name = w.project), false)
                          AS "protected!",
                      w.renamed_to IS NOT NULL AS "is_old_name!", to_jsonb(d) AS "drift: Json<LatestCheck>"
               FROM workspaces w
               LEFT JOIN LATERAL (
                   SELECT coalesce(version = w.head, false) AS is_of_head, checked_at, drifted_since, drifted,
                          checked_at > now() - (SELECT make_interval(secs => drift_valid_seconds) FROM projects WHERE name = w.project) AS is_recent
                   FROM drift_reports WHERE workspace_id = w.id ORDER BY version DESC, checked_at DESC, id DESC LIMIT 1
               ) d ON true
               LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
               LEFT JOIN locks l ON l.workspace_id = w.id AND l.ended_at IS NULL AND coalesce(l.expires_at > now(), true)
               WHERE may_see($1, $2, w.project, w.name) AND ($16::uuid[] IS NULL OR w.id = ANY($16))
                 AND ($10::text IS NULL OR strpos(w.folded_name, $10) > 0
                      OR ($17 OR strpos($10, '/') > 0) AND starts_with($10, w.project) AND starts_with(w.project || '/' || w.folded_name, $10))
                 AND (NOT $11 OR w.id IN (
                     SELECT workspace_id FROM concerns(make_interval(secs => $12), make_interval(secs => $13)) WHERE kind <> 'unchecked_drift'
                 ))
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
            filter.search.as_deref().map(|text| fold_case(&with_slashes(text))),
            filter.attention.unwrap_or(false),
            self.stale_lock_age.as_secs_f64(),
            SILENT_AFTER.as_secs_f64(),
            &keys,
            serde_json::json!(tags.with_values()),
            ids,
            filter.finds_projects,
        );
        let rows = query.fetch_all(db).await?.into_iter().map(|row| WorkspaceInfo {
            stamp: Stamp {
                version: row.head.unwrap_or(0),
                changed_at: row.updated_at.or(row.deleted_at),
                locked_at: row.lock.as_ref().filter(|lock| !lock.body.is_plan()).map(|lock| lock.acquired_at),
                frozen_at: row.frozen.as_ref().map(|freeze| freeze.at),
                refused_writes: row.refused,
                refused_at: row.refused_at,
            }
            .to_string(),
            lock: row.lock.map(|lock| LockInfo {
                last_written_at: row.holder_wrote_at,
                ..LockInfo::of(&lock, &row.project, &row.name, self.stale_lock_age, row.waiting)
            }),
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
            is_old_name: row.is_old_name,
            protected: row.protected,
        });
        Ok(paging.page(rows.collect(), |it| format!("{}/{}", it.project, it.name)))
    }
}
