//! `move`.

use anyhow::Result;
use reqwest::Method;

use crate::{
    api::{
        phrasing::STATE_ONLY,
        surgery::{Move, Moved},
    },
    cli::{
        context::Context,
        plan_view::{self, DRY_RUN},
    },
    client::{Client, workspace_path},
    domain::names::Target,
};

const UNDOING: &str = "\nAn undo ends no freeze. Its second command may warn of orphans: do not delete them, since the \
                       first has given them back to the source.";

#[derive(clap::Args)]
pub struct Args {
    /// The workspace that has them, as PROJECT/WORKSPACE
    source: Target,
    /// The workspace that gets them. It may be new, or in another project
    target: Target,
    /// Instances, resources, modules or output.NAME
    #[arg(value_name = "ADDRESS", required_unless_present = "all", conflicts_with = "all")]
    addresses: Vec<String>,
    /// With one address: its address in the target
    #[arg(long = "as", value_name = "ADDRESS", conflicts_with_all = ["all", "under"])]
    rename_to: Option<String>,
    /// Move the whole state
    #[arg(long)]
    all: bool,
    /// Put what moves inside this module
    #[arg(long, value_name = "module.NAME")]
    under: Option<String>,
    /// Freeze both workspaces, so that nothing is applied before the code follows. Plans go on
    #[arg(long)]
    freeze: bool,
    /// Why, for whoever reads the history
    #[arg(long)]
    reason: Option<String>,
    /// Only show the preview
    #[arg(long)]
    dry_run: bool,
}

fn preview_text(it: &Moved) -> String {
    let listed = plan_view::indented(&it.moved);
    let heading = format!("Moving from {} to {}:\n{listed}", it.source.workspace, it.target.workspace);
    let paragraphs = [heading, STATE_ONLY.to_owned()].into_iter().chain(it.effects());
    plan_view::with_warnings(paragraphs, &it.warnings) + &plan_view::consumers(&it.consumers)
}

fn outcome(it: &Moved) -> String {
    let sides = [&it.source, &it.target];
    let mut lines = vec![
        format!(
            "Moved. Version {} of {} and version {} of {} are current.",
            it.source.version, it.source.workspace, it.target.version, it.target.workspace
        ),
        "Next, move the code, and see that both plans are clean.".to_owned(),
    ];
    // The target first, since the source may read its outputs.
    lines.extend(sides.iter().rev().filter_map(|side| Some(format!("Then: {}", side.thawing()?))));
    lines.push(format!("{UNDOING} To undo, run both:"));
    lines.extend(sides.map(|side| format!("  {}", side.undoing())));
    lines.join("\n")
}

pub async fn run(context: &Context, client: &Client, args: Args) -> Result<()> {
    let Args { source, target, addresses, rename_to, all, under, freeze, reason, dry_run } = args;
    let path = format!("{}/move", workspace_path(&source));
    let to = target.to_string();
    let request = Move { to, addresses, all, rename_to, under, freeze, reason, dry_run: true, ..Move::default() };
    let client = client.pinned_to(&source).await?.pinned_to(&target).await?;
    let look = async || client.call::<Moved>(Method::POST, &path, &request).await;
    let preview = look().await?;
    if dry_run {
        return context.print(&preview, |it| format!("{}\n\n{DRY_RUN}", preview_text(it)));
    }
    context
        .confirm_unchanged(&(preview_text(&preview) + "\n"), async { Ok(preview_text(&look().await?) + "\n") })
        .await?;
    let request = Move {
        dry_run: false,
        expect_version: Some(preview.source.previous_version),
        expect_target_version: Some(preview.target.previous_version),
        ..request
    };
    context.print(&client.call(Method::POST, &path, &request).await?, outcome)
}
