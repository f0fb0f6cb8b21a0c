//! A project's tokens and grants.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::Redirect,
    routing::{get, post},
};
use serde::Deserialize;

use super::{
    frame::{Frame, PageResult, Pager},
    input::Input,
    overview::ProjectHeader,
    show::Time,
};
use crate::{
    api::{
        grant::{Grant, NewGrant},
        token::{IssuedToken, NewToken, Token},
    },
    authz::{Administer, Delegate, ProjectPermit},
    domain::{
        claims::{CERTIFICATE_ISSUER, Conditions},
        error::{Error, Result},
        names::ProjectName,
        role::Role,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::identity::{grants, tokens},
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/tokens", get(list_tokens).post(create_token))
        .route("/tokens/{id}/revoke", post(revoke_token))
        .route("/grants", get(list_grants).post(create_grant))
        .route("/grants/{id}/remove", post(remove_grant))
}

pub fn back_to(project: &ProjectName, tab: &str, done: &str) -> Result<Redirect> {
    Ok(Redirect::to(&format!("/ui/projects/{project}/{tab}?done={done}")))
}

/// A secret that is shown once. It is the answer to a post, and never has an address.
#[derive(Template)]
#[template(path = "secret.html")]
pub struct Secret {
    pub header: ProjectHeader,
    pub title: &'static str,
    pub advice: &'static str,
    pub secret: String,
    pub warnings: Vec<String>,
    pub tab: &'static str,
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    pager: Pager,
    tokens: Vec<Token>,
}

fn ending(token: &Token) -> Option<&'static str> {
    token.revoked_at.map(|_| "revoked").or((token.expires_at <= chrono::Utc::now()).then_some("expired"))
}

async fn list_tokens(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Administer>) -> PageResult {
    let page = tokens::list(&app, &permit, &frame.paging(100)).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    frame.page("Tokens", Tokens { frame: &frame, header, pager: frame.pager(&page), tokens: page.items })
}

async fn create_token(
    State(app): State<Shared>,
    frame: Frame,
    permit: ProjectPermit<Delegate>,
    Input(new): Input<NewToken>,
) -> PageResult {
    let IssuedToken { token: secret, warnings, .. } = tokens::create(&app, &permit, new).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    let advice = "Give it to runs as TF_HTTP_PASSWORD, and to the command line as STATEHOUSE_TOKEN.";
    frame.page("New token", Secret { header, title: "The new token", advice, secret, warnings, tab: "tokens" })
}

async fn revoke_token(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Redirect> {
    tokens::revoke(&app, &permit, id).await?;
    back_to(permit.project(), "tokens", "save")
}

#[derive(Template)]
#[template(path = "grants.html")]
struct Grants<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    issuers: Vec<&'a str>,
    pager: Pager,
    grants: Vec<Grant>,
}

async fn list_grants(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Administer>) -> PageResult {
    let page = grants::list(&app, &permit, &frame.paging(100)).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    let issuers = app.authenticator.issuers.iter().map(|it| &*it.config.name).chain([CERTIFICATE_ISSUER]).collect();
    frame.page("Grants", Grants { frame: &frame, header, issuers, pager: frame.pager(&page), grants: page.items })
}

#[derive(Deserialize)]
struct GrantForm {
    issuer: String,
    /// `CLAIM=GLOB`, one to a line.
    #[serde(default)]
    claims: String,
    role: Role,
    workspaces: Option<String>,
    #[serde(default)]
    sensitive_outputs: bool,
    #[serde(default)]
    auditor: bool,
    #[serde(default)]
    approver: bool,
}

async fn create_grant(
    State(app): State<Shared>,
    permit: ProjectPermit<Delegate>,
    Input(form): Input<GrantForm>,
) -> Result<Redirect> {
    let mut conditions = BTreeMap::new();
    for line in form.claims.lines().filter(|line| !line.trim().is_empty()) {
        let (claim, glob) = line
            .split_once('=')
            .ok_or_else(|| Error::invalid("Write each condition as CLAIM=GLOB, on a line of its own."))?;
        if conditions.insert(claim.trim().to_owned(), glob.trim().to_owned()).is_some() {
            return Err(Error::invalid("There are two conditions on one claim. Add two grants to allow either."));
        }
    }
    let GrantForm { issuer, role, workspaces, sensitive_outputs, auditor, approver, .. } = form;
    grants::create(
        &app,
        &permit,
        NewGrant { issuer, claims: Conditions(conditions), role, workspaces, sensitive_outputs, auditor, approver },
    )
    .await?;
    back_to(permit.project(), "grants", "save")
}

async fn remove_grant(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(IdPath { id }): Path<IdPath>,
) -> Result<Redirect> {
    grants::remove(&app, &permit, id).await?;
    back_to(permit.project(), "grants", "remove")
}
