//! Limits how often the locks are counted for the metrics.

use std::time::Instant;

use tokio::sync::Mutex;

/// When the locks were last counted.
#[derive(Default)]
pub(in crate::service) struct LockCensus(pub Mutex<Option<Instant>>);
