//! The commands that only look: `ls`, `show`, `history`, `diff`, `blame`, `locks` and `pull`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use reqwest::Method;
use serde_json::json;

use super::{
    Context,
    output::{emit, facts, or_dash, table, time_or_dash},
    plan_view,
};
use crate::{
    client::{Client, workspace_path},
    config::write_secret_file,
    domain::{
        actor::Ci,
        names::{ProjectName, Target},
        state::listing::InstanceInfo,
        text::{moment, printable, rough_duration, rough_size},
        version::{Blame, Origin, VersionFilter, VersionInfo, runs},
        workspace::{LockInfo, WorkspaceFilter, WorkspaceInfo},
    },
    http::VersionDiff,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List workspaces
    Ls {
        #[arg(value_name = "PROJECT[/PREFIX]")]
        place: Option<String>,
        /// Include deleted ones
        #[arg(long)]
        deleted: bool,
    },
    /// Show a workspace, and a version's instances
    Show {
        #[command(flatten)]
        at: At,
        /// Also show each instance's ID, which needs the role reader and is audited
        #[arg(long)]
        values: bool,
    },
    /// List a workspace's runs: who wrote, from which commit, and what changed
    #[command(alias = "log")]
    History {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        #[command(flatten)]
        filter: VersionFilter,
        /// How many versions to read
        #[arg(long, short = 'n', default_value = "50")]
        limit: usize,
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
        /// [default: the latest]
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
    /// List held locks
    Locks { project: Option<ProjectName> },
    /// Print a version's exact bytes
    Pull {
        #[command(flatten)]
        at: At,
        /// Write them to this file, mode 0600
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct At {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// [default: the current one]
    #[arg(long)]
    version: Option<i64>,
}

fn commit(ci: &Option<Ci>) -> String {
    or_dash(ci.as_ref().and_then(|ci| ci.commit.as_ref()).map(|commit| commit.chars().take(10).collect::<String>()))
}

pub fn lock_facts(lock: &LockInfo) -> String {
    let run = lock.ci.as_ref().and_then(|ci| ci.run.as_ref()).map(|run| format!(", CI run {run}")).unwrap_or_default();
    let age = rough_duration(chrono::Duration::seconds(lock.age_seconds));
    printable(&format!("{} ({}) by {}{run}, as {}, for {age}", lock.id, lock.operation, lock.principal, lock.who))
}

fn workspace_row(it: &WorkspaceInfo) -> [String; 7] {
    let size = or_dash(it.size.map(|size| rough_size(size as usize)));
    [
        format!("{}/{}", it.project, it.name),
        or_dash(it.version),
        or_dash(it.serial),
        or_dash(it.resources),
        size,
        time_or_dash(it.updated_at),
        it.notes().join(", "),
    ]
}

/// `run` is newest first.
fn run_row(run: &[VersionInfo]) -> [String; 7] {
    let (last, first) = (&run[0], &run[run.len() - 1]);
    let span = |from: i64, to: i64| if run.len() == 1 { to.to_string() } else { format!("{from}-{to}") };
    let total = |count: fn(&VersionInfo) -> Option<i32>| run.iter().map(count).sum::<Option<i32>>();
    let changes = match [total(|it| it.added), total(|it| it.changed), total(|it| it.removed), total(|it| it.moved)] {
        [Some(added), Some(changed), Some(removed), Some(0)] => format!("+{added} ~{changed} -{removed}"),
        [Some(added), Some(changed), Some(removed), Some(moved)] => format!("+{added} ~{changed} -{removed} >{moved}"),
        _ => format!("unknown ({})", last.format),
    };
    let reason = last.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let (versions, serials) = (span(first.version, last.version), span(first.serial, last.serial));
    [
        versions,
        serials,
        moment(last.created_at),
        last.principal.clone(),
        commit(&last.ci),
        changes,
        last.activity() + &reason,
    ]
}

async fn show(context: &Context, client: &Client, at: At, values: bool) -> Result<()> {
    let path = workspace_path(&at.target);
    let workspace: WorkspaceInfo = client.get(&path).await?;
    let mut rows = vec![("workspace", at.target.to_string())];
    rows.extend(workspace.lock.as_ref().map(|lock| ("lock", lock_facts(lock))));
    rows.extend(
        workspace.freeze.as_ref().map(|it| ("frozen", format!("{} by {}: {}", moment(it.at), it.by, it.reason))),
    );
    rows.extend(
        workspace
            .deleted_at
            .map(|at| ("deleted", format!("{}; purge: {}", moment(at), time_or_dash(workspace.purge_at)))),
    );
    rows.extend((workspace.refused_writes > 0).then(|| ("refused writes", workspace.refused_writes.to_string())));
    let Some(number) = at.version.or(workspace.version) else {
        return context.print(&json!({ "workspace": workspace }), |_| facts(rows) + "\n\nIt holds no state.");
    };
    let version: VersionInfo = client.get(&format!("{path}/versions/{number}")).await?;
    rows.extend([
        ("version", format!("{number} ({})", version.activity())),
        ("serial", version.serial.to_string()),
        ("lineage", version.lineage.clone()),
        ("written", format!("{} by {}", moment(version.created_at), version.principal)),
        ("commit", commit(&version.ci)),
        ("client", or_dash(version.client_version.as_ref())),
        ("size", rough_size(version.size as usize)),
    ]);
    let listed =
        client.list::<InstanceInfo>(&format!("{path}/versions/{number}/resources"), &[("values", values)], None).await;
    let (resources, text) = match listed {
        Ok(page) => {
            let note = |it: &InstanceInfo| {
                or_dash(
                    it.deposed.as_ref().map(|key| format!("deposed {key}")).or(it.tainted.then(|| "tainted".into())),
                )
            };
            let text = table(
                ["ADDRESS", "NOTE", "ID"],
                page.items.iter().map(|it| [it.address.clone(), note(it), or_dash(it.id.as_ref())]),
            );
            (Some(page.items), text)
        }
        Err(error) if version.resources.is_none() => (None, error.to_string()),
        Err(error) => return Err(error),
    };
    context.print(&json!({ "workspace": workspace, "version": version, "resources": resources }), |_| {
        format!("{}\n\n{text}", facts(rows))
    })
}

pub async fn download(client: &Client, path: &str, output: Option<PathBuf>) -> Result<()> {
    let bytes = client.send(client.request(Method::GET, path)).await?.bytes().await?;
    output.map_or_else(|| emit(&bytes), |file| write_secret_file(&file, &bytes))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Ls { place, deleted } => {
            let (project, prefix) = place.as_deref().map(|place| place.split_once('/').unwrap_or((place, ""))).unzip();
            let path = project
                .map(str::parse::<ProjectName>)
                .transpose()?
                .map_or("/workspaces".into(), |it| format!("/projects/{it}/workspaces"));
            let filter = WorkspaceFilter {
                prefix: prefix.map(String::from),
                deleted: Some(deleted),
                ..WorkspaceFilter::default()
            };
            context.print(&client.list(&path, &filter, None).await?, |page| {
                table(
                    ["WORKSPACE", "VERSION", "SERIAL", "RESOURCES", "SIZE", "UPDATED", "NOTES"],
                    page.items.iter().map(workspace_row),
                )
            })
        }
        Command::Show { at, values } => show(context, &client, at, values).await,
        Command::History { target, filter, limit, snapshots } => context.print(
            &client.list(&format!("{}/versions", workspace_path(&target)), &filter, Some(limit)).await?,
            |page| {
                let rows: Vec<_> = if snapshots {
                    page.items.chunks(1).map(run_row).collect()
                } else {
                    runs(&page.items).map(run_row).collect()
                };
                let more = if page.next_cursor.is_some() { "\nThere are older versions: raise --limit." } else { "" };
                table(["VERSION", "SERIAL", "TIME", "BY", "COMMIT", "CHANGES", "WHAT"], rows) + more
            },
        ),
        Command::Diff { target, from, to, values } => {
            let request = client.request(Method::GET, &format!("{}/diff", workspace_path(&target)));
            let answer: VersionDiff = client
                .answer(
                    request
                        .query(
                            &[("from", from), ("to", to)]
                                .into_iter()
                                .filter(|(_, it)| it.is_some())
                                .collect::<Vec<_>>(),
                        )
                        .query(&[("values", values)]),
                )
                .await?;
            context.print(&answer, |it| {
                format!("{target}, version {} to {}:\n\n{}", it.from, it.to, plan_view::diff(&it.diff))
            })
        }
        Command::Blame { target, address } => {
            let path = workspace_path(&target);
            let page = client.list::<Blame>(&format!("{path}/blame"), &[("address", &address)], None).await?;
            let workspace: WorkspaceInfo = client.get(&path).await?;
            if page.items.is_empty() && workspace.version.is_some() && workspace.resources.is_none() {
                bail!("blame cannot look into this state: it is encrypted, or in format 3");
            }
            context.print(&page, |page| {
                let rows = page.items.iter().flat_map(|it| {
                    let version = format!("{}{}", it.version, if it.purged { " (purged)" } else { "" });
                    let action = |action| {
                        if it.origin == Origin::Write {
                            format!("{action}")
                        } else {
                            format!("{action} ({})", it.origin)
                        }
                    };
                    it.changes.iter().map(move |change| {
                        [
                            version.clone(),
                            moment(it.created_at),
                            it.principal.clone(),
                            commit(&it.ci),
                            action(change.action),
                            change.address.clone(),
                        ]
                    })
                });
                table(["VERSION", "TIME", "BY", "COMMIT", "ACTION", "ADDRESS"], rows)
            })
        }
        Command::Locks { project } => {
            let filter = WorkspaceFilter { project: project.map(|it| it.to_string()), ..WorkspaceFilter::default() };
            context.print(&client.list::<LockInfo>("/locks", &filter, None).await?, |page| {
                let row = |it: &LockInfo| {
                    let age = rough_duration(chrono::Duration::seconds(it.age_seconds))
                        + if it.stale { " (stale)" } else { "" };
                    [
                        format!("{}/{}", it.project, it.workspace),
                        it.id.clone(),
                        it.operation.clone(),
                        it.principal.clone(),
                        it.who.clone(),
                        age,
                    ]
                };
                table(["WORKSPACE", "ID", "OPERATION", "HOLDER", "WHO", "AGE"], page.items.iter().map(row))
            })
        }
        Command::Pull { at: At { target, version }, output } => {
            let path = workspace_path(&target);
            let version = match version {
                Some(version) => version,
                None => client
                    .get::<WorkspaceInfo>(&path)
                    .await?
                    .version
                    .with_context(|| format!("{target} holds no state; name a --version"))?,
            };
            download(&client, &format!("{path}/versions/{version}/state"), output).await
        }
    }
}
