//! Proofs that a check was made. Their fields are private to `authz`.

use std::{marker::PhantomData, sync::Arc};

use super::{Administer, Browse, Inspect, SeeOutputs};
use crate::domain::{
    actor::Actor,
    admission::Applicant,
    error::{Code, Error},
    glob::workspace_regex,
    lock_body::LockBody,
    names::{ProjectName, Target, WorkspaceName},
    right::Right,
    role::Role,
};

/// Leave to do `A` on one workspace.
pub struct Permit<A> {
    pub(super) actor: Arc<Actor>,
    pub(super) target: Target,
    pub(super) role: Role,
    /// The lock for whose sake an expired credential got this permit.
    pub(super) grace_lock: Option<i64>,
    pub(super) action: PhantomData<A>,
}

/// Leave to read one workspace's outputs.
pub struct OutputsPermit {
    pub(super) permit: Permit<SeeOutputs>,
    pub(super) with_sensitive: bool,
}

/// Leave to do `A` on a project itself.
pub struct ProjectPermit<A> {
    pub(super) actor: Arc<Actor>,
    pub(super) project: ProjectName,
    pub(super) action: PhantomData<A>,
}

/// Leave to do anything.
pub struct ServerPermit {
    pub(super) actor: Arc<Actor>,
}

/// Leave to read the audit trail.
pub struct AuditPermit {
    /// None for a server admin, who may read all of it.
    pub(super) rights: Option<Vec<Right>>,
    /// The one project that was asked for.
    pub(super) project: Option<ProjectName>,
}

/// What a list across projects may show.
pub struct Visibility {
    /// None for a server admin, who sees everything.
    pub(super) rights: Option<Vec<Right>>,
}

impl<A> Permit<A> {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn applicant(&self) -> Applicant<'_> {
        Applicant { actor: &self.actor, role: self.role, target: &self.target }
    }

    pub fn to_browse(&self) -> Permit<Browse> {
        self.for_action()
    }

    /// For a permit that is known to allow `B`.
    pub(super) fn for_action<B>(&self) -> Permit<B> {
        Permit {
            actor: self.actor.clone(),
            target: self.target.clone(),
            role: self.role,
            grace_lock: self.grace_lock,
            action: PhantomData,
        }
    }

    /// The same permit, without an admin's powers.
    pub fn capped_at_writer(self) -> Self {
        Self { role: self.role.min(Role::Writer), ..self }
    }

    /// This one workspace.
    pub fn visibility(&self) -> Visibility {
        let project = self.target.project.to_string();
        let workspaces = Some(self.target.workspace.to_string());
        let right =
            Right { project, role: self.role, workspaces, sensitive_outputs: false, auditor: false, approver: false };
        Visibility { rights: Some(vec![right]) }
    }

    pub fn grace_lock(&self) -> Option<i64> {
        self.grace_lock
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether the principal's role on this workspace reaches `role`.
    pub fn has(&self, role: Role) -> bool {
        self.role >= role
    }

    /// A planner may take only a plan's lock.
    pub fn may_lock_for(&self, body: &LockBody) -> bool {
        body.is_plan() || self.has(Role::Writer)
    }

    /// Only a server admin holds a permit for a project that does not exist, so this tells no one else.
    pub fn unknown_project(&self) -> Error {
        unknown_project(&self.target.project)
    }
}

fn unknown_project(project: &ProjectName) -> Error {
    Error::new(Code::UnknownProject, format!("There is no project {project}. Run: statehouse project create {project}"))
}

impl OutputsPermit {
    pub fn workspace(&self) -> &Permit<SeeOutputs> {
        &self.permit
    }

    pub fn with_sensitive(&self) -> bool {
        self.with_sensitive
    }
}

impl<A> ProjectPermit<A> {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn project(&self) -> &ProjectName {
        &self.project
    }

    /// For a client, which would misread a 404.
    pub fn unknown_project(&self) -> Error {
        unknown_project(&self.project)
    }

    pub fn not_found(&self) -> Error {
        Error::not_found(format!("There is no project {}.", self.project))
    }
}

impl ProjectPermit<Administer> {
    pub fn to_inspect(&self) -> ProjectPermit<Inspect> {
        ProjectPermit { actor: self.actor.clone(), project: self.project.clone(), action: PhantomData }
    }

    pub fn on(&self, workspace: WorkspaceName) -> Permit<Administer> {
        ServerPermit { actor: self.actor.clone() }.on(Target { project: self.project.clone(), workspace })
    }
}

impl ServerPermit {
    /// For work that the server does by itself.
    pub fn system() -> Self {
        Self { actor: Arc::new(Actor::system()) }
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn visibility(&self) -> Visibility {
        Visibility { rights: None }
    }

    pub fn on(&self, target: Target) -> Permit<Administer> {
        Permit { actor: self.actor.clone(), target, role: Role::Admin, grace_lock: None, action: PhantomData }
    }

    pub fn on_project(&self, project: ProjectName) -> ProjectPermit<Administer> {
        ProjectPermit { actor: self.actor.clone(), project, action: PhantomData }
    }
}

/// The projects in which a right covers every workspace.
fn covered_whole(rights: &[Right]) -> Vec<String> {
    rights.iter().filter(|right| right.workspaces.is_none()).map(|right| right.project.clone()).collect()
}

impl AuditPermit {
    pub fn is_server_admin(&self) -> bool {
        self.rights.is_none()
    }

    /// Those of which it covers any part. None for all of them.
    pub fn projects(&self) -> Option<Vec<String>> {
        match &self.project {
            Some(project) => Some(vec![project.to_string()]),
            None => Some(self.rights.as_ref()?.iter().map(|right| right.project.clone()).collect()),
        }
    }

    /// Those that a caller other than a server admin may audit in whole.
    pub fn whole_projects(&self) -> Vec<String> {
        covered_whole(self.rights.as_deref().unwrap_or_default())
    }

    /// Whether it covers only some workspaces of a project.
    pub fn is_partial(&self) -> bool {
        let whole = self.whole_projects();
        self.rights.iter().flatten().any(|right| !whole.contains(&right.project))
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.rights.as_ref().is_none_or(|rights| rights.iter().any(|right| right.covers(target)))
    }
}

impl Visibility {
    pub fn is_empty(&self) -> bool {
        self.rights.as_ref().is_some_and(Vec::is_empty)
    }

    /// Regular expressions on `PROJECT/WORKSPACE`. They apply when [`Self::projects`] is not None.
    pub fn patterns(&self) -> Vec<String> {
        self.rights
            .iter()
            .flatten()
            .map(|right| workspace_regex(&right.project, right.workspaces.as_deref().unwrap_or("**")))
            .collect()
    }

    /// None for all of them.
    pub fn projects(&self) -> Option<Vec<String>> {
        self.rights.as_ref().map(|rights| rights.iter().map(|right| right.project.clone()).collect())
    }

    /// Those of [`Self::projects`] in which it covers every workspace.
    pub fn whole_projects(&self) -> Option<Vec<String>> {
        self.rights.as_deref().map(covered_whole)
    }
}
