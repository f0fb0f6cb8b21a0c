//! What `adopt` is asked to do.

use std::{ffi::OsString, path::PathBuf};

use crate::{api::backend_block::BlockType, domain::names::WorkspaceName, transfer::adoption::destination::Place};

#[derive(clap::Args)]
pub struct Args {
    /// The stack's folder, initialised with its old backend
    #[arg(value_name = "DIR")]
    pub(super) folder: PathBuf,
    /// Each CLI workspace goes below this name, or where {workspace} stands in it
    #[arg(value_name = "PROJECT/WORKSPACE")]
    pub(super) place: Place,
    /// The kind of block [default: http, or for CLI workspaces remote or cloud]
    #[arg(long = "type", value_enum)]
    pub(super) kind: Option<BlockType>,
    /// Give the default CLI workspace this name, so that the others can keep theirs
    #[arg(long, value_name = "NAME")]
    pub(super) default_as: Option<WorkspaceName>,
    /// Compare only the states, for a stack that cannot be planned here
    #[arg(long)]
    pub(super) skip_plan: bool,
    /// Go on although another workspace holds a state of the same lineage
    #[arg(long)]
    pub(super) allow_copy: bool,
    /// Store the plaintext of a state that OpenTofu encrypts, for a stack that still reads plaintext
    #[arg(long)]
    pub(super) decrypt: bool,
    /// Show what would be imported and rewritten, and change nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// The client, and arguments for its plan. {workspace} in them stands for the CLI workspace
    #[arg(last = true, required = true, value_name = "CLIENT")]
    pub(super) command: Vec<OsString>,
}
