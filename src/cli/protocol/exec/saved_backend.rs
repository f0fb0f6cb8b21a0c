//! The backend settings that `init` saved in a folder, or `plan` in a plan file. They beat the `TF_HTTP_*` variables.

use std::{env, ffi::OsString, fs::File, io::Read, path::PathBuf};

use prost::Message;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    hosts::Hosts,
    run::{data_folder, working_folder},
};
use crate::domain::{backend::target_of, cloud, names::Target};

pub struct SavedBackend {
    pub file: PathBuf,
    pub is_plan: bool,
    /// Like `s3` or `cloud`.
    pub kind: String,
    /// All of them, by name.
    pub settings: Option<Map<String, Value>>,
    /// None for any backend but `http`.
    pub http: Option<HttpSettings>,
    /// None for any backend but `cloud` and `remote`.
    pub native: Option<NativeSettings>,
}

#[derive(Deserialize)]
pub struct NativeSettings {
    hostname: Option<String>,
    organization: Option<String>,
    workspaces: Option<Selection>,

    /// The client's own workspace, which is not among the settings.
    #[serde(skip)]
    selected: String,
}

#[derive(Default, Deserialize)]
struct Selection {
    name: Option<String>,
    prefix: Option<String>,
}

fn or_variable(value: &Option<String>, name: &str) -> String {
    value.clone().or(env::var(name).ok()).unwrap_or_default()
}

fn is_native(kind: &str) -> bool {
    matches!(kind, "cloud" | "remote")
}

/// Those that come from variables are not saved.
#[derive(Deserialize)]
pub struct HttpSettings {
    pub address: Option<String>,
    pub lock_address: Option<String>,

    pub username: Option<String>,
    pub password: Option<SecretString>,
}

/// The way to the backend's settings in a plan file's `tfplan` entry.
#[derive(Message)]
struct PlanMessage {
    #[prost(message, optional, tag = "13")]
    backend: Option<BackendMessage>,
}

#[derive(Message)]
struct BackendMessage {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(message, optional, tag = "2")]
    config: Option<ValueMessage>,
    #[prost(string, tag = "3")]
    workspace: String,
}

#[derive(Message)]
struct ValueMessage {
    #[prost(bytes = "vec", tag = "1")]
    msgpack: Vec<u8>,
}

impl SavedBackend {
    /// The settings that a client with these arguments uses: a saved plan's, or else its folder's.
    pub fn find(arguments: &[OsString]) -> Option<Self> {
        let applied = arguments.iter().skip_while(|word| *word != "apply");
        let mut files = applied.map(|word| working_folder(arguments).join(word)).filter(|file| file.is_file());
        files.find_map(Self::of_plan).or_else(|| Self::of_folder(arguments))
    }

    pub fn of_folder(arguments: &[OsString]) -> Option<Self> {
        let file = data_folder(arguments).join("terraform.tfstate");
        let saved: Value = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
        let (kind, config) = (saved["backend"]["type"].as_str().unwrap_or_default(), &saved["backend"]["config"]);
        let on_disk = || std::fs::read_to_string(data_folder(arguments).join("environment")).ok();
        let selected =
            env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()).or_else(on_disk).unwrap_or_default();
        let native = NativeSettings::deserialize(config).ok().filter(|_| is_native(kind));
        Some(Self {
            file,
            is_plan: false,
            kind: kind.to_owned(),
            settings: config.as_object().cloned(),
            http: HttpSettings::deserialize(config).ok().filter(|_| kind == "http"),
            native: native.map(|it| NativeSettings { selected: selected.trim().to_owned(), ..it }),
        })
    }

    /// None for what is no plan, or an encrypted one.
    pub fn of_plan(file: PathBuf) -> Option<Self> {
        let mut bytes = Vec::new();
        zip::ZipArchive::new(File::open(&file).ok()?).ok()?.by_name("tfplan").ok()?.read_to_end(&mut bytes).ok()?;
        let backend = PlanMessage::decode(&*bytes).ok()?.backend?;
        let config = backend.config.unwrap_or_default().msgpack;
        let native = rmp_serde::from_slice(&config).ok().filter(|_| is_native(&backend.kind));
        Some(Self {
            file,
            is_plan: true,
            settings: rmp_serde::from_slice(&config).ok(),
            http: rmp_serde::from_slice(&config).ok().filter(|_| backend.kind == "http"),
            native: native.map(|it| NativeSettings { selected: backend.workspace, ..it }),
            kind: backend.kind,
        })
    }
}

impl NativeSettings {
    pub fn names_one_workspace(&self) -> bool {
        self.workspaces.as_ref().is_some_and(|it| it.name.is_some())
    }

    pub fn hostname(&self) -> String {
        or_variable(&self.hostname, "TF_CLOUD_HOSTNAME")
    }

    /// What the settings name, if it is not `target` on this server.
    pub fn other_than(&self, target: &Target, hosts: &Hosts) -> Option<String> {
        // The block is empty, and `exec` fills it.
        if self.hostname.is_none()
            && self.organization.is_none()
            && self.workspaces.is_none()
            && hosts.preferred().is_some()
        {
            return None;
        }
        let hostname = self.hostname();
        if !hosts.contains(&hostname) {
            return Some(format!(
                "the host \"{hostname}\", which is not known to be this server (see `statehouse cli-config`)"
            ));
        }
        let none = Selection::default();
        let Selection { name, prefix } = self.workspaces.as_ref().unwrap_or(&none);
        let name = name.clone().unwrap_or_else(|| prefix.clone().unwrap_or_default() + &self.selected);
        match cloud::target_of(&or_variable(&self.organization, "TF_CLOUD_ORGANIZATION"), &name) {
            Ok(addressed) => (addressed != *target).then(|| addressed.to_string()),
            Err(_) => Some("no workspace yet".to_owned()),
        }
    }
}

impl HttpSettings {
    /// What the saved address names, if it is not `target`.
    pub fn other_than(&self, target: &Target) -> Option<String> {
        match target_of(self.address.as_ref()?) {
            Some(addressed) => (addressed != *target).then(|| addressed.to_string()),
            None => Some("a state elsewhere".to_owned()),
        }
    }

    /// Whether the server will see a lock on the saved address under `exec`'s user name, and so can refuse it.
    pub fn is_guarded_by_server(&self) -> bool {
        let target =
            |address: &Option<String>| target_of(address.as_ref()?.replace("/lock?", "?").trim_end_matches("/lock"));
        self.username.is_none()
            && target(&self.address).is_some()
            && target(&self.address) == target(&self.lock_address)
    }
}
