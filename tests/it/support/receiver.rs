//! A webhook's receiver on loopback.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri, header::RETRY_AFTER},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::{Caller, eventually};

/// The flag without which a server refuses to call it.
pub const ALLOW_LOOPBACK: &str = "--webhook-networks=127.0.0.0/8";
/// In place of a status: never answer.
pub const HANG: u16 = 0;

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Receiver {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    answer: Arc<Mutex<(u16, HeaderMap)>>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Call {
    /// The payload, once the Standard Webhooks project's own library has accepted its signature.
    pub fn verified(&self, webhook: &Value) -> Value {
        let verifier = standardwebhooks::Webhook::new(webhook["secret"].as_str().unwrap()).unwrap();
        verifier.verify(self.body.as_bytes(), &self.headers).unwrap();
        assert!(verifier.verify(format!("{} ", self.body).as_bytes(), &self.headers).is_err());
        self.body.parse().unwrap()
    }
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hooks/secret-path", listener.local_addr().unwrap());
        let (calls, answer) = (Arc::<Mutex<Vec<Call>>>::default(), Arc::new(Mutex::new((204, HeaderMap::new()))));
        let (log, next) = (calls.clone(), answer.clone());
        let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: String| {
            let (status, more) = next.lock().unwrap().clone();
            log.lock().unwrap().push(Call { path: uri.path().to_owned(), headers, body });
            if status == HANG {
                std::future::pending::<()>().await;
            }
            (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], more, "the receiver's own words")
        });
        Self {
            url,
            calls,
            answer,
            _serving: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future())),
        }
    }

    /// Adds itself to `acme`, and returns the webhook.
    pub async fn subscribe(&self, admin: &Caller, mut options: Value) -> Value {
        options["url"] = json!(self.url);
        admin.call("POST", "/api/v1/projects/acme/webhooks", options).await.expect(201).json()
    }

    pub fn answer(&self, status: u16) {
        *self.answer.lock().unwrap() = (status, HeaderMap::new());
    }

    pub fn answer_retry_after(&self, status: u16, wait: &str) {
        *self.answer.lock().unwrap() = (status, HeaderMap::from_iter([(RETRY_AFTER, wait.parse().unwrap())]));
    }

    /// All calls, once there are at least `count`.
    pub async fn calls(&self, count: usize) -> Vec<Call> {
        eventually(&format!("{count} events arrive"), async || self.calls.lock().unwrap().len() >= count).await;
        self.calls.lock().unwrap().clone()
    }
}
