//! Posts signed events to addresses that projects' admins choose, and so cannot be trusted.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use ipnet::IpNet;
use reqwest::{
    dns::{Addrs, Name, Resolve, Resolving},
    header::RETRY_AFTER,
};
use url::{Host, Url};
use uuid::Uuid;

use crate::domain::{network::may_call, text::excerpt};

pub const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_WAIT_SECONDS: u64 = 86_400;

#[derive(Debug, thiserror::Error)]
#[error("its address is private, loopback or link-local, and not among the server's webhook_networks")]
pub struct Forbidden;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Judges the very addresses that are then connected to, so a name cannot change its answer in between.
#[derive(Clone)]
struct Gate(Arc<[IpNet]>);

impl Gate {
    fn admit(&self, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Forbidden> {
        addresses.retain(|address| may_call(address.ip(), &self.0));
        if addresses.is_empty() { Err(Forbidden) } else { Ok(addresses) }
    }

    async fn look_up(&self, name: &str) -> Result<Vec<SocketAddr>, Failure> {
        Ok(self.admit(tokio::net::lookup_host((name, 0)).await?.collect())?)
    }

    /// An address in the URL itself never reaches the resolver.
    fn admit_literal(&self, url: &Url) -> Result<(), Forbidden> {
        let address: IpAddr = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        self.admit(vec![(address, 0).into()]).map(drop)
    }
}

impl Resolve for Gate {
    fn resolve(&self, name: Name) -> Resolving {
        let gate = self.clone();
        Box::pin(async move { Ok(Box::new(gate.look_up(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

pub struct Answer {
    pub status: u16,
    pub retry_after_seconds: Option<u64>,
}

impl Answer {
    fn of(response: &reqwest::Response) -> Self {
        let wait = response.headers().get(RETRY_AFTER).and_then(|value| seconds_from_now(value.to_str().ok()?));
        Self { status: response.status().as_u16(), retry_after_seconds: wait.map(|it| it.min(LONGEST_WAIT_SECONDS)) }
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn seconds_from_now(text: &str) -> Option<u64> {
    let until_date = || {
        let left = DateTime::parse_from_rfc2822(text).ok()?.timestamp() - Utc::now().timestamp();
        Some(left.try_into().unwrap_or(0))
    };
    text.parse().ok().or_else(until_date)
}

pub struct Sender {
    gate: Gate,
    /// Made at first use: loading the system's authorities is slow, and most servers have no webhook.
    http: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Sender {
    pub fn new(allowed: &[IpNet]) -> Self {
        Self { gate: Gate(allowed.into()), http: OnceLock::new() }
    }

    /// An early word for whoever adds a webhook. A name that does not resolve yet passes.
    pub async fn check(&self, url: &Url) -> Result<(), Forbidden> {
        let Some(name) = url.domain() else { return self.gate.admit_literal(url) };
        match tokio::time::timeout(Duration::from_secs(2), self.gate.look_up(name)).await {
            Ok(Err(error)) if error.is::<Forbidden>() => Err(Forbidden),
            _ => Ok(()),
        }
    }

    /// Signs as Standard Webhooks does. The reason for a failure holds nothing of the URL or the answer.
    pub async fn post(&self, url: Url, secret: &[u8], id: Uuid, body: String) -> Result<Answer, String> {
        self.gate.admit_literal(&url).map_err(|error| error.to_string())?;
        // A proxy would resolve the name itself.
        let build = || super::client().no_proxy().dns_resolver(self.gate.clone()).timeout(TIMEOUT).build();
        let http = self.http.get_or_init(build).as_ref().map_err(ToString::to_string)?;
        let time = Utc::now().timestamp();
        let signature =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), format!("{id}.{time}.{body}").as_bytes());
        let request = http
            .post(url)
            .header("content-type", "application/json")
            .header("webhook-id", id.to_string())
            .header("webhook-timestamp", time)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        match request.body(body).send().await {
            Ok(response) => Ok(Answer::of(&response)),
            Err(error) if error.is_timeout() => Err(format!("no answer within {} s", TIMEOUT.as_secs())),
            Err(error) => Err(excerpt(&anyhow::Error::from(error.without_url()).root_cause().to_string(), 200)),
        }
    }
}
