//! Explains a wait for a synchronous standby, during which PostgreSQL answers all else as usual.

use std::time::Duration;

use tokio::time::sleep;

use super::Store;

const INTERVAL: Duration = Duration::from_secs(2);

impl Store {
    /// For a start or a command, whose wait no request's log line would explain.
    pub async fn explaining_standby_waits<T>(&self, work: impl Future<Output = T>) -> T {
        let explain = async {
            loop {
                sleep(INTERVAL).await;
                if self.a_commit_awaits_the_standby().await {
                    tracing::warn!("waiting for the database's synchronous standby, which does not confirm commits");
                    std::future::pending::<()>().await;
                }
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = explain => never,
        }
    }

    async fn a_commit_awaits_the_standby(&self) -> bool {
        // A plain query, which prepares nothing before a pooler has been checked.
        let query = sqlx::raw_sql(
            "SELECT FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event = 'SyncRep' AND query_start < now() - interval '1 s'",
        );
        query.fetch_all(&self.pool).await.is_ok_and(|sessions| !sessions.is_empty())
    }
}
