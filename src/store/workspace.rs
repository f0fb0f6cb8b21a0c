//! A handle on one workspace, opened with a permit.
//!
//! A [`View`] only reads. An [`Edit`] is a transaction that holds the workspace's row lock, so changes to one
//! workspace happen one at a time on every replica. Dropping it without [`Workspace::commit`] changes nothing.

use sqlx::{PgConnection, PgPool, PgTransaction, Postgres, pool::PoolConnection, types::Json};
use uuid::Uuid;

use super::{Store, audit};
use crate::{
    authz::{MayLock, Permit},
    codec::keys::WrappedKey,
    domain::{
        error::Result,
        event::Event,
        freeze::Freeze,
        lock::Lock,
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
    /// Held, though perhaps past its expiry.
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
    /// The version that the search index describes.
    pub indexed_version: Option<i64>,
    /// These two spare most requests a query.
    pub(super) has_waiters: bool,
    pub(super) has_webhooks: bool,
}

impl Status {
    /// 0 for none.
    pub fn head_version(&self) -> i64 {
        self.head.as_ref().map_or(0, |head| head.stored.version)
    }
}

pub struct View {
    pool: PgPool,
    connection: Option<PoolConnection<Postgres>>,
}

pub struct Edit(pub(super) PgTransaction<'static>);

/// Proof that a change has made its own audit entry.
pub struct Audited(pub(super) ());

pub trait Mode: Send {
    fn connection(&mut self) -> impl Future<Output = Result<&mut PgConnection>> + Send;

    /// Gives the connection back before slow work, if no transaction needs it.
    fn rest(&mut self) {}
}

impl Mode for View {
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

impl Mode for Edit {
    async fn connection(&mut self) -> Result<&mut PgConnection> {
        Ok(&mut self.0)
    }
}

impl Store {
    pub async fn view<'p, A>(&self, permit: &'p Permit<A>) -> Result<Workspace<'p, A, View>> {
        let mut mode = View { pool: self.pool.clone(), connection: None };
        let status = status(mode.connection().await?, permit).await?;
        Ok(Workspace { permit, status, mode })
    }

    /// Gives the name a row if it has none.
    pub async fn edit<'p, A: MayLock>(&self, permit: &'p Permit<A>) -> Result<Workspace<'p, A, Edit>> {
        let mut tx = self.begin().await?;
        lock_row(&mut tx, permit).await?;
        // A statement of its own: one that waited for the row lock would join rows from before the wait.
        let status = status(&mut tx, permit).await?;
        Ok(Workspace { permit, status, mode: Edit(tx) })
    }
}

async fn lock_row<A>(db: &mut PgConnection, permit: &Permit<A>) -> Result<()> {
    let (project, name) = (permit.target().project.as_str(), &permit.target().workspace);
    loop {
        let existing = sqlx::query!(
            "SELECT id FROM workspaces WHERE project = $1 AND name = $2 FOR NO KEY UPDATE",
            project,
            name.as_str()
        );
        if existing.fetch_optional(&mut *db).await?.is_some() {
            return Ok(());
        }
        let insert = sqlx::query!(
            "INSERT INTO workspaces (id, project, name, folded_name) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, name) DO NOTHING",
            Uuid::new_v4(),
            project,
            name.as_str(),
            name.folded(),
        );
        match insert.execute(&mut *db).await {
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
                return Err(permit.unknown_project());
            }
            outcome => outcome?,
        };
    }
}

async fn status<A>(db: &mut PgConnection, permit: &Permit<A>) -> Result<Status> {
    let target = permit.target();
    let row = sqlx::query!(
        r#"SELECT pg_is_in_recovery() AS "is_standby!", p.require_lock, p.plans_block, w.indexed_version,
                  EXISTS (SELECT FROM lock_waiters WHERE workspace_id = w.id) AS "has_waiters!",
                  EXISTS (SELECT FROM webhooks WHERE project = $1) AS "has_webhooks!", w.id AS "id?", w.head, w.deleted_head,
                  w.renamed_to, w.frozen AS "frozen: Json<Freeze>", v.created_at AS "created_at?",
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
    // A standby may lag, and would answer "no state" for one that exists.
    if row.is_standby {
        return Err(super::errors::unavailable("it is a standby"));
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
        head: row.head.map(|version| head(version).ok_or_else(|| super::objects::missing(version))).transpose()?,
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
        indexed_version: row.indexed_version,
        has_waiters: row.has_waiters,
        has_webhooks: row.has_webhooks,
    })
}

impl<A, M: Mode> Workspace<'_, A, M> {
    pub(super) async fn db(&mut self) -> Result<&mut PgConnection> {
        self.mode.connection().await
    }

    pub fn rest(&mut self) {
        self.mode.rest();
    }

    pub async fn audit(&mut self, event: Event) -> Result<()> {
        let permit = self.permit;
        audit::insert(self.db().await?, permit.actor(), &permit.target().into(), event).await
    }
}

impl<A> Workspace<'_, A, Edit> {
    /// Takes the event, so that no change is committed without its audit entry.
    pub async fn commit(mut self, event: Event) -> Result<()> {
        self.audit(event).await?;
        Ok(self.mode.0.commit().await?)
    }

    pub async fn commit_audited(self, _: Audited) -> Result<()> {
        Ok(self.mode.0.commit().await?)
    }

    /// Takes the place of a commit when the change is found done already. A commit whose wait was cut short is
    /// visible here while a synchronous standby may still lack it. Taking the row lock wrote to the WAL, so this
    /// commit waits until the standby has all that came before.
    pub async fn confirm(mut self) -> Result<()> {
        let is_new = sqlx::query_scalar(
            "SELECT xmin = pg_current_xact_id()::xid,
                    current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) = 'on'
             FROM workspaces WHERE id = $1",
        );
        // A row made just now has no past to confirm, and must not stay.
        if is_new.bind(self.status.id).fetch_one(self.db().await?).await? {
            return Ok(());
        }
        Ok(self.mode.0.commit().await?)
    }
}
