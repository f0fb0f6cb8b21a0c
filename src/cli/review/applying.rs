//! `plan apply`: applies exactly the stored file, with the user's own client.

use std::{ffi::OsString, io::stderr, process::Stdio, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use reqwest::Method;
use uuid::Uuid;

use super::{
    encryption::without_key,
    plan_file::{check_backend, save_unambiguous, unfrozen_workspace},
    view,
};
use crate::{
    api::review::{
        plan::{PlanReview, StoredPlan},
        run::RunReport,
        wording::{counts, standing},
    },
    cli::protocol::exec::{
        Session, briefly, exit_code,
        run::skips_lock,
        runner::{PlanFolder, Runner},
    },
    client::workspace_path,
    config::span,
    domain::{lock_body::Work, names::Target, review::PlanStatus, text::printable},
    tfstate::review::is_readable_plan_file,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    id: Uuid,
    /// How long an exchanged token lasts: 2h unless given, and 12h at most
    #[arg(long, value_parser = span, value_name = "SPAN")]
    pub expires_in: Option<Duration>,
    /// terraform or tofu, perhaps -chdir, and then arguments for its apply
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

pub struct Applied {
    pub plan: StoredPlan,
    /// The client's.
    pub exit_code: u8,
}

/// `is_quiet` keeps the client off standard output.
pub async fn apply(session: &Session, args: &Args, is_quiet: bool) -> Result<Applied> {
    let client = &session.client;
    let mut runner = Runner::new(session, &args.target, &args.command, "apply", "nothing was applied");
    ensure!(!skips_lock(runner.arguments), "leave out -lock=false: the lock is how a plan passes the gate");
    let path = format!("{}/plans/{}", workspace_path(&args.target), args.id);
    let PlanReview { plan, findings, .. } = client.get(&path).await?;
    if plan.status != PlanStatus::Approved {
        let denials = view::findings(&findings).filter(|_| plan.status == PlanStatus::Denied);
        denials.inspect(|denials| eprintln!("{denials}\n"));
        bail!("plan {} is {}, so nothing was applied. {}", plan.id, plan.status.words(), printable(&standing(&plan)));
    }
    unfrozen_workspace(&runner, false).await?;

    let folder = PlanFolder::new()?;
    let place = folder.file()?;
    let file = client.send(client.request(Method::GET, &format!("{path}/file"))).await?.bytes().await?;
    save_unambiguous(&file, &place).context("the plan's file cannot be unpacked, so nothing was applied")?;
    runner.sort_out_variables().await?;
    runner.init_if_new().await?;
    check_backend(&runner, &place, &file)?;
    let made_by = printable(plan.client_version.as_deref().unwrap_or("unknown"));
    let derived = runner.show_json(&place).await;
    let needs = format!("the plan needs the client that made it, tofu or terraform, in version {made_by}");
    let needs = if is_readable_plan_file(&file) {
        needs
    } else {
        format!("the plan is encrypted, so it needs tofu {made_by}, the key, and any -var that feeds the encryption")
    };
    let derived = without_key(derived.context(needs)?, &file)?;
    let verify = client.request(Method::POST, &format!("{path}/verify")).query(&[("session", session.id)]);
    client.send(verify.body(derived)).await?;

    eprintln!("Applying plan {}: {}", plan.id, counts(&plan.summary));
    let stdout = if is_quiet { stderr().into() } else { Stdio::inherit() };
    // Last, so that it beats a -lock=false in TF_CLI_ARGS.
    let rest = [runner.arguments, &["-lock=true".into(), place.into()]].concat();
    let status = runner.run_to(stdout, Work::Apply, &["apply", "-input=false", "-lock-timeout=10m"], &rest).await?;

    let report = RunReport { session: session.id, succeeded: status.success() };
    let plan = briefly(client.call(Method::POST, &format!("{path}/finish"), &report)).await;
    let plan =
        plan.with_context(|| format!("the client has ended ({status}); `statehouse plan show` tells the outcome"))?;
    Ok(Applied { plan, exit_code: exit_code(status) })
}
