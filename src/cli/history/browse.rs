//! The commands that look at what is there: `ls`, `show`, `locks` and `pull`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use reqwest::Method;
use serde_json::json;

use super::rows::commit;
use crate::{
    api::{
        changes::{PastTime, Whereabouts},
        repair::HOLDS_MARKER,
        time,
        version::{VersionInfo, operation_word},
        workspace::{LockInfo, WorkspaceFilter, WorkspaceInfo},
    },
    cli::{
        context::Context,
        estate::changes::list_past,
        output::{emit, facts, or_dash, table, time_or_dash, warn},
    },
    client::{Client, workspace_path},
    config::write_secret_file,
    domain::{
        lock::Liveness,
        names::{ProjectName, Target},
        text::{moment, printable, rough_duration, rough_size},
    },
    tfstate::listing::InstanceInfo,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List workspaces
    Ls {
        /// Only this project, or only names that start this way
        #[arg(value_name = "PROJECT[/PREFIX]")]
        place: Option<String>,
        /// Include deleted ones
        #[arg(long)]
        deleted: bool,
        /// Only those with this tag. May be given several times
        #[arg(long = "tag", value_name = "KEY[=VALUE]")]
        tags: Vec<String>,
        /// List those that held a state at this time: RFC 3339, a date, or a span before now, like 7d
        #[arg(long, value_parser = time::parse_end, value_name = "TIME", conflicts_with_all = ["deleted", "tags"])]
        at: Option<DateTime<Utc>>,
    },
    /// Show a workspace, and a version's instances
    Show {
        #[command(flatten)]
        at: At,
        /// Also show each instance's ID, which needs the role reader and is audited
        #[arg(long)]
        values: bool,
    },
    /// List held locks
    Locks {
        #[arg(value_name = "PROJECT[/PREFIX]")]
        place: Option<String>,
    },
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
    /// A version, as `history` lists them [default: the current one]
    #[arg(long)]
    version: Option<i64>,
}

pub fn lock_facts(lock: &LockInfo) -> String {
    let run = lock.ci.as_ref().and_then(|ci| ci.run.as_ref()).map(|run| format!(", CI run {run}")).unwrap_or_default();
    let id = &lock.id;
    let operation = operation_word(&lock.operation);
    let age = age(lock);
    printable(&format!(
        "{id} ({operation}), held by {} as {}{run}, for {age}; heartbeat: {}; last write: {}",
        lock.holder(),
        lock.who,
        heartbeat(lock),
        last_write(lock)
    ))
}

fn age(lock: &LockInfo) -> String {
    rough_duration(chrono::Duration::seconds(lock.age_seconds)) + if lock.stale { " (stale)" } else { "" }
}

fn heartbeat(lock: &LockInfo) -> String {
    match (lock.liveness, lock.heartbeat_at) {
        (Liveness::Silent, Some(at)) => format!("silent since {}", moment(at)),
        (liveness, _) => liveness.to_string(),
    }
}

fn last_write(lock: &LockInfo) -> String {
    lock.last_written_at.map_or("none".into(), moment)
}

fn lock_row(it: &LockInfo) -> [String; 9] {
    [
        format!("{}/{}", it.project, it.workspace),
        it.id.clone(),
        operation_word(&it.operation),
        it.holder(),
        it.who.clone(),
        age(it),
        heartbeat(it),
        it.waiting.to_string(),
        last_write(it),
    ]
}

fn instance_table(instances: &[InstanceInfo], with_ids: bool) -> String {
    let note = |it: &InstanceInfo| {
        let notes = [it.deposed.as_ref().map(|key| format!("deposed {key}")), it.tainted.then(|| "tainted".into())];
        notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
    };
    match (instances, with_ids) {
        ([], _) => "It has no instances.".into(),
        (_, true) => table(
            ["ADDRESS", "ID", "NOTES"],
            instances.iter().map(|it| [it.address.clone(), or_dash(it.id.as_ref()), note(it)]),
        ),
        (_, false) => table(["ADDRESS", "NOTES"], instances.iter().map(|it| [it.address.clone(), note(it)])),
    }
}

fn workspace_row(it: &WorkspaceInfo) -> [String; 7] {
    let tags = (!it.tags.is_empty()).then(|| format!("tags: {}", it.tags));
    let size = or_dash(it.size.map(|size| rough_size(size as usize)));
    [
        format!("{}/{}", it.project, it.name),
        or_dash(it.version),
        or_dash(it.serial),
        or_dash(it.resources),
        size,
        time_or_dash(it.updated_at),
        it.notes().into_iter().chain(tags).collect::<Vec<_>>().join(", "),
    ]
}

async fn show(context: &Context, client: &Client, at: At, values: bool) -> Result<()> {
    let path = workspace_path(&at.target);
    let workspace: WorkspaceInfo = client.get(&path).await?;
    let mut rows = vec![("workspace", at.target.to_string())];
    rows.extend((!workspace.tags.is_empty()).then(|| ("tags", workspace.tags.to_string())));
    rows.extend(workspace.lock.as_ref().map(|lock| ("lock", lock_facts(lock))));
    rows.extend(
        workspace
            .freeze
            .as_ref()
            .map(|it| ("frozen", format!("{} by {}{}: {}", moment(it.at), it.by, it.exception(), it.reason))),
    );
    rows.extend(workspace.protected.then(|| ("protected", "it changes only through an approved plan".to_owned())));
    rows.extend(
        workspace
            .deleted_at
            .map(|at| ("deleted", format!("{}; purge: {}", moment(at), time_or_dash(workspace.purge_at)))),
    );
    if workspace.refused_writes > 0 {
        rows.push(("refused writes", workspace.refused_writes.to_string()));
    }
    let Some(number) = at.version.or(workspace.version) else {
        return context.print(&json!({ "workspace": workspace }), |_| facts(rows) + "\n\nIt holds no state.");
    };
    let version: VersionInfo = client.get(&format!("{path}/versions/{number}")).await?;
    let standing = if workspace.version == Some(number) { "current" } else { "not current" };
    rows.extend([
        ("version", format!("{number}, {standing} ({})", version.activity())),
        ("serial", version.serial.to_string()),
        ("lineage", version.lineage.clone()),
        ("written", format!("{} by {}", moment(version.created_at), version.author())),
        ("commit", commit(&version.ci)),
        ("client", or_dash(version.client_version.as_ref())),
        ("size", rough_size(version.size as usize)),
        ("drift", workspace.drift.describe()),
    ]);
    rows.extend(version.redacted.then(|| ("redacted", "it holds a marker where a secret was".to_owned())));
    rows.extend(version.reason.clone().map(|reason| ("reason", reason)));
    let listed =
        client.list::<InstanceInfo>(&format!("{path}/versions/{number}/resources"), &[("values", values)], None).await;
    let (text, resources) = match listed {
        Ok(page) => (instance_table(&page.items, values), Some(page.items)),
        Err(error) if version.resources.is_none() => (error.to_string(), None),
        Err(error) => return Err(error),
    };
    context.print(&json!({ "workspace": workspace, "version": version, "resources": resources }), |_| {
        format!("{}\n\n{text}", facts(rows))
    })
}

pub async fn fetch(client: &Client, path: &str) -> Result<Bytes> {
    Ok(client.send(client.request(Method::GET, path)).await?.bytes().await?)
}

pub async fn download(client: &Client, path: &str, is_redacted: bool, output: Option<PathBuf>) -> Result<()> {
    let bytes = fetch(client, path).await?;
    if is_redacted {
        warn(&format!("this state is redacted. {HOLDS_MARKER}"));
    }
    output.map_or_else(|| emit(&bytes), |file| write_secret_file(&file, &bytes))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Ls { place, at: Some(at), .. } => {
            list_past(context, &client, &Whereabouts::of(place.as_deref()), PastTime { at }).await
        }
        Command::Ls { place, deleted, tags, at: None } => {
            let Whereabouts { project, prefix } = Whereabouts::of(place.as_deref());
            let path = project
                .as_deref()
                .map(str::parse::<ProjectName>)
                .transpose()?
                .map_or("/workspaces".into(), |it| format!("/projects/{it}/workspaces"));
            let filter = WorkspaceFilter {
                prefix,
                deleted: Some(deleted),
                tag: (!tags.is_empty()).then(|| tags.join(",")),
                ..WorkspaceFilter::default()
            };
            context.print_page(&client.list(&path, &filter, None).await?, |page| {
                table(
                    ["WORKSPACE", "VERSION", "SERIAL", "RESOURCES", "SIZE", "UPDATED", "NOTES"],
                    page.items.iter().map(workspace_row),
                )
            })
        }
        Command::Show { at, values } => show(context, &client, at, values).await,
        Command::Locks { place } => {
            let Whereabouts { project, prefix } = Whereabouts::of(place.as_deref());
            let filter = WorkspaceFilter { project, prefix, ..WorkspaceFilter::default() };
            context.print_page(&client.list::<LockInfo>("/locks", &filter, None).await?, |page| {
                table(
                    ["WORKSPACE", "ID", "OPERATION", "HOLDER", "WHO", "AGE", "HEARTBEAT", "WAITING", "LAST WRITE"],
                    page.items.iter().map(lock_row),
                )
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
            let path = format!("{path}/versions/{version}");
            let is_redacted = client.get::<VersionInfo>(&path).await?.redacted;
            download(&client, &format!("{path}/state"), is_redacted, output).await
        }
    }
}
