//! What surrounds every page, and what every page knows of its request.

use askama::Template;
use axum::{extract::FromRequestParts, http::request::Parts, response::Html};

use super::fields::FormFields;
use crate::{
    api::page::{Page, Paging},
    authz::Principal,
    domain::error::{Error, Result},
    http::shared::Shared,
};

#[derive(Clone)]
pub struct Frame {
    pub principal: Principal,
    /// Every form that posts sends it back.
    pub csrf: String,
    pub site_url: String,
    pub path: String,
    pub fields: FormFields,
}

pub struct NavLink {
    pub href: String,
    pub label: String,
    pub is_current: bool,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Framed<'a> {
    title: &'a str,
    frame: Option<&'a Frame>,
    sections: Vec<NavLink>,
    body: String,
}

/// What a list leaves out, and links to its first page and the next.
#[derive(Template)]
#[template(path = "parts/pager.html")]
pub struct Pager {
    notes: Vec<String>,
    first: Option<String>,
    next: Option<String>,
}

pub type PageResult = Result<Html<String>>;

/// No `frame` is for someone who is not signed in.
pub fn page(frame: Option<&Frame>, title: &str, body: impl Template) -> PageResult {
    let sections = frame.map(Frame::sections).unwrap_or_default();
    let body = body.render().map_err(Error::internal)?;
    Framed { title, frame, sections, body }.render().map(Html).map_err(Error::internal)
}

impl Frame {
    pub fn page(&self, title: &str, body: impl Template) -> PageResult {
        page(Some(self), title, body)
    }

    fn sections(&self) -> Vec<NavLink> {
        let audit = self.principal.audit(None).is_ok().then_some(("/ui/audit", "Audit"));
        let all =
            [("/ui", "Overview"), ("/ui/plans", "Plans"), ("/ui/search", "Search"), ("/ui/graph", "Dependencies")]
                .into_iter()
                .chain(audit);
        all.chain([("/ui/api", "API")]).map(|(href, label)| self.link(href.to_owned(), label)).collect()
    }

    pub fn link(&self, href: String, label: &str) -> NavLink {
        NavLink { is_current: self.path == href.split('?').next().unwrap_or_default(), href, label: label.to_owned() }
    }

    /// This page's address with one field changed, or with an empty `value` removed.
    pub fn with(&self, name: &str, value: &str) -> String {
        match self.fields.clone().with("done", "").with(name, value).encoded() {
            query if query.is_empty() => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }

    pub fn paging(&self, limit: u32) -> Paging {
        Paging { limit: Some(limit), cursor: self.fields.all("cursor").next().map(str::to_owned) }
    }

    pub fn pager<T>(&self, page: &Page<T>) -> Pager {
        let first = self.fields.all("cursor").next().map(|_| self.with("cursor", ""));
        Pager {
            notes: page.notes.clone(),
            first,
            next: page.next_cursor.as_ref().map(|cursor| self.with("cursor", cursor)),
        }
    }

    /// What the action that led here did. The address picks among fixed sentences, so no link can put words here.
    fn outcome(&self) -> Option<&'static str> {
        Some(match self.fields.get("done") {
            "rollback" => "Rolled back. Next, run a plan with the code that matches this state.",
            "merge" => "Merged. Next, run a plan with the code of both runs.",
            "move" => {
                "Moved. Next, move the code, and see that the plans of both workspaces are clean. To undo it, move the resources back."
            }
            "promote" => "Promoted. Next, run a plan with the code that matches this state.",
            "unlock" => "Unlocked. Read the next plan with care.",
            "unlock-nothing" => "That lock had ended already, so nothing was released.",
            "freeze" => "Frozen.",
            "unfreeze" => "No longer frozen.",
            "delete" => "Deleted.",
            "restore" => "Restored.",
            "create" => "The workspace exists, and holds no state yet.",
            "allow" => "Login allowed. You can close this tab, and return to the terminal.",
            "deny" => "Login denied. If the command is still waiting, stop it with Ctrl-C.",
            "approve" => "Your approval is recorded.",
            "reject" => "Rejected.",
            "revoke" => "Revoked.",
            "save" => "Saved.",
            "remove" => "Removed.",
            _ => return None,
        })
    }
}

impl FromRequestParts<Shared> for Frame {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(|| Error::internal("a page has no gate"))
    }
}
