//! An issuer's signing keys, cached so that they follow rotation and outlast the issuer's outages.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, jwk::Jwk};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use crate::{
    config::{IssuerConfig, is_trustworthy_url, read_secret_file},
    outbound::{client_trusting, fetch_json},
};

pub struct Key {
    pub id: Option<String>,
    /// Entra ID and others leave it out.
    pub algorithm: Option<String>,
    pub key: DecodingKey,
}

pub struct KeySet {
    config: IssuerConfig,
    /// It trusts the issuer's own authority.
    pub http: reqwest::Client,
    keys: ArcSwap<Vec<Key>>,
    /// When a token last caused a fetch. Held during it, so that tokens with a new key share one.
    last_miss: Arc<Mutex<Option<Instant>>>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Published {
    keys: Vec<Value>,
}

/// None for a key that is not for signatures, is symmetric, or is of an unknown type.
fn usable(published: Value) -> Option<Key> {
    let text = |field: &str| published.get(field).and_then(Value::as_str).map(str::to_owned);
    let verifies = published.get("key_ops").and_then(Value::as_array).is_none_or(|ops| ops.contains(&"verify".into()));
    if !verifies || text("use").is_some_and(|purpose| purpose != "sig") {
        return None;
    }
    let id = text("kid");
    let algorithm = text("alg");
    let key = DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(published).ok()?).ok()?;
    (key.family() != AlgorithmFamily::Hmac).then_some(Key { id, algorithm, key })
}

impl KeySet {
    pub fn new(config: &IssuerConfig) -> Result<Self> {
        let http = client_trusting(config.ca_file.as_deref())?.build()?;
        Ok(Self { config: config.clone(), http, keys: ArcSwap::default(), last_miss: Arc::default() })
    }

    pub fn cached(&self) -> Arc<Vec<Key>> {
        self.keys.load_full()
    }

    /// For a token that no cached key verifies. Throttled, since anyone can send one.
    pub async fn after_miss(self: &Arc<Self>) -> Arc<Vec<Key>> {
        let mut last_miss = self.last_miss.clone().lock_owned().await;
        if last_miss.is_none_or(|at| at.elapsed() >= Duration::from_secs(self.config.key_refetch_seconds.into())) {
            // A task of its own, so that a caller who hangs up neither escapes the throttle nor wastes the fetch.
            let keys = self.clone();
            let fetching = tokio::spawn(async move {
                keys.refresh().await;
                *last_miss = Some(Instant::now());
            });
            let _ = fetching.await;
        }
        self.cached()
    }

    /// Keeps the cached keys if the issuer is down, or publishes none.
    pub async fn refresh(&self) {
        match self.fetch().await {
            Ok(keys) => self.keys.store(Arc::new(keys)),
            Err(error) => {
                tracing::warn!(issuer = self.config.name, error = format!("{error:#}"), "cannot fetch signing keys")
            }
        }
    }

    pub async fn fetch(&self) -> Result<Vec<Key>> {
        let published: Published = match (&self.config.jwks_file, &self.config.jwks_url) {
            (Some(path), _) => serde_json::from_str(read_secret_file(path)?.expose_secret())
                .with_context(|| format!("{} is not a JSON key set", path.display()))?,
            (None, Some(url)) => self.get(url).await?,
            (None, None) => self.get(&self.discover().await?).await?,
        };
        let keys: Vec<_> = published.keys.into_iter().filter_map(usable).collect();
        ensure!(!keys.is_empty(), "the key set has no RSA, EC or EdDSA signing key");
        Ok(keys)
    }

    async fn discover(&self) -> Result<String> {
        let issuer = &self.config.issuer;
        let found: Discovery =
            self.get(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'))).await?;
        ensure!(
            found.issuer == *issuer,
            "the issuer calls itself {:?}, and the configuration must say exactly that",
            found.issuer
        );
        ensure!(is_trustworthy_url(&found.jwks_uri), "the issuer's jwks_uri is not https");
        Ok(found.jwks_uri)
    }

    async fn get<T: serde::de::DeserializeOwned>(&self, url: &str) -> Result<T> {
        fetch_json(match &self.config.token_file {
            Some(path) => self.http.get(url).bearer_auth(read_secret_file(path)?.expose_secret()),
            None => self.http.get(url),
        })
        .await
    }
}
