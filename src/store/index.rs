//! Keeps the index of current states.

use super::{Edit, Store, Workspace};
use crate::{
    authz::{MayWrite, ServerPermit},
    domain::{error::Result, names::Target},
    tfstate::index::{IndexChange, Indexed},
};

/// Bounds a statement's size.
pub(super) const BATCH: usize = 5000;

/// As `change_index` takes them. As text, which PostgreSQL need not turn into `jsonb` first.
pub(super) fn rows(entries: &[Indexed]) -> Option<String> {
    (!entries.is_empty()).then(|| serde_json::to_string(entries).expect("it is plain data"))
}

impl Store {
    /// Those that were last written by a release without the index.
    pub async fn unindexed(&self, _: &ServerPermit) -> Result<Vec<Target>> {
        let query =
            sqlx::query!("SELECT project, name FROM workspaces WHERE live AND indexed_version IS DISTINCT FROM head");
        query.fetch_all(&self.pool).await?.iter().map(|row| Target::new(&row.project, &row.name)).collect()
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    pub(super) async fn change_index(&mut self, change: &IndexChange) -> Result<()> {
        if change.starts_afresh {
            self.change_entries(true, &[], &[]).await?;
        }
        for removed in change.removed.chunks(BATCH) {
            self.change_entries(false, removed, &[]).await?;
        }
        for added in change.added.chunks(BATCH) {
            self.change_entries(false, &[], added).await?;
        }
        Ok(())
    }

    async fn change_entries(&mut self, starts_afresh: bool, removed: &[Indexed], added: &[Indexed]) -> Result<()> {
        let change = sqlx::query!(
            "SELECT FROM change_index($1, $2, $3::text::json, $4::text::json)",
            self.status.id,
            starts_afresh,
            rows(removed),
            rows(added),
        );
        change.execute(self.db().await?).await?;
        Ok(())
    }

    /// `whole` must describe the head.
    pub async fn replace_index(&mut self, whole: IndexChange) -> Result<()> {
        self.change_index(&whole).await?;
        let update = sqlx::query!("UPDATE workspaces SET indexed_version = head WHERE id = $1", self.status.id);
        update.execute(self.db().await?).await?;
        Ok(())
    }
}
