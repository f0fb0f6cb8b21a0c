//! `changes`, and `ls --at`.

use anyhow::Result;

use crate::{
    api::changes::{PastTime, PastWorkspace, Period, Whereabouts, WorkspaceChange},
    cli::{
        context::Context,
        history::rows::change_row,
        output::{or_dash, table},
    },
    client::{Client, with_query},
    domain::text::{moment, rough_size},
};

#[derive(clap::Args)]
pub struct Args {
    /// Only this project, or only names that start this way
    #[arg(value_name = "PROJECT[/PREFIX]")]
    place: Option<String>,
    #[command(flatten)]
    period: Period,
    /// How many to list [default: all with --since, and otherwise 50]
    #[arg(long, short = 'n', value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

pub async fn run(context: &Context, Args { place, period, limit }: Args) -> Result<()> {
    let most = limit.map(|limit| limit as usize).or(period.since.is_none().then_some(50));
    let path = with_query("/changes", &Whereabouts::of(place.as_deref()))?;
    context.print_page(&context.client()?.list::<WorkspaceChange>(&path, &period, most).await?, |page| {
        let row = |it: &WorkspaceChange| {
            let [versions, _, time, by, commit, counts, what] = change_row(it);
            [time, it.place(), versions, by, commit, counts, what]
        };
        table(["TIME", "WORKSPACE", "VERSION", "BY", "COMMIT", "CHANGES", "WHAT"], page.items.iter().map(row))
    })
}

pub async fn list_past(context: &Context, client: &Client, place: &Whereabouts, time: PastTime) -> Result<()> {
    context.print_page(&client.past_workspaces(place, time).await?, |page| {
        let row = |it: &PastWorkspace| {
            [
                format!("{}/{}", it.project, it.name),
                it.version.to_string(),
                it.serial.to_string(),
                or_dash(it.resources),
                rough_size(it.size as usize),
                moment(it.updated_at),
                it.notes().join(", "),
            ]
        };
        table(["WORKSPACE", "VERSION", "SERIAL", "RESOURCES", "SIZE", "UPDATED", "NOTES"], page.items.iter().map(row))
    })
}
