//! Outputs, for those who may not see the rest of a state.

use bytes::Bytes;
use serde_json::json;

use super::{App, Known, contents, history::Sight, read::head_of};
use crate::{
    authz::OutputsPermit,
    domain::{error::Result, event::Event},
    tfstate::outputs::{self, OutputInfo},
};

/// A state that holds nothing else, for `terraform_remote_state`.
pub async fn as_state(app: &App, permit: &OutputsPermit) -> Result<Bytes> {
    let with_sensitive = permit.with_sensitive();
    let size = head_of(&app.store.patiently(|| app.store.view(permit.workspace())).await?)?.size;
    let reservation = app.budget.reserve(size).await?;
    let attempt = || async {
        let mut workspace = app.store.view(permit.workspace()).await?;
        let head = head_of(&workspace)?;
        let content = contents::load(app, &mut workspace, head).await?;
        let text = app.workers.run(head.size, move || outputs::alone(content.document()?, with_sensitive)).await?;
        workspace
            .audit(Event::new("outputs.read", json!({ "version": head.version, "sensitive": with_sensitive })))
            .await?;
        Ok(text)
    };
    Ok(reservation.attach(app.store.patiently_for_size(size, attempt).await?.into()))
}

/// The current state's outputs by name.
pub async fn list(app: &App, sight: &Sight) -> Result<Vec<OutputInfo>> {
    let (permit, with_values) = (sight.browse(), sight.shows_values());
    let mut workspace = app.store.view(&permit).await.known()?;
    let head = head_of(&workspace)?;
    let _reservation = contents::reserve(app, &mut workspace, head.size).await?;
    let content = contents::load(app, &mut workspace, head).await?;
    let found = app.workers.run(head.size, move || outputs::list(content.document()?, with_values)).await?;
    sight.audit(&mut workspace, Event::new("outputs.list", json!({ "version": head.version }))).await?;
    Ok(found)
}
