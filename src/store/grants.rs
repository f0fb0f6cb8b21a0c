//! Grants.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{ProjectEdit, Store};
use crate::{
    api::{
        grant::{AddedGrant, Grant, NewGrant, RemovedGrant},
        page::{Page, Paging},
    },
    authz::{Administer, Delegate, MaySetUp, ProjectPermit},
    domain::{
        claims::principal_prefix,
        error::{Error, Result},
        event::Event,
        facts::Record,
        role::Role,
    },
};

impl Store {
    /// It is new whenever any grant has changed.
    pub async fn grants_stamp(&self) -> Result<Uuid> {
        Ok(sqlx::query_scalar!("SELECT stamp FROM grants_stamp").fetch_one(&self.pool).await?)
    }

    /// With the stamp that they have.
    pub async fn grants_of_issuer(&self, issuer: &str) -> Result<(Uuid, Vec<Grant>)> {
        let query = sqlx::query!(
            r#"SELECT stamp, (SELECT json_agg(g) FROM grants g WHERE issuer = $1) AS "grants: Json<Vec<Grant>>" FROM grants_stamp"#,
            issuer,
        );
        let row = query.fetch_one(&self.pool).await?;
        Ok((row.stamp, row.grants.map(|grants| grants.0).unwrap_or_default()))
    }

    /// Oldest first.
    pub async fn grants(&self, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Grant>> {
        self.project(permit).await?;
        let after = paging.after_time::<Uuid>()?;
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(g) AS "grant!: Json<Grant>" FROM grants g
               WHERE project = $1 AND ($2::timestamptz IS NULL OR (created_at, id) > ($2, $3)) ORDER BY created_at, id LIMIT $4"#,
            permit.project().as_str(),
            after.map(|(at, _)| at),
            after.map(|(_, id)| id),
            paging.rows()?,
        );
        let grants = query.fetch_all(&self.pool).await?.into_iter().map(|grant| grant.0);
        Ok(paging.page(grants.collect(), |grant| json!((grant.created_at, grant.id))))
    }
}

impl ProjectEdit<'_, Delegate> {
    /// Adds nothing if the same grant is there already.
    pub async fn insert_grant(&mut self, new: &NewGrant) -> Result<AddedGrant> {
        let permit = self.permit;
        let project = permit.project().as_str();
        let id = Uuid::new_v4();
        let insert = sqlx::query_scalar!(
            r#"WITH twin AS (
                   SELECT * FROM grants WHERE project = $2 AND (issuer, claims, role, workspaces, sensitive_outputs, auditor, approver)
                       IS NOT DISTINCT FROM ($3::text, $4::jsonb, $5::text, $6::text, $7::bool, $8::bool, $10::bool)
                   ORDER BY created_at LIMIT 1
               ), added AS (
                   INSERT INTO grants (id, project, issuer, claims, role, workspaces, sensitive_outputs, auditor, created_by, approver)
                   SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 WHERE NOT EXISTS (SELECT FROM twin) RETURNING *
               )
               SELECT to_jsonb(g) AS "grant!: Json<Grant>" FROM (TABLE twin UNION ALL TABLE added) g"#,
            id,
            project,
            new.issuer,
            json!(new.claims),
            new.role as _,
            new.workspaces,
            new.sensitive_outputs,
            new.auditor,
            permit.actor().principal,
            new.approver,
        );
        let Json(grant) = insert.fetch_one(&mut *self.tx).await?;
        let existed = grant.id != id;
        if !existed {
            self.audit(Event::GrantCreate { grant: Record::of(&grant) }).await?;
        }
        Ok(AddedGrant { existed, warnings: grant.warnings(), grant })
    }
}

impl<A: MaySetUp> ProjectEdit<'_, A> {
    /// With its twins, which earlier releases stored, and which would go on giving the same role.
    pub async fn delete_grant(&mut self, id: Uuid) -> Result<RemovedGrant> {
        let permit = self.permit;
        let delete = sqlx::query_scalar!(
            r#"DELETE FROM grants g USING grants named
               WHERE named.project = $1 AND named.id = $2 AND g.project = $1
                 AND (g.issuer, g.claims, g.role, g.workspaces, g.sensitive_outputs, g.auditor, g.approver) IS NOT DISTINCT FROM
                     (named.issuer, named.claims, named.role, named.workspaces, named.sensitive_outputs, named.auditor,
                      named.approver)
               RETURNING to_jsonb(g) AS "grant!: Json<Grant>""#,
            permit.project().as_str(),
            id,
        );
        let removed = delete.fetch_all(&mut *self.tx).await?;
        let twins = removed.iter().map(|grant| grant.id).filter(|it| *it != id).collect();
        let first_added = removed.iter().map(|grant| grant.created_at).min();
        let unknown = || Error::not_found(format!("Project {} has no grant {id}.", permit.project()));
        let Json(grant) = removed.into_iter().find(|grant| grant.id == id).ok_or_else(unknown)?;
        let mut creators_to_review = Vec::new();
        if grant.role == Role::Admin {
            // The claims that a creator had are not kept, so this takes everyone of the issuer.
            let query = sqlx::query_scalar!(
                r#"SELECT DISTINCT created_by AS "principal!" FROM (
                       SELECT created_by, created_at FROM tokens WHERE project = $1
                       UNION ALL SELECT created_by, created_at FROM grants WHERE project = $1
                       UNION ALL SELECT created_by, created_at FROM webhooks WHERE project = $1
                   ) made WHERE starts_with(created_by, $2) AND created_at >= $3 ORDER BY 1"#,
                grant.project,
                principal_prefix(&grant.issuer),
                first_added,
            );
            creators_to_review = query.fetch_all(&mut *self.tx).await?;
        }
        let removed = RemovedGrant { twins, creators_to_review, grant };
        self.audit(Event::GrantDelete { grant: Record::of(&removed) }).await?;
        Ok(removed)
    }
}
