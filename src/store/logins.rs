//! Logins, and the requests for them. A login is an exchanged token, so whatever revokes those revokes it too.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    api::{
        oauth::LoginInfo,
        page::{Page, Paging},
    },
    domain::{
        Sha256,
        actor::Actor,
        claims::Claims,
        error::{Error, Result},
        event::Event,
        login::{Authorization, Consent, LoginClient, OwnToken, REQUEST_LIFETIME},
        scope::Scope,
    },
};

pub struct NewLoginRequest<'a> {
    /// Of the code with which the program will fetch its token.
    pub code: Sha256,
    pub client: LoginClient,
    pub route: Route<'a>,
}

/// How the person's answer reaches the program.
pub enum Route<'a> {
    /// By a redirect. The request is stored only once the person has agreed.
    Browser(&'a Authorization, Consent),
    /// The program asks until the person has typed the code.
    Device { user_code: &'a str, address: Option<String> },
}

pub struct LoginRequest {
    pub client: String,
    pub challenge: Option<String>,
    pub redirect_uri: Option<String>,
    pub consent: Option<Json<Consent>>,
    pub is_denied: bool,
}

/// What a login acts as.
pub enum LoginBasis<'a> {
    Claims(&'a Claims),
    Parent(OwnToken),
}

impl Store {
    pub async fn insert_login_request(&self, new: NewLoginRequest<'_>) -> Result<()> {
        let (browser, consent, user_code, address) = match new.route {
            Route::Browser(authorization, consent) => (Some(authorization), Some(json!(consent)), None, None),
            Route::Device { user_code, address } => (None, None, Some(user_code), address),
        };
        let insert = sqlx::query!(
            "INSERT INTO login_requests (sha256, client, expires_at, challenge, redirect_uri, consent, user_code, address)
             VALUES ($1, $2, now() + make_interval(secs => $3), $4, $5, $6, $7, $8)",
            &new.code,
            new.client.id(),
            REQUEST_LIFETIME.as_secs_f64(),
            browser.map(|it| &it.challenge),
            browser.map(|it| &it.redirect_uri),
            consent,
            user_code,
            address,
        );
        insert.execute(&self.pool).await?;
        Ok(())
    }

    /// The client and the address of a request that waits for an answer.
    pub async fn waiting_device(&self, user_code: &str) -> Result<Option<(String, Option<String>)>> {
        let query = sqlx::query!(
            "SELECT client, address FROM login_requests
             WHERE user_code = $1 AND expires_at > now() AND consent IS NULL AND NOT is_denied",
            user_code,
        );
        Ok(query.fetch_optional(&self.pool).await?.map(|row| (row.client, row.address)))
    }

    /// No `consent` denies it. False if it no longer waits.
    pub async fn answer_device(&self, user_code: &str, consent: Option<Consent>) -> Result<bool> {
        let update = sqlx::query!(
            "UPDATE login_requests SET consent = $2::jsonb, is_denied = $2 IS NULL
             WHERE user_code = $1 AND expires_at > now() AND consent IS NULL AND NOT is_denied",
            user_code,
            consent.map(|consent| json!(consent)),
        );
        Ok(update.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// A request that has been answered is removed, so that only one caller gets it.
    pub async fn take_login_request(&self, code: &Sha256) -> Result<Option<LoginRequest>> {
        let query = sqlx::query_as!(
            LoginRequest,
            r#"WITH answered AS (
                   DELETE FROM login_requests WHERE sha256 = $1 AND (consent IS NOT NULL OR is_denied) RETURNING *
               ), waiting AS (
                   SELECT * FROM login_requests WHERE sha256 = $1 AND consent IS NULL AND NOT is_denied
               )
               SELECT client AS "client!", challenge, redirect_uri, consent AS "consent: Json<Consent>",
                      is_denied AS "is_denied!"
               FROM (TABLE answered UNION ALL TABLE waiting) request WHERE expires_at > now()"#,
            code,
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// It is revoked in the projects in which the token that agreed to it is.
    pub async fn insert_login(
        &self,
        actor: &Actor,
        token: &Sha256,
        client: LoginClient,
        basis: LoginBasis<'_>,
        seconds: u64,
    ) -> Result<()> {
        let (issuer, claims, parent) = match basis {
            LoginBasis::Claims(claims) => (claims.issuer.as_str(), claims.values.to_string(), None),
            LoginBasis::Parent(parent) => ("", "{}".to_owned(), Some(json!(parent))),
        };
        let mut tx = self.begin().await?;
        let id = Uuid::new_v4();
        let insert = sqlx::query!(
            "INSERT INTO exchanged_tokens (id, sha256, principal, issuer, claims, expires_at, login_client, parent, revoked_in)
             VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6), $7, $8,
                     coalesce((SELECT revoked_in FROM exchanged_tokens WHERE sha256 = $9), '{}'))",
            id,
            token,
            actor.principal,
            issuer,
            claims,
            seconds as f64,
            client.id(),
            parent,
            &actor.credential,
        );
        insert.execute(&mut *tx).await?;
        let event = Event::LoginCreate { id, client: client.id(), expires_in: seconds };
        audit::commit_as(tx, actor, &Scope::default(), event).await
    }

    /// Newest first. It needs no permit: they are the caller's own.
    pub async fn own_logins(&self, actor: &Actor, paging: &Paging) -> Result<Page<LoginInfo>> {
        let query = sqlx::query_as!(
            LoginInfo,
            r#"SELECT id, login_client AS "client!", created_at, expires_at, last_used_at, revoked_at,
                      sha256 = $2 AS "is_current!"
               FROM exchanged_tokens WHERE principal = $1 AND login_client IS NOT NULL
               ORDER BY created_at DESC, id OFFSET $3 LIMIT $4"#,
            actor.principal,
            &actor.credential,
            paging.skipped()?,
            paging.rows()?,
        );
        paging.page_by_position(query.fetch_all(&self.pool).await?)
    }

    pub async fn revoke_own_login(&self, actor: &Actor, id: Uuid) -> Result<()> {
        let mut tx = self.begin().await?;
        let update = sqlx::query!(
            "UPDATE exchanged_tokens SET revoked_at = coalesce(revoked_at, now())
             WHERE id = $1 AND principal = $2 AND login_client IS NOT NULL",
            id,
            actor.principal,
        );
        if update.execute(&mut *tx).await?.rows_affected() == 0 {
            return Err(Error::not_found(format!("{} has no login {id}.", actor.principal)));
        }
        audit::commit_as(tx, actor, &Scope::default(), Event::LoginRevoke { id }).await
    }
}
