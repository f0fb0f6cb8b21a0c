//! Reads all of a project's set-up, as of one moment.

use sqlx::{PgConnection, types::Json};

use super::{ProjectEdit, Store};
use crate::{
    api::{
        grant::Grant,
        project::Project,
        review::rules::{Policy, Protection},
        webhook::Webhook,
    },
    authz::{Delegate, Inspect, ProjectPermit},
    domain::error::Result,
};

pub struct SetUp {
    pub project: Project,
    /// These are oldest first, and policies by name.
    pub grants: Vec<Grant>,
    pub protections: Vec<Protection>,
    pub policies: Vec<Policy>,
    /// Each with its sealed secret and address.
    pub webhooks: Vec<(Webhook, Vec<u8>)>,
}

async fn set_up(db: &mut PgConnection, project: &str) -> Result<Option<SetUp>> {
    let query = sqlx::query!(
        r#"SELECT to_jsonb(p) AS "project!: Json<Project>",
                  (SELECT coalesce(jsonb_agg(it ORDER BY created_at, id), '[]') FROM grants it WHERE project = $1) AS "grants!: Json<Vec<Grant>>",
                  (SELECT coalesce(jsonb_agg(it ORDER BY created_at, id), '[]') FROM protections it WHERE project = $1) AS "protections!: Json<Vec<Protection>>",
                  (SELECT coalesce(jsonb_agg(it ORDER BY name), '[]') FROM policies it WHERE project = $1) AS "policies!: Json<Vec<Policy>>",
                  (SELECT coalesce(jsonb_agg(it ORDER BY created_at, id), '[]') FROM webhooks it WHERE project = $1) AS "webhooks!: Json<Vec<Webhook>>",
                  ARRAY(SELECT sealed FROM webhooks WHERE project = $1 ORDER BY created_at, id) AS "sealed!"
           FROM projects p WHERE name = $1"#,
        project,
    );
    Ok(query.fetch_optional(db).await?.map(|row| SetUp {
        project: row.project.0,
        grants: row.grants.0,
        protections: row.protections.0,
        policies: row.policies.0,
        webhooks: row.webhooks.0.into_iter().zip(row.sealed).collect(),
    }))
}

impl Store {
    pub async fn set_up(&self, permit: &ProjectPermit<Inspect>) -> Result<SetUp> {
        set_up(&mut *self.pool.acquire().await?, permit.project()).await?.ok_or_else(|| permit.not_found())
    }
}

impl ProjectEdit<'_, Delegate> {
    pub async fn set_up(&mut self) -> Result<SetUp> {
        set_up(&mut self.tx, self.permit.project()).await?.ok_or_else(|| self.permit.not_found())
    }
}
