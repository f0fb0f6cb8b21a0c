//! The steps from a project's set-up to a definition.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    hooks::{self, Pairing},
    wording,
};
use crate::{
    api::{
        definition::{
            AppliedDefinition, Definition, DefinitionAction as Action, DefinitionChange, DefinitionPart as Part,
        },
        grant::{Grant, NewGrant},
        project::{Project, ProjectSettings},
        retention::Retention,
        review::rules::{NewPolicy, NewProtection, Policy, Protection},
        webhook::{PayloadFormat, Webhook},
    },
    domain::{
        error::{Error, Pointing, Result},
        glob::pattern_warning,
        names::ProjectName,
        role::Role,
    },
    service::App,
    store::{MAX_RULES, MAX_WEBHOOKS, SetUp},
};

pub enum Step<'a> {
    Settings(ProjectSettings),
    AddGrant(&'a NewGrant),
    RemoveGrant(Uuid),
    AddProtection(&'a NewProtection),
    RemoveProtection(Uuid),
    PutPolicy(&'a NewPolicy),
    RemovePolicy(&'a str),
    PutWebhook(Pairing<'a>),
    RemoveWebhook(Uuid),
}

pub struct Difference<'a> {
    /// Of each kind, the removals come first, so that they make room.
    pub steps: Vec<Step<'a>>,
    project: &'a ProjectName,
    prune: bool,
    changes: Vec<DefinitionChange>,
    warnings: Vec<String>,
}

pub fn check_counts(protections: usize, policies: usize, webhooks: usize) -> Result<()> {
    for (list, count, most) in [
        ("protections", protections, MAX_RULES),
        ("policies", policies, MAX_RULES),
        ("webhooks", webhooks, MAX_WEBHOOKS),
    ] {
        if count > most {
            return Err(Error::invalid(format!("A project may have {most} {list} at most, and would have {count}.")))
                .at(list);
        }
    }
    Ok(())
}

impl<'a> Difference<'a> {
    /// `set_up` is None for a project that is new.
    pub fn of(
        app: &App,
        project: &'a ProjectName,
        set_up: Option<&'a SetUp>,
        wanted: &'a Definition,
        prune: bool,
    ) -> Result<Self> {
        let mut all = Self { steps: Vec::new(), project, prune, changes: Vec::new(), warnings: Vec::new() };
        if set_up.is_none() {
            all.show(Action::Add, Part::Project, project.to_string());
        }
        all.settings(set_up.map(|it| &it.project), wanted);
        all.grants(set_up.map_or(&[], |it| &it.grants), &wanted.grants);
        all.protections(set_up.map_or(&[], |it| &it.protections), &wanted.protections);
        all.policies(set_up.map_or(&[], |it| &it.policies), &wanted.policies);
        all.webhooks(app, set_up.map_or(&[], |it| &it.webhooks), wanted);
        let kept = |part| all.changes.iter().filter(|it| (it.action, it.part) == (Action::Keep, part)).count();
        check_counts(
            wanted.protections.len() + kept(Part::Protection),
            wanted.policies.len() + kept(Part::Policy),
            wanted.webhooks.len() + kept(Part::Webhook),
        )?;
        Ok(all)
    }

    pub fn report(self, dry_run: bool) -> AppliedDefinition {
        let (unlisted, changes) = self.changes.into_iter().partition(|it| it.action == Action::Keep);
        AppliedDefinition { dry_run, changes, unlisted, warnings: self.warnings }
    }

    fn show(&mut self, action: Action, part: Part, description: String) {
        self.changes.push(DefinitionChange { action, part, description });
    }

    /// For what the definition does not have.
    fn unlisted(&mut self, part: Part, description: String, removal: Step<'a>) {
        self.show(if self.prune { Action::Remove } else { Action::Keep }, part, description);
        self.steps.extend(self.prune.then_some(removal));
    }

    fn check_pattern(&mut self, pattern: Option<&str>) {
        self.warnings.extend(pattern_warning(self.project, pattern));
    }

    fn settings(&mut self, stored: Option<&Project>, wanted: &Definition) {
        let (old, mut new) = (json!(stored), json!(wanted.settings));
        let new_values = new.as_object_mut().expect("settings are a struct");
        new_values.retain(|name, value| !value.is_null() && old[name] != *value);
        for (name, value) in &*new_values {
            let before = Some(&old[name]).filter(|it| !it.is_null()).map(|it: &Value| format!("{it} -> "));
            self.show(Action::Change, Part::Setting, format!("{name}: {}{value}", before.unwrap_or_default()));
        }
        let has_changes = !new_values.is_empty();
        let mut settings: ProjectSettings = serde_json::from_value(new).expect("it was made from settings");

        let before = stored.map(Project::whole_retention).unwrap_or_default();
        match &wanted.retention {
            Some(after) if *after != before => {
                self.check_pattern(after.delete_empty.as_deref());
                self.show(Action::Change, Part::Retention, format!("{before} -> {after}"));
                settings.retention = Some(after.clone());
            }
            None if before != Retention::default() => {
                let removal = ProjectSettings { retention: Some(Retention::default()), ..ProjectSettings::default() };
                self.unlisted(Part::Retention, before.to_string(), Step::Settings(removal));
            }
            _ => {}
        }
        if has_changes || settings.retention.is_some() {
            self.steps.push(Step::Settings(settings));
        }
    }

    fn grants(&mut self, stored: &[Grant], wanted: &'a [NewGrant]) {
        let given: Vec<_> = stored.iter().map(Grant::as_given).collect();
        for (at, old) in given.iter().enumerate() {
            // Removing a grant removes its twins too.
            if !wanted.contains(old) && !given[..at].contains(old) {
                self.unlisted(Part::Grant, wording::grant(old), Step::RemoveGrant(stored[at].id));
            }
        }
        for new in wanted.iter().filter(|new| !given.contains(new)) {
            let description = wording::grant(new);
            self.warnings
                .extend(new.warnings(self.project).iter().map(|text| format!("The grant {description}: {text}")));
            self.show(Action::Add, Part::Grant, description);
            self.steps.push(Step::AddGrant(new));
        }
        let administers = |it: &NewGrant| it.role == Role::Admin && it.workspaces.is_none();
        if self.prune && given.iter().any(administers) && !wanted.iter().any(administers) {
            self.warnings
                .push("No grant will give admin on the whole project, so only a token can apply it again.".into());
        }
    }

    fn protections(&mut self, stored: &[Protection], wanted: &'a [NewProtection]) {
        for old in stored.iter().filter(|old| !wanted.contains(&old.as_given())) {
            self.unlisted(Part::Protection, wording::protection(&old.as_given()), Step::RemoveProtection(old.id));
        }
        for new in wanted.iter().filter(|new| !stored.iter().any(|old| old.as_given() == **new)) {
            self.check_pattern(Some(&new.workspaces));
            self.show(Action::Add, Part::Protection, wording::protection(new));
            self.steps.push(Step::AddProtection(new));
        }
    }

    fn policies(&mut self, stored: &'a [Policy], wanted: &'a [NewPolicy]) {
        for old in stored.iter().filter(|old| !wanted.iter().any(|new| new.name == old.name)) {
            self.unlisted(Part::Policy, wording::policy(&old.as_given()), Step::RemovePolicy(&old.name));
        }
        for new in wanted {
            match stored.iter().find(|old| old.name == new.name).map(Policy::as_given) {
                Some(old) if old == *new => continue,
                Some(old) => self.show(Action::Change, Part::Policy, wording::changed_policy(&old, new)),
                None => self.show(Action::Add, Part::Policy, wording::policy(new)),
            }
            self.check_pattern(new.workspaces.as_deref());
            self.steps.push(Step::PutPolicy(new));
        }
    }

    fn webhooks(&mut self, app: &App, stored: &'a [(Webhook, Vec<u8>)], wanted: &'a Definition) {
        let (pairings, left) = hooks::pair(app, stored, &wanted.webhooks);
        for old in left {
            self.unlisted(Part::Webhook, hooks::describe(old.shown), Step::RemoveWebhook(old.shown.id));
        }
        for pairing in pairings {
            let new = pairing.wanted;
            let variable = &new.url_variable;
            if new.url.is_none() {
                let effect = if pairing.stored.is_some() { "was not compared" } else { "must be set to apply this" };
                self.warnings.push(format!("The address in {variable} {effect}."));
            }
            match pairing.stored.as_ref().map(|old| pairing.changes(old)) {
                Some(changes) if changes.is_empty() => continue,
                Some(changes) => {
                    self.show(Action::Change, Part::Webhook, format!("{variable}: {}", changes.join(", ")))
                }
                None => {
                    if new.url.is_some() && new.secret.is_none() && new.format == PayloadFormat::Json {
                        self.warnings.push(format!(
                            "No one is shown the signing secret of {variable}. For its receiver to check signatures, \
                             choose the secret, with secret_variable."
                        ));
                    }
                    self.show(Action::Add, Part::Webhook, pairing.describe());
                }
            }
            self.check_pattern(new.workspaces.as_deref());
            self.steps.push(Step::PutWebhook(pairing));
        }
    }
}
