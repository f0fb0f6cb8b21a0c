//! How far a long command has come, on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::{Stream, StreamExt};
use indicatif::{ProgressBar, ProgressStyle};

use super::context::Context;

const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    /// What is counted, in the plural.
    unit: &'static str,
    /// With `--json`, standard error is kept for the error's JSON.
    writes_lines: bool,
}

/// Drawn only on a terminal.
pub fn progress_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len}{msg}, {eta} left").expect("the template is valid");
    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.tick();
    bar
}

impl Progress {
    pub fn new(context: &Context, total: usize, unit: &'static str) -> Self {
        let bar = progress_bar(total);
        Self { writes_lines: bar.is_hidden() && !context.json, bar, unit }
    }

    /// `detail` follows the count, and shows that work goes on within one item.
    pub async fn collect<T>(self, items: impl Stream<Item = T>, detail: impl Fn() -> String) -> Vec<T> {
        let mut items = pin!(items);
        let mut all = Vec::new();
        let mut ticks = tokio::time::interval(Duration::from_millis(250));
        let mut last_line = Instant::now();
        loop {
            tokio::select! {
                item = items.next() => {
                    let Some(item) = item else { break };
                    all.push(item);
                    self.bar.inc(1);
                }
                _ = ticks.tick() => self.bar.set_message(format!(" {}{}", self.unit, detail())),
            }
            if self.writes_lines && last_line.elapsed() >= BETWEEN_LINES {
                eprintln!("{} of {}{}", all.len(), self.bar.length().unwrap_or(0), self.bar.message());
                last_line = Instant::now();
            }
        }
        self.bar.finish_and_clear();
        all
    }
}
