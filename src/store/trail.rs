//! Reads the audit trail.

use super::Store;
use crate::{
    api::{
        audit::AuditEntry,
        page::{Page, Paging},
    },
    authz::AuditPermit,
    domain::{
        error::Result,
        event::AuditKind,
        names::Target,
        trail::{Handover, Places, Selection},
    },
};

/// Globs in which `*` stands for any text, as LIKE patterns.
fn like(globs: &Option<Vec<String>>) -> Option<Vec<String>> {
    let pattern = |glob: &String| glob.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_").replace('*', "%");
    globs.as_ref().map(|globs| globs.iter().map(pattern).collect())
}

impl Store {
    /// Every workspace name that has an entry, in the permit's projects. It takes one look in the index for each.
    pub async fn names_in_trail(&self, permit: &AuditPermit) -> Result<Vec<Target>> {
        let projects = permit.projects();
        let query = sqlx::query!(
            r#"WITH RECURSIVE seen (project, workspace) AS (
                   SELECT project COLLATE "C", '' COLLATE "C" FROM unnest(coalesce($1::text[], ARRAY[''])) project
                   UNION ALL
                   SELECT next.* FROM seen, LATERAL (
                       SELECT project, workspace FROM audit
                       WHERE (project, workspace) > (seen.project, seen.workspace) AND workspace IS NOT NULL
                       ORDER BY project, workspace LIMIT 1
                   ) next WHERE $1 IS NULL OR next.project = seen.project
               )
               SELECT project AS "project!", workspace AS "workspace!" FROM seen WHERE workspace <> ''"#,
            projects.as_deref(),
        );
        query.fetch_all(&self.pool).await?.iter().map(|row| Target::new(&row.project, &row.workspace)).collect()
    }

    /// Oldest first.
    pub async fn handovers(&self, permit: &AuditPermit) -> Result<Vec<Handover>> {
        let projects = permit.projects();
        let query = sqlx::query!(
            r#"SELECT a.id, p.name AS project, a.workspace AS "workspace!", a.details->>'to' AS renamed_to
               FROM audit a JOIN projects p ON p.name = a.project AND p.created_at <= a.at
               WHERE a.action IN ('workspace.rename', 'workspace.purge') AND a.refusal IS NULL
                 AND ($1::text[] IS NULL OR a.project = ANY($1))
               ORDER BY a.id"#,
            projects.as_deref(),
        );
        let rows = query.fetch_all(&self.pool).await?.into_iter().map(|row| {
            let renamed_to = row.renamed_to.map(|name| Target::new(&row.project, &name)).transpose()?;
            Ok(Handover { entry: row.id, name: Target::new(&row.project, &row.workspace)?, renamed_to })
        });
        rows.collect()
    }

    /// Only a server admin is shown the entries of an earlier project of the same name.
    pub async fn audit_trail(
        &self,
        permit: &AuditPermit,
        selection: &Selection,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>> {
        let everywhere = Places::default();
        let Places { projects: whole, names, former } = selection.places.as_ref().unwrap_or(&everywhere);
        let full_names: Vec<_> = names.iter().map(Target::to_string).collect();
        // Says nothing that the lists of names do not, but lets the index find a few workspaces' entries.
        let all_names = names.iter().chain(former.iter().map(|it| &it.name));
        let (in_projects, in_workspaces): (Vec<_>, Vec<_>) =
            all_names.map(|it| (it.project.to_string(), it.workspace.to_string())).unzip();
        let projects = permit.projects();
        let principals = like(&selection.principals);
        let actions = like(&selection.actions);
        let query = sqlx::query_as!(
            AuditEntry,
            "SELECT id, at, request_id, principal, principal_name, ci_run, address, action, project, workspace, refusal, details,
                    ci_commit, ci_commit_url
             FROM audit a
             WHERE ($1::text[] IS NULL OR project = ANY($1))
               AND ($2 OR at >= (SELECT created_at FROM projects WHERE name = a.project))
               AND ($3 OR project = ANY($4) OR project || '/' || workspace = ANY($5) OR EXISTS (
                       SELECT FROM unnest($6::text[], $7::bigint[], $8::bigint[]) former (name, after, until)
                       WHERE former.name = a.project || '/' || a.workspace AND a.id > after AND a.id <= until
                   ))
               AND ($3 OR cardinality($4) > 0 OR (project = ANY($9) AND workspace = ANY($10)))
               AND ($11::text[] IS NULL OR principal LIKE ANY($11) OR principal_name ILIKE $11[1])
               AND ($12::text[] IS NULL OR action LIKE ANY($12))
               AND ($13::text[] IS NULL OR (action = ANY($13) AND refusal IS NULL))
               AND (NOT $14 OR refusal IS NOT NULL) AND ($15::bool IS NULL OR (refusal IS NOT NULL) = $15)
               AND ($16::timestamptz IS NULL OR at >= $16) AND ($17::timestamptz IS NULL OR at < $17)
               AND id < $18
             ORDER BY id DESC LIMIT $19",
            projects.as_deref(),
            permit.is_server_admin(),
            selection.places.is_none(),
            whole,
            &full_names,
            &former.iter().map(|it| it.name.to_string()).collect::<Vec<_>>(),
            &former.iter().map(|it| it.after).collect::<Vec<_>>(),
            &former.iter().map(|it| it.until).collect::<Vec<_>>(),
            &in_projects,
            &in_workspaces,
            principals.as_deref(),
            actions.as_deref(),
            selection.kind.and_then(AuditKind::actions) as _,
            selection.kind == Some(AuditKind::Refusal),
            selection.refused,
            selection.since,
            selection.until,
            paging.after()?.unwrap_or(i64::MAX),
            paging.rows()?,
        );
        Ok(paging.page(query.fetch_all(&mut *self.begin_search().await?).await?, |entry| entry.id))
    }
}
