//! One transaction on a project's set-up. Such transactions take turns, and each change makes its own audit entry.

use sqlx::{PgConnection, PgTransaction};

use super::{Store, audit};
use crate::{
    authz::{Delegate, ProjectPermit},
    domain::{error::Result, event::Event, scope::Scope},
};

pub struct ProjectEdit<'p, A> {
    pub(super) permit: &'p ProjectPermit<A>,
    pub(super) tx: PgTransaction<'static>,
}

/// False if there is no such project.
async fn lock(db: &mut PgConnection, project: &str) -> Result<bool> {
    let lock = sqlx::query!("SELECT name FROM projects WHERE name = $1 FOR NO KEY UPDATE", project);
    Ok(lock.fetch_optional(db).await?.is_some())
}

impl Store {
    pub async fn edit_project<'p, A>(&self, permit: &'p ProjectPermit<A>) -> Result<ProjectEdit<'p, A>> {
        let mut tx = self.begin().await?;
        if !lock(&mut tx, permit.project()).await? {
            return Err(permit.not_found());
        }
        Ok(ProjectEdit { permit, tx })
    }

    /// With whether the project is new. It is created only for a server admin.
    pub async fn edit_or_create_project<'p>(
        &self,
        permit: &'p ProjectPermit<Delegate>,
        may_create: bool,
    ) -> Result<(ProjectEdit<'p, Delegate>, bool)> {
        let mut edit = ProjectEdit { permit, tx: self.begin().await? };
        let is_new = may_create && edit.insert_project().await?;
        if !lock(&mut edit.tx, permit.project()).await? {
            return Err(permit.not_found());
        }
        Ok((edit, is_new))
    }
}

impl<A> ProjectEdit<'_, A> {
    /// False if it exists already.
    pub(super) async fn insert_project(&mut self) -> Result<bool> {
        let insert = sqlx::query!(
            "INSERT INTO projects (name, created_by) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            self.permit.project().as_str(),
            self.permit.actor().principal,
        );
        let is_new = insert.execute(&mut *self.tx).await?.rows_affected() > 0;
        if is_new {
            self.audit(Event::ProjectCreate {}).await?;
        }
        Ok(is_new)
    }

    pub(super) async fn audit(&mut self, event: Event) -> Result<()> {
        let scope = Scope { project: Some(self.permit.project().clone()), workspace: None };
        audit::insert(&mut *self.tx, self.permit.actor(), &scope, event).await
    }

    /// Commits if the change succeeded.
    pub async fn finish<T>(self, change: Result<T>) -> Result<T> {
        let value = change?;
        self.commit().await?;
        Ok(value)
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}
