//! What needs attention: a few of each kind on the overview, and a page for each kind.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use strum::VariantArray;

use super::{
    frame::{Frame, PageResult},
    pager::Pager,
    show::{Badges, Number, Text, Time, workspace_page},
};
use crate::{
    api::{
        attention::{Concern, Concerns, Matter},
        page::Paging,
        review::wording::counts,
    },
    domain::error::Result,
    http::{extract::Path, shared::Shared},
    service::{App, attention},
};

const ON_THE_OVERVIEW: u32 = 3;

pub fn routes() -> Router<Shared> {
    Router::new().route("/ui/attention/{kind}", get(page))
}

/// One kind's heading, tone, and what it means.
fn wording(kind: Concern) -> (&'static str, &'static str, &'static str) {
    match kind {
        Concern::RefusedWrite => {
            ("Refused writes", "bad", "A refused write may be the only record of what an apply created.")
        }
        Concern::StuckLock => ("Stale locks", "bad", "The lock is old, or its heartbeat has stopped. Other runs wait."),
        Concern::SharedObject => ("Shared objects", "warn", "A destroy at one owner takes the object from the others."),
        Concern::BrokenDependency => ("Missing producers", "warn", "The consumer's next plan fails."),
        Concern::FailingWebhook => (
            "Failing webhooks",
            "warn",
            "Their receivers are not told what happens. Only a project's admins see its webhooks.",
        ),
        Concern::WaitingPlan => ("Plans that wait", "info", "They need an approval."),
        Concern::Freeze => ("Freezes", "info", "New runs are refused."),
        Concern::Drift => ("Drift", "warn", "The last check found the infrastructure changed."),
        Concern::UncheckedDrift => ("Not checked for drift", "plain", "No recent check is of the current version."),
    }
}

#[derive(Template)]
#[template(path = "parts/matters.html")]
pub struct Matters {
    pub it: Concerns,
    pager: Option<Pager>,
}

impl Matters {
    /// A page of one kind.
    pub async fn load(app: &App, frame: &Frame, kind: Concern, project: Option<&str>) -> Result<Self> {
        let it = attention::concerns(app, &frame.principal, kind, project, &frame.paging(100)).await?;
        Ok(Self { pager: Some(frame.pager(&it.page)), it })
    }

    /// The first few of each kind that has any, the worst kind first.
    pub async fn of_each_kind(app: &App, frame: &Frame) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for kind in Concern::VARIANTS {
            let it = attention::concerns(app, &frame.principal, *kind, None, &Paging::first(ON_THE_OVERVIEW)).await?;
            if it.count > 0 {
                all.push(Self { it, pager: None });
            }
        }
        Ok(all)
    }

    pub fn title(&self) -> &'static str {
        wording(self.it.kind).0
    }

    pub fn tone(&self) -> &'static str {
        wording(self.it.kind).1
    }

    pub fn count(&self) -> String {
        format!("{}{}", self.it.count, if self.it.has_more { "+" } else { "" })
    }

    pub fn href(&self) -> String {
        match self.it.kind {
            Concern::SharedObject => "/ui/shared".to_owned(),
            kind => format!("/ui/attention/{kind}"),
        }
    }
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<p class="crumbs"><a href="/ui">Overview</a> /</p><h1>Needs attention</h1>{{ self.0|safe }}"#
)]
struct KindPage(Matters);

async fn page(State(app): State<Shared>, frame: Frame, Path(kind): Path<Concern>) -> PageResult {
    let matters = Matters::load(&app, &frame, kind, None).await?;
    frame.page(matters.title(), KindPage(matters))
}
