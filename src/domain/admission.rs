//! Whether a workspace's lock, freeze, protection or settings stop an operation. Nothing else decides that.
//!
//! A fast path may skip [`admit`] only where none of the [`Guards`] could be in the way.

use super::{
    actor::Actor,
    error::{Code, Error, Result},
    freeze::Freeze,
    lock::{Ending, Lock},
    lock_body::{CLOUD_RUN, LockBody},
    names::Target,
    role::Role,
    text::shell_word,
};

/// What a caller is about to do.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// Take the lock. A caller that `can_wait` joins the queue if someone else holds it.
    Lock {
        body: &'a LockBody,
        can_wait: bool,
        /// What became of the pass that the caller's run holds, if it holds one.
        pass: Option<Result<(), &'a Error>>,
    },
    /// A client's write, under the lock that it names or under none.
    Write {
        lock_id: Option<&'a str>,
    },
    /// A writer's upload of a file.
    Push,
    /// An admin puts another state in the head's place, or brings back a deleted one.
    Repair,
    Rename,
    Delete,
    /// Remove a deleted workspace for good.
    Purge,
    /// Remove history from a workspace that stays, as retention does.
    Prune,
}

/// What may stand in an operation's way.
#[derive(Clone, Copy, Default)]
pub struct Guards<'a> {
    pub lock: Option<&'a Lock>,
    pub freeze: Option<&'a Freeze>,
    pub require_lock: bool,
    pub is_protected: bool,
}

/// Who asks, and for which workspace.
#[derive(Clone, Copy)]
pub struct Applicant<'a> {
    pub actor: &'a Actor,
    pub role: Role,
    pub target: &'a Target,
}

#[derive(Debug, PartialEq)]
pub enum Admission {
    Clear,
    /// The lock that is held must first be ended, in this way.
    OnceLockEnds(Ending),
    /// The caller asks for the lock that it holds.
    AlreadyHeld,
}

pub fn admit(intent: Intent, applicant: Applicant, guards: Guards) -> Result<Admission> {
    match intent {
        Intent::Lock { body, can_wait, pass } => return admit_lock(body, can_wait, pass, applicant, guards),
        Intent::Write { lock_id } => admit_write(lock_id, applicant, guards)?,
        Intent::Push => {
            guards.check_unprotected_or_admin(applicant, "push a state to it")?;
            guards.lock.map_or(Ok(()), |lock| Err(lock.in_the_way(applicant.target)))?;
            guards.check_unfrozen()?;
        }
        // A freeze exists so that a repair can be made in peace.
        Intent::Repair => match guards.lock {
            Some(lock) if lock.body.is_plan() => return Ok(Admission::OnceLockEnds(Ending::Displaced)),
            Some(lock) => return Err(lock.in_the_way(applicant.target)),
            None => {}
        },
        Intent::Rename => guards.check_unlocked("A locked workspace cannot be renamed.")?,
        Intent::Delete => {
            guards.check_unprotected_or_admin(applicant, "delete it, with `statehouse delete`")?;
            guards.check_unfrozen()?;
            guards.check_unlocked("A locked workspace cannot be deleted.")?;
        }
        Intent::Purge => {
            guards.check_unfrozen()?;
            guards.check_unlocked("A locked workspace cannot be purged.")?;
        }
        Intent::Prune => guards.check_unfrozen()?,
    }
    Ok(Admission::Clear)
}

fn admit_lock(
    body: &LockBody,
    can_wait: bool,
    pass: Option<Result<(), &Error>>,
    applicant: Applicant,
    guards: Guards,
) -> Result<Admission> {
    let own = guards.lock.filter(|held| held.body.id == body.id && held.is_owned_by(applicant.actor, applicant.role));
    if own.is_some_and(|held| held.body.is_plan() == body.is_plan()) {
        return Ok(Admission::AlreadyHeld);
    }
    // Before a held lock is named, or the caller would wait for it, or force it open, in vain.
    check_gate(body, pass, applicant.target, guards)?;
    if let Some(held) = guards.lock.filter(|_| own.is_none()) {
        // Waiting is pointless where a freeze would refuse the lock afterwards.
        if can_wait {
            guards.check_unfrozen_for(body)?;
        }
        return Err(held.in_the_way(applicant.target));
    }
    guards.check_unfrozen_for(body)?;
    // The same ID for another purpose is taken anew, or the caller might believe that a plan's lock permits a write.
    Ok(if own.is_some() { Admission::OnceLockEnds(Ending::Released) } else { Admission::Clear })
}

/// The gate is the lock, so that a refusal comes before any infrastructure changes.
fn check_gate(body: &LockBody, pass: Option<Result<(), &Error>>, target: &Target, guards: Guards) -> Result<()> {
    match pass {
        _ if body.is_plan() => Ok(()),
        Some(standing) => standing.map_err(Error::clone),
        None if !guards.is_protected => Ok(()),
        None if body.operation == CLOUD_RUN => {
            let why = "A cloud or remote block does not say whether its lock is for a plan, so even a plan must run \
                       under `statehouse exec`.";
            Err(needs_plan(target, why))
        }
        None => {
            Err(needs_plan(target, "Do not pass -lock=false: that would change the infrastructure, and not the state."))
        }
    }
}

fn needs_plan(target: &Target, note: &str) -> Error {
    let name = shell_word(&target.to_string());
    let detail = format!(
        "{target} is protected, so it changes only through an approved plan. Run `statehouse plan new {name} -- tofu` \
         (or terraform), and then `statehouse plan apply`. In an emergency, an admin can run \
         `statehouse exec {name} --override --reason WHY -- COMMAND`. {note}"
    );
    Error::new(Code::Protected, detail)
}

fn admit_write(lock_id: Option<&str>, applicant: Applicant, guards: Guards) -> Result<()> {
    if let Some(lock) = guards.lock {
        if lock_id != Some(&lock.body.id) || !lock.is_held_by(applicant.actor) {
            return Err(lock.refusal(Code::Locked, "Only its holder may write."));
        }
        if lock.body.is_plan() {
            return Err(lock.refusal(Code::PlanLock, "A plan's lock permits no write."));
        }
        // A run that holds the lock may finish, even in a freeze, or under a protection that came after its lock.
        return Ok(());
    }
    if let Some(id) = lock_id {
        let detail = format!("Lock {id} is no longer held, so another run may have changed the state.");
        return Err(Error::new(Code::LockGone, detail));
    }
    guards.check_unfrozen()?;
    if guards.is_protected {
        return Err(needs_plan(applicant.target, "A write without a lock is never stored."));
    }
    if guards.require_lock {
        let detail = "This project requires a lock: set lock_address and unlock_address, and do not pass -lock=false.";
        return Err(Error::new(Code::LockRequired, detail));
    }
    Ok(())
}

impl Guards<'_> {
    fn check_unfrozen(self) -> Result<()> {
        self.freeze.map_or(Ok(()), |freeze| Err(freeze.refusal()))
    }

    fn check_unfrozen_for(self, body: &LockBody) -> Result<()> {
        if body.is_plan() && self.freeze.is_some_and(|freeze| freeze.allow_plans) {
            Ok(())
        } else {
            self.check_unfrozen()
        }
    }

    fn check_unprotected_or_admin(self, applicant: Applicant, deed: &str) -> Result<()> {
        if self.is_protected && applicant.role < Role::Admin {
            return Err(Error::new(
                Code::Protected,
                format!("{} is protected, so only an admin may {deed}.", applicant.target),
            ));
        }
        Ok(())
    }

    fn check_unlocked(self, advice: &str) -> Result<()> {
        self.lock.map_or(Ok(()), |lock| Err(lock.refusal(Code::Locked, advice)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lock(holder: &str, operation: &str) -> Lock {
        let now = chrono::Utc::now();
        let body = json!({ "ID": "held", "Operation": operation });
        serde_json::from_value(
            json!({ "id": 1, "body": body, "principal": holder, "acquired_at": now, "seen_at": now }),
        )
        .unwrap()
    }

    #[test]
    fn each_intent_meets_each_guard_as_documented() {
        let actor = Actor::system();
        let applicant = Applicant { actor: &actor, role: Role::Admin, target: &"p/w".parse().unwrap() };
        let own_apply = lock(&actor.principal, "OperationTypeApply");
        let foreign_apply = lock("other", "OperationTypeApply");
        let foreign_plan = lock("other", "OperationTypePlan");
        let freeze = Freeze { reason: "why".into(), by: "admin".into(), at: chrono::Utc::now(), allow_plans: false };
        let free = Guards::default();
        let frozen = Guards { freeze: Some(&freeze), ..free };
        let situations = [
            free,
            Guards { require_lock: true, ..free },
            frozen,
            Guards { lock: Some(&foreign_plan), ..free },
            Guards { lock: Some(&foreign_apply), ..frozen },
            Guards { lock: Some(&own_apply), ..frozen },
        ];
        let body = &own_apply.body;
        for (intent, expected) in [
            (Intent::Lock { body, can_wait: false, pass: None }, "ok ok frozen locked locked held"),
            (Intent::Lock { body, can_wait: true, pass: None }, "ok ok frozen locked frozen held"),
            (Intent::Write { lock_id: Some("held") }, "lock_gone lock_gone lock_gone locked locked ok"),
            (Intent::Write { lock_id: None }, "ok lock_required frozen locked locked locked"),
            (Intent::Push, "ok ok frozen locked locked locked"),
            (Intent::Repair, "ok ok ok displaced locked locked"),
            (Intent::Rename, "ok ok ok locked locked locked"),
            (Intent::Delete, "ok ok frozen locked frozen frozen"),
            (Intent::Purge, "ok ok frozen locked frozen frozen"),
            (Intent::Prune, "ok ok frozen ok frozen frozen"),
        ] {
            let answers = situations.map(|guards| match admit(intent, applicant, guards) {
                Ok(Admission::Clear) => "ok".to_owned(),
                Ok(Admission::AlreadyHeld) => "held".to_owned(),
                Ok(Admission::OnceLockEnds(ending)) => ending.to_string(),
                Err(error) => error.code.to_string(),
            });
            assert_eq!(answers.join(" "), expected);
        }
    }

    #[test]
    fn a_protection_stops_all_but_plans_passes_and_admins() {
        let actor = Actor::system();
        let target = &"p/w".parse().unwrap();
        let [apply, plan] = ["OperationTypeApply", "OperationTypePlan"].map(|it| lock(&actor.principal, it));
        let void = Error::new(Code::PlanNotApproved, "stale");
        let freeze = Freeze { reason: "why".into(), by: "admin".into(), at: chrono::Utc::now(), allow_plans: true };
        let protected = Guards { is_protected: true, ..Guards::default() };
        let situations = [
            (Role::Writer, protected),
            (Role::Admin, protected),
            (Role::Writer, Guards { lock: Some(&plan), ..protected }),
            (Role::Writer, Guards { lock: Some(&apply), ..protected }),
            (Role::Writer, Guards { freeze: Some(&freeze), ..Guards::default() }),
        ];
        let locking = |body, pass| Intent::Lock { body, can_wait: false, pass };
        for (intent, expected) in [
            (locking(&apply.body, None), "protected protected protected ok frozen"),
            (locking(&apply.body, Some(Ok(()))), "ok ok ok ok frozen"),
            (
                locking(&apply.body, Some(Err(&void))),
                "plan_not_approved plan_not_approved plan_not_approved ok plan_not_approved",
            ),
            (locking(&plan.body, None), "ok ok ok ok ok"),
            (Intent::Write { lock_id: None }, "protected protected locked locked frozen"),
            (Intent::Push, "protected ok protected protected frozen"),
            (Intent::Delete, "protected ok protected protected frozen"),
        ] {
            let answer = |(role, guards)| admit(intent, Applicant { actor: &actor, role, target }, guards);
            let answers =
                situations.map(answer).map(|it| it.map_or_else(|error| error.code.to_string(), |_| "ok".into()));
            assert_eq!(answers.join(" "), expected);
        }
    }
}
