//! Opening a current state to judge some of its instances.

use crate::{
    authz::{Permit, Read},
    domain::error::Result,
    service::{App, protocol::read::load_head},
    tfstate::conditions::{self, Condition, InstanceName, Verdicts},
};

/// The verdicts on some of one workspace's instances, as its state has them now.
pub(super) async fn look_into(
    app: &App,
    permit: &Permit<Read>,
    wanted: Vec<InstanceName>,
    id: Option<String>,
    conditions: Vec<Condition>,
) -> Result<Vec<Option<Verdicts>>> {
    let (mut workspace, Some((_, content))) = load_head(app, permit).await? else { return Ok(Vec::new()) };
    workspace.inspect(move || conditions::judge(content.document()?, &wanted, id.as_deref(), &conditions)).await
}
