//! Wires the parts together, and runs them until told to stop.

mod connection;
mod pace;
mod tls;

use std::sync::Arc;

pub use tls::Tls;
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

use self::connection::Site;
use crate::{
    http, jobs,
    service::{App, ops::database},
};

/// Serves until `shutdown_delay` after `shutdown` completes, and then until the requests in flight have their answers.
pub async fn serve(app: Arc<App>, listener: TcpListener, tls: Option<Arc<Tls>>, shutdown: impl Future<Output = ()>) {
    let jobs = jobs::start(&app);
    let _reloading = tls.clone().map(|tls| AbortOnDropHandle::new(tokio::spawn(tls.follow_files())));
    let connections = TaskTracker::new();
    let stopping = CancellationToken::new();
    let site = Arc::new(Site {
        router: http::router(app.clone()),
        limits: app.limits().clone(),
        tls,
        stopping: stopping.clone(),
    });
    let slots = Arc::new(Semaphore::new(app.limits().max_connections as usize));

    let accepting = async {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let site = site.clone();
                    connections.spawn(async move {
                        site.serve(stream, peer).await;
                        drop(slot);
                    });
                }
                // Out of file descriptors, most likely, which closing connections will mend.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                }
            }
        }
    };
    let leaving = async {
        shutdown.await;
        app.leaving.cancel();
        // A load balancer goes on sending requests until it has seen readiness drop.
        tokio::time::sleep(app.settings.shutdown_delay).await;
    };
    tokio::select! {
        () = accepting => {}
        () = leaving => {}
    }

    drop((listener, jobs));
    stopping.cancel();
    let finishing = async {
        for tasks in [&connections, &app.writes] {
            tasks.close();
            tasks.wait().await;
        }
    };
    if tokio::time::timeout(app.settings.shutdown_timeout, finishing).await.is_err() {
        let connections = connections.len();
        let writes = app.writes.len();
        tracing::warn!(connections, writes, "shutdown_timeout has passed; leaving requests unanswered");
    }
    database::close(&app).await;
}
