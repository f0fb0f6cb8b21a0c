//! `drift submit`: holds a plan that someone else made against the version that it claims to have checked.

use anyhow::{Context as _, Result, anyhow};
use bytes::Bytes;
use chrono::Duration;

use super::reports;
use crate::{
    api::version::{VersionFilter, VersionInfo},
    cli::{history::browse::fetch, output::warn},
    client::{Client, workspace_path},
    domain::names::Target,
    tfstate::{Document, drift::NewDriftReport, plan::drift_report},
};

pub async fn report_of(client: &Client, target: &Target, plan: Bytes) -> Result<NewDriftReport> {
    let (report, scope) = drift_report(plan)?;
    let path = workspace_path(target);
    // A plan's time is to the second.
    let until = report.checked_at.and_then(|at| at.checked_add_signed(Duration::seconds(1)));
    let filter = VersionFilter { until, ..VersionFilter::default() };
    let version = client.list::<VersionInfo>(&format!("{path}/versions"), &filter, Some(1)).await?.items.pop();
    let is_clean = report.changes.is_empty() && report.omitted == 0;
    if version.is_none() && !is_clean {
        return Ok(report);
    }
    let version = version.with_context(|| format!("the plan is older than every version of {target}"))?.version;
    let state = Document::parse_stored(fetch(client, &format!("{path}/versions/{version}/state")).await?)?;

    let verdict = if is_clean {
        let latest = reports::latest(client, target).await?;
        scope.check_covers(&state, latest.is_some_and(|it| it.drifted > 0))
    } else {
        scope.check_is_about(&state).map(|()| None)
    };
    let doubt = verdict.map_err(|why| {
        anyhow!(
            "{why} Nothing was reported for version {version} of {target}. Submit a whole `plan -refresh-only` of \
             that workspace, or run `statehouse drift check`."
        )
    })?;
    doubt.inspect(|doubt| warn(&format!("{doubt}; `statehouse drift check` leaves no such doubt")));
    Ok(NewDriftReport { version: Some(version), ..report })
}
