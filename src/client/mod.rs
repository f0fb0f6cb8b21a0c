//! A client of the REST API, typed by the same records that the server answers with.

mod ambient;
pub mod browser;
mod credential;
mod expiry;
mod oauth;
mod origin;
mod saved;
mod tls;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
pub use credential::Credential;
pub use origin::CredentialOrigin;
use reqwest::{Method, RequestBuilder, Response};
pub use saved::{DirectLogin, Login, LoginFile};
use secrecy::ExposeSecret;
use serde::{Serialize, de::DeserializeOwned};
pub use tls::TlsFiles;
use tokio::sync::Mutex;

use crate::{
    api::{
        changes::{PastTime, PastWorkspace, Whereabouts},
        page::{MAX_LIMIT, Page, Paging},
        problem::{IGNORED_PARAMETERS_HEADER, Problem},
        version::RefusedWrite,
        workspace::WorkspaceInfo,
    },
    domain::{
        backend::{encoded, outputs_address, state_address},
        names::Target,
        stamp::{EXPECT_HEADER, Expectations, Stamp},
        text::printable,
    },
};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    pub tls: TlsFiles,
    credential: Arc<Mutex<Option<Credential>>>,
    /// Sent with every request.
    expects: Option<Expectations>,
}

/// The server's own reason for a refusal.
#[derive(Debug, thiserror::Error)]
#[error("{} [{} {}]", printable(&.0.detail), .0.status, printable(&.0.code))]
pub struct Refusal(pub Problem);

/// A workspace's path below `/api/v1`.
pub fn workspace_path(target: &Target) -> String {
    format!("/projects/{}/workspaces/{}", target.project, encoded(&target.workspace))
}

/// For a list that takes a second set of parameters.
pub fn with_query(path: &str, query: &impl Serialize) -> Result<String> {
    Ok(format!("{path}?{}", serde_urlencoded::to_string(query)?))
}

impl Client {
    /// The credential is looked for at the first request.
    pub fn new(url: String, tls: TlsFiles) -> Result<Self> {
        Ok(Self { http: tls.server_client()?, url, tls, credential: Arc::default(), expects: None })
    }

    /// The same server, under a credential that is never replaced.
    pub fn with_credential(&self, credential: Credential) -> Self {
        let credential = Arc::new(Mutex::new(Some(Credential { renewable: false, ..credential })));
        Self { credential, ..self.clone() }
    }

    /// A client whose changes to this workspace are refused once it no longer has this stamp.
    pub fn expecting(&self, target: &Target, stamp: &str) -> Self {
        Self { expects: Some(self.expects.clone().unwrap_or_default().and(target, stamp)), ..self.clone() }
    }

    /// The same, with the stamp that it has now. Call this before the preview is made.
    pub async fn pinned_to(&self, target: &Target) -> Result<Self> {
        let found = self.find::<WorkspaceInfo>(&workspace_path(target)).await?;
        Ok(self.expecting(target, &found.map_or_else(|| Stamp::default().to_string(), |it| it.stamp)))
    }

    pub async fn past_workspaces(&self, place: &Whereabouts, time: PastTime) -> Result<Page<PastWorkspace>> {
        self.list(&with_query("/past-workspaces", &time)?, place, None).await
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A JWT is looked for again when it is about to expire, so a command may outlast it.
    pub async fn credential(&self) -> Result<Credential> {
        let mut known = self.credential.lock().await;
        match known.as_ref().filter(|it| !it.needs_renewal()) {
            Some(credential) => Ok(credential.clone()),
            None => Ok(known.insert(Credential::find(&self.url, &self.tls).await?).clone()),
        }
    }

    /// `path` is below `/api/v1`. Pass the request to `send` or `answer`, which add the credential.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/api/v1{path}", self.url));
        match &self.expects {
            Some(stamps) => request.header(EXPECT_HEADER, stamps.to_string()),
            None => request,
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let credential = self.credential().await?;
        let request = match &credential.secret {
            Some(secret) => request.bearer_auth(secret.expose_secret()),
            None => request,
        };
        self.send_as_is(request).await.map_err(|error| match error.downcast_ref() {
            Some(Refusal(Problem { status: 401, .. })) => credential.blame(error),
            _ => error,
        })
    }

    async fn send_as_is(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response.with_context(|| format!("cannot reach {} (STATEHOUSE_URL)", self.url))?;
        let status = response.status();
        if let Some(names) = response.headers().get(IGNORED_PARAMETERS_HEADER).and_then(|it| it.to_str().ok()) {
            eprintln!("warning: the server is older than this command, and ignored: {}", printable(names));
        }
        if status.is_success() {
            return Ok(response);
        }
        match response.json().await {
            Ok(problem) => Err(Refusal(problem).into()),
            Err(_) => {
                bail!("{} answered {status}, and not as Statehouse does; check STATEHOUSE_URL and any proxy", self.url)
            }
        }
    }

    pub async fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.send(request).await?).await
    }

    pub async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        response.json().await.with_context(|| format!("{} did not answer as Statehouse does", self.url))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.answer(self.request(Method::GET, path)).await
    }

    /// The state that holds a workspace's outputs alone.
    pub async fn outputs<T: DeserializeOwned>(&self, target: &Target) -> Result<T> {
        self.answer(self.http.get(outputs_address(&self.url, target))).await
    }

    /// Newest first.
    pub async fn refused_writes(&self, target: &Target) -> Result<Page<RefusedWrite>> {
        self.list(&format!("{}/refused-writes", workspace_path(target)), &(), None).await
    }

    /// As a client writes under its lock.
    pub async fn write_state(&self, target: &Target, lock_id: &str, state: Bytes) -> Result<()> {
        self.send(self.http.post(state_address(&self.url, target)).query(&[("ID", lock_id)]).body(state))
            .await
            .map(drop)
    }

    /// None for 404.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path).await {
            Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.0.status == 404) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T> {
        self.answer(self.request(method, path).json(body)).await
    }

    /// Follows the cursor until `most` items are read, or all of them.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &impl Serialize,
        most: Option<usize>,
    ) -> Result<Page<T>> {
        let most = most.unwrap_or(usize::MAX);
        let mut all = Page::of(Vec::new());
        loop {
            let limit = (most - all.items.len()).min(MAX_LIMIT as usize) as u32;
            let paging = Paging { limit: Some(limit), cursor: all.next_cursor };
            let page: Page<T> = self.answer(self.request(Method::GET, path).query(filter).query(&paging)).await?;
            // Most notes stand on every page, and some are about one page's items.
            for note in page.notes {
                if !all.notes.contains(&note) {
                    all.notes.push(note);
                }
            }
            all.items.extend(page.items);
            all.next_cursor = page.next_cursor;
            if all.next_cursor.is_none() || all.items.len() >= most {
                return Ok(all);
            }
        }
    }
}
