//! The backend settings that `init` saved in a folder, or `plan` in a plan file. They beat the `TF_HTTP_*` variables.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use prost::Message;
use secrecy::SecretString;
use serde::Deserialize;

use crate::domain::{backend::target_of, names::Target};

pub struct SavedBackend {
    pub file: PathBuf,
    pub is_plan: bool,
    /// None for any backend but `http`.
    pub http: Option<HttpSettings>,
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
}

#[derive(Message)]
struct ValueMessage {
    #[prost(bytes = "vec", tag = "1")]
    msgpack: Vec<u8>,
}

/// Where a client with these arguments runs.
fn working_folder(arguments: &[OsString]) -> &Path {
    Path::new(arguments.iter().find_map(|word| word.to_str()?.strip_prefix("-chdir=")).unwrap_or(""))
}

pub fn data_folder(arguments: &[OsString]) -> PathBuf {
    working_folder(arguments).join(std::env::var_os("TF_DATA_DIR").unwrap_or(".terraform".into()))
}

pub fn is_client(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == "terraform" || name == "tofu")
}

/// Whether this is the client itself, with a command that opens the state. A script may run it in any folder.
pub fn opens_state(program: &OsStr, arguments: &[OsString]) -> bool {
    const COMMANDS: &str = "apply console destroy force-unlock import output plan refresh show state taint untaint";
    let command = arguments.iter().filter_map(|word| word.to_str()).find(|word| !word.starts_with('-'));
    is_client(program) && COMMANDS.split(' ').any(|it| Some(it) == command)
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
        let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
        let config = Some(&saved["backend"]["config"]).filter(|_| saved["backend"]["type"] == "http");
        Some(Self { file, is_plan: false, http: config.and_then(|it| HttpSettings::deserialize(it).ok()) })
    }

    /// None for what is no plan, or an encrypted one.
    fn of_plan(file: PathBuf) -> Option<Self> {
        let mut bytes = Vec::new();
        zip::ZipArchive::new(File::open(&file).ok()?).ok()?.by_name("tfplan").ok()?.read_to_end(&mut bytes).ok()?;
        let backend = PlanMessage::decode(&*bytes).ok()?.backend?;
        let config = backend.config.filter(|_| backend.kind == "http");
        Some(Self { file, is_plan: true, http: config.and_then(|it| rmp_serde::from_slice(&it.msgpack).ok()) })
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
