//! A handle on a workspace, opened with a permit. In the mode [`View`] it only reads; see `edit.rs` for changes.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgPool, Postgres, pool::PoolConnection, types::Json};
use uuid::Uuid;

use super::{
    Store, audit,
    errors::{missing_object, unavailable},
    fitness::Unfit,
};
use crate::{
    authz::Permit,
    codec::keys::WrappedKey,
    domain::{
        admission::{Admission, Guards, Intent, admit},
        error::Result,
        event::Event,
        freeze::Freeze,
        lock::Lock,
        tags::Tags,
        version::{Head, Origin, Stored},
        write_rule::Visit,
    },
};

pub struct Workspace<'p, A, M> {
    pub permit: &'p Permit<A>,
    pub status: Status,
    pub(super) mode: M,
}

/// The workspace as it was when the handle was opened.
pub struct Status {
    /// Whether the name has a row. If not, `id` matches nothing.
    pub exists: bool,
    pub id: Uuid,
    pub head: Option<Head>,
    /// In a view it may be past its expiry.
    pub lock: Option<Lock>,
    pub visit: Visit,
    pub key: Option<WrappedKey>,
    pub last_version: i64,
    pub highest_serial: i64,
    pub deleted_head: Option<i64>,
    /// Whether a live workspace has this name in another case.
    pub has_twin: bool,
    pub renamed_to: Option<String>,
    pub freeze: Option<Freeze>,
    pub require_lock: bool,
    pub plans_block: bool,
    pub is_protected: bool,
    /// The version that the search index describes.
    pub indexed_version: Option<i64>,
    pub labels: Labels,
    /// These two spare most requests a query.
    pub(super) has_waiters: bool,
    pub(super) has_webhooks: bool,
    /// Changes with every update of the row.
    pub(super) row_version: Option<String>,
}

/// What is said of a workspace apart from its state. An older schema, which `verify` reads as it is, has none of it.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
pub struct Labels {
    /// It was created by name, and so exists even while it holds no state.
    pub declared: bool,
    pub tags: Tags,
    pub cloud_project: Option<String>,
    pub created_at: DateTime<Utc>,
}

impl Status {
    /// 0 for none.
    pub fn head_version(&self) -> i64 {
        self.head.as_ref().map_or(0, |head| head.stored.version)
    }

    pub fn head_stored(&self) -> Option<Stored> {
        self.head.as_ref().map(|head| head.stored)
    }

    pub fn guards(&self) -> Guards<'_> {
        Guards {
            lock: self.lock.as_ref(),
            freeze: self.freeze.as_ref(),
            require_lock: self.require_lock,
            is_protected: self.is_protected,
        }
    }
}

pub struct View {
    pool: PgPool,
    connection: Option<PoolConnection<Postgres>>,
}

pub trait Mode: Send {
    /// Whether [`Self::rest`] gives the connection back.
    const RESTS: bool = false;

    fn connection(&mut self) -> impl Future<Output = Result<&mut PgConnection>> + Send;

    /// Gives the connection back before slow work, if no transaction needs it.
    fn rest(&mut self) {}
}

impl Mode for View {
    const RESTS: bool = true;

    async fn connection(&mut self) -> Result<&mut PgConnection> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.pool.acquire().await?,
        };
        Ok(self.connection.insert(connection))
    }

    fn rest(&mut self) {
        self.connection = None;
    }
}

impl Store {
    pub async fn view<'p, A>(&self, permit: &'p Permit<A>) -> Result<Workspace<'p, A, View>> {
        let mut mode = View { pool: self.pool.clone(), connection: None };
        let status = status(mode.connection().await?, permit).await?;
        Ok(Workspace { permit, status, mode })
    }
}

pub(super) async fn status<A>(db: &mut PgConnection, permit: &Permit<A>) -> Result<Status> {
    let target = permit.target();
    let row = sqlx::query!(
        r#"SELECT pg_is_in_recovery() AS "is_standby!", p.require_lock, p.plans_block, w.indexed_version, w.xmin::text AS row_version,
                  coalesce($1 || '/' || $2 ~ (to_jsonb(p)->>'protected'), false) AS "is_protected!",
                  EXISTS (SELECT FROM lock_waiters WHERE workspace_id = w.id) AS "has_waiters!",
                  EXISTS (SELECT FROM webhooks WHERE project = $1) AS "has_webhooks!", w.id AS "id?", w.head, w.deleted_head,
                  w.renamed_to, w.frozen AS "frozen: Json<Freeze>", v.created_at AS "created_at?", to_jsonb(w) AS "labels: Json<Labels>",
                  w.last_version AS "last_version?", w.highest_serial AS "highest_serial?",
                  v.run AS "run?", v.serial AS "serial?", v.lineage AS "lineage?", v.size AS "size?",
                  v.sha256 AS "sha256?", v.is_empty AS "is_empty?", v.resources, v.origin AS "origin?: Origin",
                  v.principal AS "principal?", v.lock_id,
                  k.wrapped_by AS "wrapped_by?", k.wrapped AS "wrapped?",
                  s.read_version AS "read_version?", s.refused_since_read AS "refused_since_read?",
                  (SELECT to_jsonb(l) || jsonb_build_object('seen_at', clock_timestamp())
                   FROM locks l WHERE l.workspace_id = w.id AND l.ended_at IS NULL) AS "lock: Json<Lock>",
                  w.head IS NULL AND EXISTS (
                      SELECT FROM workspaces t WHERE t.project = $1 AND t.folded_name = $3 AND t.live
                  ) AS "has_twin!"
           FROM projects p
           LEFT JOIN workspaces w ON w.project = p.name AND w.name = $2
           LEFT JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
           LEFT JOIN data_keys k ON k.id = w.id
           LEFT JOIN visits s ON s.workspace_id = w.id AND s.principal = $4
           WHERE p.name = $1"#,
        target.project.as_str(),
        target.workspace.as_str(),
        target.workspace.folded(),
        permit.actor().principal,
    );
    let row = row.fetch_optional(db).await?.ok_or_else(|| permit.unknown_project())?;
    // A pooler can move a connection to a standby after the pool has checked it.
    if row.is_standby {
        return Err(unavailable(Unfit::Standby));
    }
    let head = |version| {
        Some(Head {
            stored: Stored::new(version, row.size?, &row.sha256?),
            run: row.run?,
            created_at: row.created_at?,
            serial: row.serial?,
            lineage: row.lineage?,
            is_empty: row.is_empty?,
            resources: row.resources,
            origin: row.origin?,
            principal: row.principal?,
            lock_id: row.lock_id,
        })
    };
    Ok(Status {
        exists: row.id.is_some(),
        id: row.id.unwrap_or_else(Uuid::new_v4),
        // A head without its row must never read as "no state".
        head: row.head.map(|version| head(version).ok_or_else(|| missing_object(version))).transpose()?,
        lock: row.lock.map(|lock| lock.0),
        visit: Visit {
            read_version: row.read_version.unwrap_or(0),
            refused_since_read: row.refused_since_read.unwrap_or(false),
        },
        key: row.wrapped_by.zip(row.wrapped).map(|(wrapped_by, wrapped)| WrappedKey { wrapped_by, wrapped }),
        last_version: row.last_version.unwrap_or(0),
        highest_serial: row.highest_serial.unwrap_or(0),
        deleted_head: row.deleted_head,
        has_twin: row.has_twin,
        renamed_to: row.renamed_to,
        freeze: row.frozen.map(|freeze| freeze.0),
        require_lock: row.require_lock,
        plans_block: row.plans_block,
        is_protected: row.is_protected,
        indexed_version: row.indexed_version,
        labels: row.labels.map(|labels| labels.0).unwrap_or_default(),
        has_waiters: row.has_waiters,
        has_webhooks: row.has_webhooks,
        row_version: row.row_version,
    })
}

impl<A, M: Mode> Workspace<'_, A, M> {
    pub(super) async fn db(&mut self) -> Result<&mut PgConnection> {
        self.mode.connection().await
    }

    pub fn rest(&mut self) {
        self.mode.rest();
    }

    pub fn admit(&self, intent: Intent) -> Result<Admission> {
        admit(intent, self.permit.applicant(), self.status.guards())
    }
}

impl<A> Workspace<'_, A, View> {
    pub async fn audit(&mut self, event: Event) -> Result<()> {
        let permit = self.permit;
        audit::insert(self.db().await?, permit.actor(), &permit.target().into(), event).await
    }
}

impl<A, M> AsRef<Self> for Workspace<'_, A, M> {
    fn as_ref(&self) -> &Self {
        self
    }
}
