//! The audit trail.

use askama::Template;
use axum::extract::State;
use strum::VariantArray;

use super::{
    frame::{Frame, PageResult},
    input::Input,
    pager::Pager,
    show::{Text, Time},
};
use crate::{
    api::audit::{AuditEntry, AuditFilter},
    domain::{
        event::{AuditAction, AuditKind},
        text::excerpt,
    },
    http::shared::Shared,
    service::identity::audit::Trail,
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

pub async fn page(State(app): State<Shared>, frame: Frame, Input(filter): Input<AuditFilter>) -> PageResult {
    let page = Trail::open(&app, &frame.principal, filter).await?.page(&app, &frame.paging(50)).await?;
    frame.page("Audit trail", AuditPage { frame: &frame, pager: frame.pager(&page), entries: page.items })
}
