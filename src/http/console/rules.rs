//! A project's protections and policies, and trying a policy on a stored plan.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use uuid::Uuid;

use super::{
    fields::FormFields,
    form::Form,
    frame::{Frame, PageResult},
    header::{ProjectHeader, back_to},
    input::Input,
    receipt::{Acted, Receipt},
    show::Time,
};
use crate::{
    api::{
        page::Paging,
        review::{
            finding::{Severity, finding_lines},
            plan::{PlanFilter, StoredPlan},
            rules::{APPROVALS, MAX_DESTROY, NewPolicy, NewProtection, Policy, PolicyDraft, Rules},
            wording::counts,
        },
    },
    authz::{Administer, ProjectPermit},
    domain::{
        error::{Code, Error, Pointing, Result},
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

#[derive(Template)]
#[template(path = "protections.html")]
struct Protections<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    form: Form,
    rules: Rules,
}

async fn protections(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    let header = ProjectHeader::new(&frame, permit.project());
    let form = frame.form(&frame.path).starting_with(FormFields::default().with("approvals", "1"));
    frame.page("Protections", Protections { frame: &frame, header, form, rules: rules::all(&app, &permit).await? })
}

async fn add_protection(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let new = NewProtection { keep: frame.fields.lines("keep"), ..frame.fields.clone().with("keep", "").read()? };
    let added = rules::add_protection(&app, &permit, new).await?;
    let said = if added.existed { "The same protection is there already." } else { "Saved." };
    Ok(Receipt { warnings: added.warnings, ..back_to(permit.project(), "protections", said) })
}

async fn remove_protection(State(app): State<Shared>, permit: Admin, Path(IdPath { id }): Path<IdPath>) -> Acted {
    rules::remove_protection(&app, &permit, id).await?;
    Ok(back_to(permit.project(), "protections", "Removed."))
}

#[derive(Default, Deserialize)]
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

struct Trial {
    findings: Vec<(Severity, String)>,
    warning: Option<String>,
}

#[derive(Template)]
#[template(path = "policies.html")]
struct Policies<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    policies: Vec<Policy>,
    plans: Vec<StoredPlan>,
    has_older_plans: bool,
    form: Form,
    trial: Option<Trial>,
}

fn choice(plan: &StoredPlan) -> String {
    format!("{} {}", plan.workspace, plan.id)
}

async fn policies_page(
    app: &App,
    frame: &Frame,
    permit: &Admin,
    mut values: FormFields,
    trial: Option<Trial>,
) -> PageResult {
    let policies = rules::all(app, permit).await?.policies;
    if let Some(it) = policies.iter().find(|it| it.name == frame.fields.get("edit")) {
        let workspaces = it.workspaces.as_deref().unwrap_or_default();
        values = values.with("name", &it.name).with("workspaces", workspaces).with("rego", &it.rego);
        values = values.with("editing", &it.id.to_string());
    }
    let project = Some(permit.project().as_str());
    let plans = lists::of_all(app, &frame.principal, project, &PlanFilter::default(), &Paging::first(50)).await?;
    let body = Policies {
        frame,
        header: ProjectHeader::new(frame, permit.project()),
        policies,
        has_older_plans: plans.next_cursor.is_some(),
        plans: plans.items.into_iter().filter(|plan| plan.has_file).collect(),
        form: frame.form(&frame.path).starting_with(values),
        trial,
    };
    frame.page("Policies", body)
}

async fn policies(State(app): State<Shared>, frame: Frame, permit: Admin) -> PageResult {
    policies_page(&app, &frame, &permit, frame.fields.only(&["plan"]), None).await
}

async fn try_out(app: &App, permit: &Admin, form: &PolicyForm, draft: PolicyDraft) -> Result<Trial> {
    let chosen = form.plan.split_once(' ').and_then(|(workspace, id)| workspace.parse().ok().zip(id.parse().ok()));
    let (workspace, id) = chosen.ok_or_else(|| Error::invalid("Choose a plan to try it on.")).at("plan")?;
    let covered = form.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    let is_left_out = covered.is_some_and(|glob| !matches_workspace(&glob, &workspace));
    let warning = is_left_out.then(|| format!("Once saved, it would not cover {workspace}."));
    let trial = reading::try_policy(app, permit, workspace, id, draft).await?;
    Ok(Trial { findings: finding_lines(&trial.findings), warning })
}

async fn try_or_save(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(form): Input<PolicyForm>,
) -> Result<Response> {
    // Browsers send a text area's lines with CRLF.
    let rego = form.rego.replace("\r\n", "\n") + "\n";
    let all = rules::all(&app, &permit).await?.policies;
    // The form shows only a policy's first file, so the others stay as they are.
    let modules = all.iter().find(|it| Some(it.id) == form.editing).map(|it| it.modules.clone()).unwrap_or_default();
    if !form.save {
        let trial = try_out(&app, &permit, &form, PolicyDraft { rego, modules }).await?;
        return Ok(policies_page(&app, &frame, &permit, frame.fields.clone(), Some(trial)).await?.into_response());
    }
    let PolicyForm { name, workspaces, editing, .. } = form;
    match all.iter().find(|it| it.name == name) {
        Some(it) if (&it.rego, &it.workspaces) == (&rego, &workspaces) => {
            return Ok(back_to(permit.project(), "policies", "The same policy is there already.").into_response());
        }
        Some(it) if Some(it.id) != editing => {
            let detail = match editing {
                None => "A policy of this name exists. Choose another name, or press Edit on that policy.",
                Some(_) => {
                    "Someone has changed this policy meanwhile. Copy your text, and then press Edit to see theirs."
                }
            };
            return Err(Error::new(Code::HeadMoved, detail)).at("name");
        }
        _ => {}
    }
    let added = rules::add_policy(&app, &permit, NewPolicy { name, rego, modules, workspaces }).await?;
    Ok(Receipt { warnings: added.warnings, ..back_to(permit.project(), "policies", "Saved.") }.into_response())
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
) -> Acted {
    rules::remove_policy(&app, &permit, &name, Some(id)).await?;
    Ok(back_to(permit.project(), "policies", "Removed."))
}
