//! Wrapped data keys, and the names of the master keys that wrap them.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Edit, Store, Workspace, audit};
use crate::{
    authz::{MayLock, ServerPermit},
    codec::keys::{SERVER_KEY_ID, WrappedKey},
    domain::{error::Result, event::Event, scope::Scope},
};

pub struct KeyUse {
    pub id: String,
    pub data_keys: i64,
    pub retired_at: Option<DateTime<Utc>>,
}

impl Store {
    pub async fn master_keys(&self) -> Result<Vec<KeyUse>> {
        let keys = sqlx::query_as!(
            KeyUse,
            r#"SELECT m.id, m.retired_at, count(k.id) AS "data_keys!"
               FROM master_keys m LEFT JOIN data_keys k ON k.wrapped_by = m.id GROUP BY m.id ORDER BY m.id"#
        );
        Ok(keys.fetch_all(&self.pool).await?)
    }

    pub async fn register_master_key(&self, id: &str) -> Result<()> {
        sqlx::query!("INSERT INTO master_keys (id) VALUES ($1) ON CONFLICT DO NOTHING", id).execute(&self.pool).await?;
        Ok(())
    }

    /// False if a data key is wrapped by it.
    pub async fn retire_master_key(&self, permit: &ServerPermit, id: &str) -> Result<bool> {
        let mut tx = self.begin().await?;
        let update = sqlx::query!("UPDATE master_keys SET retired_at = coalesce(retired_at, now()) WHERE id = $1", id);
        match update.execute(&mut *tx).await {
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => return Ok(false),
            outcome => outcome?,
        };
        audit::commit_as(tx, permit.actor(), &Scope::default(), Event::KeyRetire { key: id.to_owned() }).await?;
        Ok(true)
    }

    /// The owners of data keys, without those whose key is wrapped by `except`.
    pub async fn key_owners(&self, _: &ServerPermit, except: Option<&str>) -> Result<Vec<Uuid>> {
        let owners =
            sqlx::query_scalar!("SELECT id FROM data_keys WHERE wrapped_by IS DISTINCT FROM $1 ORDER BY id", except);
        Ok(owners.fetch_all(&self.pool).await?)
    }

    pub async fn wrapped_key(&self, _: &ServerPermit, owner: Uuid) -> Result<Option<WrappedKey>> {
        let key = sqlx::query_as!(WrappedKey, "SELECT wrapped_by, wrapped FROM data_keys WHERE id = $1", owner);
        Ok(key.fetch_optional(&self.pool).await?)
    }

    /// Changes nothing if the key is no longer `old`.
    pub async fn replace_key(
        &self,
        permit: &ServerPermit,
        owner: Uuid,
        old: &WrappedKey,
        new: &WrappedKey,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let update = sqlx::query!(
            "UPDATE data_keys SET wrapped_by = $3, wrapped = $4 WHERE id = $1 AND wrapped = $2",
            owner,
            old.wrapped,
            new.wrapped_by,
            new.wrapped,
        );
        if update.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(());
        }
        let event = Event::KeyRewrap { owner, from: old.wrapped_by.clone(), to: new.wrapped_by.clone() };
        audit::commit_as(tx, permit.actor(), &Scope::default(), event).await
    }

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

impl<A: MayLock> Workspace<'_, A, Edit> {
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
