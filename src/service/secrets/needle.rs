//! What a search and a redaction start from.

use std::{sync::Arc, time::Duration};

use crate::{
    authz::{Administer, ProjectPermit},
    domain::error::Result,
    engine::{Reading, unless_damaged},
    service::App,
    tfstate::leak::{Finder, Needle, Secret},
};

/// After this long, a request ends with what it has, and says where to go on.
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(1);

/// Its marker differs by project, or an admin of one could test guesses against the markers in another.
pub(super) async fn needle_for(app: &App, permit: &ProjectPermit<Administer>, secret: &Secret) -> Result<Arc<Needle>> {
    secret.check()?;
    app.store.project(permit).await?;
    let key = app.engine.hash_key.clone();
    let context = format!("marker {} ", permit.project());
    let secret = secret.clone();
    let build = move || Needle::new(&secret, |text| key.hash(&[context.as_bytes(), text].concat())).map(Arc::new);
    app.engine.reservation(permit.actor()).inspect(build).await
}

/// Its records must then go on naming the instances as it does.
pub(super) async fn is_in_current_state(workspace: &mut Reading<'_, Administer>, needle: &Arc<Needle>) -> Result<bool> {
    let Some(head) = workspace.status.head_stored() else { return Ok(false) };
    let Some(content) = unless_damaged(workspace.load(head).await)? else { return Ok(false) };
    let mut finder = Finder::new(needle.clone());
    workspace.inspect(move || Ok(finder.search(content.document()?.text(), true).has_value)).await
}
