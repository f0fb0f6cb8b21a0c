//! Runs each job round after round, whatever became of the round before, and reports every round to the metrics.

use std::{sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::{
    domain::error::{Error, Result},
    service::App,
    telemetry::JobMetrics,
};

/// The pause after a failed round is at least this, so that a job that cannot work does not fill the log.
const RESTART_DELAY: Duration = Duration::from_secs(1);

/// A round is given up after this, since it may be waiting on a connection that is gone. The next goes on from there.
const LONGEST_ROUND: Duration = Duration::from_secs(1800);

pub struct Supervisor {
    app: Arc<App>,
    tasks: JoinSet<()>,
}

impl Supervisor {
    pub fn new(app: Arc<App>) -> Self {
        Self { app, tasks: JoinSet::new() }
    }

    pub fn add<F>(&mut self, name: &'static str, pause: Duration, round: impl Fn(Arc<App>) -> F + Send + 'static)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let app = self.app.clone();
        let metrics = app.metrics.job(name);
        self.tasks.spawn(supervise(name, pause, metrics, move || round(app.clone())));
    }
}

async fn supervise<F>(name: &'static str, pause: Duration, metrics: JobMetrics, round: impl Fn() -> F)
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let span = tracing::error_span!("job", job = name);
    loop {
        // A task of its own, so that a panic ends only this round.
        let running = AbortOnDropHandle::new(tokio::spawn(round().instrument(span.clone())));
        let outcome = match timeout(LONGEST_ROUND, running).await {
            Ok(ended) => ended.map_err(Error::internal).flatten(),
            Err(elapsed) => Err(Error::internal(elapsed)),
        };
        match outcome {
            Ok(()) => {
                metrics.succeeded();
                sleep(pause).await;
            }
            Err(error) => {
                metrics.failed();
                tracing::warn!(parent: &span, job = name, error = error.report(), "a job failed; it will run again");
                sleep(pause.max(RESTART_DELAY)).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU8, Ordering};

    use super::*;
    use crate::telemetry::Metrics;

    #[tokio::test]
    async fn a_job_runs_again_after_a_panic_and_after_an_error() {
        let metrics = Metrics::default();
        let rounds = AtomicU8::new(0);
        let (reached_fourth, mut fourth) = tokio::sync::mpsc::unbounded_channel();
        let round = || {
            let number = rounds.fetch_add(1, Ordering::SeqCst);
            let reached_fourth = reached_fourth.clone();
            async move {
                match number {
                    0 => panic!("as the test intends"),
                    1 => Err(Error::invalid("as the test intends")),
                    2 => Ok(()),
                    _ => {
                        reached_fourth.send(()).unwrap();
                        std::future::pending().await
                    }
                }
            }
        };
        tokio::select! {
            () = supervise("trial", Duration::ZERO, metrics.job("trial"), round) => panic!("it gave up"),
            _ = fourth.recv() => {}
        }
        let text = metrics.render();
        assert!(text.contains(r#"statehouse_job_rounds_total{name="trial",outcome="failed"} 2"#), "{text}");
        assert!(text.contains(r#"statehouse_job_rounds_total{name="trial",outcome="ok"} 1"#), "{text}");
    }
}
