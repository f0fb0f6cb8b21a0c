//! Exchanged tokens. Each keeps its JWT's claims, so that today's grants judge it.

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    api::{
        oauth::ExchangedToken,
        page::{Page, Paging},
    },
    authz::ServerPermit,
    domain::{
        Sha256,
        actor::{Actor, Source},
        claims::Claims,
        error::{Error, Result},
        event::Event,
        login::OwnToken,
        scope::Scope,
    },
};

pub struct PresentedExchanged {
    pub issuer: String,
    pub claims: String,
    pub expires_at: DateTime<Utc>,
    pub expired: bool,
    pub revoked_at: Option<DateTime<Utc>>,
    pub revoked_in: Vec<String>,
    pub is_login: bool,
    /// The token that it acts as, in place of claims.
    pub parent: Option<Json<OwnToken>>,
}

impl Store {
    pub async fn present_exchanged(&self, sha256: &Sha256) -> Result<Option<PresentedExchanged>> {
        let query = sqlx::query_as!(
            PresentedExchanged,
            r#"WITH used AS (
                   UPDATE exchanged_tokens SET last_used_at = now()
                   WHERE sha256 = $1 AND revoked_at IS NULL
                     AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute')
               )
               SELECT issuer, claims, expires_at, expires_at <= now() AS "expired!", revoked_at, revoked_in,
                      login_client IS NOT NULL AS "is_login!", parent AS "parent: Json<OwnToken>"
               FROM exchanged_tokens WHERE sha256 = $1"#,
            sha256,
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    pub async fn insert_exchanged(&self, actor: &Actor, claims: &Claims, sha256: &Sha256, seconds: u64) -> Result<()> {
        let mut tx = self.begin().await?;
        let id = Uuid::new_v4();
        let insert = sqlx::query!(
            "INSERT INTO exchanged_tokens (id, sha256, principal, issuer, claims, expires_at)
             VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))",
            id,
            sha256,
            actor.principal,
            claims.issuer,
            claims.values.to_string(),
            seconds as f64,
        );
        insert.execute(&mut *tx).await?;
        audit::commit_as(tx, actor, &Scope::default(), Event::OauthExchange { id, expires_in: seconds }).await
    }

    pub async fn revoke_presented_exchanged(&self, credential: Sha256, source: Source) -> Result<()> {
        let mut tx = self.begin().await?;
        let update = sqlx::query!(
            "UPDATE exchanged_tokens SET revoked_at = now() WHERE sha256 = $1 AND revoked_at IS NULL RETURNING id, principal",
            &credential,
        );
        let Some(token) = update.fetch_optional(&mut *tx).await? else { return Ok(()) };
        let actor = Actor::new(token.principal, credential, source);
        audit::commit_as(tx, &actor, &Scope::default(), Event::OauthRevoke { id: token.id }).await
    }

    pub async fn exchanged_tokens(&self, _: &ServerPermit, paging: &Paging) -> Result<Page<ExchangedToken>> {
        let query = sqlx::query_as!(
            ExchangedToken,
            "SELECT id, principal, created_at, expires_at, last_used_at, revoked_at FROM exchanged_tokens
             WHERE id > $1 ORDER BY id LIMIT $2",
            paging.after::<Uuid>()?.unwrap_or_default(),
            paging.rows()?,
        );
        Ok(paging.page(query.fetch_all(&self.pool).await?, |token| token.id))
    }

    pub async fn revoke_exchanged(&self, permit: &ServerPermit, id: Uuid) -> Result<()> {
        let mut tx = self.begin().await?;
        let update = sqlx::query_scalar!(
            "UPDATE exchanged_tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 RETURNING principal",
            id
        );
        let principal = update.fetch_optional(&mut *tx).await?;
        let principal = principal.ok_or_else(|| Error::not_found(format!("There is no exchanged token {id}.")))?;
        let event = Event::TokenRevokeExchanged { id, principal };
        audit::commit_as(tx, permit.actor(), &Scope::default(), event).await
    }
}
