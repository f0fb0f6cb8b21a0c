//! HTTP requests under one credential. Workspaces are named within the project `acme`.

use bytes::Bytes;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use super::states::lock_body;

#[derive(Clone)]
pub struct Caller {
    http: reqwest::Client,
    pub url: String,
    /// Empty for no credential.
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Caller {
    pub fn new(url: &str, token: &str) -> Self {
        // No roots: loading the system's takes longer than most tests.
        let http = statehouse::outbound::client().tls_certs_only([]).no_proxy().build().unwrap();
        Self { http, url: url.to_owned(), token: token.to_owned() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// On new connections that trust `authority`. `identity` is a client certificate and its key, in PEM.
    pub fn over_tls(&self, authority: &std::path::Path, identity: Option<&str>) -> Self {
        let mut builder = statehouse::outbound::client_trusting(Some(authority)).unwrap().no_proxy();
        if let Some(pem) = identity {
            builder = builder.identity(reqwest::Identity::from_pem(pem.as_bytes()).unwrap());
        }
        Self { http: builder.build().unwrap(), ..self.clone() }
    }

    /// The same credential, at another address.
    pub fn via(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.http.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{}{path}", self.url));
        if self.token.is_empty() { request } else { request.basic_auth("test", Some(&self.token)) }
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        Reply::to(self.request(method, path).body(body)).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path)).await
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        Reply::to(self.request(method, path).json(&body)).await
    }

    /// A REST call below `/api/v1/projects/acme/workspaces/`.
    pub async fn rest(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.request(method, &format!("/api/v1/projects/acme/workspaces/{path}"));
        Reply::to(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub async fn look(&self, path: &str) -> Reply {
        self.rest("GET", path, Value::Null).await
    }

    pub async fn read(&self, workspace: &str) -> Reply {
        self.get(&format!("/state/acme/{workspace}")).await
    }

    /// End `workspace` with `?ID=…` to write under a lock.
    pub async fn write(&self, workspace: &str, state: impl AsRef<[u8]>) -> Reply {
        self.send("POST", &format!("/state/acme/{workspace}"), state.as_ref().to_vec()).await
    }

    pub async fn delete(&self, workspace: &str) -> Reply {
        Reply::to(self.request("DELETE", &format!("/state/acme/{workspace}"))).await
    }

    pub async fn lock(&self, workspace: &str, id: &str) -> Reply {
        self.lock_for(workspace, id, "OperationTypeApply").await
    }

    pub async fn lock_for(&self, workspace: &str, id: &str, operation: &str) -> Reply {
        self.call("LOCK", &format!("/state/acme/{workspace}"), lock_body(id, operation)).await
    }

    pub async fn unlock(&self, workspace: &str, id: &str) -> Reply {
        self.call("UNLOCK", &format!("/state/acme/{workspace}"), lock_body(id, "OperationTypeApply")).await
    }

    pub async fn force_unlock(&self, workspace: &str) -> Reply {
        self.send("UNLOCK", &format!("/state/acme/{workspace}"), "").await
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await.unwrap(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// One field of each item on a page.
    #[track_caller]
    pub fn each(self, field: &str) -> Value {
        self.expect(200).json()["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{:.2000}", self.text());
        self
    }

    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status, self.json()["code"].as_str()), (status, Some(code)), "{:.2000}", self.text());
        self
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        let detail = self.json()["detail"].as_str().unwrap().to_owned();
        assert!(detail.contains(words), "{words:?} is not in {detail:?}");
        self
    }

    /// Success, with `words` anywhere in the body.
    #[track_caller]
    pub fn holding(self, words: &str) -> Self {
        assert!(self.text().contains(words), "{words:?} is not in {:.500}", self.text());
        self.expect(200)
    }

    #[track_caller]
    pub fn serves(self, state: impl AsRef<[u8]>) {
        let reply = self.expect(200);
        assert!(reply.body == state.as_ref(), "served {:.500}", reply.text());
    }
}
