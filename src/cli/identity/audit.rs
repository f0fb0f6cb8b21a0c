//! `audit`.

use anyhow::Result;
use reqwest::Method;

use crate::{
    api::audit::{AuditEntry, AuditFilter},
    cli::{
        context::Context,
        output::{emit, or_dash, table, warn},
    },
    domain::text::{excerpt, moment},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: AuditFilter,
    /// How many entries to show
    #[arg(long, short = 'n', default_value = "50")]
    limit: usize,
    /// Export every matching entry as JSON Lines
    #[arg(long, conflicts_with = "limit")]
    jsonl: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let client = context.client()?;
    if args.jsonl {
        let mut lines = client.send(client.request(Method::GET, "/audit?format=jsonl").query(&args.filter)).await?;
        while let Some(chunk) = lines.chunk().await? {
            emit(&chunk)?;
        }
        // Lines have no place for them.
        client.list::<AuditEntry>("/audit", &args.filter, Some(1)).await?.notes.iter().for_each(|note| warn(note));
        return Ok(());
    }
    context.print_page(&client.list::<AuditEntry>("/audit", &args.filter, Some(args.limit)).await?, |page| {
        let row = |it: &AuditEntry| {
            let details = it.details["detail"].as_str().map_or_else(|| it.details.to_string(), str::to_owned);
            [
                moment(it.at),
                it.author(),
                it.action.clone(),
                it.place(),
                or_dash(it.refusal.as_ref()),
                excerpt(&details, 80),
            ]
        };
        table(["TIME", "PRINCIPAL", "ACTION", "ON", "REFUSED", "DETAILS"], page.items.iter().map(row))
    })
}
