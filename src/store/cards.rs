//! Workspaces by ID and by tag, and those that exist without a state.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Labels, Store, Workspace};
use crate::{
    api::cloud::{Card, CardFilter, Counted, Stretch},
    authz::{MayWrite, Visibility},
    domain::{
        error::Result,
        names::{ProjectName, Target, fold_case},
    },
};

impl Store {
    /// It needs no permit, since a permit can only be had for a name. The caller must not show the name without one.
    pub async fn name_of(&self, id: Uuid) -> Result<Option<Target>> {
        let row =
            sqlx::query!("SELECT project, name FROM workspaces WHERE id = $1", id).fetch_optional(&self.pool).await?;
        row.map(|row| Target::new(&row.project, &row.name)).transpose()
    }

    /// The workspaces that hold a state or were created by name, in the order of their names.
    pub async fn cards(
        &self,
        visibility: &Visibility,
        project: &ProjectName,
        filter: &CardFilter,
        stretch: Stretch,
    ) -> Result<Counted<Card>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let keys: Vec<_> = filter.tags.keys().cloned().collect();
        let query = sqlx::query!(
            r#"WITH matching AS (
                   SELECT id, name, created_at, tags, cloud_project, head FROM workspaces
                   WHERE project = $3 AND (live OR declared) AND may_see($1, $2, project, name)
                     AND ($4::text IS NULL OR strpos(folded_name, $4) > 0) AND tags ?& $5 AND tags @> $6
                     AND coalesce(cloud_project = $7, true)
               ), page AS (
                   SELECT w.*, v.version, v.resources, v.created_at AS updated_at, EXISTS (
                       SELECT FROM locks WHERE workspace_id = w.id AND ended_at IS NULL AND coalesce(expires_at > now(), true)
                   ) AS is_locked
                   FROM (SELECT * FROM matching ORDER BY name OFFSET $8 LIMIT $9) w
                   LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
               )
               SELECT (SELECT count(*) FROM matching) AS "total!",
                      (SELECT coalesce(jsonb_agg(page ORDER BY name), '[]') FROM page) AS "cards!: Json<Vec<Card>>""#,
            projects.as_deref(),
            &patterns,
            project.as_str(),
            filter.search.as_deref().map(fold_case),
            &keys,
            json!(filter.tags.with_values()),
            filter.cloud_project,
            stretch.skip,
            stretch.take,
        );
        let row = query.fetch_one(&mut *self.begin_search().await?).await?;
        Ok(Counted { items: row.cards.0, total: row.total })
    }
}

impl<A, M> Workspace<'_, A, M> {
    pub fn card(&self) -> Card {
        let head = self.status.head.as_ref();
        let labels = &self.status.labels;
        Card {
            id: self.status.id,
            name: self.permit.target().workspace.to_string(),
            created_at: labels.created_at,
            tags: labels.tags.clone(),
            cloud_project: labels.cloud_project.clone(),
            is_locked: self.status.lock.as_ref().is_some_and(|lock| !lock.has_expired()),
            version: head.map(|head| head.stored.version),
            resources: head.and_then(|head| head.resources),
            updated_at: head.map(|head| head.created_at),
        }
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    /// Whether a workspace that was created by name has this name in another case.
    pub async fn has_declared_twin(&mut self) -> Result<bool> {
        let target = self.permit.target();
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (
               SELECT FROM workspaces WHERE project = $1 AND folded_name = $2 AND declared AND id <> $3
           ) AS "exists!""#,
            target.project.as_str(),
            target.workspace.folded(),
            self.status.id,
        );
        Ok(query.fetch_one(self.db().await?).await?)
    }

    pub async fn set_labels(&mut self, labels: Labels) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE workspaces SET declared = $2, tags = $3, cloud_project = $4 WHERE id = $1",
            self.status.id,
            labels.declared,
            json!(labels.tags),
            labels.cloud_project,
        );
        update.execute(self.db().await?).await?;
        self.status.labels = labels;
        Ok(())
    }
}
