//! Keeps the index of current states.

use serde_json::json;

use super::{Edit, Store, Workspace};
use crate::{
    authz::{MayWrite, ServerPermit},
    domain::{error::Result, names::Target},
    tfstate::index::{IndexChange, Indexed},
};

/// Bounds a statement's size.
const BATCH: usize = 5000;

fn column<'a, T>(rows: &'a [Indexed], field: impl Fn(&'a Indexed) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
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
    pub(super) async fn change_index(&mut self, change: IndexChange) -> Result<()> {
        let id = self.status.id;
        let db = self.db().await?;
        if change.starts_afresh {
            sqlx::query!("DELETE FROM instances WHERE workspace_id = $1", id).execute(&mut *db).await?;
        }
        for rows in change.removed.chunks(BATCH) {
            // The lateral query makes each row one look in the index, however stale the planner's statistics are.
            let delete = sqlx::query!(
                r#"DELETE FROM instances WHERE ctid = ANY(ARRAY(
                       SELECT found.ctid FROM unnest($2::text[], $3::text[], $4::bigint[]) gone (address, deposed, id), LATERAL (
                           SELECT ctid FROM instances i
                           WHERE left(i.address, 200) = left(gone.address, 200) COLLATE "C" AND i.workspace_id = $1
                             AND i.address = gone.address COLLATE "C" AND (i.deposed, i.id) IS NOT DISTINCT FROM (gone.deposed, gone.id)
                           LIMIT 1
                       ) found
                   ))"#,
                id,
                column(rows, |it| it.address.to_string()) as _,
                column(rows, |it| it.deposed.as_deref()) as _,
                column(rows, |it| it.id) as _,
            );
            delete.execute(&mut *db).await?;
        }
        for rows in change.added.chunks(BATCH) {
            let insert = sqlx::query!(
                "INSERT INTO instances (workspace_id, address, deposed, is_data, type, provider, id, arn, object, producer, outputs)
                 SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bool[], $5::text[], $6::text[], $7::bigint[],
                                          $8::bigint[], $9::bigint[], $10::text[], $11::jsonb[])",
                id,
                column(rows, |it| it.address.to_string()) as _,
                column(rows, |it| it.deposed.as_deref()) as _,
                column(rows, |it| it.is_data) as _,
                column(rows, |it| &it.kind) as _,
                column(rows, |it| it.provider.as_deref()) as _,
                column(rows, |it| it.id) as _,
                column(rows, |it| it.arn) as _,
                column(rows, |it| it.object) as _,
                column(rows, |it| it.producer.as_deref()) as _,
                column(rows, |it| it.outputs.as_ref().map(|names| json!(names))) as _,
            );
            insert.execute(&mut *db).await?;
        }
        Ok(())
    }

    /// `whole` must describe the head.
    pub async fn replace_index(&mut self, whole: IndexChange) -> Result<()> {
        self.change_index(whole).await?;
        let update = sqlx::query!("UPDATE workspaces SET indexed_version = head WHERE id = $1", self.status.id);
        update.execute(self.db().await?).await?;
        Ok(())
    }
}
