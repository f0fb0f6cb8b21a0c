//! Timing, and tables in Markdown.

use std::time::Instant;

use anyhow::Result;

/// Durations in milliseconds.
#[derive(Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub async fn time<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let started = Instant::now();
        let outcome = work.await;
        self.0.push(started.elapsed().as_secs_f64() * 1e3);
        outcome
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[sorted.len() * percent / 100]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }
}

pub fn header(cells: &[&str]) {
    println!("| {} |\n|{}", cells.join(" | "), "---|".repeat(cells.len()));
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// For each request, its median in a small setting and in a large one, and their ratio.
pub fn growth_rows<const N: usize>(requests: &[&str; N], [small, large]: &[[Samples; N]; 2]) {
    for (at, request) in requests.iter().enumerate() {
        let (small, large) = (small[at].median(), large[at].median());
        row(&[request.to_string(), format!("{small:.2}"), format!("{large:.2}"), format!("{:.2}", large / small)]);
    }
}

/// `ours / theirs (how many times better)`.
pub fn versus(ours: f64, theirs: f64) -> String {
    format!("{ours:.1} / {theirs:.1} ({:.1}x)", theirs / ours)
}

pub fn megabytes(bytes: usize) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}
