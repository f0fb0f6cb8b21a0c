//! The project and the workspace that an audit entry or a log line is about.

use super::names::{ProjectName, Target, WorkspaceName};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub project: Option<ProjectName>,
    pub workspace: Option<WorkspaceName>,
}

impl From<&Target> for Scope {
    fn from(target: &Target) -> Self {
        Self { project: Some(target.project.clone()), workspace: Some(target.workspace.clone()) }
    }
}
