//! All states of a GitLab project, or of a group's projects. Only GitLab's GraphQL API can list them.

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use percent_encoding::utf8_percent_encode;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    bucket::VALUE,
    fetching::{TOKEN_VARIABLE, http_client, read_json, send_patiently, source_token},
    http::{add_gitlab_history, read_state},
    listing::{FoundState, ImportSource, Listing, Revision},
};
use crate::{
    config::base_url,
    domain::text::excerpt,
    tfstate::{Document, encoding::to_utf8},
    transfer::{
        layout::StateName,
        report::{Outcome, Report},
    },
};

const PROJECT: &str = "query($path: ID!) { project(fullPath: $path) { id fullPath } }";
const PROJECTS: &str = "query($path: ID!, $after: String) { group(fullPath: $path) { \
    projects(includeSubgroups: true, after: $after) { nodes { id fullPath } pageInfo { hasNextPage endCursor } } } }";
const STATES: &str = "query($path: ID!, $after: String) { project(fullPath: $path) { terraformStates(after: $after) { \
    count nodes { name deletedAt latestVersion { createdAt } } pageInfo { hasNextPage endCursor } } } }";

pub struct GitLab {
    http: reqwest::Client,
    url: String,
    /// A group's or a project's.
    full_path: String,
    token: SecretString,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connection<T> {
    /// It also counts the nodes that the token may not see.
    count: Option<usize>,
    nodes: Vec<Option<T>>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project {
    /// Like `gid://gitlab/Project/7`.
    id: String,
    full_path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    name: String,
    deleted_at: Option<String>,
    latest_version: Option<Version>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    created_at: Option<DateTime<Utc>>,
}

impl GitLab {
    /// `location` is `HOST/GROUP` or `HOST/GROUP/PROJECT`.
    pub fn new(scheme: &str, location: &str) -> Result<Self> {
        let parts = location.trim_end_matches('/').split_once('/');
        let parts = parts.and_then(|(host, path)| Some((base_url(&format!("{scheme}://{host}")).ok()?, path)));
        let (url, path) = parts.context("write the source as gitlab://HOST/GROUP or gitlab://HOST/GROUP/PROJECT")?;
        let token = source_token("a GitLab access token with the scope read_api")?;
        Ok(Self { http: http_client()?, url, full_path: path.to_owned(), token })
    }

    /// What `pointer` leads to in the answer. None if GitLab does not have it, or does not show it.
    async fn ask<T: DeserializeOwned>(&self, query: &str, variables: Value, pointer: &str) -> Result<Option<T>> {
        let body = json!({ "query": query, "variables": variables });
        let url = format!("{}/api/graphql", self.url);
        let request = async || Ok(self.http.post(&url).bearer_auth(self.token.expose_secret()).json(&body));
        let response = send_patiently(request).await?;
        let status = response.status();
        ensure!(status.is_success(), "GitLab answered {status}; check the host and {TOKEN_VARIABLE}");
        let answer: Value = read_json(response, "GitLab").await?;
        if let Some(message) = answer["errors"][0]["message"].as_str() {
            bail!("GitLab answered: {}", excerpt(message, 200));
        }
        Option::deserialize(answer["data"].pointer(pointer).unwrap_or(&Value::Null))
            .map_err(|_| anyhow!("it did not answer as GitLab does"))
    }

    /// All pages of a list. None unless the token may see all that is in it.
    async fn all<T: DeserializeOwned>(&self, query: &str, path: &str, pointer: &str) -> Result<Option<Vec<T>>> {
        let mut all = Vec::new();
        let mut after = None;
        loop {
            let page = self.ask::<Connection<T>>(query, json!({ "path": path, "after": after }), pointer).await?;
            let Some(page) = page else { return Ok(None) };
            all.extend(page.nodes.into_iter().flatten());
            if !page.page_info.has_next_page {
                return Ok(page.count.is_none_or(|count| count <= all.len()).then_some(all));
            }
            ensure!(page.page_info.end_cursor != after, "the listing repeats itself");
            after = page.page_info.end_cursor;
        }
    }

    fn add_state(&self, listing: &mut Listing<String>, project: &Project, state: State) {
        let path = format!("{}/{}", project.full_path, state.name);
        if state.deleted_at.is_some() {
            return listing.skip(path, "It is deleted in GitLab.");
        }
        let Some(version) = state.latest_version else { return listing.skip(path, "It was never written.") };
        let id = project.id.rsplit('/').next().unwrap_or_default();
        let [id, name] = [id, &state.name].map(|part| utf8_percent_encode(part, VALUE));
        let address = format!("{}/api/v4/projects/{id}/terraform/state/{name}", self.url);
        let current = Revision { written_at: version.created_at, ..Revision::current(address) };
        // By segments, since GitLab finds a path in any case.
        let below: Vec<_> = path.split('/').skip(self.full_path.split('/').count()).collect();
        let name = StateName::of_stack(below.join("/"));
        listing.states.push(FoundState::new(path, name, Some(current)));
    }
}

impl ImportSource for GitLab {
    type Location = String;

    async fn list(&self, _with_history: bool) -> Result<Listing<String>> {
        let path = &self.full_path;
        let mut listing = Listing::of(Vec::new());
        let project = self.ask::<Project>(PROJECT, json!({ "path": path }), "/project").await;
        let projects = match project.with_context(|| format!("cannot list the states at {}", self.url))? {
            Some(project) => vec![project],
            None => {
                listing.notes.push("Projects that the token cannot see at all are not listed.".to_owned());
                let projects = self.all(PROJECTS, path, "/group/projects").await?;
                projects.with_context(|| format!("GitLab shows this token no group or project {path}"))?
            }
        };
        for project in projects {
            let why = match self.all::<State>(STATES, &project.full_path, "/project/terraformStates").await {
                Ok(Some(states)) => {
                    states.into_iter().for_each(|state| self.add_state(&mut listing, &project, state));
                    continue;
                }
                Ok(None) => "The token may not read this project's states; that needs the role Developer.".to_owned(),
                Err(error) => format!("Its states cannot be listed: {error:#}"),
            };
            listing.passed_over.push(Report::new(format!("{}/", project.full_path), Outcome::Failed, why));
        }
        Ok(listing)
    }

    async fn look_up(&self, found: &mut FoundState<String>, with_history: bool) -> Result<()> {
        let Some(address) = found.current.as_ref().filter(|_| with_history).map(|it| it.place.clone()) else {
            return Ok(());
        };
        // A state that is missing or damaged is reported when it is read.
        let state = self.fetch(&address).await?.and_then(|bytes| to_utf8(bytes).and_then(Document::parse_stored).ok());
        add_gitlab_history(self, found, &address, state.map_or(0, |document| document.serial)).await
    }

    async fn fetch(&self, address: &String) -> Result<Option<Bytes>> {
        read_state(|| self.http.get(address).bearer_auth(self.token.expose_secret()), TOKEN_VARIABLE).await
    }
}
