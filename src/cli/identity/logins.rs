//! `logins`: the caller's own.

use anyhow::Result;
use reqwest::Method;
use serde_json::Value;
use uuid::Uuid;

use crate::{
    api::oauth::LoginInfo,
    cli::{
        context::Context,
        output::{table, time_or_dash},
    },
    domain::text::moment,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List your logins, which is the default
    List,
    /// End a login of yours. `terraform logout` and `tofu logout` only forget it
    Revoke { id: Uuid },
}

fn row(it: &LoginInfo) -> [String; 6] {
    let note = it.ending().or(it.is_current.then_some("this one")).unwrap_or_default();
    [
        it.id.to_string(),
        it.client.clone(),
        moment(it.created_at),
        moment(it.expires_at),
        time_or_dash(it.last_used_at),
        note.to_owned(),
    ]
}

pub async fn run(context: &Context, command: Option<Command>) -> Result<()> {
    let client = context.client()?;
    match command.unwrap_or(Command::List) {
        Command::List => context.print_page(&client.list("/logins", &(), None).await?, |page| {
            table(["ID", "CLIENT", "CREATED", "EXPIRES", "LAST USED", "NOTES"], page.items.iter().map(row))
        }),
        Command::Revoke { id } => {
            let done: Value = client.answer(client.request(Method::DELETE, &format!("/logins/{id}"))).await?;
            context.print(&done, |_| format!("Revoked login {id}."))
        }
    }
}
