//! Wrapped data keys.

use super::{Edit, Store, Workspace};
use crate::{
    authz::MayWrite,
    codec::keys::{SERVER_KEY_ID, WrappedKey},
    domain::error::Result,
};

impl Store {
    /// The server's own key. The first server to start stores its `candidate`.
    pub async fn server_key(&self, candidate: &WrappedKey) -> Result<WrappedKey> {
        let key = sqlx::query_as!(
            WrappedKey,
            "INSERT INTO data_keys (id, wrapped_by, wrapped) VALUES ($1, $2, $3)
             ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING wrapped_by, wrapped",
            SERVER_KEY_ID,
            candidate.wrapped_by,
            candidate.wrapped,
        );
        Ok(key.fetch_one(&self.pool).await?)
    }
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    pub async fn insert_key(&mut self, key: WrappedKey) -> Result<()> {
        let insert = sqlx::query!(
            "INSERT INTO data_keys (id, wrapped_by, wrapped) VALUES ($1, $2, $3)",
            self.status.id,
            key.wrapped_by,
            key.wrapped,
        );
        insert.execute(self.db().await?).await?;
        self.status.key = Some(key);
        Ok(())
    }
}
