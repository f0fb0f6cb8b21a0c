//! `plan`.

use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, ensure};
use reqwest::Method;
use uuid::Uuid;

use super::{applying, planning, view};
use crate::{
    api::review::{
        markdown::markdown,
        plan::{NewDecision, PlanFilter, PlanReview, StoredPlan},
        wording::counts,
    },
    cli::{
        context::Context,
        output::{emit, or_dash, say, table},
        protocol::{backend_config::given_out_url, exec::Session},
    },
    client::{Client, workspace_path},
    domain::{
        names::{ProjectName, Target},
        review::PlanStatus,
        text::moment,
    },
};

pub const EXIT_DENIED: u8 = 3;

#[derive(clap::Args)]
pub struct Which {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    id: Uuid,
}

#[derive(clap::Args)]
pub struct Deciding {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    decision: NewDecision,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Plan with your own client, store the plan, and print its review. It exits with 3 if the plan is denied
    #[command(alias = "create")]
    New(planning::Args),
    /// List stored plans, newest first
    #[command(alias = "ls")]
    List {
        #[arg(value_name = "PROJECT[/WORKSPACE]")]
        place: Option<String>,
        #[command(flatten)]
        filter: PlanFilter,
        /// How many
        #[arg(long, default_value = "50", value_name = "N")]
        limit: usize,
    },
    /// Show a plan's review
    Show {
        #[command(flatten)]
        which: Which,
        /// Show values, which needs the role reader and is audited. Sensitive ones stay masked
        #[arg(long)]
        values: bool,
        /// Print a comment for a pull request, without values
        #[arg(long, conflicts_with_all = ["values", "json"])]
        markdown: bool,
    },
    /// Approve a plan that someone else made
    Approve(Deciding),
    /// Reject a plan for good, or withdraw your own
    Reject(Deciding),
    /// Apply exactly an approved plan's file, with your own client
    Apply(applying::Args),
    /// Print a plan's file, or with --json its JSON. Nothing in either is masked
    Pull(Which),
    /// Remove a plan's file and values for good. Its record stays
    Purge(Which),
}

impl Which {
    pub fn path(&self) -> String {
        format!("{}/plans/{}", workspace_path(&self.target), self.id)
    }
}

fn row(it: &StoredPlan) -> [String; 7] {
    let commit = or_dash(it.any_commit().map(|commit| format!("{commit:.8}")));
    let target = format!("{}/{}", it.project, it.workspace);
    [target, it.id.to_string(), it.status.to_string(), moment(it.created_at), it.by(), commit, counts(&it.summary)]
}

async fn list(
    context: &Context,
    client: &Client,
    place: Option<String>,
    filter: PlanFilter,
    limit: usize,
) -> Result<()> {
    let path = match place.as_deref().map(|place| place.trim_end_matches('/')) {
        None => "/plans".to_owned(),
        Some(target) if target.contains('/') => format!("{}/plans", workspace_path(&target.parse()?)),
        Some(project) => format!("/plans?project={}", project.parse::<ProjectName>()?),
    };
    context.print_page(&client.list::<StoredPlan>(&path, &filter, Some(limit)).await?, |page| {
        table(["WORKSPACE", "ID", "STATUS", "MADE", "AUTHOR", "COMMIT", "CHANGES"], page.items.iter().map(row))
    })
}

async fn new(context: &Context, client: &Client, args: planning::Args) -> Result<ExitCode> {
    let mut session = Session::open(client, None).await?;
    let stored = planning::plan_and_store(&session, &args).await;
    if stored.is_err() {
        session.explain_failure(&args.command[1..]).await;
    }
    let url = session.urls.last().cloned().unwrap_or_default();
    session.close().await;
    let review = stored?;
    context.print(&review, |it| view::review(it, &url, false))?;
    Ok(if review.plan.status == PlanStatus::Denied { EXIT_DENIED.into() } else { ExitCode::SUCCESS })
}

async fn apply(context: &Context, client: &Client, args: applying::Args) -> Result<ExitCode> {
    let mut session = Session::open(client, args.expires_in).await?;
    let applied = applying::apply(&session, &args, context.json).await;
    if applied.as_ref().is_ok_and(|it| it.exit_code != 0) {
        session.explain_failure(&args.command[1..]).await;
    }
    session.close().await;
    let applying::Applied { plan, exit_code } = applied?;
    context.print(&plan, |it| format!("\n{}", view::status(it)))?;
    ensure!(
        exit_code != 0 || plan.status == PlanStatus::Applied,
        "the client succeeded, but the plan is {}",
        plan.status.words()
    );
    Ok(exit_code.into())
}

async fn decide(context: &Context, client: &Client, deed: &str, Deciding { which, decision }: Deciding) -> Result<()> {
    let plan: StoredPlan = client.call(Method::POST, &format!("{}/{deed}", which.path()), &decision).await?;
    context.print(&plan, |it| format!("{}\n{}", counts(&it.summary), view::status(it)))
}

pub async fn run(context: &Context, command: Command) -> Result<ExitCode> {
    let client = context.client()?;
    match command {
        Command::New(args) => return new(context, &client, args).await,
        Command::Apply(args) => return apply(context, &client, args).await,
        Command::List { place, filter, limit } => list(context, &client, place, filter, limit).await?,
        Command::Show { which, values, markdown: as_markdown } => {
            let review: PlanReview = client.get(&format!("{}?values={values}", which.path())).await?;
            let url = given_out_url(context).await?;
            if as_markdown {
                say(markdown(&review, &url).trim_end())?;
            } else {
                context.print(&review, |it| view::review(it, &url, true))?;
            }
        }
        Command::Approve(deciding) => decide(context, &client, "approve", deciding).await?,
        Command::Reject(deciding) => decide(context, &client, "reject", deciding).await?,
        Command::Pull(which) => {
            ensure!(context.json || !std::io::stdout().is_terminal(), "a plan's file is binary; redirect it to a file");
            let path = format!("{}/{}", which.path(), if context.json { "json" } else { "file" });
            emit(&client.send(client.request(Method::GET, &path)).await?.bytes().await?)?;
        }
        Command::Purge(which) => {
            let PlanReview { plan, .. } = client.get(&which.path()).await?;
            let open = if plan.status.is_open() { " It can then no longer be applied." } else { "" };
            context.confirm(&format!("This removes the file and the values of plan {} for good.{open}", plan.id))?;
            let purged: StoredPlan =
                client.answer(client.request(Method::DELETE, &format!("{}/file", which.path()))).await?;
            context.print(&purged, |it| {
                format!("Only the record of plan {} is left. Backups may hold the rest.", it.id)
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
