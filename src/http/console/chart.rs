//! One measure of a workspace over time, as an SVG that stretches to its box.

use askama::Template;
use chrono::{DateTime, Utc};

use super::show::Time;

#[derive(Template)]
#[template(path = "parts/chart.html")]
pub struct Chart {
    title: &'static str,
    latest: String,
    highest: String,
    since: DateTime<Utc>,
    until: DateTime<Utc>,
    /// In a box of 100 by 100.
    line: String,
}

impl Chart {
    /// None without points. A value holds until the next, so the line is steps.
    pub fn new(
        title: &'static str,
        now: Option<i64>,
        mut points: Vec<(DateTime<Utc>, i64)>,
        label: fn(&i64) -> String,
    ) -> Option<Self> {
        let latest = now.as_ref().map_or("–".to_owned(), label);
        points.sort_by_key(|(at, _)| *at);
        let since = points.first()?.0;
        let until = points.last()?.0;
        let highest = points.iter().map(|(_, value)| *value).max()?;
        // Short of the edge, so that the latest value shows as a stretch too.
        let x = |at: DateTime<Utc>| 96.0 * (at - since).as_seconds_f64() / (until - since).as_seconds_f64().max(1e-6);
        let y = |value: i64| 98.0 - 94.0 * value as f64 / highest.max(1) as f64;
        let steps: String = points.iter().map(|(at, value)| format!("H{:.2}V{:.2}", x(*at), y(*value))).collect();
        let line = format!("M0 {:.2}{steps}H100", y(points[0].1));
        Some(Self { title, latest, highest: label(&highest), since, until, line })
    }
}
