//! A project's grants.

use uuid::Uuid;

use crate::{
    api::{
        grant::{AddedGrant, Grant, NewGrant, RemovedGrant},
        page::{Page, Paging},
    },
    authz::{Administer, Delegate, ProjectPermit},
    domain::{
        claims::CERTIFICATE_ISSUER,
        error::{Error, Result},
        glob::workspace_pattern,
        right::check_approver,
        text::excerpt,
    },
    service::App,
};

pub async fn create(app: &App, permit: &ProjectPermit<Delegate>, mut new: NewGrant) -> Result<AddedGrant> {
    let configured = app.authenticator.issuers.iter().map(|issuer| issuer.config.name.as_str());
    let known: Vec<_> = configured.chain([CERTIFICATE_ISSUER]).collect();
    if !known.contains(&new.issuer.as_str()) {
        let name = excerpt(&new.issuer, 80);
        let known = known.join(", ");
        return Err(Error::invalid(format!("There is no issuer named \"{name}\". This server has: {known}.")));
    }
    check_approver(new.role, new.approver)?;
    new.claims = new.claims.checked()?;
    new.workspaces = new.workspaces.as_deref().map(workspace_pattern).transpose()?;
    app.store.insert_grant(permit, &new).await
}

pub async fn list(app: &App, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Grant>> {
    app.store.grants(permit, paging).await
}

pub async fn remove(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<RemovedGrant> {
    app.store.delete_grant(permit, id).await
}
