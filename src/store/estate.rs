//! Questions across workspaces. Each first narrows to what the caller may see, and only then groups or counts.

use sqlx::types::Json;

use super::Store;
use crate::{
    api::{
        changes::Whereabouts,
        estate::*,
        page::{Page, Paging, not_a_cursor},
    },
    authz::Visibility,
    domain::{error::Result, names::Target},
    tfstate::{
        address::{Address, as_clients_spell},
        index::provider_source,
    },
};

/// How far a search has come: a workspace, and how many of its instances that fit have been passed.
#[derive(Default, derive_more::Display)]
#[display("{passed}/{project}/{workspace}")]
pub struct SearchPosition {
    passed: u32,
    project: String,
    workspace: String,
}

impl SearchPosition {
    pub fn of(paging: &Paging) -> Result<Self> {
        let Some(cursor) = paging.after::<String>()? else { return Ok(Self::default()) };
        let parsed = || {
            let (passed, place) = cursor.split_once('/')?;
            let (project, workspace) = place.split_once('/')?;
            Some(Self { passed: passed.parse().ok()?, project: project.into(), workspace: workspace.into() })
        };
        parsed().ok_or_else(not_a_cursor)
    }

    pub fn pass(&mut self, found: &Found) {
        if (&self.project, &self.workspace) != (&found.project, &found.workspace) {
            *self = Self { passed: 0, project: found.project.clone(), workspace: found.workspace.clone() };
        }
        self.passed = self.passed.saturating_add(1);
    }
}

impl Store {
    /// What the index has for a search, apart from its conditions. `ids` are the fingerprints of `search.id`.
    pub async fn search(
        &self,
        visibility: &Visibility,
        search: &Search,
        ids: &[i64],
        after: &SearchPosition,
        limit: i64,
    ) -> Result<Vec<Found>> {
        let place = search.place();
        // A resource that is named without a module is looked for in every module too.
        let in_any_module = match search.address.as_deref().map(str::parse) {
            Some(Ok(Address::Resource(name, _))) if name.module.is_none() => Some(name),
            _ => None,
        };
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_as!(
            Found,
            r#"SELECT w.project, w.name AS workspace, i.address, i.type AS kind, i.provider, i.deposed,
                      CASE WHEN i.is_data THEN 'data' ELSE 'managed' END AS "mode!: ResourceMode", false AS "shared!"
               FROM instances i JOIN workspaces w ON w.id = i.workspace_id
               WHERE may_see($1, $2, w.project, w.name) AND w.live AND ($3::text IS NULL OR w.project = $3)
                 AND ($13::text IS NULL OR starts_with(w.name, $13))
                 AND ($4::bigint[] IS NULL OR i.id = ANY($4) OR i.arn = ANY($4)) AND ($5::text IS NULL OR i.type = $5)
                 AND ($6::text IS NULL OR (split_part(i.provider, '/', -1) = split_part($6, '/', -1) AND right('/' || i.provider, length($6) + 1) = '/' || $6))
                 AND ($7::text IS NULL OR (
                     left(i.address, 200) BETWEEN left($7, 200) AND left($7, 200) || ']'
                     AND (i.address = $7 OR starts_with(i.address, $7 || '[') OR starts_with(i.address, $7 || '.'))
                 ) OR (i.type = $14 AND i.is_data = $15 AND strpos(i.address || '[', '.' || $7 || '[') > 0))
                 AND ($8::text IS NULL OR (
                     left(i.address, 200) BETWEEN left($8, 200) AND left($8, 200) || ']'
                     AND (starts_with(i.address, $8 || '[') OR starts_with(i.address, $8 || '.'))
                 ))
                 AND (w.project, w.name) >= ($9, $10)
               ORDER BY w.project, w.name, i.address, i.deposed NULLS FIRST OFFSET $11 LIMIT $12"#,
            projects.as_deref(),
            &patterns,
            place.project,
            (!ids.is_empty()).then_some(ids),
            search.kind,
            search.provider.as_deref().map(provider_source),
            search.address.as_deref().map(as_clients_spell),
            search.module_address(),
            after.project,
            after.workspace,
            i64::from(after.passed),
            limit,
            place.prefix,
            in_any_module.as_ref().map(|name| name.kind.as_str()),
            in_any_module.as_ref().map(|name| name.is_data),
        );
        Ok(query.fetch_all(&mut *self.begin_search().await?).await?)
    }

    /// How many current states no search covers: they cannot be looked into, or are not indexed yet.
    pub async fn unsearchable(&self, visibility: &Visibility, place: &Whereabouts) -> Result<i64> {
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM (
                   SELECT project, name FROM workspaces WHERE live AND indexed_version IS DISTINCT FROM head
                   UNION
                   SELECT project, name FROM workspaces w JOIN versions v ON v.workspace_id = w.id AND v.version = w.head
                   WHERE v.resources IS NULL
               ) w
               WHERE may_see($1, $2, project, name) AND ($3::text IS NULL OR project = $3)
                 AND ($4::text IS NULL OR starts_with(name, $4))"#,
            projects.as_deref(),
            &patterns,
            place.project,
            place.prefix,
        );
        Ok(query.fetch_one(&mut *self.begin_search().await?).await?)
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
        let place = Whereabouts::of(filter.project.as_deref());
        let producer = parse(&filter.producer)?;
        let consumer = parse(&filter.consumer)?;
        let projects = visibility.projects();
        let patterns = visibility.patterns();
        let query = sqlx::query_scalar!(
            r#"SELECT jsonb_build_object(
                   'consumer', c.project || '/' || c.name, 'address', i.address, 'producer', i.producer, 'outputs', i.outputs,
                   'broken', p.live IS NOT TRUE, 'declared', i.declared
               ) AS "dependency!: Json<Dependency>"
               FROM (
                   SELECT workspace_id, address, producer, outputs, false AS declared FROM instances
                   UNION ALL SELECT workspace_id, 'terragrunt', producer, '[]', true FROM declared_dependencies
               ) i JOIN workspaces c ON c.id = i.workspace_id
               CROSS JOIN LATERAL (
                   SELECT split_part(i.producer, '/', 1) AS project, substr(i.producer, strpos(i.producer, '/') + 1) AS name
               ) named
               LEFT JOIN workspaces p ON (p.project, p.name) = (named.project, named.name)
               WHERE i.producer IS NOT NULL AND c.live AND (p.last_version > 0 OR p.renamed_to IS NOT NULL OR EXISTS (
                         SELECT FROM milestones m WHERE (m.project, m.name) = (named.project, named.name) AND kind IN ('purge', 'rename')
                     ))
                 AND may_see($1, $2, c.project, c.name) AND may_see($1, $2, named.project, named.name)
                 AND ($3::text IS NULL OR c.project = $3 AND starts_with(c.name, $9) OR named.project = $3 AND starts_with(named.name, $9))
                 AND NOT ($10 AND p.live IS TRUE)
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
            place.project,
            producer.map(|it| it.to_string()),
            consumer.as_ref().map(|it| it.project.as_str()),
            consumer.as_ref().map(|it| it.workspace.as_str()),
            paging.skipped()?,
            paging.rows()?,
            place.prefix.unwrap_or_default(),
            filter.broken,
        );
        let found = query.fetch_all(&mut *self.begin_search().await?).await?;
        paging.page_by_position(found.into_iter().map(|dependency| dependency.0).collect())
    }
}
