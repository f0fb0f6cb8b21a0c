//! The order in which a command looks for its credential.

use anyhow::{Result, ensure};
use secrecy::{ExposeSecret, SecretString};

use super::{LoginFile, TlsFiles, ambient, expiry::expires_soon, origin::CredentialOrigin};
use crate::{config::secret_from_env, outbound::oidc::unverified_claims};

#[derive(Clone)]
pub struct Credential {
    pub source: CredentialOrigin,
    /// None for a client certificate alone.
    pub secret: Option<SecretString>,
    pub(super) renewable: bool,
}

impl Credential {
    pub fn new(source: CredentialOrigin, secret: SecretString) -> Self {
        Self { source, secret: Some(secret), renewable: true }
    }

    /// A source that is set but broken is an error: the next one may be someone else.
    pub(super) async fn find(url: &str, tls: &TlsFiles) -> Result<Self> {
        if let Some((source, secret)) = Self::given(tls).await? {
            let text = secret.expose_secret();
            ensure!(!text.is_empty(), "{source} is empty; set it, or unset it");
            ensure!(!text.contains(char::is_control), "{source} holds a line break or another control character");
            return Ok(Self::new(source, secret));
        }
        if let Ok(file) = LoginFile::of(url)
            && let Some(token) = file.current_token(tls).await?
        {
            return Ok(Self::new(CredentialOrigin::Login, token));
        }
        ensure!(
            tls.identity.is_some(),
            "there is no credential for {url}: run `statehouse login`, or set STATEHOUSE_TOKEN{}",
            ambient::advice()
        );
        Ok(Self { source: CredentialOrigin::Certificate, secret: None, renewable: false })
    }

    async fn given(tls: &TlsFiles) -> Result<Option<(CredentialOrigin, SecretString)>> {
        match secret_from_env("STATEHOUSE_TOKEN")? {
            Some(token) => Ok(Some((CredentialOrigin::Variable, token))),
            None => ambient::token(tls).await,
        }
    }

    pub fn is_jwt(&self) -> bool {
        self.secret.as_ref().is_some_and(|secret| unverified_claims(secret.expose_secret()).is_some())
    }

    pub(super) fn needs_renewal(&self) -> bool {
        self.renewable && self.secret.as_ref().is_some_and(|secret| expires_soon(secret.expose_secret()))
    }

    /// With several places to look, a refusal must say which one was used.
    pub(super) fn blame(&self, refusal: anyhow::Error) -> anyhow::Error {
        let advice = if self.source == CredentialOrigin::Login { "; run `statehouse login`" } else { "" };
        refusal.context(format!("{} was refused{advice}", self.source))
    }
}
