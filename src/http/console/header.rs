//! The top of each page of a workspace, and of a project.

use askama::Template;

use super::{
    frame::{Frame, NavLink},
    receipt::Receipt,
    show::{Badges, Text, workspace_page},
};
use crate::{
    api::workspace::WorkspaceInfo,
    authz::Permit,
    domain::{
        error::Result,
        names::{ProjectName, Target},
        role::Role,
    },
    service::{
        App,
        estate::{self, Obstacles},
    },
};

#[derive(Template)]
#[template(path = "parts/workspace.html")]
pub struct Header {
    pub target: Target,
    pub info: WorkspaceInfo,
    pub obstacles: Obstacles,
    pub href: String,
    pub is_admin: bool,
    pub is_reader: bool,
    tabs: Vec<NavLink>,
}

impl Header {
    pub async fn load<A>(app: &App, frame: &Frame, permit: &Permit<A>) -> Result<Self> {
        let info = estate::describe(app, permit).await?;
        let href = workspace_page(&info.project, &info.name);
        let tabs = [
            ("", "History"),
            ("/plans", "Plans"),
            ("/resources", "Resources"),
            ("/outputs", "Outputs"),
            ("/drift", "Drift"),
            ("/refused", "Refused"),
        ];
        let mut tabs: Vec<_> =
            tabs.into_iter().map(|(path, label)| frame.link(format!("{href}{path}"), label)).collect();
        if frame.principal.audit(None).is_ok_and(|audit| audit.covers(permit.target())) {
            tabs.push(
                frame.link(format!("/ui/audit?project={}&workspace={}", info.project, info.name.encoded()), "Audit"),
            );
        }
        Ok(Self {
            target: permit.target().clone(),
            info,
            obstacles: estate::obstacles(app, permit).await?,
            href,
            is_admin: permit.has(Role::Admin),
            is_reader: permit.has(Role::Reader),
            tabs,
        })
    }

    pub fn title(&self, page: &str) -> String {
        format!("{page} · {}", self.target)
    }

    /// Whether the visitor may roll back, merge, promote, move or restore, and no lock would refuse it.
    pub fn may_repair(&self) -> bool {
        self.is_admin && self.obstacles.to_repair.is_none()
    }
}

#[derive(Template)]
#[template(path = "parts/project.html")]
pub struct ProjectHeader {
    pub name: String,
    pub href: String,
    pub tabs: Vec<NavLink>,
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

pub fn back_to(project: &ProjectName, tab: &str, said: impl Into<String>) -> Receipt {
    Receipt::new(format!("/ui/projects/{project}/{tab}"), said)
}
