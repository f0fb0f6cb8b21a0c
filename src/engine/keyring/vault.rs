//! A master key that never leaves the Transit engine of Vault or OpenBao.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{StatusCode, header::HeaderValue};
use secrecy::{ExposeSecret, zeroize::Zeroizing};
use serde_json::{Value, json};
use uuid::Uuid;

use super::recent::RecentKeys;
use crate::{
    codec::keys::PlainKey,
    config::{VaultSettings, is_trustworthy_url, read_secret_file},
    domain::{
        error::{Code, Error, Result},
        text::excerpt,
    },
    outbound::{client_trusting, read_json},
};

/// Short, because a write waits for Vault inside its transaction.
const TIMEOUT: Duration = Duration::from_secs(3);

/// How Vault says that the fault is the ciphertext's. Any other refusal may pass.
const DAMAGE: [&str; 2] = ["invalid ciphertext", "message authentication failed"];
/// Vault calls this an invalid ciphertext too. It means that this Vault has not yet seen the key's rotation.
const LAGGING: &str = "version is too new";

pub struct TransitKey {
    pub id: String,
    mount_url: String,
    name: String,
    token_file: PathBuf,
    http: reqwest::Client,
    recent: RecentKeys,
}

#[derive(Debug, thiserror::Error)]
#[error("Vault answered {status}: {reason}")]
struct Refusal {
    status: StatusCode,
    reason: String,
}

impl TransitKey {
    /// `path` is `MOUNT/NAME`, where the mount may begin with a namespace.
    pub fn new(path: &str, settings: &VaultSettings) -> anyhow::Result<Self> {
        let is_word = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        let parts = path.rsplit_once('/').filter(|_| path.split('/').all(is_word));
        let (mount, name) = parts.context("write a key in Vault as vault:MOUNT/NAME, like vault:transit/statehouse")?;
        let id = format!("vault:{path}");
        let url = settings.vault_url.as_ref().with_context(|| format!("{id} needs vault_url"))?;
        ensure!(is_trustworthy_url(url), "vault_url must be https, or on loopback");
        Ok(Self {
            mount_url: format!("{url}/v1/{mount}"),
            name: name.to_owned(),
            token_file: settings.vault_token_file.clone().with_context(|| format!("{id} needs vault_token_file"))?,
            http: client_trusting(settings.vault_ca_file.as_deref())?.timeout(TIMEOUT).build()?,
            recent: RecentKeys::new(settings.vault_cache_time),
            id,
        })
    }

    pub async fn wrap(&self, owner: Uuid, key: &PlainKey) -> Result<Vec<u8>> {
        let request = json!({ "plaintext": BASE64_STANDARD.encode(key.with_owner(owner)) });
        let ciphertext = self.call("encrypt", request, "ciphertext").await.map_err(|error| self.unavailable(error))?;
        Ok(ciphertext.as_bytes().to_vec())
    }

    /// None if `wrapped` is damaged, or is another owner's.
    pub async fn unwrap(&self, owner: Uuid, wrapped: &[u8]) -> Result<Option<PlainKey>> {
        if let Some(key) = self.recent.get(owner, wrapped) {
            return Ok(Some(key));
        }
        let is_damage = |Refusal { reason, .. }: &Refusal| {
            DAMAGE.iter().any(|words| reason.contains(words)) && !reason.contains(LAGGING)
        };
        let request = json!({ "ciphertext": String::from_utf8_lossy(wrapped) });
        let plaintext = match self.call("decrypt", request, "plaintext").await {
            Err(error) if error.downcast_ref().is_some_and(is_damage) => return Ok(None),
            outcome => outcome.map_err(|error| self.unavailable(error))?,
        };
        let bytes = Zeroizing::new(BASE64_STANDARD.decode(plaintext).unwrap_or_default());
        Ok(PlainKey::owned_by(owner, &bytes).inspect(|key| self.recent.insert(owner, wrapped, key.clone())))
    }

    async fn call(&self, operation: &str, body: Value, field: &str) -> anyhow::Result<Zeroizing<String>> {
        let token = read_secret_file(&self.token_file)?;
        let mut token = HeaderValue::from_str(token.expose_secret()).context("vault_token_file holds no token")?;
        token.set_sensitive(true);
        let request = self.http.post(format!("{}/{operation}/{}", self.mount_url, self.name));
        let response = request.header("x-vault-token", token).json(&body).send().await?;
        let status = response.status();
        let answer: Value = read_json(response).await.with_context(|| format!("Vault answered {status}"))?;
        ensure!(status.is_success(), Refusal { status, reason: excerpt(&answer["errors"].to_string(), 300) });
        let text = answer["data"][field].as_str().with_context(|| format!("Vault's answer has no {field}"))?;
        Ok(text.to_owned().into())
    }

    fn unavailable(&self, cause: anyhow::Error) -> Error {
        Error::new(Code::KeyUnavailable, "The master key in Vault is unavailable. Try again shortly.")
            .because(cause.context(self.id.clone()))
    }
}
