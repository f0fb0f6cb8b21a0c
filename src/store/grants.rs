//! Grants.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    authz::{Administer, Delegate, ProjectPermit},
    domain::{
        audit::Event,
        claims::Claims,
        error::{Error, Result},
        grant::{Grant, NewGrant},
        page::{Page, Paging},
    },
};

impl Store {
    /// Every grant that these claims could match.
    pub async fn grants_of_issuer(&self, claims: &Claims) -> Result<Vec<Grant>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(g) AS "grant!: Json<Grant>" FROM grants g WHERE issuer = $1"#,
            claims.issuer
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|grant| grant.0).collect())
    }

    pub async fn insert_grant(&self, permit: &ProjectPermit<Delegate>, new: &NewGrant) -> Result<Grant> {
        let mut tx = self.begin().await?;
        let insert = sqlx::query_scalar!(
            r#"INSERT INTO grants AS g (id, project, issuer, claims, role, workspaces, sensitive_outputs, created_by)
               SELECT $1, name, $3, $4, $5, $6, $7, $8 FROM projects WHERE name = $2 FOR KEY SHARE
               RETURNING to_jsonb(g) AS "grant!: Json<Grant>""#,
            Uuid::new_v4(),
            permit.project().as_str(),
            new.issuer,
            json!(new.claims),
            new.role as _,
            new.workspaces,
            new.sensitive_outputs,
            permit.actor().principal,
        );
        let Json(grant) = insert.fetch_optional(&mut *tx).await?.ok_or_else(|| permit.not_found())?;
        audit::commit(tx, permit, Event::new("grant.create", json!(grant))).await?;
        Ok(grant)
    }

    pub async fn grants(&self, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Grant>> {
        self.project(permit).await?;
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(g) AS "grant!: Json<Grant>" FROM grants g WHERE project = $1 AND id > $2 ORDER BY id LIMIT $3"#,
            permit.project().as_str(),
            paging.after::<Uuid>()?.unwrap_or_default(),
            paging.rows()?,
        );
        let grants = query.fetch_all(&self.pool).await?.into_iter().map(|grant| grant.0);
        Ok(paging.page(grants.collect(), |grant| grant.id))
    }

    pub async fn delete_grant(&self, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Grant> {
        let mut tx = self.begin().await?;
        let delete = sqlx::query_scalar!(
            r#"DELETE FROM grants g WHERE project = $1 AND id = $2 RETURNING to_jsonb(g) AS "grant!: Json<Grant>""#,
            permit.project().as_str(),
            id,
        );
        let unknown = || Error::not_found(format!("Project {} has no grant {id}.", permit.project()));
        let Json(grant) = delete.fetch_optional(&mut *tx).await?.ok_or_else(unknown)?;
        audit::commit(tx, permit, Event::new("grant.delete", json!(grant))).await?;
        Ok(grant)
    }
}
