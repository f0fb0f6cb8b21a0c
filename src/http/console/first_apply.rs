//! The way to a first state, for a page that has no workspace to show.

use askama::Template;

use super::frame::Frame;
use crate::{
    api::backend_block,
    authz::{Permit, Write},
    domain::names::Target,
};

#[derive(Template)]
#[template(path = "parts/first_apply.html")]
pub struct FirstApply {
    target: Target,
    /// Whether the visitor's own role lets it write there.
    may_write: bool,
    may_create_token: bool,
    blocks: Vec<(&'static str, String)>,
}

impl FirstApply {
    /// With a workspace in one of these projects that the visitor may write, if there is one.
    pub fn new(frame: &Frame, projects: &[&str]) -> Option<Self> {
        let principal = &frame.principal;
        let demo = |project: &str, glob: &str| Target::new(project, &glob.replace("**", "*").replace('*', "demo")).ok();
        let rights = principal.rights.iter().filter(|right| projects.contains(&right.project.as_str()));
        let named = rights.filter_map(|right| demo(&right.project, right.workspaces.as_deref()?));
        let all: Vec<_> = projects.iter().filter_map(|project| demo(project, "*")).chain(named).collect();
        let writable = all.iter().find(|target| principal.permit(target).is_ok_and(|_: Permit<Write>| true));
        let target = writable.or(all.first())?.clone();
        Some(Self {
            may_write: writable.is_some(),
            may_create_token: principal.delegate(&target.project).is_ok(),
            blocks: backend_block::choices(&frame.site_url, &target),
            target,
        })
    }
}
