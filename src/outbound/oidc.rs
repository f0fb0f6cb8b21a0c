//! The relying party's side of OpenID Connect: discovery, the code flow with PKCE, the device flow, and refresh.
//!
//! Nothing here checks a signature. An ID token counts for nothing until `authn` has verified it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use super::fetch::{fetch_json, read_json};
use crate::{api::oauth::LoginIssuer, codec::sha256, config::is_trustworthy_url, domain::text::excerpt};

/// One registered client of one issuer.
pub struct Provider {
    http: reqwest::Client,
    issuer: LoginIssuer,
    client_secret: Option<SecretString>,
    endpoints: Endpoints,
}

#[derive(Deserialize)]
struct Endpoints {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    device_authorization_endpoint: Option<Url>,
    revocation_endpoint: Option<Url>,
}

/// What is kept secret between sending the browser away and its return.
#[derive(Serialize, Deserialize)]
pub struct SignInAttempt {
    pub state: String,
    nonce: String,
    verifier: String,
    redirect_uri: String,
}

/// The query with which the browser returns.
#[derive(Deserialize)]
pub struct Callback {
    pub state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    pub error: Option<String>,
    error_description: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub id_token: String,
    pub refresh_token: Option<String>,
}

#[derive(Deserialize)]
pub struct DeviceCode {
    device_code: String,
    pub user_code: String,
    pub verification_uri: Url,
    expires_in: u32,
    interval: Option<u32>,
}

/// An RFC 6749 error.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("the issuer said {}: {}", excerpt(error, 80), excerpt(error_description.as_deref().unwrap_or("no more"), 500))]
struct Denial {
    error: String,
    error_description: Option<String>,
}

/// A JWT's payload as it stands, or `None` for anything else.
pub fn unverified_claims(token: &str) -> Option<Value> {
    jsonwebtoken::dangerous::insecure_decode_claims(token).ok().filter(Value::is_object)
}

impl SignInAttempt {
    pub fn new(redirect_uri: String) -> Self {
        let random = || {
            let mut bytes = [0; 32];
            aws_lc_rs::rand::fill(&mut bytes).expect("the system has randomness");
            BASE64.encode(bytes)
        };
        Self { state: random(), nonce: random(), verifier: random(), redirect_uri }
    }

    /// `endpoint`, with what any authorization server is asked.
    pub fn address(&self, mut endpoint: Url, client_id: &str) -> Url {
        endpoint.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", client_id),
            ("redirect_uri", &self.redirect_uri),
            ("state", &self.state),
            ("code_challenge", &BASE64.encode(sha256(self.verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        endpoint
    }

    /// The fields with which the browser's answer is traded for a token.
    pub fn proof<'a>(&'a self, callback: &'a Callback) -> Result<[(&'static str, &'a str); 3]> {
        if let Some(error) = callback.error.clone() {
            return Err(Denial { error, error_description: callback.error_description.clone() }.into());
        }
        let code = callback.code.as_ref().context("the browser's answer holds no code")?;
        Ok([("code", code), ("redirect_uri", &self.redirect_uri), ("code_verifier", &self.verifier)])
    }
}

impl Provider {
    pub async fn discover(
        http: reqwest::Client,
        issuer: LoginIssuer,
        client_secret: Option<SecretString>,
    ) -> Result<Self> {
        let name = excerpt(&issuer.issuer, 200);
        ensure!(is_trustworthy_url(&issuer.issuer), "the issuer {name} is neither https nor on loopback");
        let address = format!("{}/.well-known/openid-configuration", issuer.issuer.trim_end_matches('/'));
        let endpoints: Endpoints =
            fetch_json(http.get(address)).await.with_context(|| format!("cannot discover the issuer {name}"))?;
        ensure!(
            endpoints.issuer == issuer.issuer,
            "the issuer {name} calls itself {}",
            excerpt(&endpoints.issuer, 200)
        );
        let optional = endpoints.device_authorization_endpoint.iter().chain(&endpoints.revocation_endpoint);
        for url in optional.chain([&endpoints.authorization_endpoint, &endpoints.token_endpoint]) {
            ensure!(is_trustworthy_url(url.as_str()), "the issuer's endpoint {url} is neither https nor on loopback");
        }
        Ok(Self { http, issuer, client_secret, endpoints })
    }

    /// Where to send the browser.
    pub fn authorization_url(&self, attempt: &SignInAttempt) -> Url {
        // The standard grants offline_access only with this prompt. Entra ID needs none, and would ask an admin each time.
        let consent = self.issuer.scopes.iter().any(|scope| scope == "offline_access") && !self.is_entra();
        let mut url = attempt.address(self.endpoints.authorization_endpoint.clone(), &self.issuer.client_id);
        url.query_pairs_mut()
            .extend_pairs([("scope", &self.issuer.scopes.join(" ")), ("nonce", &attempt.nonce)])
            .extend_pairs(consent.then_some(("prompt", "consent")));
        url
    }

    pub async fn redeem(&self, attempt: &SignInAttempt, callback: Callback) -> Result<Tokens> {
        ensure!(callback.state.as_ref() == Some(&attempt.state), "the browser's answer belongs to another sign-in");
        ensure!(
            callback.iss.as_ref().is_none_or(|iss| *iss == self.issuer.issuer),
            "the browser's answer came from another issuer"
        );
        let tokens = self.grant("authorization_code", &attempt.proof(&callback)?).await?;
        let is_ours = unverified_claims(&tokens.id_token).is_some_and(|claims| claims["nonce"] == attempt.nonce);
        ensure!(is_ours, "the ID token does not carry this sign-in's nonce");
        Ok(tokens)
    }

    pub async fn request_device_code(&self) -> Result<DeviceCode> {
        let endpoint = self.endpoints.device_authorization_endpoint.as_ref();
        let endpoint = endpoint.context("the issuer does not offer the device flow")?;
        self.ask(endpoint, &[("scope", &self.issuer.scopes.join(" "))]).await
    }

    /// Polls until the person has answered, or the code has expired.
    pub async fn await_device(&self, code: &DeviceCode) -> Result<Tokens> {
        let poll = async {
            let mut seconds = u64::from(code.interval.unwrap_or(5).max(1));
            loop {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                let form = [("device_code", &*code.device_code)];
                let outcome = self.grant("urn:ietf:params:oauth:grant-type:device_code", &form).await;
                match outcome.as_ref().err().and_then(|it| it.downcast_ref::<Denial>()).map(|it| &*it.error) {
                    Some("authorization_pending") => {}
                    Some("slow_down") => seconds += 5,
                    _ => return outcome,
                }
            }
        };
        let lifetime = Duration::from_secs(code.expires_in.into());
        tokio::time::timeout(lifetime, poll).await.ok().context("the code expired before it was entered")?
    }

    pub async fn refresh(&self, refresh_token: &str) -> Result<Tokens> {
        let form = [("refresh_token", refresh_token), ("scope", &self.issuer.scopes.join(" "))];
        // Entra ID returns an ID token only if `openid` is asked for again. Others refuse a scope that they did not grant.
        let tokens = self.grant("refresh_token", if self.is_entra() { &form } else { &form[..1] }).await?;
        Ok(Tokens { refresh_token: tokens.refresh_token.or_else(|| Some(refresh_token.to_owned())), ..tokens })
    }

    /// RFC 7009, where the issuer offers it.
    pub async fn revoke(&self, refresh_token: &str) -> Result<()> {
        if let Some(endpoint) = &self.endpoints.revocation_endpoint {
            self.post(endpoint, &[("token", refresh_token), ("token_type_hint", "refresh_token")]).await?;
        }
        Ok(())
    }

    fn is_entra(&self) -> bool {
        self.issuer.issuer.starts_with("https://login.microsoftonline.")
    }

    async fn grant(&self, grant_type: &str, form: &[(&str, &str)]) -> Result<Tokens> {
        let answer: Value =
            self.ask(&self.endpoints.token_endpoint, &[form, &[("grant_type", grant_type)]].concat()).await?;
        // Not serde's message, which may quote a token.
        serde_json::from_value(answer).ok().context("the issuer gave no ID token; the scopes must include openid")
    }

    async fn ask<T: DeserializeOwned>(&self, endpoint: &Url, form: &[(&str, &str)]) -> Result<T> {
        read_json(self.post(endpoint, form).await?).await
    }

    async fn post(&self, endpoint: &Url, form: &[(&str, &str)]) -> Result<reqwest::Response> {
        let request = self.http.post(endpoint.clone()).timeout(Duration::from_secs(30));
        let encoded = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        // Okta refuses a client that names itself in both places.
        let request = match &self.client_secret {
            Some(secret) => {
                request.basic_auth(encoded(&self.issuer.client_id), Some(encoded(secret.expose_secret()))).form(form)
            }
            None => request.form(&[form, &[("client_id", &self.issuer.client_id)]].concat()),
        };
        let response = request.send().await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(read_json::<Denial>(response).await.ok().with_context(|| format!("{endpoint} answered {status}"))?.into())
    }
}
