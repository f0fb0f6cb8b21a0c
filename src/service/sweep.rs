//! Work on many workspaces, where one's failure must not keep the others from their turn.

use super::App;
use crate::domain::error::{Code, Error, Result};

/// The failures so far.
#[derive(Default)]
pub(super) struct Sweep {
    first: Option<(String, Error)>,
    count: usize,
}

impl Sweep {
    /// Logs and remembers a failure at `place`. It fails itself only if the database is away, and so all would fail.
    pub async fn note<T>(&mut self, app: &App, place: impl ToString, outcome: Result<T>) -> Result<Option<T>> {
        let error = match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        if error.code == Code::DatabaseUnavailable && app.store.check_ready().await.is_err() {
            return Err(error);
        }
        let place = place.to_string();
        tracing::warn!(place, error = error.report(), "work failed in one place, and goes on in the others");
        self.count += 1;
        self.first.get_or_insert((place, error));
        Ok(None)
    }

    /// The first failure, if there was any.
    pub fn finish(self) -> Result<()> {
        let Some((place, error)) = self.first else { return Ok(()) };
        let more = if self.count > 1 { format!(" and {} more", self.count - 1) } else { String::new() };
        Err(Error {
            detail: format!("This failed for {place}{more}, and is done for the rest. {}", error.detail),
            ..error
        })
    }
}
