//! An authenticated caller, and the checks that turn its rights into permits. Whatever no right allows is denied.

use std::{marker::PhantomData, sync::Arc};

use chrono::{DateTime, Utc};

use super::{Action, Administer, Browse, Permit, ProjectPermit, ServerPermit, Visibility};
use crate::domain::{
    access::{Right, Role},
    actor::Actor,
    error::{Code, Error, Result},
    names::{ProjectName, Target},
};

#[derive(Clone, Debug)]
pub struct Principal {
    pub actor: Arc<Actor>,
    pub server_admin: bool,
    pub rights: Vec<Right>,
    pub expires_at: Option<DateTime<Utc>>,
    /// Set when the credential is genuine but expired or revoked. It is kept so that the refusal can be audited.
    pub lapse: Option<Error>,
}

impl Principal {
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

    pub fn permit<A: Action>(&self, target: &Target) -> Result<Permit<A>> {
        let role = self.require(A::ROLE, self.best_role(|right| right.covers(target)), || target.to_string())?;
        Ok(Permit { actor: self.actor.clone(), target: target.clone(), role, action: PhantomData })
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
        self.require(Role::Admin, held, || format!("the whole of project {project}"))?;
        Ok(ProjectPermit { actor: self.actor.clone(), project: project.clone(), action: PhantomData })
    }

    pub fn administer_server(&self) -> Result<ServerPermit> {
        self.require(Role::Admin, self.best_role(|_| false), || "the server".to_owned())?;
        Ok(ServerPermit { actor: self.actor.clone() })
    }

    /// Where the principal may do `A`.
    pub fn visibility<A: Action>(&self) -> Result<Visibility> {
        self.check_current()?;
        let rights = self.rights.iter().filter(|right| right.role >= A::ROLE).cloned();
        Ok(Visibility { rights: (!self.server_admin).then(|| rights.collect()) })
    }
}
