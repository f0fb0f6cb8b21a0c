//! `webhook`.

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::json;
use uuid::Uuid;

use super::{
    context::Context,
    output::{or_dash, table, time_or_dash, warn},
};
use crate::{
    api::webhook::{CreatedWebhook, Delivery, DeliveryStatus, NewWebhook, Webhook},
    domain::{names::ProjectName, text::moment},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a webhook, and print its signing secret
    #[command(alias = "create")]
    Add {
        project: ProjectName,
        #[command(flatten)]
        new: NewWebhook,
    },
    /// List a project's webhooks
    #[command(alias = "ls")]
    List { project: ProjectName },
    /// Send a test event, and exit with 1 unless it is accepted. That also enables a disabled webhook
    Test { project: ProjectName, id: Uuid },
    /// Show a webhook's latest deliveries
    #[command(alias = "log")]
    Deliveries {
        project: ProjectName,
        id: Uuid,
        /// How many
        #[arg(long, default_value = "50", value_name = "N")]
        limit: usize,
    },
    /// Remove a webhook
    #[command(alias = "rm")]
    Remove { project: ProjectName, id: Uuid },
}

fn describe<'a>(webhooks: impl IntoIterator<Item = &'a Webhook>) -> String {
    let row = |it: &Webhook| {
        [
            it.id.to_string(),
            it.origin.clone(),
            it.format.to_string(),
            it.workspaces.clone().unwrap_or("all".into()),
            it.event_list(),
            it.created_by.clone(),
            moment(it.created_at),
        ]
    };
    table(["ID", "TO", "FORMAT", "WORKSPACES", "EVENTS", "CREATED BY", "CREATED"], webhooks.into_iter().map(row))
}

fn log<'a>(deliveries: impl IntoIterator<Item = &'a Delivery>) -> String {
    let row = |it: &Delivery| {
        [
            moment(it.created_at),
            it.event.to_string(),
            or_dash(it.data["workspace"].as_str()),
            it.status.to_string(),
            it.attempts.len().to_string(),
            or_dash(it.last_answer()),
            time_or_dash(it.next_attempt_at),
        ]
    };
    table(["TIME", "EVENT", "WORKSPACE", "STATUS", "ATTEMPTS", "LAST ANSWER", "NEXT"], deliveries.into_iter().map(row))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    let all = |project: &ProjectName| format!("/projects/{project}/webhooks");
    match command {
        Command::Add { project, new } => {
            context.print(&client.call::<CreatedWebhook>(Method::POST, &all(&project), &new).await?, |it| {
                it.warnings.iter().for_each(|warning| warn(warning));
                format!("{}\n\nIts signing secret, shown this once: {}", describe([&it.details]), it.secret)
            })
        }
        Command::List { project } => context.print(&client.list::<Webhook>(&all(&project), &(), None).await?, |page| {
            for webhook in &page.items {
                webhook.hindrance().inspect(|why| warn(&format!("webhook {}: {why}", webhook.id)));
            }
            describe(&page.items)
        }),
        Command::Test { project, id } => {
            let delivery: Delivery =
                client.call(Method::POST, &format!("{}/{id}/test", all(&project)), &json!({})).await?;
            context.print(&delivery, |it| log([it]))?;
            ensure!(delivery.status == DeliveryStatus::Delivered, "the test event was not accepted");
            Ok(())
        }
        Command::Deliveries { project, id, limit } => context
            .print_page(&client.list(&format!("{}/{id}/deliveries", all(&project)), &(), Some(limit)).await?, |page| {
                log(&page.items)
            }),
        Command::Remove { project, id } => {
            let found =
                client.list::<Webhook>(&all(&project), &(), None).await?.items.into_iter().find(|it| it.id == id);
            let webhook = found.with_context(|| format!("project {project} has no webhook {id}"))?;
            context.confirm(&format!(
                "This also removes its log, and the events that it has not received:\n{}",
                describe([&webhook])
            ))?;
            let removed: Webhook =
                client.answer(client.request(Method::DELETE, &format!("{}/{id}", all(&project)))).await?;
            context.print(&removed, |_| format!("Removed webhook {id}."))
        }
    }
}
