//! Prometheus metrics. Every label comes from a fixed set.

use std::time::Duration;

use chrono::Utc;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::VariantArray;

use crate::domain::error::{Code, Error};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    refused_writes: Family<Labels, Counter>,
    errors: Family<Labels, Counter>,
    memory_budget: Family<Labels, Gauge>,
    memory_reserved: Family<Labels, Gauge>,
    job_rounds: Family<Labels, Counter>,
    job_successes: Family<Labels, Gauge>,
    disk_full: Counter,
    pub versions: Counter,
    pub unaudited_refusals: Counter,
    pub held_locks: Gauge,
    pub stale_locks: Gauge,
    pub database_up: Gauge,
}

pub struct JobMetrics {
    successes: Counter,
    failures: Counter,
    last_success: Gauge,
}

impl JobMetrics {
    pub fn succeeded(&self) {
        self.successes.inc();
        self.last_success.set(Utc::now().timestamp());
    }

    pub fn failed(&self) {
        self.failures.inc();
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let mut it = Self {
            registry: Registry::with_prefix("statehouse"),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11))),
            refused_writes: Family::default(),
            errors: Family::default(),
            memory_budget: Family::default(),
            memory_reserved: Family::default(),
            job_rounds: Family::default(),
            job_successes: Family::default(),
            disk_full: Counter::default(),
            versions: Counter::default(),
            unaudited_refusals: Counter::default(),
            held_locks: Gauge::default(),
            stale_locks: Gauge::default(),
            database_up: Gauge::default(),
        };
        it.registry.register("requests", "Requests answered", it.requests.clone());
        it.registry.register("request_duration_seconds", "Time until the answer began", it.durations.clone());
        it.registry.register("refused_writes", "Valid states refused and kept", it.refused_writes.clone());
        it.registry.register("versions", "Versions stored", it.versions.clone());
        it.registry.register("errors", "Requests refused or failed", it.errors.clone());
        it.registry.register("memory_budget_bytes", "Memory for states in flight", it.memory_budget.clone());
        it.registry.register("memory_reserved_bytes", "The part of the budget in use", it.memory_reserved.clone());
        it.registry.register("unaudited_refusals", "Refusals past outsider_allowance", it.unaudited_refusals.clone());
        it.registry.register("held_locks", "Locks held, on all replicas", it.held_locks.clone());
        it.registry.register("stale_locks", "Locks older than stale_lock_age", it.stale_locks.clone());
        it.registry.register("database_up", "Whether the last count of locks succeeded", it.database_up.clone());
        it.registry.register("database_disk_full", "Requests that failed for lack of disk", it.disk_full.clone());
        it.registry.register("job_rounds", "Rounds of each background job", it.job_rounds.clone());
        it.registry.register(
            "job_last_success_timestamp_seconds",
            "When a round last succeeded, or else when the job started",
            it.job_successes.clone(),
        );
        // `increase` misses the first event of a series that did not exist before it.
        for code in Code::VARIANTS {
            for family in [&it.errors, &it.refused_writes] {
                family.get_or_create(&vec![("code", code.to_string())]).inc_by(0);
            }
        }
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

    pub fn error(&self, error: &Error) {
        self.errors.get_or_create(&vec![("code", error.code.to_string())]).inc();
        if error.is_disk_full() {
            self.disk_full.inc();
        }
    }

    pub fn memory(&self, lane: &'static str, size: usize, reserved: usize) {
        let labels = vec![("lane", lane.to_owned())];
        self.memory_budget.get_or_create(&labels).set(size as i64);
        self.memory_reserved.get_or_create(&labels).set(reserved as i64);
    }

    pub fn job(&self, name: &str) -> JobMetrics {
        // Not `job`, which is the label that Prometheus gives to a target.
        let labels = vec![("name", name.to_owned())];
        let rounds = |outcome: &str| {
            self.job_rounds.get_or_create_owned(&[labels.clone(), vec![("outcome", outcome.to_owned())]].concat())
        };
        let last_success = self.job_successes.get_or_create_owned(&labels);
        last_success.set(Utc::now().timestamp());
        JobMetrics { successes: rounds("ok"), failures: rounds("failed"), last_success }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("writing to a string succeeds");
        text
    }
}
