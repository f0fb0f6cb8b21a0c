//! Removes what has passed its time. Every step is safe when several replicas run it at once.

use super::Store;
use crate::{
    authz::ServerPermit,
    domain::{error::Result, lock_body::CLOUD_RUN, names::Target},
};

impl Store {
    /// The locks of applies stay longer, since they tell where an `errored.tfstate` may come from.
    pub async fn forget_expired(&self, _: &ServerPermit) -> Result<()> {
        let delete = sqlx::query!(
            "WITH refused AS (DELETE FROM refused_writes WHERE expires_at < now()),
                  ended AS (
                      DELETE FROM locks WHERE ended_at < now() - CASE
                         WHEN body->>'Operation' = 'OperationTypeApply' OR body->>'Operation' = $1 AND ending <> 'released'
                         THEN interval '90 days' ELSE interval '2 days'
                     END
                  ),
                  exchanged AS (DELETE FROM exchanged_tokens WHERE expires_at < now() - interval '2 days'),
                  asked AS (DELETE FROM login_requests WHERE expires_at < now()),
                  passed AS (DELETE FROM passes WHERE expires_at < now()),
                  planned AS (DELETE FROM plan_parts USING plans WHERE id = plan_id AND expires_at < now()),
                  decided AS (
                      UPDATE plan_decisions SET basis = NULL FROM plans
                      WHERE id = plan_id AND basis IS NOT NULL AND expires_at < now()
                  ),
                  signed_in AS (DELETE FROM sign_ins WHERE expires_at < now()),
                  posted AS (DELETE FROM form_posts WHERE expires_at < now()),
                  waiters AS (DELETE FROM lock_waiters WHERE holds_until < now() - interval '1 minute'),
                  delivered AS (DELETE FROM deliveries WHERE created_at < now() - interval '30 days')
             DELETE FROM visits WHERE visited_at < now() - interval '30 days'",
            CLOUD_RUN,
        );
        delete.execute(&self.pool).await?;
        Ok(())
    }

    /// The locks that are held, and those among them that are older than `stale_age`.
    pub async fn count_locks(&self, _: &ServerPermit, stale_age: std::time::Duration) -> Result<(i64, i64)> {
        let query = sqlx::query!(
            r#"SELECT count(*) AS "held!", count(*) FILTER (WHERE acquired_at < now() - make_interval(secs => $1)) AS "stale!"
               FROM locks WHERE ended_at IS NULL AND (expires_at IS NULL OR expires_at > now())"#,
            stale_age.as_secs_f64(),
        );
        let row = query.fetch_one(&self.pool).await?;
        Ok((row.held, row.stale))
    }

    pub async fn due_for_purge(&self, _: &ServerPermit) -> Result<Vec<Target>> {
        let rows =
            sqlx::query!("SELECT project, name FROM workspaces WHERE purge_at <= now()").fetch_all(&self.pool).await?;
        rows.iter().map(|row| Target::new(&row.project, &row.name)).collect()
    }
}
