//! Empties the outbox. A server sends to each webhook one event at a time, so a slow one holds up only itself.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{task::JoinSet, time::sleep};
use tracing::Instrument;
use uuid::Uuid;

use crate::{
    domain::error::Result,
    service::{App, webhooks},
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_IN_FLIGHT: usize = 64;

/// The deliveries that this server is sending.
#[derive(Default)]
pub struct Couriers {
    sending: JoinSet<()>,
    webhook_of: HashMap<tokio::task::Id, Uuid>,
}

impl Couriers {
    /// Starts the deliveries that are due, and returns when it is time to look for more.
    pub async fn dispatch(&mut self, app: &Arc<App>) -> Result<()> {
        let busy: Vec<_> = self.webhook_of.values().copied().collect();
        for outgoing in webhooks::claim(app, &busy, MAX_IN_FLIGHT - busy.len()).await? {
            let app = app.clone();
            let webhook = outgoing.webhook;
            let deliver = async move {
                if let Err(error) = webhooks::deliver(&app, &outgoing).await {
                    tracing::warn!(%webhook, error = error.report(), "a delivery was not recorded; it will be sent again");
                }
            };
            let task = self.sending.spawn(deliver.in_current_span());
            self.webhook_of.insert(task.id(), webhook);
        }
        tokio::select! {
            Some(ended) = self.sending.join_next_with_id() => {
                self.webhook_of.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            () = sleep(POLL_INTERVAL) => {}
        }
        Ok(())
    }
}
