//! Lets a form of the console act once, however often it is sent, and to whichever replica.
//!
//! Its answer may hold a new token. So it is sealed with a key that is made from the sign-in's cookie, which the server
//! does not keep.

use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep};

use crate::{
    codec::keys::SecretsKey,
    domain::{
        Sha256,
        error::{Code, Error, Result},
    },
    service::App,
};

/// Long enough for a second click and a slow redirect. After that a reload shows neither "Saved." nor a secret.
const ANSWER_SHOWN_FOR: Duration = Duration::from_mins(1);
/// Longer than the slowest form takes.
const LONGEST_WAIT: Duration = Duration::from_secs(55);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// One sending of a form. Equal fields from the same loading of a page make the same post.
pub struct FormPost {
    /// May stand in an address, since it is useless without the cookie.
    pub id: String,
    row: Sha256,
    key: SecretsKey,
}

pub struct Answered<T> {
    pub answer: T,
    /// Whether it is recent enough to be shown.
    pub is_fresh: bool,
}

impl FormPost {
    pub fn new(app: &App, cookie: &str, path: &str, fields: &str) -> Self {
        let hash = app.keyed_hash(format!("post {cookie} {path} {fields}").as_bytes());
        Self::with_id(app, cookie, &hex::encode(&hash[..12]))
    }

    pub fn with_id(app: &App, cookie: &str, id: &str) -> Self {
        let derived = |purpose: &str| app.keyed_hash(format!("{purpose} {cookie} {id}").as_bytes());
        Self { id: id.to_owned(), row: derived("post row"), key: SecretsKey::new(&derived("post key")) }
    }

    /// None if this sending is the one to act. It must then be [finished](Self::finish) or [released](Self::release).
    pub async fn claim<T: DeserializeOwned>(&self, app: &App) -> Result<Option<Answered<T>>> {
        let end = Instant::now() + LONGEST_WAIT;
        while !app.store.claim_form_post(&self.row, app.limits().sign_in_lifetime).await? {
            if let Some(answered) = self.answer(app).await? {
                return Ok(Some(answered));
            }
            if Instant::now() > end {
                let detail = "This form was sent before, and has not been answered. See whether it has acted.";
                return Err(Error::new(Code::Busy, detail));
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(None)
    }

    /// For a post that changed nothing, and may be tried again.
    pub async fn release(&self, app: &App) -> Result<()> {
        app.store.release_form_post(&self.row).await
    }

    pub async fn finish(&self, app: &App, answer: &impl Serialize) -> Result<()> {
        let sealed = self.key.seal(&self.row, &serde_json::to_vec(answer).map_err(Error::internal)?);
        app.store.patiently(|| app.store.answer_form_post(&self.row, &sealed)).await
    }

    pub async fn answer<T: DeserializeOwned>(&self, app: &App) -> Result<Option<Answered<T>>> {
        Ok(app.store.form_answer(&self.row).await?.and_then(|stored| {
            let answer = serde_json::from_slice(&self.key.open(&self.row, stored.sealed)?).ok()?;
            Some(Answered { answer, is_fresh: stored.age_seconds < ANSWER_SHOWN_FOR.as_secs_f64() })
        }))
    }
}
