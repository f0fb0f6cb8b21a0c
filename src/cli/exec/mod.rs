//! `exec`: runs Terraform, OpenTofu or Terragrunt with a credential that lasts as long as it does.

mod child;
mod remedies;
mod session;

use std::{ffi::OsString, io::ErrorKind, process::ExitCode, time::Duration};

use anyhow::Result;
use child::exit_code;
pub use child::supervise;
pub use session::Session;

use super::{Context, backend_config::Wait};
use crate::{config::span, domain::names::Target};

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

pub async fn run(context: &Context, args: Args) -> Result<ExitCode> {
    let (program, arguments) = args.command.split_first().expect("clap requires a command");
    let mut session = Session::open(&context.client()?, args.expires_in).await?;
    let code = match supervise(session.command(program, args.target.as_ref(), &args.wait).args(arguments)).await {
        Ok(status) => {
            if !status.success() {
                session.explain_failure().await;
            }
            exit_code(status)
        }
        Err(error) => {
            eprintln!("error: cannot run {program:?}: {error}");
            if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
        }
    };
    session.close().await;
    Ok(code.into())
}
