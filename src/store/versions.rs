//! Appends versions.

use chrono::{DateTime, Utc};
use serde_json::json;

use super::{Edit, Workspace};
use crate::{
    authz::MayWrite,
    domain::{
        error::Result,
        lock::Lock,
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
    pub base: Option<i64>,
    pub sealed: Vec<u8>,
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
    pub async fn insert_version(&mut self, new: NewVersion<'_>) -> Result<()> {
        let actor = self.permit.actor();
        let document = new.document;
        let lock = new.provenance.lock.map(|lock| &lock.body);
        let insert = sqlx::query!(
            "WITH version AS (
                 INSERT INTO versions (workspace_id, version, run, serial, size, resources, added, changed, removed,
                                       moved, is_empty, format, lineage, sha256, client_version, origin, principal,
                                       ci, lock_id, lock_operation, lock_who, touched, source_version, reason, created_at,
                                       base_version, pushed, spelled_as_clients, principal_name, plan_id, overridden,
                                       surgery, redacted)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
                         $25, $26, least($27, clock_timestamp()), $28, $29, true, $30,
                         $31, $32, $33, $34)
             ), object AS (
                 INSERT INTO objects (workspace_id, version, base, sealed) VALUES ($1, $2, $23, $24)
             )
             UPDATE workspaces
             SET head = $2, last_version = $2, indexed_version = $2, highest_serial = greatest(highest_serial, $4),
                 deleted_head = NULL, deleted_at = NULL, purge_at = NULL
             WHERE id = $1",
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
            actor.principal,
            actor.ci.as_ref().map(|ci| json!(ci)),
            lock.map(|lock| &lock.id),
            lock.map(|lock| &lock.operation),
            lock.map(|lock| &lock.who),
            new.summary.touched.map(sqlx::types::Json) as _,
            new.base,
            new.sealed,
            new.provenance.source_version,
            new.provenance.reason,
            new.provenance.written_at,
            new.provenance.base_version,
            new.provenance.pushed,
            actor.name,
            new.provenance.lock.and_then(|lock| lock.plan_id),
            new.provenance.lock.is_some_and(|lock| lock.override_reason.is_some()),
            new.provenance.surgery as _,
            new.provenance.redacted,
        );
        insert.execute(self.db().await?).await?;
        self.change_index(new.index).await
    }
}
