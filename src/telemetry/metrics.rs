//! Prometheus metrics. Every label comes from a fixed set.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::domain::error::Code;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    refused_writes: Family<Labels, Counter>,
    pub versions: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut it = Self {
            registry: Registry::with_prefix("statehouse"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11))),
            refused_writes: Family::default(),
            versions: Counter::default(),
        };
        it.registry.register("requests", "Requests answered", it.requests.clone());
        it.registry.register("request_duration_seconds", "Time until the answer began", it.durations.clone());
        it.registry.register("refused_writes", "Valid states refused and kept", it.refused_writes.clone());
        it.registry.register("versions", "Versions stored", it.versions.clone());
        it
    }
}

impl Metrics {
    pub fn request(&self, action: &str, status: u16, took: Duration) {
        self.durations.get_or_create(&vec![("action", action.to_owned())]).observe(took.as_secs_f64());
        self.requests.get_or_create(&vec![("action", action.to_owned()), ("status", status.to_string())]).inc();
    }

    pub fn refused_write(&self, code: Code) {
        self.refused_writes.get_or_create(&vec![("code", code.to_string())]).inc();
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("writing to a string succeeds");
        text
    }
}
