//! `plan new`: plans with the user's own client, and stores the result.

use std::{ffi::OsString, io::stderr};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Method;

use super::{
    encryption::{may_hold_key, without_key},
    plan_file::{base_state, check_backend, unfrozen_workspace},
};
use crate::{
    api::{
        review::plan::{NewPlan, PlanReview, checked_commit},
        version::VersionInfo,
        workspace::WorkspaceInfo,
    },
    cli::protocol::exec::{
        Session,
        runner::{PlanFolder, Runner},
    },
    client::workspace_path,
    domain::{lock_body::Work, names::Target},
    tfstate::{Format, review::is_readable_plan_file},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// The commit that is planned, by which `plan list` finds it
    #[arg(long, value_parser = checked_commit, value_name = "HASH")]
    commit: Option<String>,
    /// Agree that the server and its readers get the values of an encrypted state or plan
    #[arg(long)]
    send_decrypted: bool,
    /// terraform or tofu, perhaps -chdir, and then arguments for its plan
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

const ENCRYPTED: &str = "this state or plan is encrypted, and a review needs the plan's JSON, which holds its values \
                         decrypted. Nothing was sent. If the server and this workspace's readers may have them, pass \
                         --send-decrypted";

const HOLDS_KEY: &str = "the configuration has a key_provider, and the plan's file is not encrypted, so it may hold the \
                         key. Nothing was sent. Add `plan { method = … }` to the encryption block";

fn check_arguments(arguments: &[OsString]) -> Result<()> {
    for flag in arguments.iter().filter_map(|word| word.to_str()?.strip_prefix('-')) {
        let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
        ensure!(name != "out", "leave out -out: the server keeps the plan's file, and `statehouse plan pull` gives it");
        ensure!(
            name != "detailed-exitcode",
            "leave out -detailed-exitcode: with --json, summary.is_empty tells the same"
        );
    }
    Ok(())
}

/// The plan may have waited for an apply's lock, and then starts from that apply's result.
async fn base_version(runner: &Runner<'_>, before: Option<WorkspaceInfo>, file: &[u8]) -> Result<i64> {
    let after = runner.session.client.find::<WorkspaceInfo>(&workspace_path(runner.target)).await?;
    let after =
        after.filter(|it| it.lineage.clone().zip(it.serial).is_some_and(|state| Some(state) == base_state(file)));
    Ok(after.or(before).and_then(|it| it.version).unwrap_or(0))
}

pub async fn plan_and_store(session: &Session, args: &Args) -> Result<PlanReview> {
    let mut runner = Runner::new(session, &args.target, &args.command, "plan", "no plan was stored");
    check_arguments(runner.arguments)?;
    let path = workspace_path(&args.target);
    let before = unfrozen_workspace(&runner, true).await?;
    if let Some(version) = before.as_ref().and_then(|it| it.version).filter(|_| !args.send_decrypted) {
        let head: VersionInfo = session.client.get(&format!("{path}/versions/{version}")).await?;
        ensure!(head.format != Format::Encrypted, ENCRYPTED);
    }
    runner.sort_out_variables().await?;
    runner.init_if_new().await?;

    let folder = PlanFolder::new()?;
    let place = folder.file()?;
    let words = ["plan", "-input=false", "-lock-timeout=10m", &format!("-out={place}")];
    runner.check_succeeded("plan", runner.run_to(stderr().into(), Work::Plan, &words, runner.arguments).await?)?;
    let file = std::fs::read(&place)?;
    ensure!(is_readable_plan_file(&file) || args.send_decrypted, ENCRYPTED);
    ensure!(!may_hold_key(&file)?, HOLDS_KEY);
    check_backend(&runner, &place, &file)?;

    let json = without_key(runner.show_json(&place).await?, &file)?;
    let new = NewPlan {
        base_version: base_version(&runner, before, &file).await?,
        commit: args.commit.clone(),
        file: BASE64_STANDARD.encode(&file).into(),
        json: serde_json::from_slice(&json)?,
    };
    eprintln!("That file is removed again. The plan is applied with `statehouse plan apply`.\n");
    session.client.call(Method::POST, &format!("{path}/plans"), &new).await
}
