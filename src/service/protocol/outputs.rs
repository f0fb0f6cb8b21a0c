//! Outputs, for those who may not see the rest of a state.

use bytes::Bytes;
use serde_json::json;

use super::read::head_of;
use crate::{
    authz::OutputsPermit,
    domain::{error::Result, event::Event},
    engine::contents,
    service::App,
    tfstate::outputs,
};

/// A state that holds nothing else, for `terraform_remote_state`.
pub async fn as_state(app: &App, permit: &OutputsPermit) -> Result<Bytes> {
    let with_sensitive = permit.with_sensitive();
    let size = head_of(&app.store.patiently(|| app.store.view(permit.workspace())).await?)?.size;
    let reservation = app.engine.budget.reserve(size).await?;
    let attempt = || async {
        let mut workspace = app.store.view(permit.workspace()).await?;
        let head = head_of(&workspace)?;
        let content = contents::load(&app.engine, &mut workspace, head).await?;
        let text =
            app.engine.workers.run(head.size, move || outputs::alone(content.document()?, with_sensitive)).await?;
        workspace
            .audit(Event::new("outputs.read", json!({ "version": head.version, "sensitive": with_sensitive })))
            .await?;
        Ok(text)
    };
    Ok(reservation.attach(app.store.patiently_for_size(size, attempt).await?.into()))
}
