//! Background work. Every replica runs all of it.

use std::{sync::Arc, time::Duration};

use crate::{
    authz::ServerPermit,
    domain::error::Result,
    service::{App, delete},
};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(600);

pub async fn run(app: Arc<App>) {
    loop {
        if let Err(error) = housekeeping(&app).await {
            tracing::warn!(error = error.report(), "housekeeping failed; it will run again");
        }
        tokio::time::sleep(HOUSEKEEPING_INTERVAL).await;
    }
}

pub async fn housekeeping(app: &App) -> Result<()> {
    let permit = ServerPermit::system();
    app.store.forget_expired(&permit).await?;
    for target in app.store.due_for_purge(&permit).await? {
        delete::purge_if_due(app, &permit.on(target)).await?;
    }
    Ok(())
}
