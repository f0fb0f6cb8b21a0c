//! Reads the records of plans, each with all that its status depends on.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::{PgConnection, types::Json};
use uuid::Uuid;

use super::{Mode, Store, Workspace};
use crate::{
    api::review::{
        finding::PlanFinding,
        plan::{PlanDecision, StoredPlan},
        run::PlanRun,
    },
    authz::Visibility,
    domain::{
        actor::Ci,
        error::{Error, Result},
        review::{Circumstances, Decision, PlanStatus},
    },
    tfstate::review::planned::PlanSummary,
};

#[derive(Deserialize)]
pub struct PlanRow {
    pub id: Uuid,
    pub number: i64,
    pub project: String,
    pub workspace: String,
    pub session: Option<Uuid>,
    pub last_status: PlanStatus,
    pub decisions: Vec<DecisionRow>,
    fate: Option<PlanStatus>,
    is_fresh: bool,
    is_judged: bool,
    has_denials: bool,
    has_file: bool,
    /// None if the workspace is not protected.
    approvals_needed: Option<usize>,
    base_version: i64,
    created_at: DateTime<Utc>,
    expires_at: DateTime<Utc>,
    author: String,
    author_name: Option<String>,
    ci: Option<Ci>,
    commit: Option<String>,
    client_version: Option<String>,
    summary: PlanSummary,
    run: Option<PlanRun>,
}

#[derive(Deserialize)]
pub struct DecisionRow {
    pub principal: String,
    pub decision: Decision,
    pub basis: Option<String>,
    pub is_void: bool,
    principal_name: Option<String>,
    comment: Option<String>,
    at: DateTime<Utc>,
}

/// What the database can tell of a filter. The statuses of open plans are told apart afterwards.
#[derive(Default)]
pub struct PlanSelection {
    pub project: Option<String>,
    pub commit: Option<String>,
    pub status: Option<PlanStatus>,
    pub only_unjudged: bool,
    /// Only those with a lower number.
    pub before: Option<i64>,
    pub id: Option<Uuid>,
}

impl PlanRow {
    pub fn is_open(&self) -> bool {
        self.fate.is_none() && self.is_fresh
    }

    /// `lapsed` are the approvers who have lost the right.
    pub fn describe(self, lapsed: &[String]) -> StoredPlan {
        let shown = |it: &DecisionRow| PlanDecision {
            principal: it.principal.clone(),
            principal_name: it.principal_name.clone(),
            comment: it.comment.clone(),
            at: it.at,
            counts: !it.is_void && !lapsed.contains(&it.principal),
        };
        let with = |decision| self.decisions.iter().filter(move |it| it.decision == decision).map(shown);
        let approvals: Vec<_> = with(Decision::Approve).collect();
        let circumstances = Circumstances {
            fate: self.fate,
            is_fresh: self.is_fresh,
            is_judged: self.is_judged,
            has_denials: self.has_denials,
            approvals: approvals.iter().filter(|it| it.counts).count(),
            approvals_needed: self.approvals_needed.unwrap_or(0),
        };
        StoredPlan {
            status: PlanStatus::of(&circumstances),
            is_judged: self.is_judged || !self.is_open(),
            protected: self.approvals_needed.is_some(),
            approvals_needed: circumstances.approvals_needed,
            rejection: with(Decision::Reject).next(),
            approvals,
            id: self.id,
            project: self.project,
            workspace: self.workspace,
            base_version: self.base_version,
            created_at: self.created_at,
            expires_at: self.expires_at,
            has_file: self.has_file,
            author: self.author,
            author_name: self.author_name,
            ci: self.ci,
            commit: self.commit,
            client_version: self.client_version,
            summary: self.summary,
            run: self.run,
        }
    }
}

/// Newest first.
async fn select(
    db: &mut PgConnection,
    visibility: &Visibility,
    wanted: &PlanSelection,
    limit: i64,
) -> Result<Vec<PlanRow>> {
    let projects = visibility.projects();
    let patterns = visibility.patterns();
    let is_fateless = |status: &PlanStatus| status.is_open() || *status == PlanStatus::Stale;
    let query = sqlx::query_scalar!(
        r#"SELECT to_jsonb(r) AS "row!: Json<PlanRow>" FROM (
               SELECT p.id, p.number, w.project, w.name AS workspace, p.session, p.last_status, p.fate,
                      p.base_version, p.created_at,
                      p.expires_at, p.author, p.author_name, p.ci, p.commit, p.client_version, p.summary, p.run,
                      f.has_file, s.is_fresh, j.is_judged, p.findings @> '[{"severity": "deny"}]' AS has_denials,
                      (SELECT max(approvals) FROM protections
                       WHERE project = w.project AND w.project || '/' || w.name ~ pattern) AS approvals_needed,
                      ARRAY(SELECT to_jsonb(d) FROM plan_decisions d WHERE plan_id = p.id ORDER BY at) AS decisions
               FROM plans p JOIN workspaces w ON w.id = p.workspace_id,
               LATERAL (SELECT p.expires_at > now() AND EXISTS (SELECT FROM plan_parts WHERE plan_id = p.id) AS has_file) f,
               LATERAL (SELECT (coalesce(w.head, 0), w.last_version) = (p.base_version, p.last_version)
                               AND f.has_file AS is_fresh) s,
               LATERAL (SELECT p.judged_under = ARRAY(
                   SELECT id FROM protections WHERE project = w.project AND w.project || '/' || w.name ~ pattern
                   UNION ALL
                   SELECT id FROM policies WHERE project = w.project AND w.project || '/' || w.name ~ pattern
                   ORDER BY id
               ) AS is_judged) j
               WHERE may_see($1, $2, w.project, w.name) AND ($3::text IS NULL OR w.project = $3)
                 AND p.id BETWEEN $4 AND $11 AND ($5::bigint IS NULL OR p.number < $5)
                 AND ($6::text IS NULL OR starts_with(p.commit, $6) OR starts_with(p.ci->>'commit', $6))
                 AND ($7::text IS NULL OR p.fate = $7)
                 AND ($8::bool IS NULL OR p.fate IS NULL AND s.is_fresh = $8 AND (NOT $8 OR p.expires_at > now()))
                 AND (NOT $9 OR NOT j.is_judged)
               ORDER BY p.number DESC LIMIT $10
           ) r"#,
        projects.as_deref(),
        &patterns,
        wanted.project,
        // A range, which uses the index even in a query plan that is cached for all parameters alike.
        wanted.id.unwrap_or(Uuid::nil()),
        wanted.before,
        wanted.commit,
        wanted.status.filter(|it| !is_fateless(it)) as _,
        wanted.status.filter(is_fateless).map(PlanStatus::is_open),
        wanted.only_unjudged,
        limit,
        wanted.id.unwrap_or(Uuid::max()),
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| row.0).collect())
}

impl Store {
    pub async fn plans(&self, visibility: &Visibility, wanted: &PlanSelection, limit: i64) -> Result<Vec<PlanRow>> {
        select(&mut *self.begin_search().await?, visibility, wanted, limit).await
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    pub async fn plan(&mut self, id: Uuid) -> Result<PlanRow> {
        let permit = self.permit;
        let wanted = PlanSelection { id: Some(id), ..PlanSelection::default() };
        let found = select(self.db().await?, &permit.visibility(), &wanted, 1).await?.pop();
        found.ok_or_else(|| {
            Error::not_found(format!(
                "{} has no plan {id}. `statehouse plan list` shows each with its workspace.",
                permit.target()
            ))
        })
    }

    pub async fn plan_outline_size(&mut self, id: Uuid) -> Result<usize> {
        let query = sqlx::query_scalar!(
            r#"SELECT octet_length(outline) AS "size!" FROM plans WHERE workspace_id = $1 AND id = $2"#,
            self.status.id,
            id,
        );
        Ok(query.fetch_one(self.db().await?).await? as usize)
    }

    /// Its outline as JSON, and its findings without their messages.
    pub async fn plan_record(&mut self, id: Uuid) -> Result<(String, Vec<PlanFinding>)> {
        let query = sqlx::query!(
            r#"SELECT outline, findings AS "findings: Json<Vec<PlanFinding>>"
               FROM plans WHERE workspace_id = $1 AND id = $2"#,
            self.status.id,
            id,
        );
        let row = query.fetch_one(self.db().await?).await?;
        Ok((row.outline, row.findings.0))
    }
}
