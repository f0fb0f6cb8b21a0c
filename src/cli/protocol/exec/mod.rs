//! `exec`: runs Terraform, OpenTofu or Terragrunt with a credential that lasts as long as it does.

mod access_advice;
mod child;
mod hosts;
mod remedies;
pub mod run;
pub mod saved_backend;
mod saved_password;
mod session;

use std::{ffi::OsString, io::ErrorKind, process::ExitCode, time::Duration};

use anyhow::{Result, anyhow, ensure};
pub use child::supervise;
use reqwest::Method;
pub use session::Session;

use self::{child::exit_code, hosts::has_empty_cloud_block, run::Run, saved_backend::SavedBackend};
use super::backend_config::Wait;
use crate::{
    api::workspace::{NewWorkspace, WorkspaceInfo},
    cli::{context::Context, failure, output::warn},
    client::workspace_path,
    config::span,
    domain::{exec_mark::wrong_workspace, names::Target},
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
    /// Say that a script only plans. A cloud or remote block then takes a plan's lock, and cannot write
    #[arg(long)]
    plan: bool,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// The server refuses a lock on another workspace. It cannot refuse a read, nor a run that takes no lock
/// there or comes under another user name.
fn check_saved_address(target: &Target, run: &Run) -> Result<()> {
    if run.opens_state()
        && let Some(http) = SavedBackend::find(run.arguments).and_then(|it| it.http)
        && let Some(addressed) = http.other_than(target)
    {
        let mismatch = wrong_workspace(target, &addressed);
        ensure!(http.is_guarded_by_server() && !run.takes_no_lock(), mismatch);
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

/// The same for a `cloud` or `remote` block. A client creates a workspace that its block names, but not one that
/// `exec` names for an empty block.
async fn prepare_native_block(session: &Session, target: &Target, run: &Run<'_>) -> Result<()> {
    if run.opens_state()
        && let Some(SavedBackend { native: Some(native), is_plan, file, .. }) = SavedBackend::find(run.arguments)
        && let Some(addressed) = native.other_than(target, &session.hosts)
    {
        ensure!(
            !is_plan,
            "this run was started for {target}, but the plan {} was made for {addressed}",
            file.display()
        );
        return Err(wrong_workspace(target, &addressed).into());
    }
    if run.client_command() == Some("init") && has_empty_cloud_block(run) {
        ensure!(
            session.hosts.preferred().is_some(),
            "a cloud block cannot find {} by itself; save the host block that `statehouse cli-config` prints",
            session.client.url()
        );
        let path = workspace_path(target);
        let known = session.client.find::<WorkspaceInfo>(&path).await?;
        if known.is_none_or(|it| it.version.is_none() && !it.declared) {
            session.client.call::<WorkspaceInfo>(Method::PUT, &path, &NewWorkspace::default()).await?;
        }
    }
    Ok(())
}

async fn run_under(session: &mut Session, run: &Run<'_>) -> Result<u8> {
    if let Some(target) = run.target {
        prepare_native_block(session, target, run).await?;
    }
    match supervise(&mut session.command(run)).await {
        Ok(status) => {
            if !status.success() {
                session.explain_failure(run.arguments).await;
            }
            if let Some(target) = run.target.filter(|_| !run.is_client()) {
                warn_of_unguarded_script(target, run.arguments);
            }
            Ok(exit_code(status))
        }
        Err(error) => {
            failure::report(&anyhow!("cannot run {:?}: {error}", run.program));
            Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
        }
    }
}

pub async fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().expect("clap requires a command");
    let run = Run { program, arguments, target: args.target.as_ref(), wait: &args.wait, is_called_a_plan: args.plan };
    ensure!(!(args.plan && run.writes()), "this command may write, which a plan cannot; leave out --plan");
    if let Some(target) = run.target {
        check_saved_address(target, &run)?;
    }
    let mut session = Session::open(&context.client()?, args.expires_in).await?;
    let code = run_under(&mut session, &run).await;
    session.close().await;
    Ok(code?.into())
}
