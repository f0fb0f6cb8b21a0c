//! Issuing, listing and revoking tokens.

use std::time::Duration;

use uuid::Uuid;

use crate::{
    api::{
        oauth::ExchangedToken,
        page::{Page, Paging},
        token::{IssuedToken, NewToken, Revoked, Token},
    },
    authn::new_token,
    authz::{Administer, Delegate, ProjectPermit, ServerPermit},
    codec::sha256,
    domain::{
        error::{Code, Error, Pointing, Result},
        glob::{pattern_warning, workspace_pattern},
        right::check_approver,
        text::check_line,
    },
    service::App,
    store::TokenDraft,
};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(90 * 86_400);

pub fn default_lifetime(app: &App) -> Duration {
    DEFAULT_LIFETIME.min(app.limits().max_token_lifetime)
}

pub async fn create(app: &App, permit: &ProjectPermit<Delegate>, mut request: NewToken) -> Result<IssuedToken> {
    check_line(Code::InvalidRequest, "name", &request.name, 100).at("name")?;
    if request.name.trim().is_empty() {
        return Err(Error::invalid("name is empty. Say what the token is for.")).at("name");
    }
    request.workspaces = request.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    check_approver(request.role, request.approver).at("approver")?;
    let longest = app.limits().max_token_lifetime;
    let lifetime = request.expires_in.map_or(default_lifetime(app), Duration::from_secs);
    if lifetime.is_zero() || lifetime > longest {
        let longest = longest.as_secs();
        return Err(Error::invalid(format!("expires_in must be from 1 to {longest} seconds (max_token_lifetime).")))
            .at("expires_in");
    }

    let id = Uuid::new_v4();
    let token = new_token();
    // Names may repeat; the end of the ID keeps two tokens from being one principal.
    let principal = format!("token:{}/{}#{}", permit.project(), request.name, hex::encode(&id.as_bytes()[10..]));
    let warnings = Vec::from_iter(pattern_warning(permit.project(), request.workspaces.as_deref()));
    let draft = TokenDraft { id, sha256: sha256(token.as_bytes()), principal, lifetime, request };
    Ok(IssuedToken { token, warnings, details: app.store.insert_token(permit, draft).await? })
}

pub async fn list(app: &App, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Token>> {
    app.store.tokens(permit, paging).await
}

pub async fn revoke(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<Revoked> {
    app.store.revoke_token(permit, id).await
}

pub async fn revoke_by_creator(app: &App, permit: &ProjectPermit<Administer>, creator: &str) -> Result<Revoked> {
    app.store.revoke_tokens_by(permit, creator).await
}

pub async fn revoke_everywhere(app: &App, permit: &ServerPermit, creator: &str) -> Result<Revoked> {
    app.store.revoke_tokens_everywhere_by(permit, creator).await
}

pub async fn list_exchanged(app: &App, permit: &ServerPermit, paging: &Paging) -> Result<Page<ExchangedToken>> {
    app.store.exchanged_tokens(permit, paging).await
}

pub async fn revoke_exchanged(app: &App, permit: &ServerPermit, id: Uuid) -> Result<()> {
    app.store.revoke_exchanged(permit, id).await
}
