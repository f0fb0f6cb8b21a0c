//! `exec`: runs Terraform, OpenTofu or Terragrunt with a credential that lasts as long as it does.

mod access_advice;
mod child;
mod hosts;
mod remedies;
mod rescue;
pub mod run;
pub mod runner;
pub mod saved_backend;
mod saved_password;
mod session;

use std::{ffi::OsString, io::ErrorKind, process::ExitCode, time::Duration};

use anyhow::{Result, anyhow, ensure};
pub use child::exit_code;
use reqwest::Method;
use serde::de::IgnoredAny;
pub use session::{Session, briefly};

use self::{
    child::supervise,
    hosts::has_empty_cloud_block,
    run::{Run, skips_lock},
    saved_backend::SavedBackend,
};
use super::backend_config::Wait;
use crate::{
    api::{
        review::run::NewOverride,
        workspace::{NewWorkspace, WorkspaceInfo},
    },
    cli::{context::Context, failure, output::warn},
    client::workspace_path,
    config::span,
    domain::{exec_mark::wrong_workspace, lock_body::Work, names::Target},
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
    /// As an admin, change a protected workspace without an approved plan. This is audited and announced
    #[arg(long = "override", requires_all = ["reason", "target"], conflicts_with = "plan")]
    overrides: bool,
    /// Why the protection is overridden
    #[arg(long, requires = "overrides")]
    reason: Option<String>,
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
        ensure!(http.is_guarded_by_server() && !skips_lock(run.arguments), mismatch);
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

/// Without its lock, a run would change the infrastructure before the server could refuse it.
async fn check_locks_if_protected(session: &Session, target: &Target, run: &Run<'_>) -> Result<()> {
    if run.writes() && skips_lock(run.arguments) {
        let workspace = session.client.find::<WorkspaceInfo>(&workspace_path(target)).await?;
        ensure!(
            !workspace.is_some_and(|it| it.protected),
            "{target} is protected, so the result of a run with -lock=false would not be stored; nothing was run"
        );
    }
    Ok(())
}

/// `reason` asks for an override.
async fn run_under(session: &mut Session, run: &Run<'_>, reason: Option<String>) -> Result<u8> {
    if let Some(target) = run.target {
        prepare_native_block(session, target, run).await?;
        check_locks_if_protected(session, target, run).await?;
        if let Some(reason) = reason {
            let path = format!("{}/overrides", workspace_path(target));
            session
                .client
                .call::<IgnoredAny>(Method::POST, &path, &NewOverride { session: session.id, reason })
                .await?;
        }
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
    let run = Run {
        program,
        arguments,
        target: args.target.as_ref(),
        wait: &args.wait,
        said_work: args.plan.then_some(Work::Plan),
    };
    ensure!(!(args.plan && run.writes()), "this command may write, which a plan cannot; leave out --plan");
    if let Some(target) = run.target {
        check_saved_address(target, &run)?;
    }
    let mut session = Session::open(&context.client()?, args.expires_in).await?;
    let code = run_under(&mut session, &run, args.reason).await;
    session.close().await;
    Ok(code?.into())
}
