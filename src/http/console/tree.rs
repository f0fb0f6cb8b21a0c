//! Workspaces as a tree of projects and of the folders in their names.

use askama::Template;

use super::{
    frame::Frame,
    pager::Pager,
    show::{Badges, Text, Time, workspace_page},
};
use crate::{
    api::workspace::{WorkspaceFilter, WorkspaceInfo},
    authz::Browse,
    domain::error::{Pointing, Result},
    service::{App, estate},
};

/// The tree in reading order, since a template cannot recurse.
enum Step {
    Enter(String),
    Leave,
    Workspace(String, Box<WorkspaceInfo>),
}

#[derive(Template)]
#[template(path = "parts/tree.html")]
pub struct Tree {
    steps: Vec<Step>,
    is_filtered: bool,
    pager: Pager,
}

impl Tree {
    pub async fn load(app: &App, frame: &Frame, project: Option<&str>) -> Result<Self> {
        let filter = WorkspaceFilter {
            project: project.map(str::to_owned),
            search: frame.fields.optional("search").map(str::to_owned),
            finds_projects: true,
            tag: frame.fields.optional("tag").map(str::to_owned),
            deleted: Some(frame.fields.get("deleted") == "true"),
            ..WorkspaceFilter::default()
        };
        filter.tags().at("tag")?;
        let page =
            estate::visible_workspaces(app, &frame.principal.visibility::<Browse>()?, &filter, &frame.paging(200))
                .await?;
        let pager = frame.pager(&page);
        let mut steps = Vec::new();
        let mut open = Vec::<String>::new();
        for workspace in page.items {
            let root = project.is_none().then_some(workspace.project.as_str());
            let mut folders: Vec<_> = root.into_iter().chain(workspace.name.split('/')).map(str::to_owned).collect();
            let name = folders.pop().unwrap_or_default();
            let shared = open.iter().zip(&folders).take_while(|(a, b)| a == b).count();
            steps.extend(open[shared..].iter().map(|_| Step::Leave));
            steps.extend(folders[shared..].iter().cloned().map(Step::Enter));
            steps.push(Step::Workspace(name, workspace.into()));
            open = folders;
        }
        steps.extend(open.iter().map(|_| Step::Leave));
        Ok(Self { steps, is_filtered: !frame.fields.is_empty(), pager })
    }

    /// Whether there is nothing to find, as opposed to nothing found.
    pub fn is_bare(&self) -> bool {
        self.steps.is_empty() && !self.is_filtered
    }
}
