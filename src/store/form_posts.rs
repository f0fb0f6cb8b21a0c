//! The forms that the console has been sent, which all replicas share.

use std::time::Duration;

use super::Store;
use crate::domain::{Sha256, error::Result};

pub struct SealedAnswer {
    pub sealed: Vec<u8>,
    pub age_seconds: f64,
}

impl Store {
    /// False if it has been sent before.
    pub async fn claim_form_post(&self, post: &Sha256, lifetime: Duration) -> Result<bool> {
        let insert = sqlx::query!(
            "INSERT INTO form_posts (sha256, expires_at) VALUES ($1, now() + make_interval(secs => $2)) ON CONFLICT DO NOTHING",
            post,
            lifetime.as_secs_f64(),
        );
        Ok(insert.execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn release_form_post(&self, post: &Sha256) -> Result<()> {
        sqlx::query!("DELETE FROM form_posts WHERE sha256 = $1", post).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn answer_form_post(&self, post: &Sha256, sealed: &[u8]) -> Result<()> {
        let update =
            sqlx::query!("UPDATE form_posts SET answer = $2, answered_at = now() WHERE sha256 = $1", post, sealed);
        update.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn form_answer(&self, post: &Sha256) -> Result<Option<SealedAnswer>> {
        let query = sqlx::query_as!(
            SealedAnswer,
            r#"SELECT answer AS "sealed!", extract(epoch FROM now() - answered_at)::float8 AS "age_seconds!"
               FROM form_posts WHERE sha256 = $1 AND answer IS NOT NULL"#,
            post,
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }
}
