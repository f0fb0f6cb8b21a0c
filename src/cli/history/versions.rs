//! The commands that read the past: `history`, `diff` and `blame`.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::value::RawValue;

use crate::{
    api::{
        version::{Blame, Touch, VersionDiff, VersionFilter, VersionInfo, runs},
        workspace::WorkspaceInfo,
    },
    cli::{
        context::Context,
        output::{or_dash, table},
        plan_view,
    },
    client::{Client, workspace_path},
    domain::{
        actor::Ci,
        names::Target,
        text::{moment, printable},
        version::Origin,
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a workspace's runs: who wrote, from which commit, and what changed
    #[command(alias = "log")]
    History {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        #[command(flatten)]
        filter: VersionFilter,
        /// How many versions to read
        #[arg(long, short = 'n', default_value = "50", value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        /// List each snapshot of a run
        #[arg(long)]
        snapshots: bool,
    },
    /// Compare two versions
    Diff {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// A version, or 0 for the empty state [default: the one before --to]
        #[arg(long, value_name = "VERSION")]
        from: Option<i64>,
        /// A version [default: the latest]
        #[arg(long, value_name = "VERSION")]
        to: Option<i64>,
        /// Show values, which needs the role reader and is audited. Sensitive ones stay masked
        #[arg(long)]
        values: bool,
    },
    /// List the versions that touched a resource
    Blame {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// An instance, a resource, a module, or output.NAME
        address: String,
    },
}

pub fn commit(ci: &Option<Ci>) -> String {
    or_dash(ci.as_ref().and_then(|ci| ci.commit.as_ref()).map(|commit| commit.chars().take(10).collect::<String>()))
}

/// `run` is newest first.
fn run_row(run: &[VersionInfo]) -> [String; 7] {
    let last = &run[0];
    let first = &run[run.len() - 1];
    let span = |from: i64, to: i64| if run.len() == 1 { to.to_string() } else { format!("{from}-{to}") };
    let total = |count: fn(&VersionInfo) -> Option<i32>| run.iter().map(count).sum::<Option<i32>>();
    let changes = match [total(|it| it.added), total(|it| it.changed), total(|it| it.removed), total(|it| it.moved)] {
        [Some(added), Some(changed), Some(removed), Some(0)] => format!("+{added} ~{changed} -{removed}"),
        [Some(added), Some(changed), Some(removed), Some(moved)] => format!("+{added} ~{changed} -{removed} >{moved}"),
        _ => "unknown".into(),
    };
    let reason = last.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let clearance = last.clearance().map(|it| format!(" ({it})")).unwrap_or_default();
    let redacted = if run.iter().any(|it| it.redacted) { " (redacted)" } else { "" };
    let versions = span(first.version, last.version);
    let serials = span(first.serial, last.serial);
    [
        versions,
        serials,
        moment(last.created_at),
        last.author(),
        commit(&last.ci),
        changes,
        last.activity() + redacted + &clearance + &reason,
    ]
}

/// Retention, a filter or the limit may have left out some of the run's snapshots, and their changes with them.
fn whole_run_row(run: &[VersionInfo]) -> [String; 7] {
    let mut row = run_row(run);
    if run[0].version - run[0].run + 1 > run.len() as i64 {
        row[5] += " (in part)";
    }
    row
}

fn blame_row(it: &Blame, change: &Touch) -> [String; 6] {
    let place = it.workspace.as_ref().map(|workspace| format!(" of {workspace}")).unwrap_or_default();
    let version = format!("{}{place}{}", it.version, if it.purged { " (purged)" } else { "" });
    let action = match it.origin {
        Origin::Write => change.action.to_string(),
        _ => format!("{} ({})", change.action, it.activity()),
    };
    [version, moment(it.created_at), it.author(), commit(&it.ci), action, change.address.clone()]
}

/// In two steps, since serde cannot read a flattened field's numbers with all their digits.
fn version_diff(answer: &RawValue) -> Result<VersionDiff> {
    #[derive(serde::Deserialize)]
    struct Span {
        from: i64,
        to: i64,
    }
    let Span { from, to } = serde_json::from_str(answer.get())?;
    Ok(VersionDiff { from, to, diff: serde_json::from_str(answer.get())? })
}

async fn blame(context: &Context, client: &Client, target: &Target, address: &str) -> Result<()> {
    let path = workspace_path(target);
    let page = client.list::<Blame>(&format!("{path}/blame"), &[("address", address)], None).await?;
    let workspace: WorkspaceInfo = client.get(&path).await?;
    if workspace.version.is_some() && workspace.resources.is_none() {
        let limit = "blame cannot look into the current state, which is too costly to open, encrypted or in format 3";
        ensure!(!page.items.is_empty(), limit);
        eprintln!("Warning: {limit}. Later changes may be missing.");
    }
    context.print_page(&page, |page| {
        // With no items, a note can only be about versions whose changes are unknown.
        if page.items.is_empty() && !page.notes.is_empty() {
            return format!("No version of {target} whose changes are known touched {}.", printable(address));
        }
        if page.items.is_empty() {
            return format!(
                "No version of {target} touched {}. `statehouse show` lists its addresses.",
                printable(address)
            );
        }
        let versions = page.items.iter().flat_map(Blame::with_earlier);
        let rows = versions.flat_map(|it| it.changes.iter().map(move |change| blame_row(it, change)));
        table(["VERSION", "TIME", "BY", "COMMIT", "ACTION", "ADDRESS"], rows)
    })
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::History { target, filter, limit, snapshots } => {
            let path = format!("{}/versions", workspace_path(&target));
            context.print_page(&client.list(&path, &filter, Some(limit as usize)).await?, |page| {
                let rows: Vec<_> = if snapshots {
                    page.items.chunks(1).map(run_row).collect()
                } else {
                    runs(&page.items).map(whole_run_row).collect()
                };
                table(["VERSION", "SERIAL", "TIME", "BY", "COMMIT", "CHANGES", "WHAT"], rows)
            })
        }
        Command::Diff { target, from, to, values } => {
            let request = client.request(Method::GET, &format!("{}/diff", workspace_path(&target)));
            let request = request.query(&[("from", from), ("to", to)]).query(&[("values", values)]);
            context.print(&version_diff(&client.answer::<Box<RawValue>>(request).await?)?, |it| {
                format!("{target}, version {} to {}:\n\n{}", it.from, it.to, plan_view::diff(&it.diff))
            })
        }
        Command::Blame { target, address } => blame(context, &client, &target, &address).await,
    }
}
