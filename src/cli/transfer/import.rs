//! `import`.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::{
    api::project::Project,
    cli::{
        context::Context,
        output::{collect_with_progress, or_dash, table},
        plan_view::DRY_RUN,
    },
    domain::text::excerpt,
    transfer::{
        import::Import,
        naming::{Naming, Plan},
        report::{Outcome, Report},
        source::{Folder, Http, ImportSource, Pg, S3, S3Options},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A folder or file, s3://BUCKET[/PREFIX], pg:[SCHEMA], or the address of a state in an http backend
    source: String,
    #[command(flatten)]
    naming: Naming,
    /// Read and check everything, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take only the current states
    #[arg(long)]
    no_history: bool,
    #[command(flatten)]
    s3: S3Options,
    /// pg: the backend's table_name
    #[arg(long, default_value = "states", value_name = "NAME")]
    table: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let Args { source, naming, dry_run, no_history, s3, table } = args;
    let job = Job { context, naming, dry_run, with_history: !no_history };
    match source.split_once("://") {
        Some(("s3", location)) => job.run(S3::new(location, s3)?).await,
        Some(("http" | "https", _)) => job.run(Http::new(&source)?).await,
        Some(("pg" | "postgres" | "postgresql", _)) => {
            bail!("put the database's URL in PG_CONN_STR, and write the source as pg: or pg:SCHEMA")
        }
        Some((scheme, _)) => bail!("{}:// cannot be read; copy its states to a folder first", excerpt(scheme, 20)),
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
}

fn count(reports: &[Report], outcome: Outcome) -> usize {
    reports.iter().filter(|report| report.outcome == outcome).count()
}

impl Job<'_> {
    async fn run(&self, source: impl ImportSource) -> Result<()> {
        let client = self.context.client()?;
        // One error for a wrong token or project, not one for each state.
        client.get::<Project>(&format!("/projects/{}", self.naming.into.project)).await?;
        let Plan { moves, settled: mut reports } = self.naming.plan(source.list(self.with_history).await?)?;
        let import = Import { source: &source, client: &client, dry_run: self.dry_run };
        reports.extend(collect_with_progress(moves.len(), import.run(moves)).await);
        reports.sort_by(|a, b| a.path.cmp(&b.path));

        self.context.print(&json!({ "dry_run": self.dry_run, "states": reports }), |_| self.describe(&reports))?;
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
        let rows = reports.iter().filter(|report| report.outcome != Outcome::Unchanged).map(row).collect::<Vec<_>>();
        let mut lines = Vec::new();
        if !rows.is_empty() {
            lines.push(table(["PATH", "WORKSPACE", "OUTCOME", "VERSIONS", "NOTE"], rows) + "\n");
        }
        let outcomes = [Outcome::Imported, Outcome::Unchanged, Outcome::Ahead, Outcome::Skipped, Outcome::Failed];
        lines.push(outcomes.map(|outcome| format!("{} {outcome}", count(reports, outcome))).join(", ") + ".");
        lines.extend(self.dry_run.then(|| DRY_RUN.to_owned()));
        lines.join("\n")
    }
}
