//! `shared-objects`.

use anyhow::{Context as _, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    api::estate::{NewDismissal, Owner, SharedFilter, SharedObject},
    cli::{context::Context, output::table},
    client::{Client, workspace_path},
    domain::{names::Target, text::printable},
    tfstate::address::as_clients_spell,
};

const ADVICE: &str = "Keep one owner of each. Elsewhere use a `removed` block or `state rm`, which destroy nothing.\n\
                      If they are different objects, run `statehouse shared-objects dismiss WORKSPACE ADDRESS --reason WHY`.";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(flatten)]
    filter: SharedFilter,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Call an alarm false, as an admin of its owners. It returns if the object gets another owner
    Dismiss {
        #[command(flatten)]
        owner: OneOwner,
        /// Why the alarm is false
        #[arg(long)]
        reason: String,
    },
    /// Raise a dismissed alarm again
    Reinstate(OneOwner),
}

#[derive(clap::Args)]
struct OneOwner {
    /// Any one of the object's owners
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// Its address there
    address: String,
}

fn listing(objects: &[SharedObject]) -> String {
    let row = |number: usize, it: &Owner| {
        let dismissal = it.dismissal.iter().map(|it| format!("dismissed by {}: {}", it.by, it.reason));
        [number.to_string(), format!("{}/{}", it.project, it.workspace), it.address.clone(), dismissal.collect()]
    };
    let rows = objects.iter().zip(1..).flat_map(|(object, number)| object.owners.iter().map(move |it| row(number, it)));
    table(["OBJECT", "WORKSPACE", "ADDRESS", "NOTES"], rows)
}

fn dismissal_path(target: &Target) -> String {
    format!("{}/dismissal", workspace_path(target))
}

/// The shared object that this instance owns, dismissed or not.
async fn object_of(client: &Client, OneOwner { target, address }: &OneOwner) -> Result<SharedObject> {
    let address = as_clients_spell(address);
    let is_named = |it: &Owner| it.address == address && it.target().is_ok_and(|it| it == *target);
    let mut all = Vec::new();
    for dismissed in [false, true] {
        let filter = SharedFilter { project: Some(target.to_string()), dismissed };
        all.extend(client.list::<SharedObject>("/shared-objects", &filter, None).await?.items);
    }
    all.into_iter().find(|object| object.owners.iter().any(is_named)).with_context(|| {
        format!("{} in {target} shares no object that you may read; nothing was changed", printable(&address))
    })
}

async fn dismiss(context: &Context, client: &Client, named: OneOwner, reason: String) -> Result<()> {
    let object = object_of(client, &named).await?;
    context
        .confirm(&format!("This says that these are different objects:\n{}", listing(std::slice::from_ref(&object))))?;
    let mut failures = Vec::new();
    for owner in &object.owners {
        let new = NewDismissal { address: owner.address.clone(), reason: reason.clone() };
        if let Err(error) = client.call::<Value>(Method::PUT, &dismissal_path(&owner.target()?), &new).await
            && owner.dismissal.is_none()
        {
            failures.push(format!("{error:#}"));
        }
    }
    ensure!(failures.is_empty(), "the alarm stays until each owner's admin has dismissed it: {}", failures.join(" "));
    context.print(&json!({ "owners": object.owners.len() }), |_| "Dismissed. `--dismissed` lists it.".into())
}

pub async fn run(context: &Context, client: &Client, Args { filter, command }: Args) -> Result<()> {
    match command {
        None => context.print_page(&client.list("/shared-objects", &filter, None).await?, |page| {
            let needs_advice = !page.items.is_empty() && !filter.dismissed;
            listing(&page.items) + &if needs_advice { format!("\n\n{ADVICE}") } else { String::new() }
        }),
        Some(Command::Dismiss { owner, reason }) => dismiss(context, client, owner, reason).await,
        Some(Command::Reinstate(owner)) => {
            let owners = object_of(client, &owner).await?.owners;
            ensure!(owners.iter().any(|it| it.dismissal.is_some()), "that alarm is not dismissed; nothing was changed");
            let request = client.request(Method::DELETE, &dismissal_path(&owner.target));
            let answer: Value = client.answer(request.query(&[("address", owner.address)])).await?;
            context.print(&answer, |_| "The alarm is raised again.".into())
        }
    }
}
