//! The old end of the audit trail.

use chrono::{DateTime, Utc};

use super::{Store, audit};
use crate::{
    authz::ServerPermit,
    domain::{error::Result, event::Event, scope::Scope, text::moment},
};

const BATCH: i64 = 10_000;

impl Store {
    /// Entries from before this time may have been removed. None if none ever was.
    pub async fn audit_horizon(&self) -> Result<Option<DateTime<Utc>>> {
        Ok(sqlx::query_scalar!("SELECT removed_before FROM audit_horizon").fetch_optional(&self.pool).await?)
    }

    /// Removes one batch of the entries from whole days that are older than `age`. False if there was none.
    ///
    /// The oldest go first, so a rename's entry outlives those that it explains.
    pub async fn prune_audit(&self, permit: &ServerPermit, age: std::time::Duration) -> Result<bool> {
        let mut tx = self.begin().await?;
        let delete = sqlx::query!(
            r#"WITH horizon AS (SELECT date_trunc('day', now() - make_interval(secs => $1), 'UTC') AS at),
                    removed AS (
                        DELETE FROM audit WHERE id = ANY(ARRAY(SELECT id FROM audit ORDER BY id LIMIT $2))
                                            AND at < (SELECT at FROM horizon)
                        RETURNING id
                    )
               INSERT INTO audit_horizon AS known (removed_before) SELECT at FROM horizon WHERE EXISTS (SELECT FROM removed)
               ON CONFLICT (only_row) DO UPDATE SET removed_before = greatest(known.removed_before, excluded.removed_before)
               RETURNING (SELECT at FROM horizon) AS "before!", (SELECT count(*) FROM removed) AS "entries!""#,
            age.as_secs_f64(),
            BATCH,
        );
        let Some(removed) = delete.fetch_optional(&mut *tx).await? else { return Ok(false) };
        let event = Event::AuditPrune { before: moment(removed.before), entries: removed.entries };
        audit::commit_as(tx, permit.actor(), &Scope::default(), event).await?;
        Ok(true)
    }
}
