//! The server's open `/oauth` routes.

use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};

use super::{Client, Credential, CredentialOrigin, Refusal};
use crate::{
    api::{
        cloud::{DISCOVERY_PATH, TOKEN_PATH},
        oauth::{
            CODE_GRANT, DEVICE_GRANT, DeviceLogin, DeviceRequest, EXCHANGE_GRANT, ExchangeRequest, Exchanged, JWT_TYPE,
            LoginIssuer,
        },
        page::Page,
    },
    domain::{error::Code, login::LoginClient},
};

impl Client {
    /// False for a server of a release without logins of its own.
    pub async fn issues_logins(&self) -> Result<bool> {
        match self.send_as_is(self.http.get(format!("{}{DISCOVERY_PATH}", self.url))).await {
            Err(error) if error.is::<Refusal>() => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    async fn fetch_login(&self, grant_type: &str, proof: &[(&str, &str)]) -> Result<String> {
        let form = [proof, &[("grant_type", grant_type), ("client_id", LoginClient::Statehouse.id())]].concat();
        let response = self.send_as_is(self.http.post(format!("{}{TOKEN_PATH}", self.url)).form(&form)).await?;
        Ok(self.read::<Exchanged>(response).await?.access_token)
    }

    pub async fn redeem_login(&self, proof: &[(&str, &str)]) -> Result<String> {
        self.fetch_login(CODE_GRANT, proof).await
    }

    pub async fn begin_device_login(&self) -> Result<DeviceLogin> {
        let form = DeviceRequest { client_id: LoginClient::Statehouse.id().into() };
        self.read(self.send_as_is(self.http.post(format!("{}/oauth/device", self.url)).form(&form)).await?).await
    }

    /// Asks until someone has answered, or the server says that the code has expired.
    pub async fn await_device_login(&self, login: &DeviceLogin) -> Result<String> {
        let is_pending = |refusal: &Refusal| refusal.0.code == Code::AuthorizationPending.to_string();
        loop {
            tokio::time::sleep(Duration::from_secs(login.interval.max(1))).await;
            match self.fetch_login(DEVICE_GRANT, &[("device_code", &login.device_code)]).await {
                Err(error) if error.downcast_ref().is_some_and(is_pending) => {}
                outcome => return outcome,
            }
        }
    }

    pub async fn login_issuers(&self) -> Result<Vec<LoginIssuer>> {
        let response = self.send_as_is(self.http.get(format!("{}/oauth/issuers", self.url))).await?;
        Ok(self.read::<Page<_>>(response).await?.items)
    }

    pub async fn exchange(&self, jwt: &Credential, lifetime: Option<Duration>) -> Result<Credential> {
        let form = ExchangeRequest {
            grant_type: EXCHANGE_GRANT.into(),
            subject_token: jwt.secret.as_ref().context("a certificate cannot be exchanged")?.expose_secret().into(),
            subject_token_type: JWT_TYPE.into(),
            expires_in: lifetime.map(|lifetime| lifetime.as_secs()),
            ..ExchangeRequest::default()
        };
        let response = self.send_as_is(self.http.post(format!("{}{TOKEN_PATH}", self.url)).form(&form)).await;
        let response = response.map_err(|error| {
            if error.is::<Refusal>() { error.context(format!("cannot exchange {}", jwt.source)) } else { error }
        })?;
        Ok(Credential::new(CredentialOrigin::Exchange, self.read::<Exchanged>(response).await?.access_token.into()))
    }

    pub async fn revoke_exchanged(&self, token: &SecretString) -> Result<()> {
        let request = self.http.post(format!("{}/oauth/revoke", self.url)).form(&[("token", token.expose_secret())]);
        self.send_as_is(request).await.map(drop)
    }
}
