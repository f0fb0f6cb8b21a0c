//! A credential lent to child processes: `open`, then `command` for each child, then `close`.

use std::{ffi::OsString, io::Write, time::Duration};

use anyhow::{Context as _, Result};
use chrono::{DateTime, Utc};
use reqwest::Method;
use secrecy::ExposeSecret;
use tokio::process::Command;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{
    hosts::Hosts, remedies, rescue::send_errored_state, run::Run, saved_backend::SavedBackend, saved_password,
};
use crate::{
    api::{backend_block, identity::Whoami, workspace::Heartbeat},
    client::{Client, Credential, CredentialOrigin, Refusal},
    config::base_url,
    domain::{exec_mark::ExecMark, lock::HEARTBEAT_INTERVAL},
};

pub struct Session {
    /// Under the children's credential.
    pub client: Client,
    pub hosts: Hosts,
    /// The server's address as it was given, and then its `public_url` if it has one.
    pub urls: Vec<String>,
    credential: Credential,
    /// The audit entry of the latest refusal that is not news.
    explained_up_to: i64,
    opened_at: DateTime<Utc>,
    /// Marks the locks that the children take, since others may hold the same credential.
    pub id: Uuid,
    _heartbeats: AbortOnDropHandle<()>,
}

/// Signals no longer end this process once a child has run, so nothing may hang after it.
pub async fn briefly<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(Duration::from_secs(15), call).await.ok().context("the server did not answer")?
}

/// Unlike `eprintln`, it survives a terminal that has hung up, so the token is still revoked.
fn tell(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Goes on through outages, and stops once the credential is refused.
async fn send_heartbeats(client: Client, session: Uuid) {
    loop {
        tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        let sent = briefly(client.call::<serde_json::Value>(Method::POST, "/heartbeats", &Heartbeat { session })).await;
        if sent.is_err_and(|error| {
            error.downcast_ref::<Refusal>().is_some_and(|refusal| matches!(refusal.0.status, 401 | 403))
        }) {
            return;
        }
    }
}

impl Session {
    /// A JWT is exchanged. Any other credential is lent as it is.
    pub async fn open(client: &Client, lifetime: Option<Duration>) -> Result<Self> {
        let mut credential = client.credential().await?;
        if credential.is_jwt() {
            credential = client.exchange(&credential, lifetime).await?;
        }
        let id = Uuid::new_v4();
        let _heartbeats =
            AbortOnDropHandle::new(tokio::spawn(send_heartbeats(client.with_credential(credential.clone()), id)));
        let mut urls = vec![client.url().to_owned()];
        let session = Self {
            hosts: Hosts::default(),
            urls: Vec::new(),
            client: client.with_credential(credential.clone()),
            credential,
            explained_up_to: 0,
            opened_at: Utc::now(),
            id,
            _heartbeats,
        };
        match session.client.get::<Whoami>("/whoami").await {
            Ok(me) => {
                urls.extend(me.public_url.and_then(|url| base_url(&url).ok()));
                let explained_up_to = me.refusals.first().map_or(0, |entry| entry.id);
                Ok(Self { explained_up_to, hosts: Hosts::of(&urls), urls, ..session })
            }
            Err(error) => {
                session.close().await;
                Err(error)
            }
        }
    }

    /// With the variables of both protocols for the credential, and for the workspace if one is given.
    pub fn command(&self, run: &Run) -> Command {
        let mut command = Command::new(run.program);
        command.args(run.arguments).env("STATEHOUSE_URL", self.client.url());
        if let Some(target) = run.target {
            let settings = backend_block::settings(self.client.url(), target, &run.wait.query());
            command.envs(settings.map(|(key, value)| (format!("TF_HTTP_{}", key.to_uppercase()), value)));
            command.env("TF_HTTP_UPDATE_METHOD", "POST");
        }
        let mark =
            ExecMark { session: self.id, target: run.target.cloned(), work: run.work(), wait: run.wait.seconds() };
        self.hosts.fill_empty_cloud_block(&mut command, run);
        if let Some(secret) = &self.credential.secret {
            self.hosts.lend(&mut command, &mark.before(secret.expose_secret()));
        }
        command.env("TF_HTTP_USERNAME", mark.user_name());
        match &self.credential.secret {
            Some(secret) => command.env("TF_HTTP_PASSWORD", secret.expose_secret()),
            // The server would take a leftover password in place of the certificate.
            None => command.env_remove("TF_HTTP_PASSWORD"),
        };
        if let Some(authorities) = &self.client.tls.authorities {
            command.env("TF_HTTP_CLIENT_CA_CERTIFICATE_PEM", authorities.expose_secret());
        }
        if let Some((certificate, key)) = &self.client.tls.identity {
            command.env("TF_HTTP_CLIENT_CERTIFICATE_PEM", certificate.expose_secret());
            command.env("TF_HTTP_CLIENT_PRIVATE_KEY_PEM", key.expose_secret());
        }
        command
    }

    /// Clients print only a status. This prints the refusals since `open` or the last call, and what mends each.
    /// `arguments` are the client's, and lead to its saved settings.
    pub async fn explain_failure(&mut self, arguments: &[OsString]) {
        if let Err(error) = briefly(self.explain_refusals(arguments)).await {
            tell(&format!("\nstatehouse: cannot list this run's refusals: {error:#}\n{}", remedies::IF_UNSAVED));
        }
        let own = self.credential.secret.as_ref().map(ExposeSecret::expose_secret);
        let has_another_password = |saved: &SavedBackend| {
            saved.http.as_ref().and_then(|it| it.password.as_ref()).map(ExposeSecret::expose_secret) != own
        };
        if let Some(saved) = SavedBackend::find(arguments).filter(has_another_password)
            && let Ok(Some(explanation)) =
                briefly(async { Ok(saved_password::explain(&self.client, &saved, self.opened_at).await) }).await
        {
            tell(&explanation);
        }
    }

    /// With only the refusals that are news.
    async fn whoami(&self) -> Result<Whoami> {
        let mut me: Whoami = self.client.get("/whoami").await?;
        me.refusals.retain(|entry| entry.id > self.explained_up_to);
        Ok(me)
    }

    async fn explain_refusals(&mut self, arguments: &[OsString]) -> Result<()> {
        let mut me = self.whoami().await?;
        // If that fails, the refusal says how to do it by hand.
        if let Some(echo) = me.refusals.iter().find(|entry| remedies::is_echo(entry))
            && send_errored_state(&self.client, echo, arguments, self.opened_at.into()).await.is_ok()
        {
            let sent = echo.id;
            me = self.whoami().await?;
            me.refusals.retain(|entry| entry.id != sent);
        }
        if let Some(latest) = me.refusals.first() {
            self.explained_up_to = latest.id;
            tell(&remedies::report(&self.client, &me).await);
        }
        Ok(())
    }

    /// Revokes the token, if `open` made it.
    pub async fn close(self) {
        if let Credential { source: CredentialOrigin::Exchange, secret: Some(token), .. } = &self.credential
            && let Err(error) = briefly(self.client.revoke_exchanged(token)).await
        {
            tell(&format!("warning: this run's token was not revoked, and works until it expires: {error:#}"));
        }
    }
}
