//! Runs and milestones, of one workspace or of all that the caller may see. None of it opens a state.

use chrono::{DateTime, Utc};
use serde_json::json;
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Edit, Mode, Store, Workspace};
use crate::{
    api::{
        changes::{ChangeKind, PastTime, PastWorkspace, Period, Whereabouts, WorkspaceChange},
        page::{Page, Paging},
    },
    authz::Visibility,
    domain::{error::Result, event::Event},
};

/// A milestone, or the last version of a run.
struct Entry {
    /// The milestone's, or the workspace's.
    id: Uuid,
    version: i64,
    is_run: bool,
    at: DateTime<Utc>,
}

impl Entry {
    fn cursor(&self) -> String {
        json!((self.at, (self.id, self.version, self.is_run))).to_string()
    }

    /// The last one on the previous page.
    fn before(paging: &Paging) -> Result<Option<Self>> {
        Ok(paging.after_time()?.map(|(at, (id, version, is_run))| Self { id, version, is_run, at }))
    }
}

/// In the order of the entries. One that has been purged meanwhile is left out.
async fn describe(db: &mut PgConnection, entries: Vec<Entry>, paging: &Paging) -> Result<Page<WorkspaceChange>> {
    let Page { items: entries, next_cursor, notes } = paging.page(entries, Entry::cursor);
    let query = sqlx::query_scalar!(
        r#"WITH wanted AS (SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::bool[]) WITH ORDINALITY e (id, version, is_run, place))
           SELECT change AS "change!: Json<WorkspaceChange>" FROM (
               SELECT e.place, jsonb_build_object(
                   'project', m.project, 'workspace', coalesce(w.name, m.name), 'at', m.at, 'kind', m.kind,
                   'version', m.after_version, 'principal', m.principal, 'principal_name', m.principal_name, 'ci', m.ci,
                   'reason', m.reason, 'former_name', CASE WHEN m.kind = 'rename' THEN m.name END
               ) AS change
               FROM wanted e JOIN milestones m ON m.id = e.id LEFT JOIN workspaces w ON w.id = m.workspace_id WHERE NOT e.is_run
               UNION ALL
               SELECT e.place, jsonb_build_object(
                   'project', w.project, 'workspace', w.name, 'at', v.created_at, 'kind', 'run', 'version', v.version,
                   'principal', v.principal, 'principal_name', v.principal_name, 'ci', v.ci, 'reason', v.reason,
                   'run', jsonb_build_object(
                       'first_version', v.run, 'first_serial', whole.first_serial, 'serial', v.serial,
                       'base_version', coalesce(base.version, 0), 'base_purged', base.purged_at IS NOT NULL,
                       'purged', v.purged_at IS NOT NULL, 'redacted', whole.redacted, 'origin', v.origin, 'pushed', v.pushed,
                       'surgery', v.surgery, 'source_version', v.source_version, 'lock_operation', v.lock_operation,
                       'lock_who', v.lock_who, 'plan', v.plan_id, 'overridden', v.overridden, 'counts', whole.counts,
                       'approved_by', coalesce((SELECT p.run->'approved_by' FROM plans p WHERE p.id = v.plan_id), '[]')
                   )
               )
               FROM wanted e JOIN workspaces w ON w.id = e.id JOIN versions v ON (v.workspace_id, v.version) = (e.id, e.version)
               LEFT JOIN versions base ON (base.workspace_id, base.version) = (e.id, v.run - 1)
                                      AND NOT stood_deleted(e.id, v.run - 1, 'infinity'),
               LATERAL (
                   SELECT (min(ARRAY[version, serial]))[2] AS first_serial, bool_or(redacted) AS redacted,
                          CASE WHEN bool_and(added IS NOT NULL) THEN jsonb_build_object(
                              'added', sum(added), 'changed', sum(changed), 'removed', sum(removed), 'moved', sum(moved)
                          ) END AS counts
                   FROM versions WHERE workspace_id = e.id AND version BETWEEN v.run AND v.version
               ) whole
               WHERE e.is_run
           ) described ORDER BY place"#,
        &entries.iter().map(|it| it.id).collect::<Vec<_>>(),
        &entries.iter().map(|it| it.version).collect::<Vec<_>>(),
        &entries.iter().map(|it| it.is_run).collect::<Vec<_>>(),
    );
    Ok(Page { items: query.fetch_all(db).await?.into_iter().map(|change| change.0).collect(), next_cursor, notes })
}

impl Store {
    /// Newest first.
    pub async fn changes(
        &self,
        visibility: &Visibility,
        place: &Whereabouts,
        period: &Period,
        paging: &Paging,
    ) -> Result<Page<WorkspaceChange>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let before = Entry::before(paging)?;
        let query = sqlx::query_as!(
            Entry,
            r#"SELECT id AS "id!", version AS "version!", is_run AS "is_run!", at AS "at!" FROM ((
                   SELECT w.id, v.version, true AS is_run, v.created_at AS at
                   FROM versions v JOIN workspaces w ON w.id = v.workspace_id
                   WHERE may_see($1, $2, w.project, w.name) AND ($3::text IS NULL OR w.project = $3)
                     AND ($4::text IS NULL OR starts_with(w.name, $4))
                     AND ($5::timestamptz IS NULL OR v.created_at >= $5) AND ($6::timestamptz IS NULL OR v.created_at < $6)
                     AND ($7::timestamptz IS NULL OR v.created_at <= $7 AND (v.created_at, w.id, v.version) < ($7, $8, $9))
                     AND v.run IS DISTINCT FROM (SELECT run FROM versions WHERE workspace_id = w.id AND version = v.version + 1)
                   ORDER BY at DESC, w.id DESC, v.version DESC LIMIT $10
               ) UNION ALL (
                   SELECT m.id, m.after_version, false, m.at FROM milestones m LEFT JOIN workspaces w ON w.id = m.workspace_id
                   WHERE may_see($1, $2, m.project, coalesce(w.name, m.name)) AND ($3 IS NULL OR m.project = $3)
                     AND ($4 IS NULL OR starts_with(coalesce(w.name, m.name), $4))
                     AND ($5 IS NULL OR m.at >= $5) AND ($6 IS NULL OR m.at < $6)
                     AND ($7 IS NULL OR (m.at, m.id) < ($7, $8))
                   ORDER BY m.at DESC, m.id DESC LIMIT $10
               )) entries ORDER BY at DESC, id DESC, version DESC LIMIT $10"#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix,
            period.since,
            period.until,
            before.as_ref().map(|it| it.at),
            before.as_ref().map(|it| it.id),
            before.as_ref().map(|it| it.version),
            paging.rows()?,
        );
        let mut db = self.begin_search().await?;
        let entries = query.fetch_all(&mut *db).await?;
        describe(&mut db, entries, paging).await
    }

    /// Those that held a state then, by project and name.
    pub async fn past_workspaces(
        &self,
        visibility: &Visibility,
        place: &Whereabouts,
        time: PastTime,
        paging: &Paging,
    ) -> Result<Page<PastWorkspace>> {
        let after = paging.after::<String>()?.unwrap_or_default();
        let (after_project, after_name) = after.split_once('/').unwrap_or_default();
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_as!(
            PastWorkspace,
            r#"SELECT w.project, w.name, v.version, v.serial, v.lineage, v.size, v.resources, v.created_at AS updated_at,
                      v.principal AS updated_by, v.purged_at IS NOT NULL AS "purged!", v.redacted, w.head AS current_version
               FROM workspaces w, LATERAL (
                   SELECT * FROM versions WHERE workspace_id = w.id AND created_at < $5 ORDER BY version DESC LIMIT 1
               ) v
               WHERE may_see($1, $2, w.project, w.name) AND ($3::text IS NULL OR w.project = $3)
                 AND ($4::text IS NULL OR starts_with(w.name, $4)) AND (w.project, w.name) > ($6, $7)
                 AND NOT stood_deleted(w.id, v.version, $5) AND coalesce(w.deleted_at >= $5, true)
               ORDER BY w.project, w.name LIMIT $8"#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix,
            time.end(),
            after_project,
            after_name,
            paging.rows()?,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        Ok(paging.page(found, |it| format!("{}/{}", it.project, it.name)))
    }

    /// The full names of the workspaces that have been purged since.
    pub async fn purged_since(
        &self,
        visibility: &Visibility,
        place: &Whereabouts,
        time: PastTime,
    ) -> Result<Vec<String>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"SELECT DISTINCT project || '/' || name AS "name!" FROM milestones
               WHERE kind = 'purge' AND at >= $5 AND may_see($1, $2, project, name)
                 AND ($3::text IS NULL OR project = $3) AND ($4::text IS NULL OR starts_with(name, $4)) ORDER BY 1"#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix,
            time.end(),
        );
        Ok(query.fetch_all(&mut *self.begin_search().await?).await?)
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    /// Newest first. It goes by version, since an import may give a later version an earlier time.
    pub async fn timeline(&mut self, period: &Period, paging: &Paging) -> Result<Page<WorkspaceChange>> {
        let before = Entry::before(paging)?;
        let query = sqlx::query_as!(
            Entry,
            r#"SELECT id AS "id!", version AS "version!", is_run AS "is_run!", at AS "at!" FROM ((
                   SELECT workspace_id AS id, version, true AS is_run, created_at AS at FROM versions v
                   WHERE workspace_id = $1 AND version <= $4 AND (version < $4 OR NOT $5)
                     AND ($2::timestamptz IS NULL OR created_at >= $2) AND ($3::timestamptz IS NULL OR created_at < $3)
                     AND run IS DISTINCT FROM (SELECT run FROM versions WHERE workspace_id = $1 AND version = v.version + 1)
                   ORDER BY version DESC LIMIT $7
               ) UNION ALL (
                   SELECT id, after_version, false, at FROM milestones
                   WHERE workspace_id = $1 AND (after_version < $4 OR after_version = $4 AND NOT $5 AND at < $6)
                     AND ($2 IS NULL OR at >= $2) AND ($3 IS NULL OR at < $3)
               )) entries ORDER BY version DESC, is_run, at DESC LIMIT $7"#,
            self.status.id,
            period.since,
            period.until,
            before.as_ref().map_or(i64::MAX, |it| it.version),
            before.as_ref().is_some_and(|it| it.is_run),
            before.as_ref().map(|it| it.at),
            paging.rows()?,
        );
        let db = self.db().await?;
        let entries = query.fetch_all(&mut *db).await?;
        describe(db, entries, paging).await
    }

    /// The versions after which the whole state was deleted, and not restored.
    pub async fn deletions(&mut self) -> Result<Vec<i64>> {
        let query = sqlx::query_scalar!(
            "SELECT DISTINCT after_version FROM milestones
             WHERE workspace_id = $1 AND after_version > 0 AND stood_deleted($1, after_version, 'infinity') ORDER BY 1 DESC",
            self.status.id,
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }

    /// Whether `version` was written while the workspace stood deleted.
    pub async fn follows_deletion(&mut self, version: i64) -> Result<bool> {
        let query = sqlx::query_scalar!(
            r#"SELECT stood_deleted($1, $2, 'infinity') AS "deleted!""#,
            self.status.id,
            version - 1
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }
}

impl<A> Workspace<'_, A, Edit> {
    /// Keeps the event as a milestone, if it is one.
    pub(super) async fn note_milestone(&mut self, event: &Event) -> Result<()> {
        let (kind, reason) = match event {
            // Deleting it again only schedules its purge.
            Event::StateDelete { reason, .. } if self.status.head.is_some() => (ChangeKind::Delete, reason),
            Event::WorkspaceDelete { reason } => (ChangeKind::Delete, reason),
            Event::WorkspaceRestore { reason, .. } => (ChangeKind::Restore, reason),
            Event::WorkspaceRename { reason, .. } => (ChangeKind::Rename, reason),
            Event::WorkspacePurge { reason, .. } => (ChangeKind::Purge, reason),
            _ => return Ok(()),
        };
        let actor = self.permit.actor();
        let target = self.permit.target();
        let insert = sqlx::query!(
            "INSERT INTO milestones (workspace_id, project, name, kind, after_version, principal, principal_name, ci, reason)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            (kind != ChangeKind::Purge).then_some(self.status.id),
            target.project.as_str(),
            target.workspace.as_str(),
            kind as _,
            if kind == ChangeKind::Purge { 0 } else { self.status.last_version },
            actor.principal,
            actor.name,
            actor.ci.as_ref().map(|ci| json!(ci)),
            reason.as_deref(),
        );
        insert.execute(self.db().await?).await?;
        Ok(())
    }
}
