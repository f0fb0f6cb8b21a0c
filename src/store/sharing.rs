//! Objects that are managed more than once. Each question first narrows to what the caller may read.

use sqlx::types::Json;

use super::{Edit, Store, Workspace};
use crate::{
    api::{
        estate::{Owner, SharedFilter, SharedObject},
        page::{Page, Paging},
    },
    authz::{Administer, Visibility},
    domain::{error::Result, names::Target},
    tfstate::review::outline::PlannedObject,
};

impl Store {
    /// An owner without an ARN joins the others, unless their ARNs already tell them apart. An alarm is dismissed once
    /// each of its owners has dismissed it.
    pub async fn shared_objects(
        &self,
        visibility: &Visibility,
        filter: &SharedFilter,
        paging: &Paging,
    ) -> Result<Page<SharedObject>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let place = filter.place();
        let query = sqlx::query_scalar!(
            r#"WITH visible AS (
                   SELECT w.id, w.project, w.name, i.address, i.type, i.object, i.arn
                   FROM instances i JOIN workspaces w ON w.id = i.workspace_id
                   WHERE may_see($1, $2, w.project, w.name) AND w.live AND i.object IS NOT NULL AND i.id = ANY(ARRAY(
                       TABLE shared_ids UNION SELECT id FROM instances WHERE workspace_id = ANY(ARRAY(SELECT DISTINCT * FROM recounts))
                   ))
               ), owners AS (
                   SELECT DISTINCT id, project, name, address, type, object,
                          CASE WHEN min(arn) OVER same = max(arn) OVER same THEN min(arn) OVER same ELSE arn END AS arn
                   FROM visible WHERE object IN (SELECT object FROM visible GROUP BY object HAVING count(*) > 1)
                   WINDOW same AS (PARTITION BY object)
               )
               SELECT jsonb_build_object('type', min(type), 'owners', jsonb_agg(jsonb_build_object(
                   'project', project, 'workspace', name, 'address', o.address,
                   'dismissal', CASE WHEN d.at IS NOT NULL THEN jsonb_build_object('by', d.principal, 'at', d.at, 'reason', d.reason) END
               ) ORDER BY project, name, o.address)) AS "object!: Json<SharedObject>"
               FROM owners o LEFT JOIN dismissals d
                 ON (d.workspace_id, d.object, d.address) = (o.id, o.object, sha256(convert_to(o.address, 'UTF8')))
               GROUP BY o.object, arn
               HAVING count(*) > 1 AND ($3::text IS NULL OR bool_or(project = $3 AND starts_with(name, $4)))
                  AND bool_and(d.at IS NOT NULL) = $5
               ORDER BY min(ARRAY[project, name, o.address]), o.object, arn OFFSET $6 LIMIT $7"#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix.unwrap_or_default(),
            filter.dismissed,
            paging.skipped()?,
            paging.rows()?,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        paging.page_by_position(found.into_iter().map(|object| object.0).collect())
    }

    /// The instances at these places that `shared_objects` would list, each with its object's other owners. A place
    /// without an address is a whole workspace.
    pub async fn shared_among(
        &self,
        visibility: &Visibility,
        places: &[(&str, &str, Option<&str>)],
    ) -> Result<Vec<(Owner, Vec<Owner>)>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        // The lateral query makes each place one look in the index, where the planner would read all workspaces.
        let query = sqlx::query!(
            r#"WITH places AS (
                   SELECT project, name, array_agg(address) FILTER (WHERE address IS NOT NULL) AS addresses
                   FROM unnest($3::text[], $4::text[], $5::text[]) p (project, name, address) GROUP BY project, name
               )
               SELECT w.project, w.name, i.address, jsonb_agg(jsonb_build_object(
                   'project', other.project, 'workspace', other.name, 'address', twin.address
               )) AS "others!: Json<Vec<Owner>>"
               FROM places p CROSS JOIN LATERAL (SELECT * FROM workspaces WHERE (project, name) = (p.project, p.name) LIMIT 1) w
               JOIN instances i ON i.workspace_id = w.id AND (p.addresses IS NULL OR i.address = ANY(p.addresses))
               JOIN instances twin ON twin.id = i.id AND twin.object = i.object AND coalesce(twin.arn = i.arn, true)
                                  AND (twin.workspace_id, twin.address) <> (i.workspace_id, i.address)
               JOIN workspaces other ON other.id = twin.workspace_id
               WHERE may_see($1, $2, w.project, w.name) AND w.live AND may_see($1, $2, other.project, other.name) AND other.live
                 AND 2 > (
                     SELECT count(*) FROM dismissals d WHERE d.object = i.object AND d.workspace_id IN (w.id, other.id)
                       AND (d.workspace_id, d.address) IN (
                           (w.id, sha256(convert_to(i.address, 'UTF8'))), (other.id, sha256(convert_to(twin.address, 'UTF8')))
                       )
                 )
               GROUP BY w.project, w.name, i.address"#,
            projects.as_deref(),
            &patterns,
            places.iter().map(|it| it.0).collect::<Vec<_>>() as _,
            places.iter().map(|it| it.1).collect::<Vec<_>>() as _,
            places.iter().map(|it| it.2).collect::<Vec<_>>() as _,
        );
        let rows = query.fetch_all(&mut *self.begin_search().await?).await?.into_iter();
        Ok(rows.map(|row| (Owner::new(row.project, row.name, row.address), row.others.0)).collect())
    }

    pub async fn has_dismissals(&self, visibility: &Visibility) -> Result<bool> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM dismissals d JOIN workspaces w ON w.id = d.workspace_id WHERE may_see($1, $2, w.project, w.name)
               ) AS "exists!""#,
            projects.as_deref(),
            &patterns,
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// The instances in other workspaces that own one of these objects, by the rule of `shared_objects`.
    pub async fn other_owners<'a>(
        &self,
        visibility: &Visibility,
        own: &Target,
        objects: &'a [PlannedObject],
    ) -> Result<Vec<(&'a PlannedObject, Owner)>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query!(
            r#"SELECT o.at AS "at!", w.project, w.name, i.address
               FROM unnest($3::bigint[], $4::bigint[], $5::bigint[]) WITH ORDINALITY o (id, object, arn, at)
               JOIN instances i ON i.id = o.id AND i.object = o.object AND coalesce(i.arn = o.arn, true)
               JOIN workspaces w ON w.id = i.workspace_id
               WHERE may_see($1, $2, w.project, w.name) AND w.live AND (w.project, w.name) <> ($6, $7)
               ORDER BY o.at, w.project, w.name, i.address LIMIT 100000"#,
            projects.as_deref(),
            &patterns,
            &objects.iter().map(|it| it.id).collect::<Vec<_>>(),
            &objects.iter().map(|it| it.object).collect::<Vec<_>>(),
            objects.iter().map(|it| it.arn).collect::<Vec<_>>() as _,
            own.project.as_str(),
            own.workspace.as_str(),
        );
        let rows = query.fetch_all(&mut *self.begin_search().await?).await?.into_iter();
        Ok(rows.map(|row| (&objects[row.at as usize - 1], Owner::new(row.project, row.name, row.address))).collect())
    }
}

impl Workspace<'_, Administer, Edit> {
    /// Dismisses the alarm for this instance, or with no reason raises it again. False if it owns no real object.
    pub async fn set_dismissal(&mut self, address: &str, reason: Option<&str>) -> Result<bool> {
        let change = sqlx::query_scalar!(
            r#"WITH owned AS (
                   SELECT DISTINCT workspace_id, object, sha256(convert_to(address, 'UTF8')) AS address FROM instances
                   WHERE workspace_id = $1 AND address = $2 AND object IS NOT NULL
               ), raised AS (
                   DELETE FROM dismissals WHERE $4::text IS NULL AND (workspace_id, object, address) IN (TABLE owned)
               ), dismissed AS (
                   INSERT INTO dismissals (workspace_id, object, address, principal, reason)
                   SELECT *, $3, $4 FROM owned WHERE $4 IS NOT NULL
                   ON CONFLICT (workspace_id, object, address) DO UPDATE SET principal = $3, reason = $4, at = DEFAULT
               )
               SELECT EXISTS (TABLE owned) AS "is_owner!""#,
            self.status.id,
            address,
            self.permit.actor().principal,
            reason,
        );
        Ok(change.fetch_one(self.db().await?).await?)
    }
}
