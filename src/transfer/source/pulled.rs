//! Any backend, read through its own client: one state for each CLI workspace, and no history.

use anyhow::{Context, Result};
use bytes::Bytes;

use super::listing::{ENCRYPTED_ANEW, FoundState, ImportSource, Listing, Revision};
use crate::{
    domain::text::excerpt,
    tfstate::Document,
    transfer::{
        encrypting::{are_alike, encrypted},
        layout::StateName,
        stack::Stack,
    },
};

pub struct Pulled<'a> {
    pub stack: &'a Stack,
    /// `state pull` decrypts, and this undoes that.
    pub encrypts: bool,
}

impl Pulled<'_> {
    pub fn state_of(workspace: &str) -> FoundState<String> {
        let current = Revision::current(workspace.to_owned());
        FoundState::new(workspace.to_owned(), StateName::of_cli_workspace(workspace), Some(current))
    }
}

impl ImportSource for Pulled<'_> {
    type Location = String;

    const LISTS_UNWRITTEN: bool = true;

    fn describe(&self, workspace: &str) -> String {
        format!(
            "the old backend's CLI workspace {}{}",
            excerpt(workspace, 100),
            if self.encrypts { ENCRYPTED_ANEW } else { "" }
        )
    }

    async fn list(&self, _with_history: bool) -> Result<Listing<String>> {
        let workspaces = self.stack.workspaces().await?;
        Ok(Listing::of(workspaces.iter().map(|workspace| Self::state_of(workspace)).collect()))
    }

    async fn compare_encrypted(&self, workspace: &str, both: [&Document; 2]) -> Result<Option<bool>> {
        are_alike(self.stack, workspace, both).await.map(Some)
    }

    async fn fetch(&self, workspace: &String) -> Result<Option<Bytes>> {
        match self.stack.pull(workspace).await? {
            Some(plaintext) if self.encrypts => encrypted(self.stack, workspace, plaintext).await.map(Some).context(
                "The stack sets up encryption, so plaintext is stored only with --decrypt, and no ciphertext could be made",
            ),
            pulled => Ok(pulled),
        }
    }
}
