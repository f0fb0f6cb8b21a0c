//! A private authority to trust, and a client certificate to show.

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Certificate, Identity};
use secrecy::{ExposeSecret, SecretString};

use crate::{config::read_secret_file, outbound};

/// The files' contents, in PEM.
#[derive(Clone)]
pub struct TlsFiles {
    pub authorities: Option<SecretString>,
    /// The certificate, and its key.
    pub identity: Option<(SecretString, SecretString)>,
}

fn read(variable: &str) -> Result<Option<SecretString>> {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty());
    path.map(|path| read_secret_file(path.as_ref()).context(variable.to_owned())).transpose()
}

impl TlsFiles {
    pub fn from_env() -> Result<Self> {
        let identity = match (read("STATEHOUSE_CLIENT_CERT")?, read("STATEHOUSE_CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("set both STATEHOUSE_CLIENT_CERT and STATEHOUSE_CLIENT_KEY, or neither"),
        };
        Ok(Self { authorities: read("STATEHOUSE_CA_FILE")?, identity })
    }

    fn authorities(&self) -> Result<Vec<Certificate>> {
        let Some(pem) = &self.authorities else { return Ok(Vec::new()) };
        let found = Certificate::from_pem_bundle(pem.expose_secret().as_bytes()).unwrap_or_default();
        ensure!(!found.is_empty(), "STATEHOUSE_CA_FILE holds no PEM certificate");
        Ok(found)
    }

    /// Trusts the private authority in place of the system's, as Terraform does.
    pub(super) fn server_client(&self) -> Result<reqwest::Client> {
        let mut builder = outbound::client();
        if self.authorities.is_some() {
            builder = builder.tls_certs_only(self.authorities()?);
        }
        let Some((certificate, key)) = &self.identity else { return Ok(builder.build()?) };
        let pem = format!("{}\n{}\n", certificate.expose_secret(), key.expose_secret());
        Identity::from_pem(pem.as_bytes())
            .and_then(|identity| builder.identity(identity).build())
            .context("STATEHOUSE_CLIENT_CERT and STATEHOUSE_CLIENT_KEY must be a PEM certificate and its key")
    }

    /// An issuer may be public or private, and is never shown the client certificate.
    pub fn issuer_client(&self) -> Result<reqwest::Client> {
        Ok(outbound::client().tls_certs_merge(self.authorities()?).build()?)
    }
}
