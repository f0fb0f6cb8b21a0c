//! Objects that are managed more than once. It covers only where the caller is a reader. An answer that says which
//! instances have one identifier is audited. A count or a badge does not say that, and is not.

use super::coverage;
use crate::{
    api::{
        estate::{Owner, SharedFilter, SharedObject},
        page::{MAX_LIMIT, Page, Paging},
    },
    authz::{Administer, Permit, Principal, Read},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        names::Target,
        text::{check_line, check_reason, excerpt},
    },
    service::{App, naming::Known},
    tfstate::{address::as_clients_spell, review::outline::PlannedObject},
};

pub async fn shared_objects(
    app: &App,
    principal: &Principal,
    filter: &SharedFilter,
    paging: &Paging,
) -> Result<Page<SharedObject>> {
    let visibility = principal.visibility::<Read>()?;
    let mut page = app.store.shared_objects(&visibility, filter, paging).await?;
    if !page.items.is_empty() {
        let places = page.items.iter().flat_map(|it| &it.owners).map(|it| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSharedObjects {}).await?;
    }
    page.notes.extend(coverage::of_role(principal)?);
    page.notes.extend(coverage::of_project_filter(app, principal, filter.place().project.as_deref()).await?);
    if !filter.dismissed && app.store.has_dismissals(&visibility).await? {
        page.notes.push("Alarms that were dismissed as false are left out, unless you ask for them.".into());
    }
    page.notes.push(coverage::OF_INDEX.into());
    Ok(page)
}

/// Up to [`MAX_LIMIT`], and whether there are more.
pub async fn count_shared(app: &App, principal: &Principal, project: Option<&str>) -> Result<(usize, bool)> {
    let filter = SharedFilter { project: project.map(str::to_owned), dismissed: false };
    let page = app.store.shared_objects(&principal.visibility::<Read>()?, &filter, &Paging::first(MAX_LIMIT)).await?;
    Ok((page.items.len(), page.next_cursor.is_some()))
}

/// The addresses in this workspace whose objects have another owner.
pub async fn shared_addresses(app: &App, principal: &Principal, target: &Target) -> Result<Vec<String>> {
    let whole = [(target.project.as_str(), target.workspace.as_str(), None)];
    let owners = app.store.shared_among(&principal.visibility::<Read>()?, &whole).await?;
    Ok(owners.into_iter().map(|(it, _)| it.address).collect())
}

/// The instances that own one of these objects, in workspaces other than `own`.
pub async fn other_owners<'a>(
    app: &App,
    principal: &Principal,
    own: &Target,
    objects: &'a [PlannedObject],
) -> Result<Vec<(&'a PlannedObject, Owner)>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let owners = app.store.other_owners(&principal.visibility::<Read>()?, own, objects).await?;
    if !owners.is_empty() {
        let places = owners.iter().map(|(_, it)| (&*it.project, &*it.workspace)).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSharedObjects {}).await?;
    }
    Ok(owners)
}

/// Calls the alarm false, for one of the object's owners.
pub async fn dismiss_alarm(app: &App, permit: &Permit<Administer>, address: &str, reason: &str) -> Result<()> {
    check_reason(reason)?;
    set_dismissal(app, permit, address, Some(reason), Event::SharedDismiss { reason: reason.to_owned() }).await
}

pub async fn reinstate_alarm(app: &App, permit: &Permit<Administer>, address: &str) -> Result<()> {
    set_dismissal(app, permit, address, None, Event::SharedReinstate {}).await
}

async fn set_dismissal(
    app: &App,
    permit: &Permit<Administer>,
    address: &str,
    reason: Option<&str>,
    event: Event,
) -> Result<()> {
    check_line(Code::InvalidRequest, "address", address, 64 << 10)?;
    let mut workspace = app.store.edit(permit).await.known()?;
    if !workspace.set_dismissal(&as_clients_spell(address), reason).await? {
        let address = excerpt(address, 200);
        return Err(Error::not_found(format!("{} manages no object at {address}.", permit.target())));
    }
    workspace.commit(event).await
}
