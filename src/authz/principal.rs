//! An authenticated caller, and the checks that turn its rights into permits. Whatever no right allows is denied.

use std::{marker::PhantomData, sync::Arc};

use chrono::{DateTime, Utc};

use super::{
    Ability, Administer, Approve, AuditPermit, Browse, Delegate, Inspect, Locate, OutputsPermit, Permit, ProjectPermit,
    Read, ServerPermit, Visibility,
};
use crate::domain::{
    actor::Actor,
    claims::Claims,
    error::{Code, Error, Result},
    lock::Lock,
    login::OwnToken,
    names::{ProjectName, Target},
    right::Right,
    role::Role,
    stamp::Expectations,
};

#[derive(Clone, Debug)]
pub struct Principal {
    pub actor: Arc<Actor>,
    pub server_admin: bool,
    pub rights: Vec<Right>,
    /// None for the server's own tokens, unless exchanged.
    pub claims: Option<Arc<Claims>>,
    /// The admin token or the project's token that its rights come from, if they do not come from claims.
    pub own_token: Option<OwnToken>,
    pub is_exchanged: bool,
    /// An exchanged token that a `login` command got.
    pub is_login: bool,
    pub expires_at: Option<DateTime<Utc>>,
    /// Set when the credential is genuine but expired or revoked. It is kept for the audit trail, and for lock grace.
    pub lapse: Option<Error>,
}

/// What a credential turned out to be a moment ago. It may have been revoked since, so nothing may be told or changed
/// under its permits, unless by a statement that checks the actor's grounds.
pub struct Recalled(Principal);

impl Recalled {
    pub fn new(principal: Principal) -> Self {
        Self(principal)
    }

    pub fn actor(&self) -> &Arc<Actor> {
        &self.0.actor
    }

    pub fn permit<A: Ability>(&self, target: &Target) -> Option<Permit<A>> {
        self.0.permit(target).ok()
    }
}

impl Principal {
    /// With no rights.
    pub fn new(actor: Actor) -> Self {
        Self {
            actor: Arc::new(actor),
            server_admin: false,
            rights: Vec::new(),
            claims: None,
            own_token: None,
            is_exchanged: false,
            is_login: false,
            expires_at: None,
            lapse: None,
        }
    }

    pub fn expecting(self, expects: Expectations) -> Self {
        Self { actor: Arc::new(Actor { expects, ..Actor::clone(&self.actor) }), ..self }
    }

    pub fn check_current(&self) -> Result<()> {
        self.lapse.clone().map_or(Ok(()), Err)
    }

    fn best_role(&self, applies: impl Fn(&Right) -> bool) -> Option<Role> {
        let granted = self.rights.iter().filter(|right| applies(right)).map(|right| right.role);
        granted.chain(self.server_admin.then_some(Role::Admin)).max()
    }

    /// The same words whether or not `place` exists.
    fn require(&self, needed: Role, held: Option<Role>, place: impl FnOnce() -> String) -> Result<Role> {
        self.check_current()?;
        held.filter(|held| *held >= needed).ok_or_else(|| {
            let held = held.map_or("no role".to_owned(), |role| format!("the role {role}"));
            let detail =
                format!("This needs the role {needed} on {}, where {} has {held}.", place(), self.actor.principal);
            Error::new(Code::Forbidden, detail)
        })
    }

    pub fn permit<A: Ability>(&self, target: &Target) -> Result<Permit<A>> {
        let role = self.require(A::ROLE, self.best_role(|right| right.covers(target)), || target.to_string())?;
        Ok(Permit { actor: self.actor.clone(), target: target.clone(), role, grace_lock: None, action: PhantomData })
    }

    /// Whatever has become of its credential.
    pub fn is_approver_of(&self, target: &Target) -> bool {
        self.server_admin || self.rights.iter().any(|right| right.covers(target) && right.approves())
    }

    pub fn permit_to_approve(&self, target: &Target) -> Result<Permit<Approve>> {
        self.check_current()?;
        if !self.is_approver_of(target) {
            let detail = format!(
                "This needs the role admin on {target}, or an approver's token or grant, and {} has neither.",
                self.actor.principal
            );
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(self.permit::<Read>(target)?.for_action())
    }

    pub fn permit_outputs(&self, target: &Target) -> Result<OutputsPermit> {
        self.check_current()?;
        let applies = |right: &Right| right.covers(target) && right.role != Role::Viewer;
        let role = self.best_role(applies).ok_or_else(|| {
            let detail = format!(
                "This needs the role outputs or reader on {target}, where {} has neither.",
                self.actor.principal
            );
            Error::new(Code::Forbidden, detail)
        })?;
        let with_sensitive = self.server_admin
            || self.rights.iter().any(|right| right.covers(target) && right.shows_sensitive_outputs());
        let permit =
            Permit { actor: self.actor.clone(), target: target.clone(), role, grace_lock: None, action: PhantomData };
        Ok(OutputsPermit { permit, with_sensitive })
    }

    /// Waives expiry alone, for the sake of a lock that this credential took. It never gives an admin's powers.
    pub fn permit_under_grace<A: Ability>(&self, target: &Target, lock: &Lock) -> Result<Permit<A>> {
        let lapse = self.lapse.clone().filter(|lapse| lapse.code != Code::CredentialExpired);
        let permit = Self { lapse, ..self.clone() }.permit(target)?;
        Ok(Permit { grace_lock: Some(lock.key), ..permit.capped_at_writer() })
    }

    /// Whether it has any role there, or had one until its credential lapsed.
    pub fn has_role_on(&self, target: &Target) -> bool {
        self.best_role(|right| right.covers(target)).is_some()
    }

    /// Any role on any part of a project tells that the project exists.
    pub fn locate_project(&self, project: &ProjectName) -> Result<ProjectPermit<Locate>> {
        self.check_current()?;
        if self.best_role(|right| right.project == **project).is_none() {
            let detail = format!(
                "{} has no role in project {project}. `statehouse whoami` lists your roles.",
                self.actor.principal
            );
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(ProjectPermit { actor: self.actor.clone(), project: project.clone(), action: PhantomData })
    }

    /// A role on any part of a project shows the project.
    pub fn browse_project(&self, project: &ProjectName) -> Result<ProjectPermit<Browse>> {
        let held = self.best_role(|right| right.project == **project);
        self.require(Role::Viewer, held, || format!("project {project}"))?;
        Ok(ProjectPermit { actor: self.actor.clone(), project: project.clone(), action: PhantomData })
    }

    /// An admin of some workspaces is no admin of the project: it could issue itself a wider token.
    pub fn administer_project(&self, project: &ProjectName) -> Result<ProjectPermit<Administer>> {
        let held = self.best_role(|right| right.project == **project && right.workspaces.is_none());
        self.require(Role::Admin, held, || format!("the whole of project {project}")).map_err(|mut error| {
            if error.code == Code::Forbidden && self.best_role(|right| right.project == **project) > held {
                error.detail += " A role on some of its workspaces does not count here.";
            }
            error
        })?;
        Ok(ProjectPermit { actor: self.actor.clone(), project: project.clone(), action: PhantomData })
    }

    /// An auditor of the whole project sees its set-up change in the trail anyway.
    pub fn inspect_project(&self, project: &ProjectName) -> Result<ProjectPermit<Inspect>> {
        self.check_current()?;
        if self.rights.iter().any(|right| right.auditor && right.project == **project && right.workspaces.is_none()) {
            return Ok(ProjectPermit { actor: self.actor.clone(), project: project.clone(), action: PhantomData });
        }
        Ok(self.administer_project(project)?.to_inspect())
    }

    pub fn delegate(&self, project: &ProjectName) -> Result<ProjectPermit<Delegate>> {
        let ProjectPermit { actor, project, .. } = self.administer_project(project)?;
        if self.is_login {
            let detail = "A login cannot create tokens, grants or webhooks, which would outlast it. Use the console, \
                          an admin's token, or `statehouse login --direct`.";
            return Err(Error::new(Code::Forbidden, detail));
        }
        if self.is_exchanged {
            let detail = "An exchanged token cannot create tokens, grants or webhooks, which would outlast it. Use the JWT itself.";
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(ProjectPermit { actor, project, action: PhantomData })
    }

    /// For one project, or for all. It covers the projects of which the principal is an admin in whole, and the
    /// workspaces of which it is an auditor.
    pub fn audit(&self, project: Option<&ProjectName>) -> Result<AuditPermit> {
        self.check_current()?;
        let is_asked_for = |right: &&Right| project.is_none_or(|project| right.project == **project);
        let may_audit = |right: &&Right| right.auditor || (right.role == Role::Admin && right.workspaces.is_none());
        let rights: Vec<_> = self.rights.iter().filter(is_asked_for).filter(may_audit).cloned().collect();
        if rights.is_empty() && !self.server_admin {
            let place = project.map_or("a whole project".to_owned(), |it| format!("the whole of project {it}"));
            let detail = format!(
                "This needs the role admin on {place}, or an auditor's token or grant, and {} has neither.",
                self.actor.principal
            );
            return Err(Error::new(Code::Forbidden, detail));
        }
        Ok(AuditPermit { rights: (!self.server_admin).then_some(rights), project: project.cloned() })
    }

    pub fn administer_server(&self) -> Result<ServerPermit> {
        self.require(Role::Admin, self.best_role(|_| false), || "the server".to_owned())?;
        Ok(ServerPermit { actor: self.actor.clone() })
    }

    /// The projects of which it is an admin in whole.
    pub fn administered_projects(&self) -> Result<Visibility> {
        let mut visibility = self.visibility::<Administer>()?;
        visibility.rights.iter_mut().for_each(|rights| rights.retain(|right| right.workspaces.is_none()));
        Ok(visibility)
    }

    /// Where the principal may do `A`.
    pub fn visibility<A: Ability>(&self) -> Result<Visibility> {
        self.check_current()?;
        let rights = self.rights.iter().filter(|right| right.role >= A::ROLE).cloned();
        Ok(Visibility { rights: (!self.server_admin).then(|| rights.collect()) })
    }
}
