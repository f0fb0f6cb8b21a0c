//! An organization in HCP Terraform or Terraform Enterprise: its workspaces, with their versions and tags.

mod api;

use std::{collections::HashMap, sync::OnceLock};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use self::api::{Api, Resource};
use super::{
    bucket::is_word,
    fetching::source_token,
    listing::{FoundState, ImportSource, Listing, Revision, Unreadable},
};
use crate::{
    api::workspace::TagChange,
    config::base_url,
    domain::{cloud::with_slashes, tags::Tags},
    transfer::layout::StateName,
};

const CANNOT_READ: &str = "The token cannot read this workspace's states. Use the token of a user or a team that may \
                           read state versions.";

pub struct Hcp {
    api: Api,
    pub organization: String,
    /// By name, once they are listed.
    workspaces: OnceLock<HashMap<String, Resource<Workspace>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Workspace {
    name: String,
    tag_names: Option<Vec<String>>,
    execution_mode: Option<String>,
    locked: Option<bool>,
    #[serde(default)]
    permissions: Value,
}

#[derive(Deserialize)]
struct Project {
    name: String,
}

#[derive(Deserialize)]
struct TagBinding {
    key: String,
    value: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Version {
    created_at: DateTime<Utc>,
    serial: Option<i64>,
    /// Old servers have none.
    status: Option<String>,
    hosted_state_download_url: Option<String>,
}

impl Version {
    /// The others are uploads that never became the state.
    fn was_current(&self) -> bool {
        !matches!(self.status.as_deref(), Some("pending" | "discarded"))
    }

    fn has_data(&self) -> bool {
        matches!(self.status.as_deref(), None | Some("finalized")) && self.hosted_state_download_url.is_some()
    }
}

fn revision(version: Resource<Version>) -> Revision<Option<String>> {
    let Version { created_at, hosted_state_download_url: place, .. } = version.attributes;
    Revision { label: format!("version {}", version.id), written_at: Some(created_at), place }
}

/// A missing right looks like a missing state, so only the workspace's own description can tell.
fn surely_holds_no_state(workspace: &Resource<Workspace>) -> bool {
    workspace.attributes.permissions["can-read-state-versions"] == true
        && workspace.relationships["current-state-version"]["data"].is_null()
}

impl Hcp {
    /// `location` is `HOST/ORGANIZATION`.
    pub async fn connect(scheme: &str, location: &str) -> Result<Self> {
        let parts = location.trim_end_matches('/').split_once('/').filter(|(_, organization)| is_word(organization));
        let parts = parts.and_then(|(host, name)| Some((base_url(&format!("{scheme}://{host}")).ok()?, name)));
        let (host, organization) =
            parts.context("write the source as hcp://HOST/ORGANIZATION, like hcp://app.terraform.io/acme")?;
        let token = source_token("a user's or a team's API token")?;
        let api =
            Api::discover(&host.parse()?, token).await.with_context(|| format!("cannot find the API at {host}"))?;
        Ok(Self { api, organization: organization.to_owned(), workspaces: OnceLock::new() })
    }

    /// With those that it inherits from its project, since a `cloud` block selects by them too.
    async fn tags(&self, workspace: &Resource<Workspace>) -> Result<Tags> {
        let mut bindings = None;
        for list in ["effective-tag-bindings", "tag-bindings"] {
            if bindings.is_none() {
                bindings = self.api.all::<TagBinding>(&format!("workspaces/{}/{list}", workspace.id), &[]).await?;
            }
        }
        let plain = workspace.attributes.tag_names.iter().flatten().map(|name| (name.clone(), String::new()));
        let bound =
            bindings.into_iter().flatten().map(|it| (it.attributes.key, it.attributes.value.unwrap_or_default()));
        Ok(Tags::of(plain.chain(bound))?)
    }

    /// Those before `current`, oldest first.
    async fn earlier(&self, name: &str, current: &Resource<Version>) -> Result<Vec<Resource<Version>>> {
        let filter = [("filter[organization][name]", self.organization.as_str()), ("filter[workspace][name]", name)];
        let mut all = self.api.all::<Version>("state-versions", &filter).await?.context(CANNOT_READ)?;
        all.retain(|it| {
            it.id != current.id
                && it.attributes.was_current()
                && it.attributes.created_at <= current.attributes.created_at
        });
        all.sort_by_key(|it| (it.attributes.created_at, it.attributes.serial));
        Ok(all)
    }
}

impl ImportSource for Hcp {
    /// A download address.
    type Location = Option<String>;

    async fn list(&self, _with_history: bool) -> Result<Listing<Self::Location>> {
        let name = &self.organization;
        let workspaces = self.api.all::<Workspace>(&format!("organizations/{name}/workspaces"), &[]).await;
        let workspaces = workspaces.with_context(|| format!("cannot list the workspaces of {name}"))?;
        let workspaces = workspaces.with_context(|| format!("the source shows this token no organization {name}"))?;
        // Old servers have no projects.
        let projects = self.api.all::<Project>(&format!("organizations/{name}/projects"), &[]).await;
        let projects = projects.with_context(|| format!("cannot list the projects of {name}"))?.unwrap_or_default();

        let found = |workspace: &Resource<Workspace>| {
            let name = &workspace.attributes.name;
            let project = projects.iter().find(|it| workspace.relationships["project"]["data"]["id"] == it.id);
            let cloud_project = project.map(|it| it.attributes.name.clone());
            let labels = Some(TagChange { cloud_project, ..TagChange::default() });
            let stack = with_slashes(name.trim_end_matches('~'));
            FoundState { labels, ..FoundState::new(name.clone(), StateName::of_stack(stack), None) }
        };
        let mut listing = Listing::of(workspaces.iter().map(found).collect());
        listing.notes.push("Workspaces that the token cannot see at all are not listed.".to_owned());
        let runs_there =
            |it: &&Resource<Workspace>| it.attributes.execution_mode.as_ref().is_some_and(|it| it != "local");
        let remote = workspaces.iter().filter(runs_there).count();
        if remote > 0 {
            listing.notes.push(format!(
                "Workspaces that run remotely: {remote}. Their variables are not imported. With Statehouse the client \
                 runs where you start it, and needs them there."
            ));
        }
        self.workspaces.get_or_init(|| workspaces.into_iter().map(|it| (it.attributes.name.clone(), it)).collect());
        Ok(listing)
    }

    async fn look_up(&self, found: &mut FoundState<Self::Location>, with_history: bool) -> Result<()> {
        let workspace = &self.workspaces.get().expect("it was listed")[&found.path];
        let current = self.api.one::<Version>(&format!("workspaces/{}/current-state-version", workspace.id)).await?;
        ensure!(current.is_some() || surely_holds_no_state(workspace), CANNOT_READ);
        match self.tags(workspace).await {
            Ok(tags) => found.labels.get_or_insert_default().add = tags,
            Err(error) => {
                found.labels = None;
                found.notes.push(format!(
                    "Its tags were left out; mend them in the source and run it again, or use `statehouse tag`: {error:#}"
                ));
            }
        }
        if workspace.attributes.locked == Some(true) {
            found.notes.push("It is locked in the source. If a run holds the lock, import it again after.".to_owned());
        }
        if let Some(current) = current.as_ref().filter(|_| with_history) {
            let earlier = self.earlier(&found.path, current).await?;
            let (kept, emptied): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|it| it.attributes.has_data());
            if !emptied.is_empty() {
                found.notes.push(format!("Old versions whose data the source has deleted: {}.", emptied.len()));
            }
            found.earlier = kept.into_iter().map(revision).collect();
        }
        found.current = current.map(revision);
        Ok(())
    }

    async fn fetch(&self, address: &Self::Location) -> Result<Option<Bytes>> {
        let address = address.as_ref().ok_or_else(|| Unreadable("the source gives no address for it".to_owned()))?;
        self.api.download(address).await.map(Some)
    }
}
