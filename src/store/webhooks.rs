//! A project's webhooks, and their delivery logs.

use sqlx::types::Json;
use uuid::Uuid;

use super::{ProjectEdit, Store};
use crate::{
    api::{
        page::{Page, Paging},
        webhook::{Delivery, NewWebhook, Webhook},
    },
    authz::{Administer, Delegate, MaySetUp, ProjectPermit, Visibility},
    domain::{
        error::{Error, Result},
        event::Event,
        facts::Record,
        glob::workspace_regex,
    },
};

/// Each one costs every write of its project a row.
pub const MAX_WEBHOOKS: usize = 50;

/// What is stored of a webhook's address and secret.
pub struct SealedWebhook {
    pub id: Uuid,
    pub origin: String,
    pub sealed: Vec<u8>,
    pub url_variable: Option<String>,
}

pub(super) fn unknown<A>(permit: &ProjectPermit<A>, id: Uuid) -> Error {
    Error::not_found(format!("Project {} has no webhook {id}.", permit.project()))
}

impl Store {
    /// Oldest first. They are capped, so all fit in one answer.
    pub async fn webhooks(&self, permit: &ProjectPermit<Administer>) -> Result<Vec<Webhook>> {
        self.project(permit).await?;
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(h) AS "webhook!: Json<Webhook>" FROM webhooks h WHERE project = $1 ORDER BY created_at, id"#,
            permit.project().as_str(),
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|webhook| webhook.0).collect())
    }

    /// Those of these projects that are disabled, or whose latest attempt failed.
    pub async fn failing_webhooks(&self, administered: &Visibility, project: Option<&str>) -> Result<Vec<Webhook>> {
        let projects = administered.projects();
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(h) AS "webhook!: Json<Webhook>" FROM webhooks h
               WHERE ($1::text[] IS NULL OR project = ANY($1)) AND ($2::text IS NULL OR project = $2)
                 AND (disabled_at IS NOT NULL OR (
                     SELECT status <> 'delivered' FROM deliveries WHERE webhook_id = h.id AND attempts <> '[]'
                     ORDER BY created_at DESC, id DESC LIMIT 1
                 ))
               ORDER BY project, created_at, id"#,
            projects.as_deref(),
            project,
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|webhook| webhook.0).collect())
    }

    pub async fn webhook(&self, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
        self.webhooks(permit).await?.into_iter().find(|it| it.id == id).ok_or_else(|| unknown(permit, id))
    }

    /// Newest first.
    pub async fn deliveries(
        &self,
        permit: &ProjectPermit<Administer>,
        id: Uuid,
        paging: &Paging,
    ) -> Result<Page<Delivery>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(d) AS "delivery!: Json<Delivery>" FROM deliveries d
               WHERE webhook_id = $1 AND ($2::uuid IS NULL OR (created_at, id) < (
                   SELECT created_at, id FROM deliveries WHERE webhook_id = $1 AND id = $2
               ))
               ORDER BY created_at DESC, id DESC LIMIT $3"#,
            self.webhook(permit, id).await?.id,
            paging.after::<Uuid>()?,
            paging.rows()?,
        );
        let found = query.fetch_all(&self.pool).await?.into_iter().map(|delivery| delivery.0);
        Ok(paging.page(found.collect(), |it| it.id))
    }
}

impl ProjectEdit<'_, Delegate> {
    pub async fn insert_webhook(&mut self, new: &NewWebhook, sealed: &SealedWebhook) -> Result<Webhook> {
        let project = self.permit.project().as_str();
        let count = sqlx::query_scalar!("SELECT count(*) FROM webhooks WHERE project = $1", project);
        if count.fetch_one(&mut *self.tx).await? >= Some(MAX_WEBHOOKS as i64) {
            return Err(Error::invalid(format!("A project may have {MAX_WEBHOOKS} webhooks. Remove one first.")));
        }
        let webhook = self.put_webhook(new, sealed, false).await?;
        self.audit(Event::WebhookCreate { webhook: Record::of(&webhook) }).await?;
        Ok(webhook)
    }

    /// A new address is not held to what the old receiver answered.
    pub async fn update_webhook(&mut self, new: &NewWebhook, sealed: &SealedWebhook, has_moved: bool) -> Result<()> {
        let webhook = self.put_webhook(new, sealed, has_moved).await?;
        self.audit(Event::WebhookUpdate { webhook: Record::of(&webhook) }).await
    }

    async fn put_webhook(&mut self, new: &NewWebhook, sealed: &SealedWebhook, has_moved: bool) -> Result<Webhook> {
        let project = self.permit.project().as_str();
        let events: Vec<_> = new.events.iter().map(ToString::to_string).collect();
        let upsert = sqlx::query_scalar!(
            r#"INSERT INTO webhooks AS h (id, project, origin, events, workspaces, pattern, format, sealed, created_by, url_variable)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
               ON CONFLICT (id) DO UPDATE
               SET origin = $3, events = $4, workspaces = $5, pattern = $6, format = $7, sealed = $8, url_variable = $10,
                   created_by = CASE WHEN $11 THEN $9 ELSE h.created_by END,
                   disabled_at = CASE WHEN NOT $11 THEN h.disabled_at END,
                   paused_until = CASE WHEN NOT $11 THEN h.paused_until END
               RETURNING to_jsonb(h) AS "webhook!: Json<Webhook>""#,
            sealed.id,
            project,
            sealed.origin,
            &events,
            new.workspaces,
            workspace_regex(project, new.workspaces.as_deref().unwrap_or("**")),
            new.format as _,
            sealed.sealed,
            self.permit.actor().principal,
            sealed.url_variable,
            has_moved,
        );
        Ok(upsert.fetch_one(&mut *self.tx).await?.0)
    }
}

impl<A: MaySetUp> ProjectEdit<'_, A> {
    pub async fn delete_webhook(&mut self, id: Uuid) -> Result<Webhook> {
        let permit = self.permit;
        let delete = sqlx::query_scalar!(
            r#"DELETE FROM webhooks h WHERE project = $1 AND id = $2 RETURNING to_jsonb(h) AS "webhook!: Json<Webhook>""#,
            permit.project().as_str(),
            id,
        );
        let Json(webhook) = delete.fetch_optional(&mut *self.tx).await?.ok_or_else(|| unknown(permit, id))?;
        self.audit(Event::WebhookDelete { webhook: Record::of(&webhook) }).await?;
        Ok(webhook)
    }
}
