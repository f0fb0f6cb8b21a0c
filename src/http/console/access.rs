//! A project's tokens and grants.

use std::{collections::BTreeMap, time::Duration};

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use serde::Deserialize;

use super::{
    fields::FormFields,
    form::Form,
    frame::{Frame, PageResult},
    header::{ProjectHeader, back_to},
    input::Input,
    pager::Pager,
    receipt::{Acted, Receipt},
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
        error::{Error, Pointing},
        role::Role,
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        App,
        identity::{grants, tokens},
    },
};

const DAY: u64 = 86_400;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/tokens", get(list_tokens).post(create_token))
        .route("/tokens/{id}/revoke", post(revoke_token))
        .route("/grants", get(list_grants).post(create_grant))
        .route("/grants/{id}/remove", post(remove_grant))
}

fn least_role() -> FormFields {
    FormFields::default().with("role", &Role::Viewer.to_string())
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    form: Form,
    lifetimes: Vec<(u64, String)>,
    pager: Pager,
    tokens: Vec<Token>,
}

fn ending(token: &Token) -> Option<&'static str> {
    token.revoked_at.map(|_| "revoked").or((token.expires_at <= chrono::Utc::now()).then_some("expired"))
}

/// In seconds and in words. The longest is the server's limit.
fn lifetimes(app: &App) -> Vec<(u64, String)> {
    let longest = app.limits().max_token_lifetime.as_secs();
    let words = |seconds: u64| match (seconds / DAY, seconds % DAY) {
        (1, 0) => "1 day".to_owned(),
        (days, 0) => format!("{days} days"),
        _ => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    };
    let shorter = [1, 30, 90, 365].into_iter().map(|days| days * DAY).filter(|seconds| *seconds < longest);
    shorter.chain([longest]).map(|seconds| (seconds, words(seconds))).collect()
}

async fn list_tokens(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Administer>) -> PageResult {
    let page = tokens::list(&app, &permit, &frame.paging(100)).await?;
    let usual = least_role().with("expires_in", &tokens::default_lifetime(&app).as_secs().to_string());
    let body = Tokens {
        frame: &frame,
        header: ProjectHeader::new(&frame, permit.project()),
        form: frame.form(&frame.path).starting_with(usual),
        lifetimes: lifetimes(&app),
        pager: frame.pager(&page),
        tokens: page.items,
    };
    frame.page("Tokens", body)
}

async fn create_token(
    State(app): State<Shared>,
    permit: ProjectPermit<Delegate>,
    Input(new): Input<NewToken>,
) -> Acted {
    let IssuedToken { token, warnings, .. } = tokens::create(&app, &permit, new).await?;
    let said = "Copy the new token now: it is not shown later. Give it to runs as TF_HTTP_PASSWORD, and to the \
                command line as STATEHOUSE_TOKEN.";
    Ok(Receipt { secret: Some(token), warnings, ..back_to(permit.project(), "tokens", said) })
}

async fn revoke_token(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(IdPath { id }): Path<IdPath>,
) -> Acted {
    tokens::revoke(&app, &permit, id).await?;
    Ok(back_to(permit.project(), "tokens", "Revoked."))
}

#[derive(Template)]
#[template(path = "grants.html")]
struct Grants<'a> {
    frame: &'a Frame,
    header: ProjectHeader,
    form: Form,
    issuers: Vec<&'a str>,
    pager: Pager,
    grants: Vec<Grant>,
}

async fn list_grants(State(app): State<Shared>, frame: Frame, permit: ProjectPermit<Administer>) -> PageResult {
    let page = grants::list(&app, &permit, &frame.paging(100)).await?;
    let header = ProjectHeader::new(&frame, permit.project());
    let form = frame.form(&frame.path).starting_with(least_role());
    let issuers = app.authenticator.issuers.iter().map(|it| &*it.config.name).chain([CERTIFICATE_ISSUER]).collect();
    frame.page("Grants", Grants { frame: &frame, header, form, issuers, pager: frame.pager(&page), grants: page.items })
}

#[derive(Deserialize)]
struct GrantForm {
    issuer: String,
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
    frame: Frame,
    permit: ProjectPermit<Delegate>,
    Input(form): Input<GrantForm>,
) -> Acted {
    let mut conditions = BTreeMap::new();
    for line in frame.fields.lines("claims") {
        let Some((claim, glob)) = line.split_once('=') else {
            return Err(Error::invalid("Write each condition as CLAIM=GLOB, on a line of its own.")).at("claims");
        };
        if conditions.insert(claim.trim().to_owned(), glob.trim().to_owned()).is_some() {
            let detail = "There are two conditions on one claim. Add two grants to allow either.";
            return Err(Error::invalid(detail)).at("claims");
        }
    }
    let GrantForm { issuer, role, workspaces, sensitive_outputs, auditor, approver } = form;
    let new =
        NewGrant { issuer, claims: Conditions(conditions), role, workspaces, sensitive_outputs, auditor, approver };
    let added = grants::create(&app, &permit, new).await?;
    Ok(back_to(permit.project(), "grants", if added.existed { "The same grant is there already." } else { "Saved." }))
}

async fn remove_grant(
    State(app): State<Shared>,
    permit: ProjectPermit<Administer>,
    Path(IdPath { id }): Path<IdPath>,
) -> Acted {
    grants::remove(&app, &permit, id).await?;
    Ok(back_to(permit.project(), "grants", "Removed."))
}
