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
        error::{Error, Pointing, Result},
        glob::workspace_pattern,
        right::check_approver,
        text::excerpt,
    },
    service::App,
};

/// It leaves the grant as it would be stored.
pub fn check(app: &App, new: &mut NewGrant) -> Result<()> {
    let configured = app.authenticator.issuers.iter().map(|issuer| issuer.config.name.as_str());
    let known: Vec<_> = configured.chain([CERTIFICATE_ISSUER]).collect();
    if !known.contains(&new.issuer.as_str()) {
        let name = excerpt(&new.issuer, 80);
        let known = known.join(", ");
        return Err(Error::invalid(format!("There is no issuer named \"{name}\". This server has: {known}.")))
            .at("issuer");
    }
    check_approver(new.role, new.approver).at("approver")?;
    new.claims = new.claims.clone().checked().at("claims")?;
    new.workspaces = new.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    Ok(())
}

pub async fn create(app: &App, permit: &ProjectPermit<Delegate>, mut new: NewGrant) -> Result<AddedGrant> {
    check(app, &mut new)?;
    let mut edit = app.store.edit_project(permit).await?;
    let change = edit.insert_grant(&new).await;
    edit.finish(change).await
}

pub async fn list(app: &App, permit: &ProjectPermit<Administer>, paging: &Paging) -> Result<Page<Grant>> {
    app.store.grants(permit, paging).await
}

pub async fn remove(app: &App, permit: &ProjectPermit<Administer>, id: Uuid) -> Result<RemovedGrant> {
    let mut edit = app.store.edit_project(permit).await?;
    let change = edit.delete_grant(id).await;
    edit.finish(change).await
}
