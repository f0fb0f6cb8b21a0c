//! Whether a workspace's lock, freeze or settings stop an operation. Nothing else decides that.
//!
//! A fast path may skip [`admit`] only where none of the [`Guards`] could be in the way.

use super::{
    actor::Actor,
    error::{Code, Error, Result},
    freeze::Freeze,
    lock::{Ending, Lock},
    lock_body::LockBody,
    names::Target,
    role::Role,
};

/// What a caller is about to do.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    /// Take the lock. A caller that `can_wait` joins the queue if someone else holds it.
    Lock {
        body: &'a LockBody,
        can_wait: bool,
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
        Intent::Lock { body, can_wait } => return admit_lock(body, can_wait, applicant, guards),
        Intent::Write { lock_id } => admit_write(lock_id, applicant.actor, guards)?,
        Intent::Push => {
            guards.check_unlocked("Wait for it to end.")?;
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

fn admit_lock(body: &LockBody, can_wait: bool, applicant: Applicant, guards: Guards) -> Result<Admission> {
    let Some(held) = guards.lock else {
        guards.check_unfrozen()?;
        return Ok(Admission::Clear);
    };
    if held.body.id != body.id || !held.is_owned_by(applicant.actor, applicant.role) {
        // Waiting is pointless where a freeze would refuse the lock afterwards.
        if can_wait {
            guards.check_unfrozen()?;
        }
        return Err(held.in_the_way(applicant.target));
    }
    if held.body.is_plan() == body.is_plan() {
        return Ok(Admission::AlreadyHeld);
    }
    // The same ID for another purpose. The lock is taken anew, or the caller might believe that a plan's lock
    // permits a write.
    guards.check_unfrozen()?;
    Ok(Admission::OnceLockEnds(Ending::Released))
}

fn admit_write(lock_id: Option<&str>, actor: &Actor, guards: Guards) -> Result<()> {
    if let Some(lock) = guards.lock {
        if lock_id != Some(&lock.body.id) || !lock.is_held_by(actor) {
            return Err(lock.refusal(Code::Locked, "Only its holder may write."));
        }
        if lock.body.is_plan() {
            return Err(lock.refusal(Code::PlanLock, "A plan's lock permits no write."));
        }
        // A run that holds the lock may finish, even in a freeze.
        return Ok(());
    }
    if let Some(id) = lock_id {
        let detail = format!("Lock {id} is no longer held, so another run may have changed the state.");
        return Err(Error::new(Code::LockGone, detail));
    }
    guards.check_unfrozen()?;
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
        let freeze = Freeze { reason: "why".into(), by: "admin".into(), at: chrono::Utc::now() };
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
            (Intent::Lock { body, can_wait: false }, "ok ok frozen locked locked held"),
            (Intent::Lock { body, can_wait: true }, "ok ok frozen locked frozen held"),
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
}
