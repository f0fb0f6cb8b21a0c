//! Outputs, for those who may not see the rest of a state.

use super::read::{load_head, no_state};
use crate::{
    authz::OutputsPermit,
    domain::{error::Result, event::Event},
    engine::Held,
    service::App,
    tfstate::outputs,
};

/// A state that holds nothing else, for `terraform_remote_state`.
pub async fn as_state(app: &App, permit: &OutputsPermit) -> Result<Held<String>> {
    let sensitive = permit.with_sensitive();
    let (mut workspace, head) = load_head(app, permit.workspace()).await?;
    let (head, content) = head.ok_or_else(|| no_state(permit.workspace()))?;
    let text = workspace.inspect(move || outputs::alone(content.document()?, sensitive)).await?;

    let event = Event::OutputsRead { version: head.version, sensitive };
    let mut patience = app.store.patience();
    while patience.try_once(0, workspace.audit(event.clone())).await?.is_none() {
        workspace.rest();
    }
    Ok(workspace.finish(text))
}
