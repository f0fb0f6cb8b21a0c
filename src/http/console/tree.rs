//! Workspaces as a tree of projects and of the folders in their names.

use askama::Template;

use super::{
    frame::{Frame, Pager},
    show::{Badges, Text, Time, workspace_page},
};
use crate::{
    api::workspace::{WorkspaceFilter, WorkspaceInfo},
    authz::Browse,
    domain::error::Result,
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
    search: String,
    tag: String,
    with_deleted: bool,
    pager: Pager,
}

impl Tree {
    pub async fn load(app: &App, frame: &Frame, project: Option<&str>) -> Result<Self> {
        let search = frame.fields.get("search").to_owned();
        let tag = frame.fields.get("tag").to_owned();
        let with_deleted = frame.fields.get("deleted") == "true";
        let filter = WorkspaceFilter {
            project: project.map(str::to_owned),
            search: Some(search.clone()),
            tag: Some(tag.clone()),
            deleted: Some(with_deleted),
            ..WorkspaceFilter::default()
        };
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
        Ok(Self { steps, search, tag, with_deleted, pager })
    }

    fn is_filtered(&self) -> bool {
        !self.search.is_empty() || !self.tag.is_empty()
    }

    /// Whether there is nothing to find, as opposed to nothing found.
    pub fn is_bare(&self) -> bool {
        self.steps.is_empty() && !self.is_filtered()
    }
}
