//! What surrounds every page, and what every page knows of its request.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{Extensions, request::Parts},
    response::Html,
};

use super::{
    fields::FormFields,
    form::{Form, Refusal},
    pager::{Pager, address},
    receipt::Receipt,
};
use crate::{
    api::page::{Page, Paging},
    authz::Principal,
    domain::error::{Error, Result},
    http::shared::Shared,
};

/// The hidden fields of every post: its sign-in's token, what tells one loading of its page from another, and that page.
pub const CSRF: &str = "csrf";
pub const ONCE: &str = "_once";
pub const PAGE: &str = "_page";
/// In the address that a post leads to.
pub const DONE: &str = "done";
pub const REPEATED: &str = "repeated";

#[derive(Clone)]
pub struct Frame {
    pub principal: Principal,
    pub csrf: String,
    pub site_url: String,
    pub path: String,
    pub fields: FormFields,
    /// The address of the page that is shown. For a post, the one that its form was on.
    pub address: String,
    /// Whether this is a post whose preview has been checked.
    pub is_previewed: bool,
    /// The form that was sent from this page, and refused.
    pub refusal: Option<Arc<Refusal>>,
    /// The answer of the form that has just led here.
    pub done: Option<Receipt>,
    pub is_repeat: bool,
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

pub type PageResult = Result<Html<String>>;

/// No `frame` is for someone who is not signed in.
pub fn page(frame: Option<&Frame>, title: &str, body: impl Template) -> PageResult {
    let sections = frame.map(Frame::sections).unwrap_or_default();
    let body = body.render().map_err(Error::internal)?;
    Framed { title, frame, sections, body }.render().map(Html).map_err(Error::internal)
}

impl Frame {
    pub fn new(principal: Principal, csrf: String, site_url: String, path: &str, fields: FormFields) -> Self {
        Self {
            principal,
            csrf,
            site_url,
            path: path.to_owned(),
            address: address(path, &fields),
            fields,
            is_previewed: false,
            refusal: None,
            done: None,
            is_repeat: false,
        }
    }

    /// The same visit, at another address.
    pub fn at(&self, path: &str, fields: FormFields) -> Self {
        Self::new(self.principal.clone(), self.csrf.clone(), self.site_url.clone(), path, fields)
    }

    pub fn attach_to(self, request: &mut Extensions) {
        request.insert(self.principal.clone());
        request.insert(self);
    }

    pub fn page(&self, title: &str, body: impl Template) -> PageResult {
        page(Some(self), title, body)
    }

    fn sections(&self) -> Vec<NavLink> {
        let audit = self.principal.audit(None).is_ok().then_some(("/ui/audit", "Audit"));
        let open = [
            ("/ui", "Overview"),
            ("/ui/changes", "Changes"),
            ("/ui/plans", "Plans"),
            ("/ui/search", "Search"),
            ("/ui/graph", "Dependencies"),
        ];
        let all = open.into_iter().chain(audit).chain([("/ui/api", "API")]);
        all.map(|(href, label)| self.link(href.to_owned(), label)).collect()
    }

    pub fn link(&self, href: String, label: &str) -> NavLink {
        NavLink { is_current: self.path == href.split('?').next().unwrap_or_default(), href, label: label.to_owned() }
    }

    /// This page's address with one field changed, or with an empty `value` removed.
    pub fn with(&self, name: &str, value: &str) -> String {
        address(&self.path, &self.fields.clone().with(name, value))
    }

    pub fn paging(&self, limit: u32) -> Paging {
        Paging { limit: Some(limit), cursor: self.fields.optional("cursor").map(str::to_owned) }
    }

    pub fn pager<T>(&self, page: &Page<T>) -> Pager {
        Pager::new(&self.path, &self.fields, page)
    }

    fn form_for(&self, action: &str, hidden: Vec<(&'static str, String)>) -> Form {
        let is_post = !hidden.is_empty();
        let refusal = self.refusal.clone().filter(|it| it.action == action && it.is_post == is_post);
        let values = refusal.as_ref().map(|it| it.fields.clone()).unwrap_or_default();
        Form { action: action.to_owned(), hidden, values, refusal }
    }

    /// A form that posts to `action`.
    pub fn form(&self, action: impl AsRef<str>) -> Form {
        let once = uuid::Uuid::new_v4().simple().to_string();
        let hidden = vec![(CSRF, self.csrf.clone()), (ONCE, once), (PAGE, self.address.clone())];
        self.form_for(action.as_ref(), hidden)
    }

    /// A form that loads this page with other fields in its address.
    pub fn filter(&self) -> Form {
        self.form_for(&self.path, Vec::new()).starting_with(self.fields.clone())
    }

    /// A refused post whose form the page no longer has, with the reason that was typed into it.
    fn unshown_refusal(&self) -> Option<(&str, Option<&str>)> {
        let refusal = self.refusal.as_ref().filter(|it| it.is_post)?;
        Some((refusal.take_message()?, refusal.fields.optional("reason")))
    }
}

impl FromRequestParts<Shared> for Frame {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(|| Error::internal("a page has no gate"))
    }
}
