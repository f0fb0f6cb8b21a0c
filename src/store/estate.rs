//! Questions across workspaces. Each first narrows to what the caller may see, and only then groups or counts.

use sqlx::types::Json;

use super::Store;
use crate::{
    api::{
        estate::*,
        page::{Page, Paging},
    },
    authz::Visibility,
    domain::{
        error::{Error, Result},
        names::Target,
    },
    tfstate::{address::as_clients_spell, index::provider_source, review::outline::PlannedObject},
};

impl Store {
    /// `id` is the fingerprint of `search.id`.
    pub async fn search(
        &self,
        visibility: &Visibility,
        search: &Search,
        id: Option<i64>,
        paging: &Paging,
    ) -> Result<Page<Found>> {
        // The last workspace on the previous page, and how many of its matches have been listed.
        let cursor = paging.after::<String>()?.unwrap_or_else(|| "0//".into());
        let parsed = || {
            let (listed, place) = cursor.split_once('/')?;
            Some((listed.parse::<u32>().ok()?, place.split_once('/')?))
        };
        let (listed, last) = parsed().ok_or_else(|| Error::invalid("cursor is not a next_cursor of this list."))?;
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_as!(
            Found,
            r#"SELECT w.project, w.name AS workspace, i.address, i.type AS kind, i.provider, i.deposed,
                      CASE WHEN i.is_data THEN 'data' ELSE 'managed' END AS "mode!: ResourceMode"
               FROM instances i JOIN workspaces w ON w.id = i.workspace_id
               WHERE may_see($1, $2, w.project, w.name) AND w.live AND ($3::text IS NULL OR w.project = $3)
                 AND ($4::bigint IS NULL OR i.id = $4 OR i.arn = $4) AND ($5::text IS NULL OR i.type = $5)
                 AND ($6::text IS NULL OR (split_part(i.provider, '/', -1) = split_part($6, '/', -1) AND right('/' || i.provider, length($6) + 1) = '/' || $6))
                 AND ($7::text IS NULL OR (
                     left(i.address, 200) BETWEEN left($7, 200) AND left($7, 200) || ']'
                     AND (i.address = $7 OR starts_with(i.address, $7 || '[') OR starts_with(i.address, $7 || '.'))
                 ))
                 AND ($8::text IS NULL OR (
                     left(i.address, 200) BETWEEN left($8, 200) AND left($8, 200) || ']'
                     AND (starts_with(i.address, $8 || '[') OR starts_with(i.address, $8 || '.'))
                 ))
                 AND (w.project, w.name) >= ($9, $10)
               ORDER BY w.project, w.name, i.address, i.deposed NULLS FIRST OFFSET $11 LIMIT $12"#,
            projects.as_deref(),
            &patterns,
            search.project,
            id,
            search.kind,
            search.provider.as_deref().map(provider_source),
            search.address.as_deref().map(as_clients_spell),
            search.module_address(),
            last.0,
            last.1,
            i64::from(listed),
            paging.rows()?,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        fn place(it: &Found) -> (&str, &str) {
            (&it.project, &it.workspace)
        }
        let shown = &found[..found.len().min(paging.size())];
        let next = shown.last().map(place).map(|end| {
            let here = shown.iter().filter(|it| place(it) == end).count();
            format!("{}/{}/{}", here + if end == last { listed as usize } else { 0 }, end.0, end.1)
        });
        Ok(paging.page(found, |_| next.clone().unwrap_or_default()))
    }

    pub async fn inventory(&self, visibility: &Visibility, project: Option<&str>) -> Result<Inventory> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"WITH visible AS (
                   SELECT w.id, v.client_version, v.resources IS NULL OR w.indexed_version IS DISTINCT FROM w.head AS unsearchable
                   FROM workspaces w JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
                   WHERE may_see($1, $2, w.project, w.name) AND ($3::text IS NULL OR w.project = $3)
               ), types AS (
                   SELECT type, provider, count(*) AS instances, count(DISTINCT workspace_id) AS workspaces
                   FROM instances WHERE NOT is_data AND workspace_id IN (SELECT id FROM visible) GROUP BY type, provider
               ), clients AS (SELECT client_version AS version, count(*) AS workspaces FROM visible GROUP BY client_version)
               SELECT jsonb_build_object(
                   'types', ARRAY(SELECT to_jsonb(t) FROM types t ORDER BY instances DESC, type, provider),
                   'clients', ARRAY(SELECT to_jsonb(c) FROM clients c ORDER BY workspaces DESC, version),
                   'unsearchable', (SELECT count(*) FROM visible WHERE unsearchable)
               ) AS "inventory!: Json<Inventory>""#,
            projects.as_deref(),
            &patterns,
            project,
        );
        Ok(query.fetch_one(&mut *self.begin_search().await?).await?.0)
    }

    /// An owner without an ARN joins the others, unless their ARNs already tell them apart.
    pub async fn shared_objects(
        &self,
        visibility: &Visibility,
        project: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<SharedObject>> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"WITH visible AS NOT MATERIALIZED (
                   SELECT w.project, w.name, i.address, i.type, i.object, i.arn
                   FROM instances i JOIN workspaces w ON w.id = i.workspace_id
                   WHERE may_see($1, $2, w.project, w.name) AND w.live AND i.object IS NOT NULL
               ), owners AS (
                   SELECT DISTINCT project, name, address, type, object,
                          CASE WHEN min(arn) OVER same = max(arn) OVER same THEN min(arn) OVER same ELSE arn END AS arn
                   FROM visible WHERE object IN (SELECT object FROM visible GROUP BY object HAVING count(*) > 1)
                   WINDOW same AS (PARTITION BY object)
               )
               SELECT jsonb_build_object('type', min(type), 'owners', jsonb_agg(
                   jsonb_build_object('project', project, 'workspace', name, 'address', address) ORDER BY project, name, address
               )) AS "object!: Json<SharedObject>"
               FROM owners GROUP BY object, arn HAVING count(*) > 1 AND ($3::text IS NULL OR bool_or(project = $3))
               ORDER BY min(ARRAY[project, name, address]), object, arn OFFSET $4 LIMIT $5"#,
            projects.as_deref(),
            &patterns,
            project,
            paging.skipped()?,
            paging.rows()?,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        paging.page_by_position(found.into_iter().map(|object| object.0).collect())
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
        Ok(rows
            .map(|row| {
                (
                    &objects[row.at as usize - 1],
                    Owner { project: row.project, workspace: row.name, address: row.address },
                )
            })
            .collect())
    }

    /// Both ends must be visible. An address that never was a workspace here is another server's.
    /// A producer also stands for its former names, which its consumers may still read.
    pub async fn dependencies(
        &self,
        visibility: &Visibility,
        filter: &DependencyFilter,
        paging: &Paging,
    ) -> Result<Page<Dependency>> {
        let parse = |name: &Option<String>| name.as_deref().map(str::parse::<Target>).transpose();
        let producer = parse(&filter.producer)?;
        let consumer = parse(&filter.consumer)?;
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"SELECT jsonb_build_object(
                   'consumer', c.project || '/' || c.name, 'address', i.address, 'producer', i.producer, 'outputs', i.outputs,
                   'broken', NOT p.live, 'declared', i.declared
               ) AS "dependency!: Json<Dependency>"
               FROM (
                   SELECT workspace_id, address, producer, outputs, false AS declared FROM instances
                   UNION ALL SELECT workspace_id, 'terragrunt', producer, '[]', true FROM declared_dependencies
               ) i JOIN workspaces c ON c.id = i.workspace_id
               JOIN workspaces p ON p.project = split_part(i.producer, '/', 1) AND p.name = substr(i.producer, strpos(i.producer, '/') + 1)
               WHERE i.producer IS NOT NULL AND c.live AND (p.last_version > 0 OR p.renamed_to IS NOT NULL)
                 AND may_see($1, $2, c.project, c.name) AND may_see($1, $2, p.project, p.name)
                 AND ($3::text IS NULL OR $3 IN (c.project, p.project))
                 AND ($4::text IS NULL OR i.producer = ANY(ARRAY(
                     WITH RECURSIVE names (name) AS (
                         SELECT substr($4, strpos($4, '/') + 1) COLLATE "C"
                         UNION
                         SELECT former.name FROM workspaces former JOIN names ON former.renamed_to = names.name
                         WHERE former.project = split_part($4, '/', 1) AND may_see($1, $2, former.project, names.name)
                     )
                     SELECT split_part($4, '/', 1) || '/' || name FROM names
                 )))
                 AND ($5::text IS NULL OR (c.project = $5 AND c.name = $6))
               ORDER BY c.project, c.name, i.address, i.producer OFFSET $7 LIMIT $8"#,
            projects.as_deref(),
            &patterns,
            filter.project,
            producer.map(|it| it.to_string()),
            consumer.as_ref().map(|it| it.project.as_str()),
            consumer.as_ref().map(|it| it.workspace.as_str()),
            paging.skipped()?,
            paging.rows()?,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        paging.page_by_position(found.into_iter().map(|dependency| dependency.0).collect())
    }
}
