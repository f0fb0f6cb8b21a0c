//! Transactions that hold the rows of one or more workspaces, so that changes to a workspace happen one at a time on
//! every replica. Dropping one without [`Workspace::commit`] changes nothing.

use std::collections::BTreeMap;

use sqlx::{PgConnection, PgTransaction};
use tokio::time::timeout;
use uuid::Uuid;

use super::{Mode, Status, Store, Workspace, audit, errors::is_lock_timeout, pool::WAIT_AS_USUAL, workspace::status};
use crate::{
    authz::{MayLock, Permit},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        lock::{Ending, Lock},
        names::Target,
    },
};

/// A connection waits for a row only this long at a stretch. It then asks again if its request still wants the row, so
/// no statement outlasts its request by much, and waiters for other workspaces get a turn.
const WAIT_BRIEFLY: &str = "SET LOCAL lock_timeout = '250ms'";

pub struct Edit {
    pub(super) tx: PgTransaction<'static>,
    /// The transaction's workspaces, apart from the one that the handle is turned to.
    others: Vec<(Target, Status)>,
}

/// Proof that a change has made its own audit entry.
pub struct Audited(pub(super) ());

impl Mode for Edit {
    async fn connection(&mut self) -> Result<&mut PgConnection> {
        Ok(&mut self.tx)
    }
}

impl Store {
    /// Gives the name a row if it has none.
    pub async fn edit<'p, A: MayLock>(&self, permit: &'p Permit<A>) -> Result<Workspace<'p, A, Edit>> {
        self.edit_together(permit, &[]).await
    }

    /// One transaction for several workspaces. The handle starts on `first`; see [`Workspace::turn_to`].
    ///
    /// A lock past its expiry is ended first, so a lock in a status is really held. It fails if the caller expects a
    /// workspace to have another [stamp](crate::domain::stamp) than it has.
    pub async fn edit_together<'p, A: MayLock>(
        &self,
        first: &'p Permit<A>,
        others: &[&'p Permit<A>],
    ) -> Result<Workspace<'p, A, Edit>> {
        loop {
            let mut workspace = self.open(first, others).await?;
            let mut expiry = None;
            for permit in others.iter().copied().chain([first]) {
                workspace.turn_to(permit);
                if workspace.status.lock.as_ref().is_some_and(Lock::has_expired) {
                    expiry = Some(workspace.end_lock(Ending::Expired, None).await?);
                }
            }
            match expiry {
                // In a commit of its own, since the caller's change may yet be refused.
                Some(audited) => workspace.commit_audited(audited).await?,
                None => return Ok(workspace),
            }
        }
    }

    async fn open<'p, A>(&self, first: &'p Permit<A>, others: &[&Permit<A>]) -> Result<Workspace<'p, A, Edit>> {
        let permits: BTreeMap<_, _> = others.iter().copied().chain([first]).map(|it| (it.target(), it)).collect();
        let locking = async {
            // Only until the rows are locked, or an edit whose connection has stalled would hold up its successors.
            let _turns = self.turns.take(&permits.keys().copied().collect()).await;
            self.lock_rows(&permits).await
        };
        let mut tx = timeout(self.wait, locking).await.map_err(|_| held_too_long(first.target()))??;

        // In statements of their own: one that waited for a row lock would join rows from before the wait.
        let mut others = Vec::new();
        for permit in permits.values().filter(|permit| permit.actor().expects.covers(permit.target())) {
            permit.actor().expects.check(permit.target(), &self.stamp(&mut tx, permit).await?)?;
        }
        for (target, permit) in permits.into_iter().filter(|(target, _)| *target != first.target()) {
            others.push((target.clone(), status(&mut tx, permit).await?));
        }
        let status = status(&mut tx, first).await?;
        Ok(Workspace { permit: first, status, mode: Edit { tx, others } })
    }

    async fn lock_rows<A>(&self, permits: &BTreeMap<&Target, &Permit<A>>) -> Result<PgTransaction<'static>> {
        if let [only] = Vec::from_iter(permits.keys())[..] {
            let mut tx = self.begin().await?;
            if lock_if_free(&mut tx, only).await? {
                return Ok(tx);
            }
        }
        loop {
            let _leave = self.turns.leave_to_wait().await;
            let mut tx = self.begin().await?;
            match wait_for_rows(&mut tx, permits).await {
                Ok(true) => return Ok(tx),
                Ok(false) => {}
                Err(error) if is_lock_timeout(&error) => {}
                Err(error) => return Err(error),
            }
            tx.rollback().await?;
        }
    }
}

fn held_too_long(target: &Target) -> Error {
    let detail = format!(
        "{target} could not be opened for a change within database_wait. Either another database session holds its \
         row, or the database is unavailable. Try again shortly."
    );
    Error::new(Code::DatabaseUnavailable, detail)
}

/// False if the row is held, or does not exist.
async fn lock_if_free(db: &mut PgConnection, target: &Target) -> Result<bool> {
    let query = sqlx::query!(
        "SELECT id FROM workspaces WHERE project = $1 AND name = $2 FOR NO KEY UPDATE SKIP LOCKED",
        target.project.as_str(),
        target.workspace.as_str(),
    );
    Ok(query.fetch_optional(db).await?.is_some())
}

/// Creates the rows that are missing in the order of their names, and then locks all in the order of their IDs, so
/// that no two transactions wait for each other. False if one was renamed or removed meanwhile.
async fn wait_for_rows<A>(db: &mut PgConnection, permits: &BTreeMap<&Target, &Permit<A>>) -> Result<bool> {
    sqlx::raw_sql(WAIT_BRIEFLY).execute(&mut *db).await?;
    for (target, permit) in permits {
        let insert = sqlx::query!(
            "INSERT INTO workspaces (id, project, name, folded_name) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project, name) DO NOTHING",
            Uuid::new_v4(),
            target.project.as_str(),
            target.workspace.as_str(),
            target.workspace.folded(),
        );
        match insert.execute(&mut *db).await {
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
                return Err(permit.unknown_project());
            }
            outcome => outcome?,
        };
    }
    let (projects, names): (Vec<_>, Vec<_>) =
        permits.keys().map(|target| (target.project.to_string(), target.workspace.to_string())).unzip();
    let lock = sqlx::query!(
        "SELECT id FROM workspaces WHERE (project, name) IN (SELECT * FROM unnest($1::text[], $2::text[]))
         ORDER BY id FOR NO KEY UPDATE",
        &projects,
        &names,
    );
    let locked = lock.fetch_all(&mut *db).await?;
    sqlx::raw_sql(WAIT_AS_USUAL).execute(db).await?;
    Ok(locked.len() == permits.len())
}

impl<'p, A> Workspace<'p, A, Edit> {
    /// Makes the handle stand for another of the workspaces that it was opened with.
    pub fn turn_to(&mut self, permit: &'p Permit<A>) {
        if permit.target() != self.permit.target() {
            let other = self.mode.others.iter_mut().find(|(target, _)| target == permit.target());
            let (target, status) = other.expect("the transaction was opened with this workspace");
            *target = self.permit.target().clone();
            std::mem::swap(status, &mut self.status);
        }
        self.permit = permit;
    }

    /// Puts an event of this workspace in the audit trail and in the webhooks' outbox.
    pub async fn record(&mut self, event: Event) -> Result<()> {
        self.announce(&event).await?;
        self.note_milestone(&event).await?;
        audit::insert(&mut *self.mode.tx, self.permit.actor(), &self.permit.target().into(), event).await
    }

    /// Takes the event, so that no change is committed without its audit entry.
    pub async fn commit(mut self, event: Event) -> Result<()> {
        self.record(event).await?;
        Ok(self.mode.tx.commit().await?)
    }

    pub async fn commit_audited(self, _: Audited) -> Result<()> {
        Ok(self.mode.tx.commit().await?)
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
        Ok(self.mode.tx.commit().await?)
    }
}
