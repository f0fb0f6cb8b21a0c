//! A project's protections and policies, and trying a policy on a stored plan.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Deserialize;
use uuid::Uuid;

use super::{
    access::back_to,
    frame::{Frame, PageResult},
    gate::with_body,
    input::Input,
    overview::ProjectHeader,
    show::Time,
};
use crate::{
    api::{
        page::Paging,
        review::{
            finding::{Severity, finding_lines},
            plan::{PlanFilter, StoredPlan},
            rules::{NewPolicy, NewProtection, Policy, PolicyDraft, Rules},
            wording::counts,
        },
    },
    authz::{Administer, ProjectPermit},
    domain::{
        error::{Code, Error, Result},
        glob::{matches_workspace, workspace_pattern},
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        App,
        review::{lists, reading, rules},
    },
};

type Admin = ProjectPermit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/protections", get(protections).post(add_protection))
        .route("/protections/{id}/remove", post(remove_protection))
        .route("/policies", get(policies).post(try_or_save))
        .route("/policies/{name}/{id}/remove", post(remove_policy))
}

/// What a form has led to, when its page is shown again.
#[derive(Default)]
struct Reply {
    error: Option<String>,
    warnings: Vec<String>,
    is_saved: bool,
    trial: Option<Vec<(Severity, String)>>,
}

/// A mistake in a form leaves what was typed in place.
async fn answer(outcome: Result<Reply>, page: impl AsyncFnOnce(Reply) -> PageResult) -> Result<Response> {
    match outcome {
        Ok(reply) => Ok(page(reply).await?.into_response()),
        Err(error) if matches!(error.code, Code::InvalidRequest | Code::NotFound | Code::Busy | Code::HeadMoved) => {
            let page = page(Reply { error: Some(error.detail.clone()), ..Reply::default() }).await?;
            Ok(with_body(error.into_response(), page))
        }
        Err(error) => Err(error),
    }
}

#[derive(Template)]
#[template(path = "protections.html")]
struct Protections<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    rules: Rules,
    reply: Reply,
}

impl Protections<'_> {
    fn typed(&self, field: &str) -> &str {
        if self.reply.is_saved { "" } else { self.frame.fields.get(field) }
    }
}

async fn protections_page(app: &App, frame: &Frame, permit: &Admin, reply: Reply) -> PageResult {
    let header = ProjectHeader::new(frame, permit.project());
    frame.page("Protections", Protections { frame, header, rules: rules::all(app, permit).await?, reply })
}

async fn protections(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    protections_page(&app, &frame, &permit, Reply::default()).await
}

#[derive(Deserialize)]
struct ProtectionForm {
    workspaces: String,
    approvals: i32,
    /// One to a line.
    #[serde(default)]
    keep: String,
    max_destroy: Option<i32>,
}

/// The same form again adds nothing, so its answer need not redirect, and can carry the warnings.
async fn add_protection(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let add = async {
        let ProtectionForm { workspaces, approvals, keep, max_destroy } = frame.fields.read()?;
        let keep = keep.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        let added =
            rules::add_protection(&app, &permit, NewProtection { workspaces, approvals, keep, max_destroy }).await?;
        Ok(Reply { is_saved: true, warnings: added.warnings, ..Reply::default() })
    };
    answer(add.await, async |reply| protections_page(&app, &frame, &permit, reply).await).await
}

/// The second click of two finds it removed already.
fn gone<T>(removal: Result<T>) -> Result<()> {
    removal.map(drop).or_else(|error| if error.code == Code::NotFound { Ok(()) } else { Err(error) })
}

async fn remove_protection(
    State(app): State<Shared>,
    permit: Admin,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Redirect> {
    gone(rules::remove_protection(&app, &permit, id).await)?;
    back_to(permit.project(), "protections", "remove")
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct PolicyForm {
    name: String,
    workspaces: Option<String>,
    rego: String,
    /// The policy that the form was filled from.
    editing: Option<Uuid>,
    /// `WORKSPACE ID`.
    plan: String,
    save: bool,
}

#[derive(Template)]
#[template(path = "policies.html")]
struct Policies<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    policies: Vec<Policy>,
    plans: Vec<StoredPlan>,
    form: PolicyForm,
    reply: Reply,
}

fn choice(plan: &StoredPlan) -> String {
    format!("{} {}", plan.workspace, plan.id)
}

async fn policies_page(app: &App, frame: &Frame, permit: &Admin, mut form: PolicyForm, reply: Reply) -> PageResult {
    let policies = rules::all(app, permit).await?.policies;
    if let Some(it) = policies.iter().find(|it| it.name == frame.fields.get("edit")) {
        let Policy { id, name, workspaces, rego, .. } = it.clone();
        form = PolicyForm { name, workspaces, rego, editing: Some(id), ..form };
    }
    let project = Some(permit.project().as_str());
    let mut plans =
        lists::of_all(app, &frame.principal, project, &PlanFilter::default(), &Paging::first(50)).await?.items;
    plans.retain(|plan| plan.has_file);
    let header = ProjectHeader::new(frame, permit.project());
    frame.page("Policies", Policies { frame, header, policies, plans, form, reply })
}

async fn policies(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(form): Input<PolicyForm>,
) -> PageResult {
    policies_page(&app, &frame, &permit, form, Reply::default()).await
}

async fn try_or_save(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(form): Input<PolicyForm>,
) -> Result<Response> {
    let act = async {
        let PolicyForm { name, workspaces, rego, editing, plan, save } = form.clone();
        // Browsers send a text area's lines with CRLF.
        let rego = rego.replace("\r\n", "\n") + "\n";
        let all = rules::all(&app, &permit).await?.policies;
        // The form shows only a policy's first file, so the others stay as they are.
        let modules = all.iter().find(|it| Some(it.id) == editing).map(|it| it.modules.clone()).unwrap_or_default();
        if !save {
            let unchosen = || Error::invalid("Choose a plan to try it on.");
            let (workspace, id) = plan.split_once(' ').ok_or_else(unchosen)?;
            let id = id.parse().map_err(|_| unchosen())?;
            let workspace = workspace.parse()?;
            let covered = workspaces.as_deref().map(workspace_pattern).transpose()?;
            let is_left_out = covered.is_some_and(|glob| !matches_workspace(&glob, &workspace));
            let warnings = Vec::from_iter(is_left_out.then(|| format!("Once saved, it would not cover {workspace}.")));
            let trial = reading::try_policy(&app, &permit, workspace, id, PolicyDraft { rego, modules }).await?;
            return Ok(Reply { warnings, trial: Some(finding_lines(&trial.findings)), ..Reply::default() });
        }
        match all.iter().find(|it| it.name == name) {
            Some(it) if (&it.rego, &it.workspaces) == (&rego, &workspaces) => {
                return Ok(Reply { is_saved: true, ..Reply::default() });
            }
            Some(it) if Some(it.id) != editing => {
                let detail = match editing {
                    None => "A policy of this name exists. Choose another name, or press Edit on that policy.",
                    Some(_) => {
                        "Someone has changed this policy meanwhile. Copy your text, and then press Edit to see theirs."
                    }
                };
                return Err(Error::new(Code::HeadMoved, detail));
            }
            _ => {}
        }
        let added = rules::add_policy(&app, &permit, NewPolicy { name, rego, modules, workspaces }).await?;
        Ok(Reply { is_saved: true, warnings: added.warnings, ..Reply::default() })
    };
    let outcome = act.await;
    let form = if outcome.as_ref().is_ok_and(|reply| reply.is_saved) { PolicyForm::default() } else { form };
    answer(outcome, async |reply| policies_page(&app, &frame, &permit, form, reply).await).await
}

#[derive(Deserialize)]
struct PolicyPath {
    name: String,
    id: Uuid,
}

async fn remove_policy(
    State(app): State<Shared>,
    permit: Admin,
    Path(PolicyPath { name, id }): Path<PolicyPath>,
) -> Result<Redirect> {
    gone(rules::remove_policy(&app, &permit, &name, Some(id)).await)?;
    back_to(permit.project(), "policies", "remove")
}
