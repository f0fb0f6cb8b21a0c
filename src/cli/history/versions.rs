//! The commands that read the past: `history`, `diff` and `blame`.

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::value::RawValue;

use super::rows::{COLUMNS, change_row, commit, version_row, what};
use crate::{
    api::{
        changes::Period,
        version::{Blame, Touch, VersionDiff, VersionFilter},
        workspace::WorkspaceInfo,
    },
    cli::{context::Context, output::table, plan_view},
    client::{Client, workspace_path},
    domain::{
        names::Target,
        text::{moment, printable},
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
        /// How many rows to list
        #[arg(long, short = 'n', default_value = "50", value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        /// List each version, in place of whole runs and deletions. So do --serial, --run and --json
        #[arg(long)]
        snapshots: bool,
    },
    /// Compare two versions
    Diff {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// A version, or 0 for the empty state [default: what --to replaced]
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

fn blame_row(it: &Blame, change: &Touch) -> [String; 7] {
    let place = it.workspace.as_ref().map(|workspace| format!(" of {workspace}")).unwrap_or_default();
    let version = format!("{}{place}{}", it.version, if it.purged { " (purged)" } else { "" });
    let user = it.lock_who.as_ref().filter(|who| !who.is_empty()).map(|who| format!("as {who}"));
    let what = what(it.activity(), [user], &it.reason);
    [version, moment(it.created_at), it.author(), commit(&it.ci), change.action.to_string(), change.label(), what]
}

/// In two steps, since serde cannot read a flattened field's numbers with all their digits.
fn version_diff(answer: &RawValue) -> Result<VersionDiff> {
    #[derive(serde::Deserialize)]
    struct Span {
        from: i64,
        to: i64,
        note: Option<String>,
    }
    let Span { from, to, note } = serde_json::from_str(answer.get())?;
    Ok(VersionDiff { from, to, note, diff: serde_json::from_str(answer.get())? })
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
        table(["VERSION", "TIME", "BY", "COMMIT", "ACTION", "ADDRESS", "WHAT"], rows)
    })
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::History { target, filter, limit, snapshots } => {
            let (path, most) = (workspace_path(&target), Some(limit as usize));
            if snapshots || context.json || filter.serial.is_some() || filter.run.is_some() {
                let page = client.list(&format!("{path}/versions"), &filter, most).await?;
                return context.print_page(&page, |page| table(COLUMNS, page.items.iter().map(version_row)));
            }
            let period = Period { since: filter.since, until: filter.until };
            let page = client.list(&format!("{path}/timeline"), &period, most).await?;
            context.print_page(&page, |page| table(COLUMNS, page.items.iter().map(change_row)))
        }
        Command::Diff { target, from, to, values } => {
            let request = client.request(Method::GET, &format!("{}/diff", workspace_path(&target)));
            let request = request.query(&[("from", from), ("to", to)]).query(&[("values", values)]);
            context.print(&version_diff(&client.answer::<Box<RawValue>>(request).await?)?, |it| {
                let note = it.note.as_ref().map(|note| format!("\n\n{}", printable(note))).unwrap_or_default();
                format!("{target}, version {} to {}:\n\n{}{note}", it.from, it.to, plan_view::diff(&it.diff))
            })
        }
        Command::Blame { target, address } => blame(context, &client, &target, &address).await,
    }
}
