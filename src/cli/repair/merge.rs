//! `refused merge`.

use anyhow::Result;
use reqwest::Method;

use super::choosing::{How, Which};
use crate::{
    api::surgery::{Merge, Merged},
    cli::{
        context::Context,
        plan_view::{self, DRY_RUN, outcome},
    },
    client::Client,
    domain::text::printable,
    tfstate::surgery::merge::{MergeConflict, MergeSide, check_all_are_settled},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Settle the conflicts at or inside this address as the current state has it. May be given several times
    #[arg(long, value_name = "ADDRESS")]
    keep_current: Vec<String>,
    /// Settle them as the refused write has it. The narrowest address counts
    #[arg(long, value_name = "ADDRESS")]
    keep_refused: Vec<String>,
    /// The version that the refused write was made from, or 0 for no state [default: what its run's lock shows]
    #[arg(long, value_name = "VERSION")]
    base: Option<i64>,
    /// Why, for whoever reads the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    how: How,
}

/// A paragraph to append, or nothing.
fn conflicts(all: &[MergeConflict]) -> String {
    let line = |it: &MergeConflict| {
        let standing = match it.kept {
            Some(MergeSide::Current) => "Kept as the current state has it.",
            Some(MergeSide::Refused) => "Kept as the refused write has it.",
            None => "NOT SETTLED.",
        };
        format!("\n  {}\n      {} {standing}", printable(&it.address), printable(&it.detail))
    };
    let lines: String = all.iter().map(line).collect();
    if all.is_empty() { lines } else { format!("\n\nConflicts:{lines}") }
}

fn preview_text(about: &str, preview: &Merged) -> String {
    let Merged { repaired, base_version, .. } = preview;
    let base = if *base_version == 0 { "no state".to_owned() } else { format!("version {base_version}") };
    format!(
        "Merging {about}, which was made from {base}, as version {} with serial {}:\n\n{}{}\n",
        repaired.version,
        repaired.serial,
        plan_view::repair(repaired),
        conflicts(&preview.conflicts)
    )
}

pub async fn run(context: &Context, client: &Client, args: Args) -> Result<()> {
    let Args { which, keep_current, keep_refused, base, reason, how: How { dry_run, allow_redacted } } = args;
    let client = &client.pinned_to(&which.target).await?;
    let found = which.find(client).await?;
    let path = format!("{}/merge", found.path);
    let request =
        Merge { base, keep_current, keep_refused, allow_redacted, reason, dry_run: true, expect_version: None };
    let look = async || client.call::<Merged>(Method::POST, &path, &request).await;
    let preview = look().await?;
    let text = preview_text(&found.about, &preview);
    if dry_run {
        return context.print(&preview, |_| format!("{text}\n{DRY_RUN}"));
    }
    check_all_are_settled(&preview.conflicts).inspect_err(|_| eprintln!("{text}"))?;
    context.confirm_unchanged(&text, async { Ok(preview_text(&found.about, &look().await?)) }).await?;
    let request = Merge { dry_run: false, expect_version: Some(preview.repaired.previous_version), ..request };
    context.print(&client.call::<Merged>(Method::POST, &path, &request).await?, |Merged { repaired: done, .. }| {
        outcome(&which.target, done.version, done.serial, done.previous_version)
    })
}
