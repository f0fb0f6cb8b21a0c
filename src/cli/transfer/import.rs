//! `import`.

use std::{ffi::OsString, sync::atomic::Ordering};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::{
    api::project::Project,
    cli::{
        context::Context,
        ops::signals::until_interrupted,
        output::{or_dash, table},
        plan_view::DRY_RUN,
        progress::Progress,
    },
    domain::{
        cloud::project_of,
        text::{excerpt, printable},
    },
    transfer::{
        AT_ONCE,
        encrypting::may_be_encrypted,
        import::Import,
        naming::{Naming, Plan},
        report::{Outcome, Report},
        source::{Azure, BucketOptions, Folder, Gcs, GitLab, Hcp, Http, ImportSource, Pg, Pulled, S3},
        stack::Stack,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A folder or file, s3://BUCKET[/PREFIX], gs://BUCKET[/PREFIX], azure://ACCOUNT/CONTAINER[/PREFIX],
    /// hcp://HOST/ORGANIZATION, gitlab://HOST/GROUP[/PROJECT], pg:[SCHEMA], or the address of a state in an http backend
    source: String,
    #[command(flatten)]
    naming: Naming,
    /// Read the backend of the initialised configuration in SOURCE, through this client: tofu or terraform
    #[arg(long, value_name = "CLIENT")]
    via: Option<OsString>,
    /// With --via: store the plaintext of a state that OpenTofu encrypts
    #[arg(long, requires = "via")]
    decrypt: bool,
    /// Read and check everything, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take only the current states
    #[arg(long)]
    no_history: bool,
    /// How many states to copy at once
    #[arg(long, value_name = "N", default_value_t = AT_ONCE as u8, value_parser = clap::value_parser!(u8).range(1..=32))]
    jobs: u8,
    #[command(flatten)]
    bucket: BucketOptions,
    /// pg: the backend's table_name
    #[arg(long, default_value = "states", value_name = "NAME")]
    table: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let Args { source, naming, via, decrypt, dry_run, no_history, jobs, bucket, table } = args;
    let mut job = Job { context, naming, dry_run, with_history: !no_history, at_once: jobs.into(), notes: Vec::new() };
    if let Some(program) = via {
        let stack = Stack::new(source.as_ref(), &program)?;
        let source = Pulled { stack: &stack, encrypts: !decrypt && may_be_encrypted(&stack).await? };
        return until_interrupted(job.run(source)).await;
    }
    let transport = |scheme: &str| if scheme.ends_with("+http") { "http" } else { "https" };
    match source.split_once("://") {
        Some(("s3", location)) => job.run(S3::new(location, bucket)?).await,
        Some(("gs", location)) => job.run(Gcs::new(location, bucket)?).await,
        Some(("azure", location)) => job.run(Azure::new(location, bucket)?).await,
        Some((scheme @ ("hcp" | "hcp+http"), location)) => {
            let source = Hcp::connect(transport(scheme), location).await?;
            let project = &job.naming.into.project;
            if project_of(&source.organization).ok().as_ref() != Some(project) {
                job.notes.push(format!("Blocks must also change their organization, to \"{project}\"."));
            }
            job.run(source).await
        }
        Some((scheme @ ("gitlab" | "gitlab+http"), location)) => {
            job.run(GitLab::new(transport(scheme), location)?).await
        }
        Some(("http" | "https", _)) => job.run(Http::new(&source)?).await,
        Some(("pg" | "postgres" | "postgresql", _)) => {
            bail!("put the database's URL in PG_CONN_STR, and write the source as pg: or pg:SCHEMA")
        }
        Some((scheme, _)) => bail!(
            "{}:// is not a source; `import --help` lists them. Any other backend is read through its client, with \
             `import FOLDER PROJECT/NAME --via tofu`",
            excerpt(scheme, 20)
        ),
        None => match source.strip_prefix("pg:") {
            Some(schema) => job.run(Pg::connect(schema, &table).await?).await,
            None => job.run(Folder(source.into())).await,
        },
    }
}

struct Job<'a> {
    context: &'a Context,
    naming: Naming,
    dry_run: bool,
    with_history: bool,
    at_once: usize,
    /// What the report does not cover.
    notes: Vec<String>,
}

fn count(reports: &[Report], outcome: Outcome) -> usize {
    reports.iter().filter(|report| report.outcome == outcome).count()
}

impl Job<'_> {
    async fn run(mut self, source: impl ImportSource) -> Result<()> {
        let client = self.context.client()?;
        // One error for a wrong token or project, not one for each state.
        client.get::<Project>(&format!("/projects/{}", self.naming.into.project)).await?;
        let Plan { moves, settled: mut reports, notes } = self.naming.plan(source.list(self.with_history).await?)?;
        self.notes.extend(notes);
        let import = Import::new(&source, &client, self.dry_run, self.with_history);
        let versions = || format!(", {} versions", import.versions_added.load(Ordering::Relaxed));
        let progress = Progress::new(self.context, moves.len(), "states");
        reports.extend(progress.collect(import.run(moves, self.at_once), versions).await);
        reports.sort_by(|a, b| a.path.cmp(&b.path));

        let as_json = json!({ "dry_run": self.dry_run, "states": reports, "notes": self.notes });
        self.context.print(&as_json, |_| self.describe(&reports))?;
        ensure!(count(&reports, Outcome::Skipped) < reports.len(), "no state was found in the source");
        let failed = count(&reports, Outcome::Failed);
        let bad: usize = reports.iter().map(|report| report.bad_versions.len()).sum();
        ensure!(
            failed + bad == 0,
            "the import is not complete (states failed: {failed}, old versions left out: {bad})"
        );
        Ok(())
    }

    fn describe(&self, reports: &[Report]) -> String {
        let row = |it: &Report| {
            let notes = it.detail.iter().cloned().chain(it.bad_versions.iter().map(|bad| format!("Left out {bad}")));
            let workspace = or_dash(it.workspace.as_ref());
            let notes = notes.collect::<Vec<_>>().join(" ");
            [it.path.clone(), workspace, it.outcome.to_string(), it.versions.to_string(), notes]
        };
        let is_news = |report: &&Report| report.outcome != Outcome::Unchanged || report.detail.is_some();
        let rows = reports.iter().filter(is_news).map(row).collect::<Vec<_>>();
        let mut lines = Vec::new();
        if !rows.is_empty() {
            lines.push(table(["PATH", "WORKSPACE", "OUTCOME", "VERSIONS", "NOTE"], rows) + "\n");
        }
        let outcomes = [Outcome::Imported, Outcome::Unchanged, Outcome::Ahead, Outcome::Skipped, Outcome::Failed];
        lines.push(outcomes.map(|outcome| format!("{} {outcome}", count(reports, outcome))).join(", ") + ".");
        lines.extend(self.notes.iter().map(|note| printable(note)));
        lines.extend(self.dry_run.then(|| DRY_RUN.to_owned()));
        lines.join("\n")
    }
}
