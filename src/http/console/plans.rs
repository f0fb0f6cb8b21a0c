//! Lists of stored plans, and the review of one.

use askama::Template;
use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    frame::{Frame, PageResult},
    header::Header,
    input::Input,
    pager::Pager,
    receipt::{Acted, Receipt},
    reveal::{Reveal, Viewing},
    show::{Text, Time},
};
use crate::{
    api::{
        page::{Page, Paging},
        review::{
            finding::{Severity, finding_lines},
            plan::{PlanFilter, PlanReview, StoredPlan},
            rules::keep_covers,
            wording::{ChangeText, DESTROYED, DRIFT, OUTPUTS, PROVISIONERS, command, counts, heading, standing},
        },
    },
    authz::{Browse, Permit},
    domain::{
        error::{Error, Result},
        review::{Decision, PlanStatus},
    },
    http::{
        extract::{IdPath, Path},
        shared::Shared,
    },
    service::{
        Held,
        review::{
            decisions::{self, Remark, Say},
            lists, reading,
        },
    },
    tfstate::review::planned::{PlannedAction, PlannedChange},
};

const CHANGES_ON_A_PAGE: u32 = 200;
/// Keeps a page readable when one instance holds a huge document.
const LINES_IN_A_CHANGE: usize = 300;

pub fn of_workspace() -> Router<Shared> {
    Router::new().route("/plans", get(list)).route("/plans/{id}", get(review)).route("/plans/{id}/decide", post(decide))
}

fn tone(status: &PlanStatus) -> &'static str {
    match status {
        PlanStatus::Pending | PlanStatus::PartlyApplied => "warn",
        PlanStatus::Approved | PlanStatus::Applied => "good",
        PlanStatus::Denied | PlanStatus::Deviated => "bad",
        PlanStatus::Applying => "info",
        PlanStatus::Rejected | PlanStatus::Stale => "plain",
    }
}

#[derive(Template)]
#[template(path = "parts/plan_list.html")]
struct PlanList {
    plans: Vec<StoredPlan>,
    if_empty: &'static str,
}

#[derive(Template)]
#[template(path = "plans.html")]
struct PlansPage<'a> {
    frame: &'a Frame,
    /// None on the page for all workspaces.
    header: Option<Header>,
    waiting: Option<(PlanList, bool)>,
    all: PlanList,
    pager: Pager,
}

impl<'a> PlansPage<'a> {
    fn new(frame: &'a Frame, page: Page<StoredPlan>, filter: &PlanFilter) -> Self {
        let is_filtered = filter.status.is_some() || filter.commit.is_some() || filter.waiting;
        let if_empty = if is_filtered { "No plan matches." } else { "No plan has been stored yet." };
        Self {
            frame,
            header: None,
            waiting: None,
            pager: frame.pager(&page),
            all: PlanList { plans: page.items, if_empty },
        }
    }
}

pub async fn everywhere(State(app): State<Shared>, frame: Frame, Input(filter): Input<PlanFilter>) -> PageResult {
    let all = lists::of_all(&app, &frame.principal, None, &filter, &frame.paging(50)).await?;
    let mut page = PlansPage::new(&frame, all, &filter);
    if !filter.waiting && frame.fields.get("cursor").is_empty() {
        let for_visitor = PlanFilter { waiting: true, ..PlanFilter::default() };
        let waiting = lists::of_all(&app, &frame.principal, None, &for_visitor, &Paging::first(20)).await?;
        let has_more = waiting.next_cursor.is_some();
        page.waiting =
            Some((PlanList { plans: waiting.items, if_empty: "No plan waits for your approval." }, has_more));
    }
    frame.page("Plans", page)
}

async fn list(
    State(app): State<Shared>,
    frame: Frame,
    permit: Permit<Browse>,
    Input(filter): Input<PlanFilter>,
) -> PageResult {
    let header = Header::load(&app, &frame, &permit).await?;
    let plans = lists::of_workspace(&app, &frame.principal, &permit, &filter, &frame.paging(50)).await?;
    frame.page(&header.title("Plans"), PlansPage { header: Some(header), ..PlansPage::new(&frame, plans, &filter) })
}

#[derive(Deserialize)]
struct ChangeFilter {
    #[serde(default)]
    search: String,
    action: Option<PlannedAction>,
}

impl ChangeFilter {
    /// A masked value is absent here, so it cannot be searched for.
    fn matches(&self, change: &PlannedChange) -> bool {
        let search = self.search.to_lowercase();
        let names =
            [&change.address].into_iter().chain(&change.previous_address).chain(&change.paths).map(String::as_str);
        let values = change.values.iter().flat_map(|it| [&it.path, it.before.json().0, it.after.json().0]);
        self.action.is_none_or(|action| action == change.action)
            && (names.chain(values).any(|text| text.to_lowercase().contains(&search))
                || keep_covers(&self.search, &change.address))
    }
}

/// A change, and the addresses of those after it that read the same. The odd one out then stands out.
struct Alike {
    first: ChangeText,
    others: Vec<String>,
}

fn fold_alike(changes: impl Iterator<Item = ChangeText>) -> Vec<Alike> {
    let mut all: Vec<Alike> = Vec::new();
    for change in changes {
        let may_fold = !change.action.destroys() && !change.lines.is_empty() && change.more_lines == 0;
        let reads_the_same = |it: &ChangeText| {
            (it.action, &it.why, &it.lines, it.more_lines) == (change.action, &change.why, &change.lines, 0)
        };
        match all.last_mut().filter(|last| may_fold && reads_the_same(&last.first)) {
            Some(last) => last.others.push(change.address),
            None => all.push(Alike { first: change, others: Vec::new() }),
        }
    }
    all
}

/// The changes under one heading that are on this page.
struct Group {
    title: String,
    /// On all pages.
    count: usize,
    is_destructive: bool,
    shown: usize,
    changes: Vec<Alike>,
}

fn groups(review: &PlanReview, filter: &ChangeFilter, paging: &Paging) -> Result<Page<Group>> {
    let instances = review.changes.iter().map(|it| (heading(it), it));
    let all =
        instances.chain(review.outputs.iter().map(|it| (OUTPUTS, it))).chain(review.drift.iter().map(|it| (DRIFT, it)));
    let matching: Vec<_> = all.filter(|(_, it)| filter.matches(it)).collect();
    let Page { items, next_cursor, mut notes } = paging.slice(&matching)?;
    notes.extend(
        (items.len() < matching.len())
            .then(|| format!("This page shows {} of {} changes.", items.len(), matching.len())),
    );
    let groups = items.chunk_by(|a, b| a.0 == b.0).map(|group| {
        let title = group[0].0;
        Group {
            title: title.to_owned(),
            count: matching.iter().filter(|(other, _)| *other == title).count(),
            is_destructive: title == DESTROYED,
            shown: group.len(),
            changes: fold_alike(group.iter().map(|(_, change)| ChangeText::of(change, LINES_IN_A_CHANGE))),
        }
    });
    Ok(Page { items: groups.collect(), next_cursor, notes })
}

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    frame: &'a Frame,
    header: &'a Header,
    reveal: Reveal,
    it: &'a PlanReview,
    findings: Vec<(Severity, String)>,
    is_filtered: bool,
    pager: Pager,
    groups: Vec<Group>,
    say: Say,
    seen: String,
    is_author: bool,
    has_approved: bool,
    is_project_admin: bool,
}

async fn review(
    State(app): State<Shared>,
    frame: Frame,
    Viewing(sight): Viewing,
    Path(IdPath { id }): Path<IdPath>,
    Input(filter): Input<ChangeFilter>,
) -> PageResult {
    let permit = sight.browse();
    let header = Header::load(&app, &frame, &permit).await?;
    let seen = decisions::rules_stamp(&app, &permit).await?;
    let Held { value: review, room } = reading::review(&app, &frame.principal, &sight, id).await?;
    let is_filtered = !filter.search.is_empty() || filter.action.is_some();
    let paging = frame.paging(CHANGES_ON_A_PAGE);
    let (page, review) = room.inspect(move || Ok((groups(&review, &filter, &paging)?, review))).await?;
    let page = ReviewPage {
        frame: &frame,
        header: &header,
        reveal: Reveal::new(&frame, &header, &sight),
        findings: finding_lines(&review.findings),
        is_filtered,
        pager: frame.pager(&page),
        groups: page.items,
        say: decisions::say(&app, &frame.principal, &review.plan).await?,
        seen,
        is_author: review.plan.author == frame.principal.actor.principal,
        has_approved: review.plan.counting_approvals().any(|it| it.principal == frame.principal.actor.principal),
        is_project_admin: frame.principal.administer_project(&permit.target().project).is_ok(),
        it: &review,
    };
    frame.page(&header.title("Review of a plan"), page)
}

#[derive(Deserialize)]
struct Decided {
    decision: Option<Decision>,
    comment: Option<String>,
    seen: Option<String>,
}

async fn decide(
    State(app): State<Shared>,
    frame: Frame,
    permit: Permit<Browse>,
    Path(IdPath { id }): Path<IdPath>,
    Input(form): Input<Decided>,
) -> Acted {
    let decision = form.decision.ok_or_else(|| Error::invalid("Nothing was changed: press Approve or Reject."))?;
    // A text area gives lines, and a comment is one.
    let comment = form.comment.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let plan = match decision {
        Decision::Approve => {
            let remark = Remark { comment: comment.as_deref(), seen: form.seen.as_deref() };
            decisions::approve(&app, &frame.principal, permit.target(), id, remark).await?
        }
        Decision::Reject => decisions::reject(&app, &frame.principal, permit.target(), id, comment.as_deref()).await?,
    };
    Ok(Receipt::new(
        plan.page(),
        if decision == Decision::Approve { "Your approval is recorded." } else { "Rejected." },
    ))
}
