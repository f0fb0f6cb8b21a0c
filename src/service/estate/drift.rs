//! Drift reports, and the events that they set off.

use std::collections::HashSet;

use crate::{
    api::{
        drift::DriftReport,
        page::{Page, Paging},
    },
    authz::{Permit, Plan},
    domain::{
        error::{Error, Result},
        event::Event,
        topic::Topic,
    },
    service::{
        App,
        naming::{Known, check_name_is_usable},
    },
    tfstate::drift::NewDriftReport,
};

const ADDRESSES_ANNOUNCED: usize = 20;

/// The same drift, found again, is no news.
fn news(previous: Option<&DriftReport>, report: &DriftReport) -> Option<Topic> {
    let known: HashSet<_> = previous.iter().flat_map(|it| &it.changes).map(|it| &it.address).collect();
    let drifted_before = previous.map_or(0, |it| it.drifted);
    if report.drifted > drifted_before || report.changes.iter().any(|it| !known.contains(&it.address)) {
        return Some(Topic::DriftFound);
    }
    (report.drifted == 0 && drifted_before > 0).then_some(Topic::DriftCleared)
}

pub async fn submit(app: &App, permit: &Permit<Plan>, new: NewDriftReport) -> Result<DriftReport> {
    let drifted = new.check()?;
    let mut workspace = app.store.edit(permit).await.known()?;
    check_name_is_usable(&workspace)?;
    let head = workspace.status.head_version();
    if head == 0 {
        return Err(Error::not_found(format!("{} holds no state, so nothing can drift from it.", permit.target())));
    }
    if new.version.is_some_and(|version| !(1..=head).contains(&version)) {
        return Err(Error::invalid(format!("version must be from 1 to the current one, {head}.")));
    }
    let previous = workspace.drift_reports(0, 1).await?.pop();
    let report =
        workspace.insert_drift_report(&new, drifted, previous.as_ref().and_then(|it| it.drifted_since)).await?;
    let is_latest =
        previous.as_ref().is_none_or(|it| (it.version, it.checked_at) <= (report.version, report.checked_at));
    let event = Event::DriftSubmit {
        report: report.id,
        version: report.version,
        drifted,
        news: news(previous.as_ref(), &report).filter(|_| is_latest),
        addresses: report.changes.iter().take(ADDRESSES_ANNOUNCED).map(|it| it.address.clone()).collect(),
    };
    workspace.commit(event).await?;
    Ok(report)
}

pub async fn reports<A>(app: &App, permit: &Permit<A>, paging: &Paging) -> Result<Page<DriftReport>> {
    let mut workspace = app.store.view(permit).await.known()?;
    paging.page_by_position(workspace.drift_reports(paging.skipped()?, paging.rows()?).await?)
}
