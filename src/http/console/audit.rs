//! The audit trail.

use askama::Template;
use axum::extract::State;

use super::{
    frame::{Frame, Pager, View},
    input::Input,
    show::{Text, Time},
};
use crate::{
    domain::{
        audit::{AuditEntry, AuditFilter},
        text::excerpt,
    },
    http::Shared,
};

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    frame: &'a Frame,
    pager: Pager,
    entries: Vec<AuditEntry>,
}

fn details(entry: &AuditEntry) -> Vec<(String, String)> {
    let text =
        |value: &serde_json::Value| excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 300);
    let fields = entry.details.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    fields.map(|(name, value)| (name.replace('_', " "), text(value))).collect()
}

pub async fn page(State(app): State<Shared>, frame: Frame, Input(filter): Input<AuditFilter>) -> View {
    let permit = frame.principal.audit(filter.project.as_deref().map(str::parse).transpose()?.as_ref())?;
    let page = app.store.audit_trail(&permit, &filter, &frame.paging(50)).await?;
    frame.page("Audit trail", AuditPage { frame: &frame, pager: frame.pager(&page), entries: page.items })
}
