//! The front page, and a project's.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};

use super::{
    attention::Matters,
    cards,
    first_apply::FirstApply,
    frame::{Frame, PageResult},
    header::ProjectHeader,
    input::Input,
    receipt::{Acted, Receipt},
    tree::Tree,
};
use crate::{
    api::{
        page::{MAX_LIMIT, Page, Paging},
        project::{NewProject, Project},
    },
    authz::{Browse, ProjectPermit, ServerPermit, Write},
    domain::error::Pointing,
    http::shared::Shared,
    service::{estate::projects, identity},
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/ui", get(overview))
        .route("/ui/projects", post(create))
        .route("/ui/projects/{project}", get(project))
        .route("/ui/projects/{project}/workspaces", post(cards::create))
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    frame: &'a Frame,
    /// None while the visitor looks for a workspace, which must then be in sight.
    attention: Option<Vec<Matters>>,
    projects: Page<Project>,
    /// Why there are no projects to see.
    notes: Vec<String>,
    first_apply: Option<FirstApply>,
    tree: Tree,
}

async fn overview(State(app): State<Shared>, frame: Frame) -> PageResult {
    let projects = projects::list(&app, &frame.principal.visibility::<Browse>()?, &Paging::first(MAX_LIMIT)).await?;
    let names: Vec<_> = projects.items.iter().map(|it| it.name.as_str()).collect();
    let tree = Tree::load(&app, &frame, None).await?;
    let page = Overview {
        frame: &frame,
        attention: if frame.fields.is_empty() { Some(Matters::of_each_kind(&app, &frame).await?) } else { None },
        notes: if names.is_empty() { identity::whoami(&app, &frame.principal).await?.notes } else { Vec::new() },
        first_apply: FirstApply::new(&frame, &names).filter(|_| tree.is_bare()),
        projects,
        tree,
    };
    frame.page("Overview", page)
}

async fn create(State(app): State<Shared>, permit: ServerPermit, Input(new): Input<NewProject>) -> Acted {
    let project = async { projects::create(&app, &permit, &new.name.parse()?).await }.await.at("name")?;
    Ok(Receipt::new(format!("/ui/projects/{}", project.name), "The project exists."))
}

#[derive(Template)]
#[template(path = "project.html")]
struct ProjectPage<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    tree: Tree,
    first_apply: Option<FirstApply>,
    may_create: bool,
}

async fn project(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Browse>) -> PageResult {
    let name = projects::read(&app, &permit).await?.name;
    let may_create = frame.principal.visibility::<Write>()?.projects().is_none_or(|projects| projects.contains(&name));
    let tree = Tree::load(&app, &frame, Some(&name)).await?;
    let first_apply = FirstApply::new(&frame, &[&name]).filter(|_| tree.is_bare());
    let header = ProjectHeader::new(&frame, permit.project());
    frame.page(&name, ProjectPage { frame: &frame, header, tree, first_apply, may_create })
}
