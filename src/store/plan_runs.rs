//! The passes that let a run through the gate, and the beginning and the end of a plan's run.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Store, Workspace};
use crate::{
    api::review::{plan::StoredPlan, run::PlanRun},
    authz::{MayLock, MayWrite, Permit},
    domain::{
        error::{Error, Result},
        event::Event,
        review::PlanStatus,
    },
    tfstate::{changes::Action, review::expectation::Expectation},
};

/// Leave for one run to take a lock that permits writes.
#[derive(Clone)]
pub enum Pass {
    Plan(Uuid),
    /// With the reason.
    Override(String),
}

impl Pass {
    pub(super) fn plan(&self) -> Option<Uuid> {
        if let Self::Plan(id) = self { Some(*id) } else { None }
    }

    pub(super) fn reason(&self) -> Option<&str> {
        if let Self::Override(reason) = self { Some(reason) } else { None }
    }
}

impl Store {
    /// The pass that this very credential was given for this session.
    pub async fn own_pass<A: MayLock>(&self, permit: &Permit<A>, session: Uuid) -> Result<Option<Pass>> {
        let query = sqlx::query!(
            "SELECT plan_id, reason FROM passes p JOIN workspaces w ON w.id = p.workspace_id
             WHERE w.project = $1 AND w.name = $2 AND session = $3 AND credential = $4 AND expires_at > now()",
            permit.target().project.as_str(),
            permit.target().workspace.as_str(),
            session,
            &permit.actor().credential,
        );
        let row = query.fetch_optional(&self.pool).await?;
        Ok(row.and_then(|row| row.plan_id.map(Pass::Plan).or(row.reason.map(Pass::Override))))
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    pub async fn put_pass(&mut self, session: Uuid, pass: &Pass) -> Result<()> {
        let upsert = sqlx::query!(
            "INSERT INTO passes (workspace_id, session, credential, plan_id, reason) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, session, credential) DO UPDATE SET plan_id = $4, reason = $5, expires_at = DEFAULT",
            self.status.id,
            session,
            &self.permit.actor().credential,
            pass.plan(),
            pass.reason(),
        );
        upsert.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<A: MayLock> Workspace<'_, A, Edit> {
    /// Uses the plan up, and fixes which of its approvals counted.
    pub async fn begin_run(&mut self, plan: &StoredPlan, session: Option<Uuid>, lock_id: &str) -> Result<()> {
        let actor = self.permit.actor();
        let run = PlanRun {
            principal: actor.principal.clone(),
            principal_name: actor.name.clone(),
            ci: actor.ci.clone(),
            lock_id: lock_id.to_owned(),
            approved_by: plan.counting_approvals().map(|it| it.by()).collect(),
            ..PlanRun::default()
        };
        let counting: Vec<_> = plan.counting_approvals().map(|it| it.principal.clone()).collect();
        let update = sqlx::query!(
            "WITH fixed AS (UPDATE plan_decisions SET is_void = principal <> ALL($5), basis = NULL WHERE plan_id = $1)
             UPDATE plans SET fate = $2, session = $3, run = $4::jsonb || jsonb_build_object('started_at', clock_timestamp())
             WHERE id = $1",
            plan.id,
            PlanStatus::Applying as _,
            session,
            json!(run),
            &counting,
        );
        update.execute(self.db().await?).await?;
        self.record(Event::PlanApply { plan: plan.id, lock_id: run.lock_id, approved_by: run.approved_by }).await
    }

    /// Compares the run with its plan, once `learn` has added what is new about it. It opens no state, since each
    /// version records what it changed, so it cannot hold up an unlock.
    pub async fn settle_run(&mut self, id: Uuid, learn: impl FnOnce(&mut PlanRun)) -> Result<Event> {
        let query = sqlx::query!(
            r#"SELECT run AS "run!: Json<PlanRun>", fate AS "fate!: PlanStatus", expectation, last_version
               FROM plans WHERE id = $1"#,
            id,
        );
        let plan = query.fetch_one(self.db().await?).await?;
        let query = sqlx::query!(
            r#"SELECT version, touched AS "touched: Json<Vec<(String, Action)>>" FROM versions
               WHERE workspace_id = $1 AND version > $2 AND plan_id = $3 ORDER BY version"#,
            self.status.id,
            plan.last_version,
            id,
        );
        let versions = query.fetch_all(self.db().await?).await?;

        let Json(mut run) = plan.run;
        learn(&mut run);
        run.version = versions.last().map(|it| it.version);
        let expectation: Expectation = serde_json::from_str(&plan.expectation).map_err(Error::internal)?;
        let touches: Option<Vec<_>> = versions.into_iter().map(|it| it.touched).collect();
        run.note(touches.map(|all| expectation.compare(all.into_iter().flat_map(|touched| touched.0))));

        let status = run.status();
        let update = sqlx::query!("UPDATE plans SET fate = $2, run = $3 WHERE id = $1", id, status as _, json!(run));
        update.execute(self.db().await?).await?;
        let is_news = status != plan.fate;
        Ok(Event::PlanFinish { plan: id, status, unplanned: run.unplanned_count, addresses: run.unplanned, is_news })
    }
}
