//! Logs and metrics. Neither may hold a state value or a credential, and metrics hold no tenant's names.

mod metrics;

use std::io::IsTerminal;

pub use metrics::{JobMetrics, Metrics};
use tracing::Level;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

use crate::config::LogFormat;

pub fn start_logging(format: LogFormat, level: Level) {
    // Libraries stay at `warn`: their debug lines may show headers and bodies.
    let filter = Targets::new().with_default(level.min(Level::WARN)).with_target("statehouse", level);
    // Its warnings quote a URL's unknown parameters and a password file's lines.
    let filter = filter.with_target("sqlx_postgres::options", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}
