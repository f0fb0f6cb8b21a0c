//! Stores plans, their sealed parts, and what people decide about them.

use serde_json::json;
use uuid::Uuid;

use super::{Edit, Mode, Store, Workspace};
use crate::{
    api::review::{finding::PlanFinding, plan::StoredPlan},
    authz::{Administer, MayLock},
    config::Limits,
    domain::{
        error::{Error, Result},
        review::{Basis, Decision, PlanPart, PlanStatus},
        version::Stored,
    },
    tfstate::review::planned::PlanSummary,
};

pub struct NewPlanRow {
    pub id: Uuid,
    pub commit: Option<String>,
    pub client_version: Option<String>,
    pub summary: PlanSummary,
    pub outline: String,
    pub expectation: String,
}

fn gone(id: Uuid) -> Error {
    Error::not_found(format!("The file and the values of plan {id} are no longer kept. Only its record is."))
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    /// On the current head. It is not judged yet, and has no parts.
    pub async fn insert_plan(&mut self, new: &NewPlanRow, limits: &Limits) -> Result<()> {
        // Makes room first. Plans that may yet be applied go last, and among those the ones with an approval.
        let evict = sqlx::query!(
            "DELETE FROM plan_parts WHERE plan_id IN (
                 SELECT id FROM plans p
                 WHERE workspace_id = $1 AND EXISTS (SELECT FROM plan_parts WHERE plan_id = p.id)
                 ORDER BY (fate IS NULL AND last_version = $2) DESC,
                          EXISTS (SELECT FROM plan_decisions WHERE plan_id = p.id) DESC, number DESC
                 OFFSET $3
             )",
            self.status.id,
            self.status.last_version,
            i64::from(limits.max_plans) - 1,
        );
        evict.execute(self.db().await?).await?;

        let actor = self.permit.actor();
        let insert = sqlx::query!(
            "INSERT INTO plans (id, workspace_id, base_version, last_version, expires_at, author, author_name, ci, commit,
                                client_version, summary, outline, expectation, judged_under, findings)
             VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5), $6, $7, $8, $9, $10, $11, $12, $13, '{}', '[]')",
            new.id,
            self.status.id,
            self.status.head_version(),
            self.status.last_version,
            limits.plan_lifetime.as_secs_f64(),
            actor.principal,
            actor.name,
            actor.ci.as_ref().map(|ci| json!(ci)),
            new.commit,
            new.client_version,
            json!(new.summary),
            new.outline,
            new.expectation,
        );
        insert.execute(self.db().await?).await?;
        Ok(())
    }

    /// The messages are left out here, since they may hold values.
    pub async fn set_findings(&mut self, id: Uuid, judged_under: &[Uuid], findings: &[PlanFinding]) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE plans SET judged_under = $3, findings = $4 WHERE workspace_id = $1 AND id = $2",
            self.status.id,
            id,
            judged_under,
            json!(findings.iter().map(PlanFinding::without_message).collect::<Vec<_>>()),
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn note_plan_status(&mut self, plan: &StoredPlan) -> Result<()> {
        let update = sqlx::query!("UPDATE plans SET last_status = $2 WHERE id = $1", plan.id, plan.status as _);
        update.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn put_plan_part(&mut self, id: Uuid, part: PlanPart, stored: Stored, sealed: Vec<u8>) -> Result<()> {
        let upsert = sqlx::query!(
            "INSERT INTO plan_parts (plan_id, part, size, sha256, sealed) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (plan_id, part) DO UPDATE SET size = $3, sha256 = $4, sealed = $5",
            id,
            part as _,
            stored.size as i64,
            &stored.sha256,
            sealed,
        );
        upsert.execute(self.db().await?).await?;
        Ok(())
    }

    /// It takes the place of the caller's earlier decision. A rejection closes the plan.
    pub async fn decide(
        &mut self,
        id: Uuid,
        decision: Decision,
        comment: Option<&str>,
        basis: Option<Basis>,
    ) -> Result<()> {
        let actor = self.permit.actor();
        let upsert = sqlx::query!(
            "WITH closed AS (UPDATE plans SET fate = $7 WHERE id = $1 AND $7::text IS NOT NULL)
             INSERT INTO plan_decisions AS d (plan_id, principal, principal_name, decision, comment, basis)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (plan_id, principal) DO UPDATE SET principal_name = $3, decision = $4, basis = $6,
                 comment = coalesce($5, CASE WHEN d.decision = $4 THEN d.comment END), at = clock_timestamp(), is_void = false",
            id,
            actor.principal,
            actor.name,
            decision as _,
            comment,
            basis.map(|basis| json!(basis).to_string()),
            (decision == Decision::Reject).then_some(PlanStatus::Rejected) as _,
        );
        upsert.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    /// Its size and hash.
    pub async fn plan_part(&mut self, id: Uuid, part: PlanPart) -> Result<Stored> {
        let query = sqlx::query!(
            "SELECT size, sha256 FROM plan_parts JOIN plans ON id = plan_id
             WHERE workspace_id = $1 AND id = $2 AND part = $3 AND expires_at > now()",
            self.status.id,
            id,
            part as _,
        );
        let row = query.fetch_optional(self.db().await?).await?.ok_or_else(|| gone(id))?;
        Ok(Stored::new(0, row.size, &row.sha256))
    }

    /// With its size and hash as they are now, since a plan's messages may be replaced at any time.
    pub async fn plan_object(&mut self, id: Uuid, part: PlanPart) -> Result<(Stored, Vec<u8>)> {
        let query = sqlx::query!(
            "SELECT size, sha256, sealed FROM plan_parts JOIN plans ON id = plan_id
             WHERE workspace_id = $1 AND id = $2 AND part = $3",
            self.status.id,
            id,
            part as _,
        );
        let row = query.fetch_optional(self.db().await?).await?.ok_or_else(|| gone(id))?;
        Ok((Stored::new(0, row.size, &row.sha256), row.sealed))
    }
}

impl<M: Mode> Workspace<'_, Administer, M> {
    /// Those that still have their parts, each with its base version. A schema without plans has none.
    pub async fn kept_plans(&mut self) -> Result<Vec<(Uuid, i64)>> {
        let has_plans = sqlx::query_scalar!(r#"SELECT to_regclass('plans') IS NOT NULL AS "it!""#);
        if !has_plans.fetch_one(self.db().await?).await? {
            return Ok(Vec::new());
        }
        let query = sqlx::query!(
            "SELECT id, base_version FROM plans p
             WHERE workspace_id = $1 AND EXISTS (SELECT FROM plan_parts WHERE plan_id = p.id) ORDER BY number",
            self.status.id,
        );
        Ok(query.fetch_all(self.db().await?).await?.into_iter().map(|row| (row.id, row.base_version)).collect())
    }
}

impl Workspace<'_, Administer, Edit> {
    pub async fn remove_plan_parts(&mut self, ids: &[Uuid]) -> Result<()> {
        let delete = sqlx::query!(
            "DELETE FROM plan_parts USING plans WHERE id = plan_id AND workspace_id = $1 AND id = ANY($2)",
            self.status.id,
            ids,
        );
        delete.execute(self.db().await?).await?;
        Ok(())
    }
}

impl Store {
    /// The principal itself, whoever made its token, whoever made that one's, and so on.
    pub async fn makers_of(&self, principal: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar!(
            r#"WITH RECURSIVE makers (principal) AS (
                   SELECT $1::text UNION SELECT t.created_by FROM tokens t JOIN makers USING (principal)
               )
               SELECT principal AS "principal!" FROM makers"#,
            principal,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
