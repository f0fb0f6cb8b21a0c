//! Empties the outbox. A server sends to each webhook one event at a time, so a slow one holds up only itself.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::sleep};

use crate::{
    domain::error::Result,
    service::{App, webhooks},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_IN_FLIGHT: usize = 64;

/// Runs until the database fails.
pub async fn send(app: &Arc<App>) -> Result<()> {
    let mut sending = JoinSet::new();
    let mut webhook_of = HashMap::new();
    loop {
        let busy: Vec<_> = webhook_of.values().copied().collect();
        for outgoing in webhooks::claim(app, &busy, MAX_IN_FLIGHT - busy.len()).await? {
            let (app, webhook) = (app.clone(), outgoing.webhook);
            let task = sending.spawn(async move {
                if let Err(error) = webhooks::deliver(&app, &outgoing).await {
                    tracing::warn!(%webhook, error = error.report(), "a delivery was not recorded; it will be sent again");
                }
            });
            webhook_of.insert(task.id(), webhook);
        }
        tokio::select! {
            Some(ended) = sending.join_next_with_id() => {
                webhook_of.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            () = sleep(POLL_INTERVAL) => {}
        }
    }
}
