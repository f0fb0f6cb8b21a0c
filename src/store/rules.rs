//! Protections and policies.

use serde_json::json;
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Mode, ProjectEdit, Store, Workspace};
use crate::{
    api::review::rules::{NewPolicy, NewProtection, Policy, Protection, Rules},
    authz::{Administer, MaySetUp, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        facts::Record,
        glob::workspace_regex,
        text::excerpt,
    },
};

/// Of each kind, in one project. Every plan is judged by all that cover its workspace.
pub const MAX_RULES: usize = 200;

type Admin = ProjectPermit<Administer>;

/// Those that cover `workspace`, or all of the project's.
async fn rules(db: &mut PgConnection, project: &str, workspace: Option<&str>) -> Result<Rules> {
    let query = sqlx::query!(
        r#"SELECT (SELECT coalesce(jsonb_agg(it ORDER BY created_at), '[]') FROM protections it
                   WHERE project = $1 AND coalesce($1 || '/' || $2 ~ pattern, true)) AS "protections!: Json<Vec<Protection>>",
                  (SELECT coalesce(jsonb_agg(it ORDER BY name), '[]') FROM policies it
                   WHERE project = $1 AND coalesce($1 || '/' || $2 ~ pattern, true)) AS "policies!: Json<Vec<Policy>>""#,
        project,
        workspace,
    );
    let row = query.fetch_one(db).await?;
    Ok(Rules { protections: row.protections.0, policies: row.policies.0 })
}

async fn gather_patterns(db: &mut PgConnection, project: &str) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE projects SET protected = (SELECT string_agg(pattern, '|') FROM protections WHERE project = $1)
         WHERE name = $1",
        project,
    );
    update.execute(db).await?;
    Ok(())
}

fn check_has_room(count: usize, kind: &str) -> Result<()> {
    if count < MAX_RULES {
        Ok(())
    } else {
        Err(Error::invalid(format!("A project may have {MAX_RULES} {kind} at most.")))
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    pub async fn rules(&mut self) -> Result<Rules> {
        let target = self.permit.target();
        rules(self.db().await?, &target.project, Some(&target.workspace)).await
    }
}

impl Store {
    pub async fn rules(&self, permit: &Admin) -> Result<Rules> {
        self.project(permit).await?;
        rules(&mut *self.pool.acquire().await?, permit.project(), None).await
    }

    /// How many workspaces the glob matches, and up to `most` of their managed instances' addresses.
    pub async fn covered_by(&self, permit: &Admin, workspaces: &str, most: i64) -> Result<(i64, Vec<String>)> {
        let query = sqlx::query!(
            r#"WITH covered AS (SELECT id FROM workspaces WHERE project = $1 AND (live OR declared) AND $1 || '/' || name ~ $2)
               SELECT (SELECT count(*) FROM covered) AS "workspaces!", ARRAY(
                   SELECT left(address, 500) FROM instances WHERE workspace_id IN (TABLE covered) AND NOT is_data LIMIT $3
               ) AS "addresses!""#,
            permit.project().as_str(),
            workspace_regex(permit.project(), workspaces),
            most,
        );
        let row = query.fetch_one(&self.pool).await?;
        Ok((row.workspaces, row.addresses))
    }
}

impl<A: MaySetUp> ProjectEdit<'_, A> {
    /// With whether the same protection was there already.
    pub async fn insert_protection(&mut self, new: &NewProtection) -> Result<(Protection, bool)> {
        let permit = self.permit;
        let all = rules(&mut self.tx, permit.project(), None).await?;
        if let Some(same) = all.protections.iter().find(|it| it.as_given() == *new) {
            return Ok((same.clone(), true));
        }
        check_has_room(all.protections.len(), "protections")?;
        let insert = sqlx::query_scalar!(
            r#"INSERT INTO protections AS it (id, project, workspaces, pattern, approvals, keep, max_destroy, created_by)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING to_jsonb(it) AS "it!: Json<Protection>""#,
            Uuid::new_v4(),
            permit.project().as_str(),
            new.workspaces,
            workspace_regex(permit.project(), &new.workspaces),
            new.approvals,
            &new.keep,
            new.max_destroy,
            permit.actor().principal,
        );
        let Json(protection) = insert.fetch_one(&mut *self.tx).await?;
        gather_patterns(&mut self.tx, permit.project()).await?;
        self.audit(Event::ProtectionCreate { protection: Record::of(&protection) }).await?;
        Ok((protection, false))
    }

    pub async fn delete_protection(&mut self, id: Uuid) -> Result<Protection> {
        let permit = self.permit;
        let all = rules(&mut self.tx, permit.project(), None).await?;
        let unknown = || Error::not_found(format!("Project {} has no protection {id}.", permit.project()));
        let protection = all.protections.into_iter().find(|it| it.id == id).ok_or_else(unknown)?;
        sqlx::query!("DELETE FROM protections WHERE id = $1", id).execute(&mut *self.tx).await?;
        gather_patterns(&mut self.tx, permit.project()).await?;
        self.audit(Event::ProtectionDelete { protection: Record::of(&protection) }).await?;
        Ok(protection)
    }

    /// With the policy whose place it took. The same policy again changes nothing.
    pub async fn put_policy(&mut self, new: &NewPolicy) -> Result<(Policy, Option<Policy>)> {
        let permit = self.permit;
        let all = rules(&mut self.tx, permit.project(), None).await?;
        let earlier = all.policies.iter().find(|it| it.name == new.name).cloned();
        match &earlier {
            Some(it) if it.as_given() == *new => {
                return Ok((it.clone(), None));
            }
            Some(it) => _ = sqlx::query!("DELETE FROM policies WHERE id = $1", it.id).execute(&mut *self.tx).await?,
            None => check_has_room(all.policies.len(), "policies")?,
        }
        let insert = sqlx::query_scalar!(
            r#"INSERT INTO policies AS it (id, project, name, rego, modules, workspaces, pattern, created_by)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING to_jsonb(it) AS "it!: Json<Policy>""#,
            Uuid::new_v4(),
            permit.project().as_str(),
            new.name,
            new.rego,
            json!(new.modules),
            new.workspaces,
            workspace_regex(permit.project(), new.workspaces.as_deref().unwrap_or("**")),
            permit.actor().principal,
        );
        let Json(policy) = insert.fetch_one(&mut *self.tx).await?;
        let event =
            Event::PolicyCreate { id: policy.id, name: policy.name.clone(), workspaces: policy.workspaces.clone() };
        self.audit(event).await?;
        Ok((policy, earlier))
    }

    pub async fn delete_policy(&mut self, name: &str, seen: Option<Uuid>) -> Result<Policy> {
        let permit = self.permit;
        let all = rules(&mut self.tx, permit.project(), None).await?;
        let unknown =
            || Error::not_found(format!("Project {} has no policy named {}.", permit.project(), excerpt(name, 80)));
        let policy = all.policies.into_iter().find(|it| it.name == name).ok_or_else(unknown)?;
        if seen.is_some_and(|seen| seen != policy.id) {
            return Err(Error::new(
                Code::HeadMoved,
                "Nothing was removed: someone has changed this policy. Load the page again.",
            ));
        }
        sqlx::query!("DELETE FROM policies WHERE id = $1", policy.id).execute(&mut *self.tx).await?;
        self.audit(Event::PolicyDelete { id: policy.id, name: policy.name.clone() }).await?;
        Ok(policy)
    }
}
