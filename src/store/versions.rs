//! Appends versions.

use chrono::{DateTime, Utc};

use super::{
    Edit, Mode, View, Workspace,
    audit::audited,
    index::{BATCH, rows},
};
use crate::{
    authz::MayWrite,
    domain::{
        error::Result,
        event::Event,
        facts::Appended,
        lock::Lock,
        scope::Scope,
        version::{Origin, Stored, Surgery},
    },
    tfstate::{Document, changes::Summary, index::IndexChange},
};

pub struct NewVersion<'a> {
    pub stored: Stored,
    pub run: i64,
    pub document: &'a Document,
    pub summary: Summary,
    pub index: IndexChange,
    pub provenance: Provenance<'a>,
    /// The versions that its object is built on, from their keyframe to its base.
    pub built_on: Vec<Stored>,
    pub sealed: Vec<u8>,
    pub appended: Appended,
}

/// Where a version comes from.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    pub origin: Origin,
    pub lock: Option<&'a Lock>,
    /// The version that its writer last read or wrote, if that is known.
    pub base_version: Option<i64>,
    pub source_version: Option<i64>,
    pub pushed: bool,
    pub surgery: Option<Surgery>,
    /// It is made from a state that holds a marker where a secret was.
    pub redacted: bool,
    pub reason: Option<&'a str>,
    /// For imported history. A time in the future counts as now.
    pub written_at: Option<DateTime<Utc>>,
}

impl<'a> Provenance<'a> {
    pub fn write(lock: Option<&'a Lock>, base_version: Option<i64>) -> Self {
        let origin = Origin::Write;
        let reason = lock.and_then(|lock| lock.override_reason.as_deref());
        Self {
            origin,
            lock,
            base_version,
            source_version: None,
            pushed: false,
            surgery: None,
            redacted: false,
            reason,
            written_at: None,
        }
    }

    pub fn repair(origin: Origin, reason: &'a Option<String>) -> Self {
        Self { origin, reason: reason.as_deref(), ..Self::write(None, None) }
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    /// Stores the version and makes it the head, which also ends a deletion.
    pub async fn insert_version(&mut self, new: &NewVersion<'_>) -> Result<()> {
        self.send_version(new, false).await?;
        self.change_index(&new.index).await
    }
}

impl<A: MayWrite> Workspace<'_, A, View> {
    /// A client's whole write under its lock, as one statement that commits by itself. False, with nothing changed, if
    /// anything that the write was judged or built on is no longer as this view saw it.
    pub async fn commit_version(&mut self, new: &NewVersion<'_>) -> Result<bool> {
        Ok(new.index.removed.len() + new.index.added.len() <= BATCH && self.send_version(new, true).await?)
    }
}

impl<A: MayWrite, M: Mode> Workspace<'_, A, M> {
    /// If `is_alone`, no transaction holds the workspace's row, and the statement does all that one would. It locks each
    /// row that it checks, since only that shows it what was committed after it began. It waits for none of them,
    /// and only briefly for any other.
    /// The subqueries on that flag keep PostgreSQL from planning the statement anew for each value.
    async fn send_version(&mut self, new: &NewVersion<'_>, is_alone: bool) -> Result<bool> {
        let actor = self.permit.actor();
        let scope = Scope::from(self.permit.target());
        let event = Event::StateWrite { appended: new.appended.clone() };
        let document = new.document;
        let lock = new.provenance.lock.map(|lock| &lock.body);
        let index = Some(&new.index).filter(|_| is_alone);
        let insert = audited!(
            actor,
            scope,
            event,
            "admitted AS (
                 SELECT WHERE NOT (SELECT $44::bool) OR grounds_hold($45, $46, $6) AND set_config('lock_timeout', '250ms', true) <> ''
                     AND EXISTS (
                         SELECT FROM workspaces WHERE id = $12 AND xmin::text = $47 AND head = $13::bigint - 1 FOR NO KEY UPDATE SKIP LOCKED
                     )
                     AND EXISTS (SELECT FROM versions WHERE (workspace_id, version, sha256) = ($12, $13 - 1, $48))
                     AND EXISTS (
                         SELECT FROM locks WHERE id = $49 AND (workspace_id, lock_id) = ($12, $28) AND ended_at IS NULL
                         FOR SHARE SKIP LOCKED
                     )
                     AND cardinality($50::bigint[]) = (
                         SELECT count(*) FROM generate_series(1, 2) link, LATERAL (
                             SELECT FROM versions v JOIN objects o USING (workspace_id, version)
                             WHERE workspace_id = $12 AND version = $50[link] AND v.sha256 = ($51::bytea[])[link]
                               AND o.base IS NOT DISTINCT FROM $50[link - 1]
                             FOR SHARE SKIP LOCKED
                         ) unchanged
                     )
             ), version AS (
                 INSERT INTO versions (workspace_id, version, run, serial, size, resources, added, changed, removed,
                                       moved, is_empty, format, lineage, sha256, client_version, origin, principal,
                                       ci, lock_id, lock_operation, lock_who, touched, source_version, reason, created_at,
                                       base_version, pushed, spelled_as_clients, principal_name, plan_id, overridden,
                                       surgery, redacted)
                 SELECT $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $2, $3, $28, $29, $30, $31,
                        $34, $35, least($36, clock_timestamp()), $37, $38, true, $10, $39, $40, $41, $42
                 FROM admitted
             ), object AS (
                 INSERT INTO objects (workspace_id, version, base, sealed) SELECT $12, $13, $32, $33 FROM admitted
             ), head AS (
                 UPDATE workspaces
                 SET head = $13, last_version = $13, indexed_version = $13, highest_serial = greatest(highest_serial, $15),
                     deleted_head = NULL, deleted_at = NULL, purge_at = NULL
                 FROM admitted WHERE id = $12
             ), changed AS MATERIALIZED (
                 SELECT change_index($12, $52, $53::text::json, $54::text::json), queue_deliveries($6, $7, $43)
                 FROM admitted WHERE (SELECT $44)
             )",
            self.status.id,
            new.stored.version,
            new.run,
            document.serial,
            new.stored.size as i64,
            new.summary.resources,
            new.summary.added,
            new.summary.changed,
            new.summary.removed,
            new.summary.moved,
            document.is_empty,
            document.format as _,
            document.lineage,
            &new.stored.sha256,
            document.client_version,
            new.provenance.origin as _,
            lock.map(|lock| &lock.id),
            lock.map(|lock| &lock.operation),
            lock.map(|lock| &lock.who),
            new.summary.touched.as_ref().map(sqlx::types::Json) as _,
            new.built_on.last().map(|base| base.version),
            &new.sealed,
            new.provenance.source_version,
            new.provenance.reason,
            new.provenance.written_at,
            new.provenance.base_version,
            new.provenance.pushed,
            new.provenance.lock.and_then(|lock| lock.plan_id),
            new.provenance.lock.is_some_and(|lock| lock.override_reason.is_some()),
            new.provenance.surgery as _,
            new.provenance.redacted,
            if is_alone { self.messages(&event) } else { None },
            is_alone,
            &actor.grounds.tokens as _,
            actor.grounds.grants,
            self.status.row_version,
            self.status.head_stored().map(|head| head.sha256.to_vec()),
            new.provenance.lock.map(|lock| lock.key),
            &new.built_on.iter().map(|link| link.version).collect::<Vec<_>>(),
            new.built_on.iter().map(|link| link.sha256).collect::<Vec<_>>() as _,
            index.is_some_and(|index| index.starts_afresh),
            index.and_then(|index| rows(&index.removed)),
            index.and_then(|index| rows(&index.added)),
        );
        Ok(insert.execute(self.db().await?).await?.rows_affected() > 0)
    }
}
