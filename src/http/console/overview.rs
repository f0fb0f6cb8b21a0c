//! The front page, and a project's.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::Redirect,
    routing::{get, post},
};

use super::{
    cards,
    estate::SharedObjects,
    frame::{Frame, NavLink, PageResult},
    input::Input,
    show::{Badges, Number, Time, workspace_page},
    tree::Tree,
};
use crate::{
    api::{
        backend_block,
        page::{MAX_LIMIT, Page, Paging},
        project::{NewProject, Project},
        workspace::{WorkspaceFilter, WorkspaceInfo},
    },
    authz::{Browse, ProjectPermit, ServerPermit, Write},
    domain::{
        error::Result,
        names::{ProjectName, Target},
    },
    http::shared::Shared,
    service::{
        estate::{self, projects},
        identity,
    },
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
    attention: Page<WorkspaceInfo>,
    shared: SharedObjects,
    projects: Vec<Project>,
    /// Why there are no projects to see.
    notes: Vec<String>,
    tree: Tree,
}

async fn overview(State(app): State<Shared>, frame: Frame) -> PageResult {
    let visibility = frame.principal.visibility::<Browse>()?;
    let filter = WorkspaceFilter { attention: Some(true), ..WorkspaceFilter::default() };
    let projects = projects::list(&app, &visibility, &Paging::first(MAX_LIMIT)).await?.items;
    let page = Overview {
        frame: &frame,
        attention: estate::visible_workspaces(&app, &visibility, &filter, &Paging::first(50)).await?,
        shared: SharedObjects { page: estate::shared_objects(&app, &frame.principal, None, &Paging::first(5)).await? },
        notes: if projects.is_empty() { identity::whoami(&app, &frame.principal).await?.notes } else { Vec::new() },
        projects,
        tree: Tree::load(&app, &frame, None).await?,
    };
    frame.page("Overview", page)
}

async fn create(State(app): State<Shared>, permit: ServerPermit, Input(new): Input<NewProject>) -> Result<Redirect> {
    let project = projects::create(&app, &permit, &new.name.parse()?).await?;
    Ok(Redirect::to(&format!("/ui/projects/{}", project.name)))
}

/// The top of each of a project's pages.
#[derive(Template)]
#[template(path = "parts/project.html")]
pub struct ProjectHeader {
    pub name: String,
    pub href: String,
    tabs: Vec<NavLink>,
}

impl ProjectHeader {
    pub fn new(frame: &Frame, project: &ProjectName) -> Self {
        let href = format!("/ui/projects/{project}");
        let tabs = [
            ("", "Workspaces"),
            ("/tokens", "Tokens"),
            ("/grants", "Grants"),
            ("/protections", "Protections"),
            ("/policies", "Policies"),
            ("/freeze", "Freeze"),
            ("/secrets", "Secrets"),
            ("/webhooks", "Webhooks"),
            ("/settings", "Settings"),
        ];
        let tabs = tabs.into_iter().filter(|_| frame.principal.administer_project(project).is_ok());
        Self {
            name: project.to_string(),
            tabs: tabs.map(|(path, label)| frame.link(format!("{href}{path}"), label)).collect(),
            href,
        }
    }
}

#[derive(Template)]
#[template(path = "project.html")]
struct ProjectPage<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    tree: Tree,
    blocks: Vec<(&'static str, String)>,
    may_create: bool,
}

async fn project(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Browse>) -> PageResult {
    let name = projects::read(&app, &permit).await?.name;
    let blocks = backend_block::choices(&frame.site_url, &Target::new(&name, "demo")?);
    let may_create = frame.principal.visibility::<Write>()?.projects().is_none_or(|projects| projects.contains(&name));
    let tree = Tree::load(&app, &frame, Some(&name)).await?;
    frame.page(
        &name,
        ProjectPage { frame: &frame, header: ProjectHeader::new(&frame, permit.project()), tree, blocks, may_create },
    )
}
