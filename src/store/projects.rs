//! Projects and their settings.

use serde_json::json;
use sqlx::types::Json;

use super::{ProjectEdit, Store, audit};
use crate::{
    api::{
        page::{Page, Paging},
        project::{Project, ProjectSettings},
    },
    authz::{Administer, MaySetUp, ProjectPermit, ServerPermit, Visibility},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        facts::Record,
        names::ProjectName,
    },
};

impl Store {
    pub async fn create_project(&self, permit: &ServerPermit, name: &ProjectName) -> Result<Project> {
        let permit = permit.on_project(name.clone());
        let mut edit = ProjectEdit { permit: &permit, tx: self.begin().await? };
        if !edit.insert_project().await? {
            return Err(Error::new(Code::AlreadyExists, format!("Project {name} exists already.")));
        }
        edit.commit().await?;
        self.project(&permit).await
    }

    pub async fn projects(&self, visibility: &Visibility, paging: &Paging) -> Result<Page<Project>> {
        let projects = self.projects_among(visibility.projects().as_deref(), paging).await?;
        Ok(paging.page(projects, |project| project.name.clone()))
    }

    pub async fn project<A>(&self, permit: &ProjectPermit<A>) -> Result<Project> {
        let found = self.projects_among(Some(&[permit.project().to_string()]), &Paging::default()).await?;
        found.into_iter().next().ok_or_else(|| permit.not_found())
    }

    async fn projects_among(&self, names: Option<&[String]>, paging: &Paging) -> Result<Vec<Project>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(p) AS "project!: Json<Project>" FROM projects p
             WHERE ($1::text[] IS NULL OR name = ANY($1)) AND name > $2 ORDER BY name LIMIT $3"#,
            names,
            paging.after::<String>()?.unwrap_or_default(),
            paging.rows()?,
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|project| project.0).collect())
    }

    pub async fn delete_project(&self, permit: &ProjectPermit<Administer>) -> Result<()> {
        let name = permit.project().as_str();
        let mut tx = self.begin().await?;
        // The first lock keeps new workspaces out; the second waits for writes to those that exist.
        let project = sqlx::query!("SELECT name FROM projects WHERE name = $1 FOR UPDATE", name);
        project.fetch_optional(&mut *tx).await?.ok_or_else(|| permit.not_found())?;
        sqlx::query!("SELECT id FROM workspaces WHERE project = $1 ORDER BY id FOR UPDATE", name)
            .fetch_all(&mut *tx)
            .await?;

        let used = sqlx::query_scalar!(
            "SELECT name FROM workspaces w WHERE project = $1 AND (
                 last_version > 0
                 OR EXISTS (SELECT FROM refused_writes WHERE workspace_id = w.id)
                 OR EXISTS (SELECT FROM locks WHERE workspace_id = w.id AND ended_at IS NULL)
             ) ORDER BY name LIMIT 1",
            name,
        );
        if let Some(workspace) = used.fetch_optional(&mut *tx).await? {
            let detail = format!(
                "Project {name} is not empty: {workspace} has a state, a lock, a refused write, or history that is not yet purged."
            );
            return Err(Error::new(Code::ProjectNotEmpty, detail));
        }
        let delete = sqlx::query!(
            "WITH gone AS (DELETE FROM workspaces WHERE project = $1 RETURNING id)
             DELETE FROM data_keys WHERE id IN (SELECT id FROM gone)",
            name,
        );
        delete.execute(&mut *tx).await?;
        sqlx::query!("DELETE FROM projects WHERE name = $1", name).execute(&mut *tx).await?;
        audit::commit(tx, permit, Event::ProjectDelete {}).await
    }
}

impl<A: MaySetUp> ProjectEdit<'_, A> {
    pub async fn project(&mut self) -> Result<Project> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(p) AS "project!: Json<Project>" FROM projects p WHERE name = $1"#,
            self.permit.project().as_str(),
        );
        Ok(query.fetch_one(&mut *self.tx).await?.0)
    }

    /// A longer window reaches the workspaces that are deleted already. A shorter one does not: they were promised more.
    async fn postpone_purges(&mut self, days: i32) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE workspaces SET purge_at = deleted_at + make_interval(days => $2) WHERE id IN (
                 SELECT id FROM workspaces WHERE project = $1 AND purge_at < deleted_at + make_interval(days => $2)
                 ORDER BY id FOR NO KEY UPDATE
             )",
            self.permit.project().as_str(),
            days,
        );
        update.execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn update_settings(&mut self, settings: &ProjectSettings) -> Result<Project> {
        let permit = self.permit;
        let update = sqlx::query_scalar!(
            r#"UPDATE projects p
             SET require_lock = coalesce($2, require_lock), plan_lock_seconds = coalesce($3, plan_lock_seconds),
                 purge_after_days = coalesce($4, purge_after_days),
                 retention = coalesce(jsonb_strip_nulls($5) - 'delete_empty' - 'delete_empty_after_days', retention),
                 delete_empty = CASE WHEN $5 IS NULL THEN delete_empty ELSE $5 ->> 'delete_empty' END,
                 delete_empty_after_days =
                     CASE WHEN $5 IS NULL THEN delete_empty_after_days ELSE ($5 ->> 'delete_empty_after_days')::int END,
                 plans_block = coalesce($6, plans_block), drift_valid_seconds = coalesce($7, drift_valid_seconds)
             WHERE name = $1
             RETURNING to_jsonb(p) AS "project!: Json<Project>""#,
            permit.project().as_str(),
            settings.require_lock,
            settings.plan_lock_seconds,
            settings.purge_after_days,
            settings.retention.as_ref().map(|policy| json!(policy)),
            settings.plans_block,
            settings.drift_valid_seconds,
        );
        let Json(project) = update.fetch_optional(&mut *self.tx).await?.ok_or_else(|| permit.not_found())?;
        if let Some(days) = settings.purge_after_days {
            self.postpone_purges(days).await?;
        }
        self.audit(Event::ProjectUpdate { settings: Record::of(settings) }).await?;
        Ok(project)
    }
}
