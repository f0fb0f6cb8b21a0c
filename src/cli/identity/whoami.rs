//! `whoami`.

use anyhow::Result;

use super::tokens::role_cell;
use crate::{
    api::{audit::AuditEntry, identity::Whoami},
    cli::{
        context::Context,
        output::{facts, table, time_or_dash},
    },
    domain::{
        right::Right,
        text::{excerpt, moment, printable},
    },
};

pub async fn run(context: &Context) -> Result<()> {
    context.print(&context.client()?.get("/whoami").await?, describe)
}

fn describe(me: &Whoami) -> String {
    let mut parts = vec![facts([("principal", me.principal.clone()), ("expires", time_or_dash(me.expires_at))])];
    parts.push(if me.server_admin {
        "You are a server admin.".to_owned()
    } else {
        let row = |it: &Right| {
            [
                it.project.clone(),
                it.workspaces.clone().unwrap_or("all".into()),
                role_cell(it.role, it.auditor, it.approver),
            ]
        };
        table(["PROJECT", "WORKSPACES", "ROLE"], me.roles.iter().map(row))
    });
    parts.extend(me.notes.iter().map(|note| printable(note)));
    if let Some(claims) = me.claims.as_ref().and_then(|claims| claims.as_object()) {
        parts.push(table(
            ["CLAIM", "VALUE"],
            claims.iter().map(|(name, value)| [name.clone(), excerpt(&value.to_string(), 200)]),
        ));
    }
    if !me.refusals.is_empty() {
        parts.push(format!("Latest refusals:\n{}", me.refusals.iter().map(refusal).collect::<Vec<_>>().join("\n")));
    }
    parts.join("\n\n")
}

pub fn refusal(entry: &AuditEntry) -> String {
    let place = entry.place();
    let heading =
        format!("{} {} {place}: {}", moment(entry.at), entry.action, entry.refusal.as_deref().unwrap_or_default());
    format!("  {}\n    {}", printable(&heading), printable(entry.details["detail"].as_str().unwrap_or_default()))
}
