//! The server's open `/oauth` routes.

use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};

use super::{Client, Credential, CredentialOrigin, Refusal};
use crate::api::{
    oauth::{EXCHANGE_GRANT, ExchangeRequest, Exchanged, JWT_TYPE, LoginIssuer},
    page::Page,
};

impl Client {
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
        };
        let response = self.send_as_is(self.http.post(format!("{}/oauth/token", self.url)).form(&form)).await;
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
