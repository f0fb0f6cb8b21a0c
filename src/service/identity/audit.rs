//! Reading the audit trail.

use strum::VariantArray;

use crate::{
    api::{
        audit::{AuditEntry, AuditFilter},
        changes::Whereabouts,
        page::{Page, Paging},
    },
    authz::{AuditPermit, Principal},
    domain::{
        actor::without_name,
        error::{Pointing, Result},
        event::{AuditAction, AuditKind},
        glob,
        text::{excerpt, moment},
        trail::{FormerName, Places, Selection, former_names, itself_or_longer, named_workspaces},
    },
    service::{App, estate::coverage},
};

/// A filter, ready to be read a page at a time.
pub struct Trail {
    permit: AuditPermit,
    filter: AuditFilter,
    selection: Selection,
    notes: Vec<String>,
}

fn principal_globs(given: &str) -> Vec<String> {
    let mut globs = itself_or_longer(without_name(given), &[':', '/', '#']);
    // The brackets may be the principal's own.
    globs.push(given.to_owned());
    globs
}

impl Trail {
    pub async fn open(app: &App, principal: &Principal, mut filter: AuditFilter) -> Result<Self> {
        // A workspace's full name, given as the project.
        if let Whereabouts { project, prefix: Some(name) } = Whereabouts::of(filter.project.as_deref())
            && filter.workspace.is_none()
        {
            (filter.project, filter.workspace) = (project, Some(name));
        }
        let permit = principal.audit(filter.project.as_deref().map(str::parse).transpose().at("project")?.as_ref())?;
        let selection = Selection {
            places: None,
            principals: filter.principal.as_deref().map(principal_globs),
            actions: filter.action.as_deref().map(|it| itself_or_longer(it, &['.'])),
            kind: filter.kind,
            refused: filter.refused,
            since: filter.since,
            until: filter.until,
        };
        let mut trail = Self { permit, filter, selection, notes: Vec::new() };
        if trail.filter.workspace.is_some() || trail.permit.is_partial() {
            trail.look_up_places(app).await?;
        }
        trail.note_limits();
        if let Some(horizon) = app.store.audit_horizon().await?
            && trail.filter.since.is_none_or(|since| since < horizon)
        {
            trail.notes.push(format!("Entries from before {} have been removed (audit_retention).", moment(horizon)));
        }
        Ok(trail)
    }

    /// Those that the filter names, among those that the caller may audit.
    async fn look_up_places(&mut self, app: &App) -> Result<()> {
        let mut former = former_names(app.store.handovers(&self.permit).await?);
        let mut names = app.store.names_in_trail(&self.permit).await?;
        names.extend(former.iter().map(|it| it.current.clone()));
        names.retain(|name| self.permit.covers(name));
        names.sort();
        names.dedup();
        let mut projects = self.permit.whole_projects();
        if let Some(given) = &self.filter.workspace {
            names = named_workspaces(given, names).at("workspace")?;
            projects.clear();
            if names.is_empty() {
                self.notes.push(format!(
                    "No workspace in the trail that you may read is or was named {}.",
                    excerpt(given, 255)
                ));
            }
            let goes_on_elsewhere = |it: &&FormerName| names.contains(&it.name) && !names.contains(&it.current);
            for it in former.iter().filter(goes_on_elsewhere) {
                let whither = if self.permit.covers(&it.current) {
                    format!("under {}", it.current)
                } else {
                    "where you may not audit".to_owned()
                };
                self.notes.push(format!("{} was renamed, and its trail goes on {whither}.", it.name));
            }
        }
        former.retain(|it| names.binary_search(&it.current).is_ok());
        self.selection.places = Some(Places { projects, names, former });
        Ok(())
    }

    fn selects_action(&self, action: &str) -> bool {
        self.selection.actions.as_ref().is_none_or(|globs| globs.iter().any(|it| glob::matches(it, action, b"")))
    }

    fn note_limits(&mut self) {
        self.notes.extend(coverage::of_time_range(self.filter.since, self.filter.until));
        if self.permit.is_partial() && self.filter.workspace.is_none() {
            self.notes.push("This covers only the workspaces that you may audit.".into());
        }
        let reads = AuditKind::Read.actions().unwrap_or_default();
        let selected = reads.iter().filter(|action| self.selects_action(action)).count();
        if (1..reads.len()).contains(&selected) {
            self.notes.push(
                "Values also leave under other actions, as in pulls, downloads and diffs. \
                 The kind `read` has them all (--kind read)."
                    .into(),
            );
        }
    }

    pub async fn page(&self, app: &App, paging: &Paging) -> Result<Page<AuditEntry>> {
        let mut page = app.store.audit_trail(&self.permit, &self.selection, paging).await?;
        page.notes.clone_from(&self.notes);
        if page.items.is_empty() && paging.cursor.is_none() {
            page.notes.extend(self.why_empty(app).await?);
        }
        Ok(page)
    }

    /// Names each part of the filter that matches nothing even by itself, and so is likely mistyped.
    async fn why_empty(&self, app: &App) -> Result<Vec<String>> {
        // Without places, the permit alone would show a partial auditor the whole of its projects.
        let places = self.selection.places.clone().filter(|_| self.permit.is_partial());
        let unfiltered = Selection { places, ..Selection::default() };
        let is_empty = async |selection: Selection| -> Result<bool> {
            Ok(app.store.audit_trail(&self.permit, &selection, &Paging::first(1)).await?.items.is_empty())
        };
        let mut notes = Vec::new();
        if let Some(project) = self.filter.project.as_ref().filter(|_| self.permit.is_server_admin())
            && is_empty(unfiltered.clone()).await?
        {
            notes.push(format!("No project in the trail is or was named {project}."));
        }
        if let Some(action) = &self.filter.action
            && !AuditAction::VARIANTS.iter().any(|known| self.selects_action(known.name()))
            && is_empty(Selection { actions: self.selection.actions.clone(), ..unfiltered.clone() }).await?
        {
            let advice = match action.parse::<AuditKind>() {
                Ok(kind) => format!("It is a kind: use --kind {kind}."),
                Err(_) => "The manual's page on the audit trail lists them.".to_owned(),
            };
            notes.push(format!("There is no action {}. {advice}", excerpt(action, 80)));
        }
        if let Some(principal) = &self.filter.principal
            && is_empty(Selection { principals: self.selection.principals.clone(), ..unfiltered }).await?
        {
            notes.push(format!("No principal or person {} appears in this trail.", excerpt(principal, 255)));
        }
        Ok(notes)
    }
}
