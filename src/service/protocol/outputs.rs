//! Outputs, for those who may not see the rest of a state.

use super::read::{load_head, no_state};
use crate::{
    authz::OutputsPermit,
    domain::{
        error::{Code, Error, Result},
        event::Event,
    },
    engine::Held,
    service::App,
    tfstate::{
        Document,
        outputs::{self, TypedOutput},
    },
};

/// Takes something out of the head's outputs, and audits that. `sensitive` says whether sensitive values will leave.
async fn take<T: Send + 'static>(
    app: &App,
    permit: &OutputsPermit,
    sensitive: bool,
    extract: impl FnOnce(&Document) -> Result<T> + Send + 'static,
) -> Result<Held<T>> {
    let (mut workspace, head) = load_head(app, permit.workspace()).await?;
    let (head, content) = head.ok_or_else(|| no_state(permit.workspace()))?;
    let taken = workspace.inspect(move || extract(content.document()?)).await?;
    let event = Event::OutputsRead { version: head.version, sensitive };
    let mut patience = app.store.patience();
    while patience.try_once(0, workspace.audit(event.clone())).await?.is_none() {
        workspace.rest();
    }
    Ok(workspace.finish(taken))
}

/// A state that holds nothing else, for `terraform_remote_state`.
pub async fn as_state(app: &App, permit: &OutputsPermit) -> Result<Held<String>> {
    let sensitive = permit.with_sensitive();
    take(app, permit, sensitive, move |document| outputs::alone(document, sensitive)).await
}

/// All that the caller may see. A sensitive one has no value here, and is asked for by name.
pub async fn list(app: &App, permit: &OutputsPermit) -> Result<Held<Vec<TypedOutput>>> {
    let with_sensitive = permit.with_sensitive();
    let extract = move |document: &Document| {
        let mut all = outputs::typed(document, |_, is_sensitive| with_sensitive || !is_sensitive)?;
        all.iter_mut().filter(|output| output.is_sensitive).for_each(TypedOutput::withhold_value);
        Ok(all)
    };
    take(app, permit, false, extract).await
}

/// To someone who may not see sensitive outputs, one of those is like one that does not exist.
pub async fn by_name(app: &App, permit: &OutputsPermit, name: String) -> Result<Held<TypedOutput>> {
    let with_sensitive = permit.with_sensitive();
    let extract = move |document: &Document| {
        let found =
            outputs::typed(document, |other, is_sensitive| other == name && (with_sensitive || !is_sensitive))?.pop();
        found.ok_or_else(|| {
            Error::new(Code::Forbidden, "The current state has no output of this name that you may read.")
        })
    };
    take(app, permit, with_sensitive, extract).await
}
