//! Changes to a workspace as a whole: deleting, restoring, freezing, renaming and purging it.

use uuid::Uuid;

use super::{Edit, Workspace};
use crate::{
    api::workspace::NewFreeze,
    authz::{Administer, MayWrite, Permit},
    domain::error::{Code, Error, Result},
};

impl<A: MayWrite> Workspace<'_, A, Edit> {
    /// Keeps the history. With `schedule_purge`, only for the project's `purge_after_days`.
    pub async fn soft_delete(&mut self, schedule_purge: bool) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE workspaces w
             SET head = NULL, declared = false, deleted_head = coalesce(head, deleted_head), deleted_at = coalesce(deleted_at, now()),
                 purge_at = coalesce(purge_at, CASE WHEN $2 THEN now() + make_interval(days => p.purge_after_days) END)
             FROM projects p WHERE w.id = $1 AND p.name = w.project",
            self.status.id,
            schedule_purge,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<'p> Workspace<'p, Administer, Edit> {
    pub async fn restore(&mut self) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE workspaces SET head = deleted_head, deleted_head = NULL, deleted_at = NULL, purge_at = NULL WHERE id = $1",
            self.status.id,
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// None ends the freeze.
    pub async fn set_freeze(&mut self, new: Option<&NewFreeze>) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE workspaces
             SET frozen = CASE WHEN $2::text IS NOT NULL THEN jsonb_build_object('reason', $2, 'by', $3::text, 'at', now(), 'allow_plans', $4::bool) END
             WHERE id = $1",
            self.status.id,
            new.map(|it| it.reason.as_str()), self.permit.actor().principal, new.is_some_and(|it| it.allow_plans),
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// Leaves a row under the old name, so that a stale address is refused and does not read as "no state".
    /// The transaction must hold both names.
    pub async fn rename(&mut self, to: &'p Permit<Administer>) -> Result<()> {
        let id = self.status.id;
        let from = self.permit;
        let old = from.target();
        let new = &to.target().workspace;
        self.turn_to(to);
        let occupant = self.status.id;
        self.turn_to(from);

        let db = self.db().await?;
        let vacate = sqlx::query!(
            "WITH gone AS (
                 DELETE FROM workspaces w WHERE id = $1 AND last_version = 0 AND NOT declared AND coalesce(renamed_to = $2, true)
                 AND NOT EXISTS (SELECT FROM refused_writes WHERE workspace_id = w.id)
                 AND NOT EXISTS (SELECT FROM locks WHERE workspace_id = w.id AND ended_at IS NULL) RETURNING id
             ), key AS (DELETE FROM data_keys WHERE id IN (SELECT id FROM gone))
             SELECT id FROM gone",
            occupant,
            old.workspace.as_str(),
        );
        if vacate.fetch_optional(&mut *db).await?.is_none() {
            let detail = format!(
                "{} was created already, has a history, a lock or a refused write, or is another workspace's old name.",
                to.target()
            );
            return Err(Error::new(Code::AlreadyExists, detail));
        }
        let update = sqlx::query!(
            "UPDATE workspaces SET name = $2, folded_name = $3 WHERE id = $1",
            id,
            new.as_str(),
            new.folded()
        );
        update.execute(&mut *db).await?;
        let signpost = sqlx::query!(
            "INSERT INTO workspaces (id, project, name, folded_name, renamed_to) VALUES ($1, $2, $3, $4, $5)",
            Uuid::new_v4(),
            old.project.as_str(),
            old.workspace.as_str(),
            old.workspace.folded(),
            new.as_str(),
        );
        signpost.execute(db).await?;
        Ok(())
    }

    /// Lets an old name be used again.
    pub async fn forget_rename(&mut self) -> Result<()> {
        sqlx::query!("UPDATE workspaces SET renamed_to = NULL WHERE id = $1", self.status.id)
            .execute(self.db().await?)
            .await?;
        Ok(())
    }

    /// A write may have cancelled the purge, and a write refused since the deletion holds it off.
    pub async fn is_due_for_purge(&mut self) -> Result<bool> {
        let query = sqlx::query!(
            "SELECT id FROM workspaces w WHERE id = $1 AND head IS NULL AND purge_at <= now()
             AND NOT EXISTS (SELECT FROM refused_writes WHERE workspace_id = $1 AND last_sent_at > w.deleted_at)",
            self.status.id,
        );
        Ok(query.fetch_optional(self.db().await?).await?.is_some())
    }

    /// Removes the workspace, its history and its key, for good. One that was created again since its deletion stays,
    /// with nothing in it.
    pub async fn purge(&mut self) -> Result<()> {
        let delete = sqlx::query!(
            "WITH key AS (DELETE FROM data_keys WHERE id = $1), indexed AS (DELETE FROM instances WHERE workspace_id = $1)
             DELETE FROM workspaces WHERE id = $1",
            self.status.id,
        );
        delete.execute(self.db().await?).await?;
        let labels = self.status.labels.clone();
        if !labels.declared {
            return Ok(());
        }
        let target = self.permit.target();
        let insert = sqlx::query!(
            "INSERT INTO workspaces (id, project, name, folded_name) VALUES ($1, $2, $3, $4)",
            self.status.id,
            target.project.as_str(),
            target.workspace.as_str(),
            target.workspace.folded(),
        );
        insert.execute(self.db().await?).await?;
        self.set_labels(labels).await
    }
}
