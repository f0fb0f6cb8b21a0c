//! An issuer that signs whatever a test asks for, including tokens that no real provider would.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use axum::{Json, Router, http::StatusCode, routing::get};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{Caller, Reply, Server};

pub struct SigningKey {
    pub header: Header,
    key: EncodingKey,
    pub jwk: Value,
}

impl SigningKey {
    pub fn ec(id: &str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let jwk = json!({ "kty": "EC", "crv": "P-256", "kid": id, "x": BASE64.encode(x), "y": BASE64.encode(y) });
        let header = Header { kid: Some(id.into()), ..Header::new(Algorithm::ES256) };
        Self { header, key: EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()), jwk }
    }

    pub fn ed(id: &str) -> Self {
        let pair = Ed25519KeyPair::generate().unwrap();
        let jwk = json!({ "kty": "OKP", "crv": "Ed25519", "kid": id, "x": BASE64.encode(pair.public_key()) });
        let header = Header { kid: Some(id.into()), ..Header::new(Algorithm::EdDSA) };
        Self { header, key: EncodingKey::from_ed_der(pair.to_pkcs8v1().unwrap().as_ref()), jwk }
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }
}

pub struct Issuer {
    /// With a trailing slash, as Auth0's has.
    pub url: String,
    pub key: SigningKey,
    published: Arc<Mutex<Option<Value>>>,
    fetches: Arc<AtomicUsize>,
    _serving: AbortOnDropHandle<()>,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp()
}

impl Issuer {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, key) = (format!("http://{}/", listener.local_addr().unwrap()), SigningKey::ec("first"));
        let (published, fetches) = (Arc::new(Mutex::new(Some(json!([key.jwk])))), Arc::new(AtomicUsize::new(0)));
        let (keys, count) = (published.clone(), fetches.clone());
        let router = Router::new()
            .route(
                "/.well-known/openid-configuration",
                get(Json(json!({ "issuer": url, "jwks_uri": format!("{url}keys") }))),
            )
            .route(
                "/keys",
                get(async move || {
                    count.fetch_add(1, Ordering::SeqCst);
                    keys.lock()
                        .unwrap()
                        .as_ref()
                        .map(|keys| Json(json!({ "keys": keys })))
                        .ok_or(StatusCode::BAD_GATEWAY)
                }),
            );
        let serving = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, key, published, fetches, _serving: AbortOnDropHandle::new(serving) }
    }

    /// None takes the issuer down.
    pub fn publish(&self, keys: Option<Value>) {
        *self.published.lock().unwrap() = keys;
    }

    pub fn fetches(&self) -> usize {
        self.fetches.load(Ordering::SeqCst)
    }

    /// Its table, under the name `ci`, with `extra` lines.
    pub fn toml(&self, extra: &str) -> String {
        format!(
            "[[oidc]]\nname = 'ci'\nissuer = '{}'\naudiences = ['statehouse']\nleeway_seconds = 0\n{extra}\n",
            self.url
        )
    }

    pub async fn server(&self, extra: &str) -> Server {
        Server::start_from(Server::config_with_file(&[], &self.toml(extra))).await
    }

    /// Valid claims for the subject `job`, with `changes` on top. A null removes a claim.
    pub fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({ "iss": self.url, "aud": "statehouse", "sub": "job", "exp": now() + 3600 });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        self.key.sign(&self.claims(changes))
    }
}

impl Caller {
    /// Asks to exchange this caller's credential.
    pub async fn exchange_with(&self, extra: &[(&str, &str)]) -> Reply {
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("subject_token_type", "urn:ietf:params:oauth:token-type:jwt"),
            ("subject_token", &self.token),
        ];
        Reply::to(self.with_token("").request("POST", "/oauth/token").form(&[&form, extra].concat())).await
    }

    pub async fn exchanged(&self) -> Self {
        self.with_token(self.exchange_with(&[]).await.expect(200).json()["access_token"].as_str().unwrap())
    }
}
