//! Removing single versions, and finding those that retention no longer keeps.

use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Mode, Store, Workspace};
use crate::{
    api::{project::Project, retention::Retention},
    authz::{Administer, ProjectPermit, ServerPermit},
    domain::{
        admission::Intent,
        error::Result,
        event::AuditAction,
        glob::workspace_regex,
        names::{ProjectName, WorkspaceName},
        version::Stored,
    },
};

impl Store {
    pub async fn projects_with_retention(&self, _: &ServerPermit) -> Result<Vec<ProjectName>> {
        let names =
            sqlx::query_scalar!("SELECT name FROM projects WHERE retention <> '{}' OR delete_empty IS NOT NULL")
                .fetch_all(&self.pool)
                .await?;
        names.iter().map(|name| name.parse()).collect()
    }

    pub async fn workspaces_with_history(&self, permit: &ProjectPermit<Administer>) -> Result<Vec<WorkspaceName>> {
        let query = sqlx::query_scalar!(
            "SELECT name FROM workspaces WHERE project = $1 AND last_version > 1 ORDER BY name",
            permit.project().as_str()
        );
        query.fetch_all(&self.pool).await?.iter().map(|name| name.parse()).collect()
    }

    /// Those that match the glob, and hold an empty state or none.
    pub async fn empty_workspaces(&self, permit: &ProjectPermit<Administer>, glob: &str) -> Result<Vec<WorkspaceName>> {
        let query = sqlx::query_scalar!(
            "SELECT name FROM workspaces w LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
             WHERE project = $1 AND $1 || '/' || name ~ $2 AND coalesce(v.is_empty, w.declared) ORDER BY name",
            permit.project().as_str(),
            workspace_regex(permit.project(), glob),
        );
        query.fetch_all(&self.pool).await?.iter().map(|name| name.parse()).collect()
    }
}

impl<M: Mode> Workspace<'_, Administer, M> {
    /// Whether it was not created, written or otherwise used for this long, and no refused write waits in it.
    pub async fn is_idle_for(&mut self, days: i32) -> Result<bool> {
        let target = self.permit.target();
        let query = sqlx::query_scalar!(
            r#"SELECT greatest(
                   w.created_at,
                   (SELECT created_at FROM versions WHERE workspace_id = w.id AND version = w.last_version),
                   (SELECT at FROM audit WHERE project = $2 AND workspace = $3 AND action = ANY($4) ORDER BY id DESC LIMIT 1)
               ) < now() - make_interval(days => $5)
               AND NOT EXISTS (SELECT FROM refused_writes WHERE workspace_id = w.id AND (promoted_version IS NULL OR reopened)) AS "idle!"
               FROM workspaces w WHERE id = $1"#,
            self.status.id,
            target.project.as_str(),
            target.workspace.as_str(),
            &AuditAction::signs_of_use() as _,
            days,
        );
        Ok(query.fetch_optional(self.db().await?).await?.unwrap_or(false))
    }

    pub async fn retention(&mut self) -> Result<Retention> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(p) AS "project!: Json<Project>" FROM projects p WHERE name = $1"#,
            self.permit.target().project.as_str()
        );
        Ok(query.fetch_one(self.db().await?).await?.whole_retention())
    }

    /// Newest first. The last version is the head, or what a restore would bring back, and is never among them.
    ///
    /// Age counts from when a version was replaced, or one bad write would leave a quiet workspace nothing to go back
    /// to. For the same reason a count also keeps where that many runs ended, however many snapshots the newest wrote,
    /// and a run that still holds its lock is spared, with the version before it.
    pub async fn unretained(&mut self, policy: &Retention) -> Result<Vec<i64>> {
        if self.admit(Intent::Prune).is_err() {
            return Ok(Vec::new());
        }
        let held = self.status.head.as_ref().zip(self.status.lock.as_ref());
        let open_run = held.filter(|(head, lock)| head.was_written_under(lock)).map(|(head, _)| head.run);
        let query = sqlx::query_scalar!(
            r#"SELECT version AS "version!" FROM (
                   SELECT version, lag(created_at) OVER newest AS replaced_at, row_number() OVER newest AS rank,
                          dense_rank() OVER (ORDER BY run DESC) AS run_rank, run IS DISTINCT FROM lag(run) OVER newest AS ends_run
                   FROM versions WHERE workspace_id = $1 AND purged_at IS NULL WINDOW newest AS (ORDER BY version DESC)
               ) v
               WHERE rank > 1 AND ($5::bigint IS NULL OR version < $5 - 1) AND (
                   (coalesce($2::int, $3::int) IS NOT NULL
                    AND ($3 IS NULL OR (rank > $3 AND NOT (ends_run AND run_rank <= $3)))
                    AND ($2 IS NULL OR replaced_at < now() - make_interval(days => $2)))
                   OR (NOT ends_run AND replaced_at < now() - make_interval(days => $4))
               ) ORDER BY version DESC"#,
            self.status.id,
            policy.keep_days,
            policy.keep_versions,
            policy.thin_runs_after_days,
            open_run,
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }

    /// Versions with the same content as `stored`, but for the serial that a rollback changes.
    pub async fn copies_of(&mut self, stored: Stored) -> Result<Vec<i64>> {
        let query = sqlx::query_scalar!(
            r#"WITH RECURSIVE kin AS (
                   SELECT version, source_version FROM versions WHERE workspace_id = $1 AND sha256 = $3
                   UNION
                   SELECT v.version, v.source_version FROM versions v JOIN kin
                   ON v.source_version = kin.version OR v.version = kin.source_version WHERE v.workspace_id = $1
               )
               SELECT version FROM versions JOIN kin USING (version)
               WHERE workspace_id = $1 AND version <> $2 AND purged_at IS NULL ORDER BY version"#,
            self.status.id,
            stored.version,
            &stored.sha256,
        );
        Ok(query.fetch_all(self.db().await?).await?)
    }
}

impl Workspace<'_, Administer, Edit> {
    /// The versions whose objects are deltas against `version`, oldest first.
    pub async fn built_on(&mut self, version: i64) -> Result<Vec<Stored>> {
        let query = sqlx::query!(
            "SELECT version, size, sha256 FROM objects JOIN versions USING (workspace_id, version)
             WHERE workspace_id = $1 AND base = $2 ORDER BY version",
            self.status.id,
            version,
        );
        Ok(query
            .fetch_all(self.db().await?)
            .await?
            .iter()
            .map(|row| Stored::new(row.version, row.size, &row.sha256))
            .collect())
    }

    pub async fn replace_object(&mut self, version: i64, base: Option<i64>, sealed: Vec<u8>) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE objects SET base = $3, sealed = $4 WHERE workspace_id = $1 AND version = $2",
            self.status.id,
            version,
            base,
            sealed
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// Keeps who changed what, for blame. The hash goes, since guesses at the content could be tested against it.
    pub async fn remove_object(&mut self, version: i64) -> Result<()> {
        let update = sqlx::query!(
            "WITH object AS (DELETE FROM objects WHERE workspace_id = $1 AND version = $2)
             UPDATE versions SET purged_at = now(), sha256 = '' WHERE workspace_id = $1 AND version = $2",
            self.status.id,
            version,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn remove_refused_copies(&mut self, stored: Stored) -> Result<Vec<Uuid>> {
        let delete = sqlx::query_scalar!(
            "DELETE FROM refused_writes WHERE workspace_id = $1 AND (sha256 = $2 OR promoted_version = $3) RETURNING id",
            self.status.id,
            &stored.sha256,
            stored.version,
        );
        Ok(delete.fetch_all(self.db().await?).await?)
    }
}
