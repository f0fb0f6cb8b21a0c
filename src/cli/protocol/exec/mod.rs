//! `exec`: runs Terraform, OpenTofu or Terragrunt with a credential that lasts as long as it does.

mod access_advice;
mod child;
mod remedies;
pub mod saved_backend;
mod saved_password;
mod session;

use std::{
    ffi::{OsStr, OsString},
    io::ErrorKind,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
pub use child::supervise;
pub use session::Session;

use self::{
    child::exit_code,
    saved_backend::{SavedBackend, is_client, opens_state},
};
use super::backend_config::Wait;
use crate::{
    cli::{context::Context, failure, output::warn},
    config::span,
    domain::{backend::wrong_workspace, names::Target},
};

#[derive(clap::Args)]
pub struct Args {
    /// Without one, only credentials are set, as Terragrunt needs
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Option<Target>,
    /// How long an exchanged token lasts: 2h unless given, and 12h at most
    #[arg(long, value_parser = span, value_name = "SPAN")]
    expires_in: Option<Duration>,
    #[command(flatten)]
    wait: Wait,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// The server refuses a lock on another workspace. It cannot refuse a read, nor a run that takes no lock
/// there or comes under another user name.
fn check_saved_address(target: &Target, program: &OsStr, arguments: &[OsString]) -> Result<()> {
    if opens_state(program, arguments)
        && let Some(http) = SavedBackend::find(arguments).and_then(|it| it.http)
        && let Some(addressed) = http.other_than(target)
    {
        let mismatch = wrong_workspace(target, &addressed);
        // A client that is refused the lock suggests this flag.
        let takes_no_lock = arguments.iter().any(|word| word == "-lock=false" || word == "--lock=false");
        ensure!(http.is_guarded_by_server() && !takes_no_lock, mismatch);
        warn(&mismatch.detail);
    }
    Ok(())
}

/// A script is not stopped, since it may run the client in another folder. It may also have run `init` only now.
fn warn_of_unguarded_script(target: &Target, arguments: &[OsString]) {
    if let Some(http) = SavedBackend::of_folder(arguments).and_then(|it| it.http)
        && let Some(addressed) = http.other_than(target).filter(|_| !http.is_guarded_by_server())
    {
        warn(&format!("this folder's backend names {addressed}, so a client that ran here did not use {target}"));
    }
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().expect("clap requires a command");
    if let Some(target) = &args.target {
        check_saved_address(target, program, arguments)?;
    }
    let mut session = Session::open(&context.client()?, args.expires_in).await?;
    let code = match supervise(session.command(program, args.target.as_ref(), &args.wait).args(arguments)).await {
        Ok(status) => {
            if !status.success() {
                session.explain_failure(arguments).await;
            }
            if let Some(target) = args.target.as_ref().filter(|_| !is_client(program)) {
                warn_of_unguarded_script(target, arguments);
            }
            exit_code(status)
        }
        Err(error) => {
            failure::report(&anyhow!("cannot run {program:?}: {error}"));
            if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
        }
    };
    session.close().await;
    Ok(code.into())
}
