//! What a stack is like before it moves. Nothing here changes its folder or its backend.

use std::{env, ffi::OsString, path::PathBuf};

use anyhow::{Context as _, Result, bail};

use super::args::Args;
use crate::{
    api::backend_block::BlockType,
    cli::protocol::{
        backend_config::Wait,
        exec::{Session, run::Run, runner::variable_arguments, saved_backend::SavedBackend},
    },
    domain::text::printable,
    tfstate::Document,
    transfer::{
        adoption::destination::{Place, Wishes},
        configuration::{mentions, root_module},
        encrypting::may_be_encrypted,
        fingerprint::Fingerprint,
        layout::DEFAULT_WORKSPACE,
        stack::Stack,
    },
};

pub struct Survey {
    pub stack: Stack,
    pub is_tofu: bool,
    pub is_encrypted: bool,
    /// By CLI workspace.
    states: Vec<(String, Option<Fingerprint>)>,
    saved: Option<SavedBackend>,
}

pub fn saved_backend(stack: &Stack) -> Option<SavedBackend> {
    let mut chdir = OsString::from("-chdir=");
    chdir.push(&stack.folder);
    SavedBackend::of_folder(&[chdir])
}

/// Whether the folder's backend is this server.
pub fn leads_here(saved: &SavedBackend, session: &Session) -> bool {
    let address = saved.http.as_ref().and_then(|http| http.address.clone().or(env::var("TF_HTTP_ADDRESS").ok()));
    let is_ours = |address: String| session.urls.iter().any(|url| address.starts_with(&format!("{url}/")));
    address.is_some_and(is_ours) || saved.native.as_ref().is_some_and(|it| session.hosts.contains(&it.hostname()))
}

/// The stack under this server's credential.
pub fn lent(stack: &Stack, session: &Session) -> Stack {
    let run = Run { program: &stack.program, arguments: &[], target: None, wait: &Wait::default(), said_work: None };
    let command = session.command(&run);
    let changes = command.as_std().get_envs().map(|(name, value)| (name.to_owned(), value.map(ToOwned::to_owned)));
    Stack { environment: changes.collect(), ..stack.clone() }
}

pub async fn fingerprint(stack: &Stack, workspace: &str) -> Result<Option<Fingerprint>> {
    let Some(bytes) = stack.pull(workspace).await? else { return Ok(None) };
    let document = Document::parse_stored(bytes).context("`state pull` printed no state; is the client a wrapper?")?;
    Fingerprint::of(&document).map(Some)
}

impl Survey {
    pub async fn of(mut stack: Stack, plan_arguments: &[OsString], decrypt: bool) -> Result<Self> {
        let version = stack.output_of(stack.command(None, &["version"], &[])).await?;
        let is_tofu = String::from_utf8_lossy(&version).contains("OpenTofu");
        if is_tofu {
            stack.variables = variable_arguments(plan_arguments);
        }
        let is_encrypted = is_tofu && !decrypt && may_be_encrypted(&stack).await?;
        Ok(Self { is_tofu, is_encrypted, states: Vec::new(), saved: saved_backend(&stack), stack })
    }

    pub async fn read_states(&mut self) -> Result<()> {
        for workspace in self.stack.workspaces().await? {
            let state = fingerprint(&self.stack, &workspace).await;
            let state = state.with_context(|| format!("cannot read the CLI workspace {}", printable(&workspace)))?;
            self.states.push((workspace, state));
        }
        Ok(())
    }

    /// Whether the folder uses this server already.
    pub async fn is_adopted(&self, session: &Session, place: &Place) -> Result<bool> {
        let Some(saved) = self.saved.as_ref().filter(|saved| leads_here(saved, session)) else { return Ok(false) };
        // The client notices if the block has changed since `init`.
        lent(&self.stack, session).workspaces().await.context("the folder was last initialised for this server")?;
        let wanted = place.target(DEFAULT_WORKSPACE)?;
        let other = match (&saved.http, &saved.native) {
            (Some(http), _) => http.other_than(&wanted),
            (_, native) => native
                .as_ref()
                .and_then(|it| it.other_than(&wanted, &session.hosts))
                .filter(|name| !name.parse().is_ok_and(|target| place.covers(&target))),
        };
        match other {
            Some(name) => {
                bail!("the folder already uses {name} on this server; `statehouse rename` gives that another name")
            }
            None => Ok(true),
        }
    }

    pub fn holds_no_state(&self) -> bool {
        self.states.iter().all(|(_, state)| state.is_none())
    }

    pub fn state_of(&self, workspace: &str) -> Option<&Fingerprint> {
        self.states.iter().find(|(name, _)| name == workspace)?.1.as_ref()
    }

    /// Most backends list a default workspace even if it was never used.
    pub fn used(&self) -> Vec<String> {
        let is_used = |name: &&String| {
            *name != DEFAULT_WORKSPACE || self.states.len() == 1 || self.state_of(name).is_some_and(|it| !it.is_empty)
        };
        self.states.iter().map(|(name, _)| name).filter(is_used).cloned().collect()
    }

    /// The root module's files, and those of the modules that `init` recorded.
    fn code(&self) -> Vec<PathBuf> {
        let record = std::fs::read(self.stack.data_folder().join("modules/modules.json")).unwrap_or_default();
        let record: serde_json::Value = serde_json::from_slice(&record).unwrap_or_default();
        let modules = record["Modules"].as_array().into_iter().flatten().filter_map(|module| module["Dir"].as_str());
        [""].into_iter().chain(modules).flat_map(|module| root_module(&self.stack.folder.join(module))).collect()
    }

    pub fn wishes<'a>(&self, args: &'a Args) -> Wishes<'a> {
        let native = self.saved.as_ref().and_then(|saved| Some((saved.kind.as_str(), saved.native.as_ref()?)));
        let asks = |file: &PathBuf| mentions(file, "terraform.workspace") || mentions(file, "tofu.workspace");
        Wishes {
            kind: args.kind,
            default_as: args.default_as.as_ref().map(|name| name.as_str()),
            has_one_workspace: native.is_some_and(|(_, settings)| settings.names_one_workspace()),
            native_kind: native.map(|(kind, _)| if kind == "cloud" { BlockType::Cloud } else { BlockType::Remote }),
            asks_for_name: self.code().into_iter().find(asks).map(|file| printable(&file.to_string_lossy())),
        }
    }

    /// A client offers to copy these over the new backend's states at each new `init`.
    pub fn local_states(&self) -> Vec<PathBuf> {
        let names = ["terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.d"];
        names.map(|name| self.stack.folder.join(name)).into_iter().filter(|path| path.exists()).collect()
    }
}
