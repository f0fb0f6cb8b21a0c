//! Explains a failure under a password that was saved with the backend's settings, which the client sends in place of
//! `exec`'s. Its refusals are another principal's, so the run's own list lacks them.

use chrono::{DateTime, Utc};
use secrecy::{ExposeSecret, SecretString};

use super::{remedies, saved_backend::SavedBackend};
use crate::{
    api::identity::Whoami,
    client::{Client, Credential, CredentialOrigin, Refusal},
    domain::{
        own_secrets::TOKEN_PREFIX,
        text::{moment, printable},
    },
    outbound::oidc::unverified_claims,
};

/// None if there is no saved password, or nothing is wrong with it.
pub async fn explain(client: &Client, saved: &SavedBackend, since: DateTime<Utc>) -> Option<String> {
    let http = saved.http.as_ref()?;
    let password = http.password.as_ref()?;
    // It may be another server's, and then must not be sent here.
    let is_for_us = http.address.as_ref().is_none_or(|address| address.starts_with(&format!("{}/", client.url())));
    let finding = if is_for_us && password.expose_secret().starts_with(TOKEN_PREFIX) {
        ask_server(client, password, since).await?
    } else {
        match expiry(password).filter(|at| *at < Utc::now()) {
            Some(at) => format!("It expired at {}.", moment(at)),
            None => "If the client says \"requires auth\", it has expired or been revoked.".to_owned(),
        }
    };
    let (what, then) =
        if saved.is_plan { ("the saved plan", ", and make the plan again") } else { ("the backend's settings in", "") };
    Some(format!(
        "\nstatehouse: the client used the password from {what} {}, and not this run's credential.\n  {finding}\n  \
         Take the password out of the backend block and -backend-config, run `init -reconfigure` under \
         `statehouse exec`{then}.",
        printable(&saved.file.to_string_lossy()),
    ))
}

fn expiry(jwt: &SecretString) -> Option<DateTime<Utc>> {
    DateTime::from_timestamp(unverified_claims(jwt.expose_secret())?["exp"].as_f64()? as i64, 0)
}

async fn ask_server(client: &Client, password: &SecretString, since: DateTime<Utc>) -> Option<String> {
    let client = client.with_credential(Credential::new(CredentialOrigin::Saved, password.clone()));
    match client.get::<Whoami>("/whoami").await {
        Ok(mut me) => {
            me.refusals.retain(|entry| entry.at >= since);
            me.refusals.first()?;
            Some(remedies::report(&client, &me).await.trim_start().to_owned())
        }
        Err(error) => Some(printable(&error.downcast_ref::<Refusal>()?.0.detail)),
    }
}
