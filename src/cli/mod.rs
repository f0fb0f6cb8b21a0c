//! The command line: the server, and its client.

mod context;
mod estate;
mod failure;
mod help;
mod history;
mod identity;
mod ops;
mod output;
mod plan_view;
mod progress;
mod protocol;
mod repair;
mod review;
mod transfer;
mod webhooks;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::{
    context::Context,
    estate::{cards, changes, drift, projects, search},
    history::{browse, outputs, prune, versions},
    identity::{audit, grants, login, logins, tokens, whoami},
    ops::{backup, doctor, health, keys, migrate, offline, serve, verify},
    output::say,
    protocol::{backend_config, exec},
    repair::{deleting, freezing, lifecycle, replace},
    review::{plans, policies, protections},
    transfer::{adopt, export, import},
};
use crate::{
    config::{Config, ConfigFile, Settings},
    http::openapi_yaml,
    policy,
    service::ops::database::own_schema,
};

/// Remote state for Terraform and OpenTofu.
///
/// Client commands read the server's address from STATEHOUSE_URL. Their credential is the first of:
/// STATEHOUSE_TOKEN or STATEHOUSE_TOKEN_FILE, the CI job's or pod's own token, the saved login, and the client
/// certificate in STATEHOUSE_CLIENT_CERT and STATEHOUSE_CLIENT_KEY. STATEHOUSE_CA_FILE names a private authority.
#[derive(Parser)]
#[command(name = "statehouse", version = version(), max_term_width = help::MAX_WIDTH)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Client options")]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    ///
    /// Secrets are never flags. Set STATEHOUSE_DATABASE_URL, STATEHOUSE_MASTER_KEY and STATEHOUSE_ADMIN_TOKEN, or
    /// their _FILE twins. Without a database URL, the server runs a private PostgreSQL under --data-dir.
    Serve(Box<Settings>),
    /// Bring the database to this release's schema, and stop
    #[command(mut_args = offline::hide_serving_flags)]
    Migrate(Box<migrate::Args>),
    /// Copy embedded mode's database to a file, while the server runs or not
    ///
    /// The file does not hold the master key, and cannot be read without it.
    #[command(mut_args = offline::hide_serving_flags)]
    Backup(Box<backup::Args>),
    /// Make embedded mode's database from a backup, in a folder that has none
    ///
    /// It needs the master key: as the file master-key in --data-dir, or in STATEHOUSE_MASTER_KEY.
    #[command(mut_args = offline::hide_serving_flags)]
    RestoreBackup(Box<backup::Args>),
    #[command(flatten)]
    Browse(browse::Command),
    #[command(flatten)]
    History(versions::Command),
    #[command(flatten)]
    Repair(replace::Command),
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    /// Delete a workspace's state, or those that match a glob, keeping the history for a while
    Delete(deleting::Args),
    #[command(flatten)]
    Freezing(freezing::Command),
    /// Store, review, approve and apply plans
    #[command(subcommand, alias = "plans")]
    Plan(plans::Command),
    /// Manage which workspaces change only through an approved plan
    #[command(subcommand, aliases = ["protection", "protections"])]
    Protect(protections::Command),
    /// Manage the Rego policies that judge a project's plans
    #[command(subcommand, alias = "policies")]
    Policy(policies::Command),
    #[command(flatten)]
    Cards(cards::Command),
    #[command(flatten)]
    Prune(prune::Command),
    /// Show a workspace's outputs
    Outputs(outputs::Args),
    /// List the runs, repairs and deletions of all workspaces, newest first
    Changes(changes::Args),
    #[command(flatten)]
    Estate(search::Command),
    /// Find and report where the infrastructure differs from its state
    #[command(subcommand)]
    Drift(drift::Command),
    /// Manage a project's webhooks
    #[command(subcommand, alias = "webhooks")]
    Webhook(webhooks::Command),
    /// Manage the master key
    #[command(subcommand)]
    Keys(keys::Command),
    /// Rebuild and check every stored version, refused write and plan, straight from the database
    #[command(mut_args = offline::hide_serving_flags)]
    Verify(Box<Settings>),
    /// Check the database's settings, the keys, the issuers, the clock, and the proxy at --public-url
    #[command(mut_args = offline::hide_serving_flags, mut_arg("public_url", |arg| arg.hide(false)))]
    Doctor(Box<doctor::Args>),
    /// Manage projects
    #[command(subcommand, alias = "projects")]
    Project(projects::Command),
    /// Manage a project's tokens
    #[command(subcommand, alias = "tokens")]
    Token(tokens::Command),
    /// Manage a project's grants to OIDC identities and client certificates
    #[command(subcommand, alias = "grants")]
    Grant(grants::Command),
    /// Copy states in from a folder, a bucket, HCP Terraform, GitLab, or any backend through its client
    ///
    /// Run it again to catch up. The source's credentials come from the environment: a cloud's usual variables;
    /// STATEHOUSE_SOURCE_TOKEN for hcp:// and gitlab://; PG_CONN_STR; or STATEHOUSE_SOURCE_USERNAME and
    /// STATEHOUSE_SOURCE_PASSWORD.
    Import(Box<import::Args>),
    /// Move a stack to this server: import its states, rewrite its backend block, and prove that nothing changed
    ///
    /// It never writes to the old backend. If a step fails, it puts the folder back as it was.
    Adopt(adopt::Args),
    /// Write states to plain .tfstate files
    #[command(mut_args = offline::hide_serving_flags)]
    Export(Box<export::Args>),
    /// Read the audit trail
    Audit(audit::Args),
    /// Sign in with a browser, and save the login
    Login(login::Args),
    /// End the saved login
    Logout,
    /// List and revoke your logins, those of Terraform and OpenTofu too
    Logins {
        #[command(subcommand)]
        command: Option<logins::Command>,
    },
    /// Run Terraform, OpenTofu or Terragrunt with the backend's settings and a credential that lasts
    Exec(exec::Args),
    /// Show who you are, your roles, and why your latest requests were refused
    Whoami,
    /// Print a workspace's backend block, or its variables
    BackendConfig(backend_config::Args),
    /// Print the host block with which a cloud or remote block finds a server that has no certificate
    CliConfig(backend_config::Label),
    /// Exit with 0 if the server is ready. It needs no credential
    Health,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the OpenAPI description
    Openapi,
}

fn version() -> String {
    format!("{} (commit {}, schema {})", env!("CARGO_PKG_VERSION"), env!("STATEHOUSE_COMMIT"), own_schema())
}

pub fn main() -> ExitCode {
    let run = || {
        if std::env::args_os().nth(1).is_some_and(|word| word == policy::CHILD_ARGUMENT) {
            return policy::serve_parent().map(|()| ExitCode::SUCCESS);
        }
        tokio::runtime::Runtime::new()?.block_on(run())
    };
    match run() {
        Ok(code) => code,
        // The reader has seen enough, as with `| head`.
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            failure::report(&error);
            ExitCode::FAILURE
        }
    }
}

/// Parses twice if a configuration file is named, the second time with the file's values as defaults.
fn parse() -> Result<(Cli, ConfigFile)> {
    let matches =
        help::with_headings(Cli::command()).try_get_matches().unwrap_or_else(|error| failure::exit_with_usage(error));
    let mut names = Vec::new();
    let mut leaf = &matches;
    while let Some((name, inner)) = leaf.subcommand() {
        names.push(name);
        leaf = inner;
    }
    let Ok(Some(path)) = leaf.try_get_one::<PathBuf>("config") else {
        return Ok((Cli::from_arg_matches(&matches)?, ConfigFile::default()));
    };
    let file = ConfigFile::read(path)?;
    Ok((Cli::from_arg_matches(&with_defaults(Cli::command(), &names, &file)?.get_matches())?, file))
}

fn with_defaults(command: clap::Command, names: &[&str], file: &ConfigFile) -> Result<clap::Command> {
    let [name, rest @ ..] = names else { return file.apply(command) };
    let inner = with_defaults(command.find_subcommand(name).expect("it was just parsed").clone(), rest, file)?;
    Ok(command.mut_subcommand(name, |_| inner))
}

async fn run() -> Result<ExitCode> {
    let (Cli { command, context }, file) = parse()?;
    match command {
        Command::Serve(settings) => serve::serve(Config::new(*settings, &file)?).await?,
        Command::Migrate(args) => migrate::run(&context, *args, &file).await?,
        Command::Backup(args) => backup::backup(&context, *args, &file).await?,
        Command::RestoreBackup(args) => backup::restore(&context, *args, &file).await?,
        Command::Keys(command) => keys::run(&context, command, &file).await?,
        Command::Verify(settings) => verify::run(&context, Config::new(*settings, &file)?).await?,
        Command::Doctor(args) => doctor::run(&context, *args, &file).await?,
        Command::Project(command) => projects::run(&context, command).await?,
        Command::Token(command) => tokens::run(&context, command).await?,
        Command::Grant(command) => grants::run(&context, command).await?,
        Command::Import(args) => import::run(&context, *args).await?,
        Command::Adopt(args) => adopt::run(&context, args).await?,
        Command::Export(args) => export::run(&context, *args, &file).await?,
        Command::Audit(args) => audit::run(&context, args).await?,
        Command::Login(args) => login::login(&context, args).await?,
        Command::Logout => login::logout(&context).await?,
        Command::Logins { command } => logins::run(&context, command).await?,
        Command::Cards(command) => cards::run(&context, command).await?,
        Command::CliConfig(label) => backend_config::cli_config(&context, label).await?,
        Command::Exec(args) => return exec::run(&context, args).await,
        Command::Drift(command) => return drift::run(&context, command).await,
        Command::Outputs(args) => outputs::run(&context, args).await?,
        Command::Changes(args) => changes::run(&context, args).await?,
        Command::Estate(command) => search::run(&context, command).await?,
        Command::Webhook(command) => webhooks::run(&context, command).await?,
        Command::Health => health::run(&context).await?,
        Command::Whoami => whoami::run(&context).await?,
        Command::BackendConfig(args) => backend_config::run(&context, args).await?,
        Command::Browse(command) => browse::run(&context, command).await?,
        Command::History(command) => versions::run(&context, command).await?,
        Command::Prune(command) => prune::run(&context, command).await?,
        Command::Repair(command) => replace::run(&context, command).await?,
        Command::Lifecycle(command) => lifecycle::run(&context, command).await?,
        Command::Delete(args) => deleting::run(&context, args).await?,
        Command::Freezing(command) => freezing::run(&context, command).await?,
        Command::Plan(command) => return plans::run(&context, command).await,
        Command::Protect(command) => protections::run(&context, command).await?,
        Command::Policy(command) => return policies::run(&context, command).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "statehouse", &mut script);
            output::emit(&script)?;
        }
        Command::Openapi => say(openapi_yaml().trim_end())?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_arguments_of_a_command_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn help_lists_every_command_once_under_a_heading() {
        let help = help::with_headings(Cli::command()).render_help().to_string();
        let (commands, _) = help.split_once("\nOptions:").unwrap();
        let names = commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let mut listed: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        let root = Cli::command();
        let mut all: Vec<_> = root.get_subcommands().map(clap::Command::get_name).collect();
        listed.sort_unstable();
        all.sort_unstable();
        assert_eq!(listed, all);
        assert!(commands.contains("\nRepairing:\n  rollback "), "{help}");
    }
}
