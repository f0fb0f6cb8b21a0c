//! The console's sign-ins, which all replicas share.

use std::time::Duration;

use super::{Store, audit};
use crate::domain::{Sha256, actor::Actor, error::Result, event::Event, scope::Scope};

impl Store {
    pub async fn insert_sign_in(
        &self,
        actor: &Actor,
        cookie: &Sha256,
        sealed: &[u8],
        lifetime: Duration,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let insert = sqlx::query!(
            "INSERT INTO sign_ins (sha256, sealed, expires_at) VALUES ($1, $2, now() + make_interval(secs => $3))",
            cookie,
            sealed,
            lifetime.as_secs_f64(),
        );
        insert.execute(&mut *tx).await?;
        audit::commit_as(tx, actor, &Scope::default(), Event::ConsoleSignIn {}).await
    }

    pub async fn present_sign_in(&self, cookie: &Sha256) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar!("SELECT sealed FROM sign_ins WHERE sha256 = $1 AND expires_at > now()", cookie);
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Returns what was sealed in it.
    pub async fn delete_sign_in(&self, actor: &Actor, cookie: &Sha256) -> Result<Option<Vec<u8>>> {
        let mut tx = self.begin().await?;
        let delete = sqlx::query_scalar!("DELETE FROM sign_ins WHERE sha256 = $1 RETURNING sealed", cookie);
        let sealed = delete.fetch_optional(&mut *tx).await?;
        audit::commit_as(tx, actor, &Scope::default(), Event::ConsoleSignOut {}).await?;
        Ok(sealed)
    }
}
