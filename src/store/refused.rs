//! States that were refused, and are kept in case they are the only record of an apply.

use serde_json::json;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Edit, Mode, Workspace};
use crate::{
    api::version::RefusedWrite,
    authz::{Administer, MayWrite},
    config::Limits,
    domain::{
        Sha256,
        error::{Error, Result},
        version::Stored,
    },
    tfstate::Document,
};

pub struct NewRefusedWrite<'a> {
    pub id: Uuid,
    pub document: &'a Document,
    pub sha256: Sha256,
    pub refusal: &'a Error,
    pub lock_id: Option<&'a str>,
    pub base_version: Option<i64>,
    pub sealed: Vec<u8>,
}

pub struct Renewed {
    pub id: Uuid,
    /// Someone else has sent it, or it had been merged or promoted. A client's own retry is no news.
    pub is_news: bool,
}

impl<A: MayWrite> Workspace<'_, A, Edit> {
    /// If these bytes are kept already, keeps them longer, and notes a sending that is news.
    pub async fn renew_refused(
        &mut self,
        sha256: &Sha256,
        refusal: &Error,
        limits: &Limits,
    ) -> Result<Option<Renewed>> {
        let actor = self.permit.actor();
        let sending =
            json!({ "code": refusal.code, "principal": actor.principal, "principal_name": actor.name, "ci": actor.ci });
        let update = sqlx::query_as!(
            Renewed,
            r#"WITH kept AS (
                   SELECT id, coalesce(resent->>'principal', principal) <> $4 OR (promoted_version IS NOT NULL AND NOT reopened) AS is_news
                   FROM refused_writes WHERE workspace_id = $1 AND sha256 = $2
               )
               UPDATE refused_writes r
               SET last_sent_at = clock_timestamp(), expires_at = now() + make_interval(secs => $3),
                   resent = CASE WHEN is_news THEN $5::jsonb || jsonb_build_object('at', clock_timestamp()) ELSE resent END,
                   resent_detail = CASE WHEN is_news THEN $6 ELSE resent_detail END, reopened = promoted_version IS NOT NULL
               FROM kept WHERE r.id = kept.id RETURNING r.id, is_news AS "is_news!""#,
            self.status.id,
            sha256,
            limits.refused_write_lifetime.as_secs_f64(),
            actor.principal,
            sending,
            refusal.detail,
        );
        Ok(update.fetch_optional(self.db().await?).await?)
    }

    /// Notes that these refused writes have become `version`, unless they became another before.
    pub async fn mark_promoted(&mut self, writes: &[RefusedWrite], version: i64) -> Result<()> {
        if writes.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = writes.iter().map(|write| write.id).collect();
        let update = sqlx::query!(
            "UPDATE refused_writes SET promoted_version = coalesce(promoted_version, $3), reopened = false
             WHERE workspace_id = $1 AND id = ANY($2) AND (promoted_version IS NULL OR reopened)",
            self.status.id,
            &ids,
            version
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    /// So that it can be marked with another version.
    pub async fn reopen_refused(&mut self, write: &RefusedWrite) -> Result<()> {
        let update = sqlx::query!(
            "UPDATE refused_writes SET promoted_version = NULL
             WHERE workspace_id = $1 AND id = $2 AND promoted_version IS NOT NULL",
            self.status.id,
            write.id
        );
        update.execute(self.db().await?).await?;
        Ok(())
    }

    pub async fn insert_refused(&mut self, new: NewRefusedWrite<'_>, limits: &Limits) -> Result<()> {
        let actor = self.permit.actor();
        let insert = sqlx::query!(
            "INSERT INTO refused_writes (id, workspace_id, serial, size, format, lineage, sha256, code, detail,
                                         principal, ci, lock_id, sealed, expires_at, base_version, principal_name)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, now() + make_interval(secs => $14), $15, $16)",
            new.id,
            self.status.id,
            new.document.serial,
            new.document.bytes().len() as i64,
            new.document.format as _,
            new.document.lineage,
            &new.sha256,
            new.refusal.code as _,
            new.refusal.detail,
            actor.principal,
            actor.ci.as_ref().map(|ci| json!(ci)),
            new.lock_id,
            new.sealed,
            limits.refused_write_lifetime.as_secs_f64(),
            new.base_version,
            actor.name,
        );
        insert.execute(self.db().await?).await?;

        // Each holder's newest outranks anyone's second newest, so one client's flood evicts only its own.
        let evict = sqlx::query!(
            "DELETE FROM refused_writes WHERE id IN (
                 SELECT id FROM refused_writes WHERE workspace_id = $1
                 ORDER BY row_number() OVER (PARTITION BY principal, ci->>'run' ORDER BY last_sent_at DESC), last_sent_at DESC
                 OFFSET $2
             )",
            self.status.id,
            i64::from(limits.max_refused_writes),
        );
        evict.execute(self.db().await?).await?;
        Ok(())
    }
}

impl<A, M: Mode> Workspace<'_, A, M> {
    /// Newest first. They are capped, so all fit in one answer.
    pub async fn refused_writes(&mut self) -> Result<Vec<RefusedWrite>> {
        let query = sqlx::query_scalar!(
            r#"SELECT to_jsonb(r) || coalesce(r.resent, '{}') AS "write!: Json<RefusedWrite>" FROM (
                   SELECT id, code, coalesce(resent_detail, detail) AS detail, serial, lineage, format, size,
                          encode(sha256, 'hex') AS sha256, principal, ci, principal_name, lock_id, base_version, created_at,
                          last_sent_at, expires_at, promoted_version, redacted, resent, reopened,
                          CASE WHEN resent IS NOT NULL THEN jsonb_build_object(
                              'code', code, 'detail', detail, 'principal', principal, 'principal_name', principal_name
                          ) END AS first_sending,
                          coalesce((
                              SELECT source_version < promoted_version FROM versions
                              WHERE workspace_id = $1 AND version > promoted_version AND source_version IS NOT NULL
                              ORDER BY version DESC LIMIT 1
                          ), false) AS rolled_back
                   FROM refused_writes WHERE workspace_id = $1
               ) r ORDER BY last_sent_at DESC"#,
            self.status.id,
        );
        Ok(query.fetch_all(self.db().await?).await?.into_iter().map(|write| write.0).collect())
    }

    pub async fn refused_write(&mut self, id: Uuid) -> Result<RefusedWrite> {
        self.refused_writes().await?.into_iter().find(|write| write.id == id).ok_or_else(|| unknown(id))
    }

    /// With its size and hash as they are now, since it may be redacted at any time.
    pub async fn refused_object(&mut self, id: Uuid) -> Result<(Stored, Vec<u8>)> {
        let query = sqlx::query!(
            "SELECT size, sha256, sealed FROM refused_writes WHERE workspace_id = $1 AND id = $2",
            self.status.id,
            id
        );
        let row = query.fetch_optional(self.db().await?).await?.ok_or_else(|| unknown(id))?;
        Ok((Stored::new(0, row.size, &row.sha256), row.sealed))
    }
}

fn unknown(id: Uuid) -> Error {
    Error::not_found(format!("There is no refused write {id} here. It may have expired."))
}

impl Workspace<'_, Administer, Edit> {
    pub async fn discard_refused(&mut self, id: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM refused_writes WHERE workspace_id = $1 AND id = $2", self.status.id, id)
            .execute(self.db().await?)
            .await?;
        Ok(())
    }
}
