//! A project's webhooks, and their delivery logs.

use sqlx::types::Json;
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    api::{
        page::{Page, Paging},
        webhook::{Delivery, NewWebhook, Webhook},
    },
    authz::{Administer, Delegate, ProjectPermit},
    domain::{
        error::{Error, Result},
        event::Event,
        facts::Record,
        glob::workspace_regex,
    },
};

/// Each one costs every write of its project a row.
const MAX_WEBHOOKS: i64 = 50;

pub(super) fn unknown<A>(permit: &ProjectPermit<A>, id: Uuid) -> Error {
    Error::not_found(format!("Project {} has no webhook {id}.", permit.project()))
}

impl Store {
    pub async fn insert_webhook(
        &self,
        permit: &ProjectPermit<Delegate>,
        id: Uuid,
        new: &NewWebhook,
        origin: &str,
        sealed: &[u8],
    ) -> Result<Webhook> {
        let mut tx = self.begin().await?;
        let project = permit.project().as_str();
        let count = sqlx::query_scalar!("SELECT count(*) FROM webhooks WHERE project = $1", project);
        if count.fetch_one(&mut *tx).await? >= Some(MAX_WEBHOOKS) {
            return Err(Error::invalid(format!("A project may have {MAX_WEBHOOKS} webhooks. Remove one first.")));
        }
        let events: Vec<_> = new.events.iter().map(ToString::to_string).collect();
        let insert = sqlx::query_scalar!(
            r#"INSERT INTO webhooks AS h (id, project, origin, events, workspaces, pattern, format, sealed, created_by)
               SELECT $1, name, $3, $4, $5, $6, $7, $8, $9 FROM projects WHERE name = $2 FOR KEY SHARE
               RETURNING to_jsonb(h) AS "webhook!: Json<Webhook>""#,
            id,
            project,
            origin,
            &events,
            new.workspaces,
            workspace_regex(project, new.workspaces.as_deref().unwrap_or("**")),
            new.format as _,
            sealed,
            permit.actor().principal,
        );
        let Json(webhook) = insert.fetch_optional(&mut *tx).await?.ok_or_else(|| permit.not_found())?;
        audit::commit(tx, permit, Event::WebhookCreate { webhook: Record::of(&webhook) }).await?;
        Ok(webhook)
    }

    /// Oldest first. They are capped, so all fit in one answer.
    pub async fn webhooks(&self, permit: &ProjectPermit<Administer>) -> Result<Vec<Webhook>> {
        self.project(permit).await?;
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(h) AS "webhook!: Json<Webhook>" FROM webhooks h WHERE project = $1 ORDER BY created_at"#,
            permit.project().as_str(),
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|webhook| webhook.0).collect())
    }

    pub async fn webhook(&self, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
        self.webhooks(permit).await?.into_iter().find(|it| it.id == id).ok_or_else(|| unknown(permit, id))
    }

    pub async fn delete_webhook(&self, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Webhook> {
        let mut tx = self.begin().await?;
        let delete = sqlx::query_scalar!(
            r#"DELETE FROM webhooks h WHERE project = $1 AND id = $2 RETURNING to_jsonb(h) AS "webhook!: Json<Webhook>""#,
            permit.project().as_str(),
            id,
        );
        let Json(webhook) = delete.fetch_optional(&mut *tx).await?.ok_or_else(|| unknown(permit, id))?;
        audit::commit(tx, permit, Event::WebhookDelete { webhook: Record::of(&webhook) }).await?;
        Ok(webhook)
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
