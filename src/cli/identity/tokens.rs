//! `token`.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context as _, Result};
use chrono::{DateTime, Utc};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reqwest::Method;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    api::{
        oauth::ExchangedToken,
        token::{IssuedToken, NewToken, Revoked, Token},
    },
    cli::{
        context::Context,
        output::{table, time_or_dash, warn},
    },
    client::Client,
    config::span,
    domain::{
        actor::without_name,
        names::ProjectName,
        role::Role,
        text::{excerpt, moment, printable},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a token, and print it this once
    Create {
        project: ProjectName,
        /// What the token is for
        #[arg(long)]
        name: String,
        #[command(flatten)]
        right: RightArgs,
        /// Like 12h or 30d [default: 90d]
        #[arg(long, value_parser = span, value_name = "SPAN")]
        expires_in: Option<Duration>,
    },
    /// List a project's tokens or, without a project, the server's exchanged tokens
    #[command(alias = "ls")]
    List { project: Option<ProjectName> },
    /// Revoke one token, or all that a principal created
    Revoke {
        project: ProjectName,
        /// Its ID, or its principal as `locks`, `history` and `audit` show it
        #[arg(required_unless_present = "created_by", conflicts_with = "created_by")]
        id: Option<String>,
        /// A principal, as `token list` shows it
        #[arg(long, value_name = "PRINCIPAL")]
        created_by: Option<String>,
    },
    /// Revoke all that a principal created or exchanged, in every project
    RevokeAll {
        #[arg(long, value_name = "PRINCIPAL")]
        created_by: String,
    },
    /// Revoke one exchanged token
    RevokeExchanged { id: Uuid },
}

#[derive(clap::Args)]
pub struct RightArgs {
    /// What it may do
    #[arg(long, value_parser = PossibleValuesParser::new(Role::VARIANTS.iter().map(Role::to_string)).try_map(|word| word.parse::<Role>()))]
    pub role: Role,
    /// Only these workspaces: prod/* for one segment, prod/** for any depth
    #[arg(long, value_name = "GLOB")]
    pub workspaces: Option<String>,
    /// Let the outputs role read sensitive outputs
    #[arg(long)]
    pub sensitive_outputs: bool,
    /// Let it read the audit trail of its workspaces, whatever its role
    #[arg(long)]
    pub auditor: bool,
    /// Let it approve the plans of its workspaces. It needs the role reader or more
    #[arg(long)]
    pub approver: bool,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Create { project, name, right, expires_in } => {
            let RightArgs { role, workspaces, sensitive_outputs, auditor, approver } = right;
            let request = NewToken {
                name,
                role,
                workspaces,
                sensitive_outputs,
                auditor,
                approver,
                expires_in: expires_in.map(|span| span.as_secs()),
            };
            let issued: IssuedToken =
                client.call(Method::POST, &format!("/projects/{project}/tokens"), &request).await?;
            context.print(&issued, |issued| {
                issued.warnings.iter().for_each(|warning| warn(warning));
                // Only the secret goes to standard output, for `TOKEN=$(statehouse token create …)`.
                eprintln!(
                    "Token {} expires at {}. It is shown only now:",
                    issued.details.id,
                    moment(issued.details.expires_at)
                );
                printable(&issued.token)
            })
        }
        Command::List { project: None } => {
            context.print(&client.list::<ExchangedToken>("/tokens", &(), None).await?, |page| {
                let row = |it: &ExchangedToken| {
                    [
                        it.id.to_string(),
                        it.principal.clone(),
                        status(it.expires_at, it.revoked_at),
                        time_or_dash(it.last_used_at),
                    ]
                };
                table(["ID", "PRINCIPAL", "STATUS", "LAST USED"], page.items.iter().map(row))
            })
        }
        Command::RevokeAll { created_by } => {
            context.confirm(&format!(
                "This revokes every token that {} created or exchanged, in all projects.",
                printable(&created_by)
            ))?;
            revoke(context, &client, client.request(Method::DELETE, "/tokens").query(&[("created_by", created_by)]))
                .await
        }
        Command::RevokeExchanged { id } => {
            context.confirm(&format!("The run that uses token {id} will fail at its next request."))?;
            revoke(context, &client, client.request(Method::DELETE, &format!("/tokens/{id}"))).await
        }
        Command::List { project: Some(project) } => {
            context.print(&client.list::<Token>(&format!("/projects/{project}/tokens"), &(), None).await?, |page| {
                table(
                    ["ID", "NAME", "ROLE", "WORKSPACES", "STATUS", "LAST USED", "CREATED BY", "CREATED"],
                    page.items.iter().map(row),
                )
            })
        }
        Command::Revoke { project, id, created_by } => {
            let tokens = client.list::<Token>(&format!("/projects/{project}/tokens"), &(), None).await?.items;
            let id = id.map(|given| id_of(&tokens, &given, &project)).transpose()?;
            let chosen: Vec<_> = match &created_by {
                Some(creator) => {
                    descendants(&tokens, creator).into_iter().filter(|token| token.revoked_at.is_none()).collect()
                }
                None => tokens.iter().filter(|token| Some(token.id) == id).collect(),
            };
            let names = table(
                ["ID", "NAME", "LAST USED"],
                chosen.iter().map(|it| [it.id.to_string(), it.name.clone(), time_or_dash(it.last_used_at)]),
            );
            if let Some(at) = chosen.first().filter(|_| id.is_some()).and_then(|token| token.revoked_at) {
                warn(&format!("This token was revoked already, at {}.", moment(at)));
            }
            let also = if id.is_some() { "" } else { ", or one that this principal exchanged," };
            context.confirm(&format!("Runs that use these tokens{also} will fail at their next request:\n{names}"))?;
            let request = match id {
                Some(id) => client.request(Method::DELETE, &format!("/projects/{project}/tokens/{id}")),
                None => client
                    .request(Method::DELETE, &format!("/projects/{project}/tokens"))
                    .query(&[("created_by", created_by)]),
            };
            revoke(context, &client, request).await
        }
    }
}

/// A name alone will not do, since several tokens may have it.
fn id_of(tokens: &[Token], given: &str, project: &ProjectName) -> Result<Uuid> {
    let by_principal = || tokens.iter().find(|token| token.principal == given).map(|token| token.id);
    given.parse().ok().or_else(by_principal).with_context(|| {
        let given = excerpt(given, 255);
        format!("{given} is neither a token's ID nor its principal; `statehouse token list {project}` lists them")
    })
}

/// The tokens that `creator` made, and those that they made in turn.
fn descendants<'a>(tokens: &'a [Token], creator: &str) -> Vec<&'a Token> {
    let is_exact = tokens.iter().any(|token| token.created_by == creator);
    let mut creators = HashSet::from([if is_exact { creator } else { without_name(creator) }]);
    let mut found = Vec::new();
    // They are listed newest first, and a token is younger than the one that made it.
    for token in tokens.iter().rev() {
        if creators.contains(&*token.created_by) {
            creators.insert(&token.principal);
            found.push(token);
        }
    }
    found
}

async fn revoke(context: &Context, client: &Client, request: reqwest::RequestBuilder) -> Result<()> {
    context.print(&client.answer::<Revoked>(request).await?, |answer| {
        let mut lines = vec![format!("Tokens revoked: {}.", answer.revoked.len())];
        for (what, ids, effect) in [
            ("Token", &answer.remaining_tokens, "still works"),
            ("Grant", &answer.remaining_grants, "still holds"),
            ("Webhook", &answer.remaining_webhooks, "is still called"),
        ] {
            lines
                .extend(ids.iter().map(|id| format!("{what} {id} came from the same source and {effect}. Review it.")));
        }
        lines.extend(answer.warnings.iter().map(|warning| printable(warning)));
        lines.join("\n")
    })
}

pub fn role_cell(role: Role, is_auditor: bool, is_approver: bool) -> String {
    format!("{role}{}{}", if is_auditor { ", auditor" } else { "" }, if is_approver { ", approver" } else { "" })
}

fn status(expires_at: DateTime<Utc>, revoked_at: Option<DateTime<Utc>>) -> String {
    match revoked_at {
        Some(at) => format!("revoked {}", moment(at)),
        None if expires_at <= Utc::now() => format!("expired {}", moment(expires_at)),
        None => format!("expires {}", moment(expires_at)),
    }
}

fn row(token: &Token) -> [String; 8] {
    let status = status(token.expires_at, token.revoked_at);
    let workspaces = token.workspaces.clone().unwrap_or("all".into());
    let id = token.id.to_string();
    let role = role_cell(token.role, token.auditor, token.approver);
    [
        id,
        token.name.clone(),
        role,
        workspaces,
        status,
        time_or_dash(token.last_used_at),
        token.created_by.clone(),
        moment(token.created_at),
    ]
}
