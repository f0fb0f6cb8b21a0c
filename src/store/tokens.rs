//! Tokens, which are stored only as hashes.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    api::{
        page::{Page, Paging},
        token::{NewToken, Revoked, Token},
    },
    authz::{Administer, Delegate, ProjectPermit, ServerPermit},
    domain::{
        Sha256,
        actor::{Actor, without_name},
        error::{Error, Result},
        event::Event,
        facts::Record,
        names::ProjectName,
        role::Role,
        scope::Scope,
        text::excerpt,
    },
};

pub struct TokenDraft {
    pub id: Uuid,
    pub sha256: Sha256,
    pub principal: String,
    pub lifetime: Duration,
    pub request: NewToken,
}

/// A token that a request presented.
pub struct Presented {
    pub principal: String,
    pub project: String,
    pub role: Role,
    pub workspaces: Option<String>,
    pub sensitive_outputs: bool,
    pub auditor: bool,
    pub approver: bool,
    pub expires_at: DateTime<Utc>,
    pub expired: bool,
    pub revoked_at: Option<DateTime<Utc>>,
}

/// What still works of all that `source` made, itself or through tokens that descend from it, revoked or not.
async fn remaining_from(db: &mut PgConnection, project: Option<&ProjectName>, source: &str) -> Result<Revoked> {
    let query = sqlx::query!(
        r#"WITH RECURSIVE sources (principal) AS (
               SELECT $2::text
               UNION
               SELECT t.principal FROM tokens t JOIN sources ON t.created_by = sources.principal WHERE $1::text IS NULL OR t.project = $1
           ), own_tokens AS (
               SELECT * FROM tokens WHERE ($1 IS NULL OR project = $1) AND principal IN (TABLE sources)
           )
           SELECT ARRAY(SELECT id FROM grants WHERE ($1 IS NULL OR project = $1) AND created_by IN (TABLE sources) ORDER BY created_at) AS "grants!",
                  ARRAY(SELECT id FROM webhooks WHERE ($1 IS NULL OR project = $1) AND created_by IN (TABLE sources) ORDER BY created_at) AS "webhooks!",
                  ARRAY(SELECT id FROM own_tokens WHERE revoked_at IS NULL AND expires_at > now() ORDER BY created_at) AS "tokens!",
                  EXISTS (TABLE own_tokens) OR ($1 IS NULL AND EXISTS (SELECT FROM exchanged_tokens WHERE principal = $2)) AS "has_had_tokens!""#,
        project.map(|name| name.as_str()),
        source,
    );
    let row = query.fetch_one(db).await?;
    let mut warnings = Vec::new();
    if !row.has_had_tokens && row.grants.is_empty() && row.webhooks.is_empty() {
        warnings.push(format!(
            "No token, grant or webhook here was created by {}.{} Check the spelling against `statehouse token list`: \
             a token's principal ends in # and twelve characters.",
            excerpt(source, 255),
            project.map_or(String::new(), |project| format!(
                " Tokens that it exchanged are not counted, but any that it has no longer work in {project}."
            )),
        ));
    }
    let remaining_grants = row.grants;
    let remaining_webhooks = row.webhooks;
    let remaining_tokens = row.tokens;
    Ok(Revoked { revoked: Vec::new(), remaining_grants, remaining_webhooks, remaining_tokens, warnings })
}

impl Store {
    /// Asked on every request, so that a revocation holds on every replica at once. If this `is_use`, that is noted.
    pub async fn token_by_hash(&self, sha256: &Sha256, is_use: bool) -> Result<Option<Presented>> {
        let query = sqlx::query_as!(
            Presented,
            r#"WITH used AS (
                   UPDATE tokens SET last_used_at = now()
                   WHERE $2 AND sha256 = $1 AND revoked_at IS NULL AND expires_at > now()
                     AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute')
               )
               SELECT principal, project, role AS "role: Role", workspaces, sensitive_outputs, auditor, approver, expires_at,
                      expires_at <= now() AS "expired!", revoked_at
               FROM tokens WHERE sha256 = $1"#,
            sha256,
            is_use,
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    pub async fn insert_token(&self, permit: &ProjectPermit<Delegate>, draft: TokenDraft) -> Result<Token> {
        let mut tx = self.begin().await?;
        let insert = sqlx::query_as!(
            Token,
            r#"INSERT INTO tokens (id, sha256, principal, project, name, role, workspaces, sensitive_outputs, created_by, expires_at, auditor, approver)
               SELECT $1, $2, $3, name, $5, $6, $7, $8, $9, now() + make_interval(secs => $10), $11, $12
               FROM projects WHERE name = $4 FOR KEY SHARE
               RETURNING id, principal, project, name, role AS "role: Role", workspaces, sensitive_outputs, created_by,
                         created_at, expires_at, last_used_at, revoked_at, auditor, approver"#,
            draft.id,
            &draft.sha256,
            draft.principal,
            permit.project().as_str(),
            draft.request.name,
            draft.request.role as _,
            draft.request.workspaces,
            draft.request.sensitive_outputs,
            permit.actor().principal,
            draft.lifetime.as_secs_f64(),
            draft.request.auditor,
            draft.request.approver,
        );
        let token = insert.fetch_optional(&mut *tx).await?.ok_or_else(|| permit.not_found())?;
        audit::commit(tx, permit, Event::TokenCreate { token: Record::of(&token) }).await?;
        Ok(token)
    }

    pub async fn tokens(&self, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Token>> {
        self.project(permit).await?;
        let query = sqlx::query_as!(
            Token,
            r#"SELECT id, principal, project, name, role AS "role: Role", workspaces, sensitive_outputs, created_by,
                      created_at, expires_at, last_used_at, revoked_at, auditor, approver
               FROM tokens
               WHERE project = $1 AND ($2::uuid IS NULL OR (created_at, id) < (
                   SELECT created_at, id FROM tokens WHERE project = $1 AND id = $2
               ))
               ORDER BY created_at DESC, id DESC LIMIT $3"#,
            permit.project().as_str(),
            paging.after::<Uuid>()?,
            paging.rows()?,
        );
        Ok(paging.page(query.fetch_all(&self.pool).await?, |token| token.id))
    }

    pub async fn revoke_token(&self, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Revoked> {
        let mut tx = self.begin().await?;
        let update = sqlx::query_scalar!(
            "UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE project = $1 AND id = $2 RETURNING principal",
            permit.project().as_str(),
            id,
        );
        let unknown = || Error::not_found(format!("Project {} has no token {id}.", permit.project()));
        let principal = update.fetch_optional(&mut *tx).await?.ok_or_else(unknown)?;
        let remaining = remaining_from(&mut tx, Some(permit.project()), &principal).await?;
        audit::commit(tx, permit, Event::TokenRevoke { id, principal }).await?;
        Ok(Revoked { revoked: vec![id], ..remaining })
    }

    pub async fn revoke_tokens_by(&self, permit: &ProjectPermit<Administer>, creator: &str) -> Result<Revoked> {
        self.revoke_made_by(permit.actor(), Some(permit.project()), creator).await
    }

    pub async fn revoke_tokens_everywhere_by(&self, permit: &ServerPermit, creator: &str) -> Result<Revoked> {
        self.revoke_made_by(permit.actor(), None, creator).await
    }

    /// Follows tokens that made tokens, or a leaked admin token would live on in its grandchildren. An exchanged
    /// token spans projects, so one project's admin ends it for that project alone, and is not told of it.
    async fn revoke_made_by(&self, actor: &Actor, project: Option<&ProjectName>, creator: &str) -> Result<Revoked> {
        let mut tx = self.begin().await?;
        // A principal may itself end in brackets, as one does that is printed with a person's name.
        let is_exact = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM tokens WHERE created_by = $1 AND ($2::text IS NULL OR project = $2))
                   OR EXISTS (SELECT FROM exchanged_tokens WHERE principal = $1) AS "is_exact!""#,
            creator,
            project.map(|name| name.as_str()),
        );
        let creator = if is_exact.fetch_one(&mut *tx).await? { creator } else { without_name(creator) };
        let update = sqlx::query_scalar!(
            r#"WITH RECURSIVE made AS (
                   SELECT id, principal FROM tokens WHERE ($1::text IS NULL OR project = $1) AND created_by = $2
                   UNION
                   SELECT t.id, t.principal FROM tokens t JOIN made ON t.created_by = made.principal
               ), issued AS (
                   UPDATE tokens SET revoked_at = now() WHERE id IN (SELECT id FROM made) AND revoked_at IS NULL RETURNING id
               ), approved AS (
                   UPDATE plan_decisions d SET is_void = true FROM plans p, workspaces w
                   WHERE d.principal = $2 AND p.id = d.plan_id AND p.fate IS NULL AND w.id = p.workspace_id
                     AND ($1 IS NULL OR w.project = $1)
               ), exchanged AS (
                   UPDATE exchanged_tokens
                   SET revoked_at = CASE WHEN $1 IS NULL THEN now() END, revoked_in = array_remove(revoked_in || $1, NULL)
                   WHERE principal = $2 AND revoked_at IS NULL AND ($1 IS NULL OR $1 <> ALL(revoked_in)) RETURNING id
               )
               SELECT id AS "id!" FROM issued UNION ALL SELECT id FROM exchanged WHERE $1 IS NULL"#,
            project.map(|name| name.as_str()),
            creator,
        );
        let revoked = update.fetch_all(&mut *tx).await?;
        let remaining = remaining_from(&mut tx, project, creator).await?;
        let created_by = creator.to_owned();
        let event = match project {
            Some(_) => Event::TokenRevokeByCreator { created_by, revoked: revoked.clone() },
            None => Event::TokenRevokeEverywhere { created_by, revoked: revoked.clone() },
        };
        audit::commit_as(tx, actor, &Scope { project: project.cloned(), workspace: None }, event).await?;
        Ok(Revoked { revoked, ..remaining })
    }
}
