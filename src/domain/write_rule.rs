//! Whether a write is stored. The rules are numbered as in docs/protocol.md.

use super::{
    Sha256,
    actor::Actor,
    error::{Code, Error},
    freeze::Freeze,
    lock::Lock,
    text::excerpt,
    version::{Head, Origin},
};

/// Above this, a serial must stay near the head's, so that no one write can use up the range.
const FREE_SERIALS: i64 = 1 << 53;
const MAX_STEP_ABOVE_FREE: i64 = 1000;

pub struct Attempt<'a> {
    pub actor: &'a Actor,
    pub lock_id: Option<&'a str>,
    pub serial: i64,
    pub lineage: &'a str,
    pub sha256: Sha256,
}

/// What the writing principal last saw of the workspace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visit {
    pub read_version: i64,
    pub refused_since_read: bool,
}

pub struct Situation<'a> {
    pub head: Option<&'a Head>,
    pub lock: Option<&'a Lock>,
    pub freeze: Option<&'a Freeze>,
    pub visit: Visit,
    pub require_lock: bool,
}

#[derive(Debug)]
pub enum Verdict {
    Store,
    /// Already stored: succeed and add nothing.
    Retry,
    /// Refuse, and keep the document: it may be the only record of what an apply created.
    Refuse(Error),
    Invalid(Error),
}

pub fn judge(attempt: &Attempt, situation: &Situation) -> Verdict {
    // 1. The rest of this rule is the parser's.
    if let Err(error) = check_serial_leaves_room(attempt.serial, situation.head) {
        return Verdict::Invalid(error);
    }
    // 2.
    if is_retry(attempt, situation) {
        return Verdict::Retry;
    }
    // 3.
    if let Err(error) = check_lock(attempt, situation) {
        return Verdict::Refuse(error);
    }
    let replacing = situation.lock.is_some_and(|lock| lock.body.replaces_state());
    check_succession(attempt.serial, attempt.lineage, situation.head, replacing)
        .map_or_else(Verdict::Refuse, |()| Verdict::Store)
}

/// Whether a state may follow the head. `replacing` is a push or a migration, not an apply.
pub fn check_succession(serial: i64, lineage: &str, head: Option<&Head>, replacing: bool) -> Result<(), Error> {
    match head {
        // 4.
        None => Ok(()),
        // 5. A failed request uses up a serial, so gaps are normal.
        Some(head) if lineage == head.lineage && serial > head.serial => Ok(()),
        // 6.
        Some(head) if head.is_empty && replacing => Ok(()),
        // 7.
        Some(head) => Err(conflict(serial, lineage, head)),
    }
}

pub fn check_serial_leaves_room(serial: i64, head: Option<&Head>) -> Result<(), Error> {
    if serial <= FREE_SERIALS || head.is_some_and(|head| (serial - head.serial).abs() <= MAX_STEP_ABOVE_FREE) {
        return Ok(());
    }
    Err(Error::new(
        Code::InvalidState,
        format!(
            "The serial {serial} is too large: above 2^53 it must be within {MAX_STEP_ABOVE_FREE} of the stored one."
        ),
    ))
}

fn wrote(attempt: &Attempt, head: &Head) -> bool {
    head.origin == Origin::Write
        && head.principal == attempt.actor.principal
        && head.lock_id.as_deref() == attempt.lock_id
}

fn is_retry(attempt: &Attempt, situation: &Situation) -> bool {
    situation.head.is_some_and(|head| {
        // An unlocked client that has read these bytes is echoing a rival's state, and its own work is not in them.
        let echo = attempt.lock_id.is_none() && situation.visit.read_version >= head.stored.version;
        head.stored.sha256 == attempt.sha256 && wrote(attempt, head) && !echo
    })
}

fn check_lock(attempt: &Attempt, situation: &Situation) -> Result<(), Error> {
    match (situation.lock, attempt.lock_id) {
        (Some(lock), id) if id != Some(&lock.body.id) || !lock.is_held_by(attempt.actor) => {
            Err(lock.refusal(Code::Locked, "Only its holder may write."))
        }
        (Some(lock), _) if lock.body.is_plan() => Err(lock.refusal(Code::PlanLock, "A plan's lock permits no write.")),
        (Some(_), _) => Ok(()),
        (None, Some(id)) => Err(Error::new(
            Code::LockGone,
            format!("Lock {id} is no longer held, so another run may have changed the state."),
        )),
        (None, None) if let Some(freeze) = situation.freeze => Err(freeze.refusal()),
        (None, None) if situation.require_lock => Err(Error::new(
            Code::LockRequired,
            "This project requires a lock: set lock_address and unlock_address, and do not pass -lock=false.",
        )),
        // A refused client raises its serial and sends again, which would pass rule 5 and erase a rival's write.
        (None, None)
            if situation.visit.refused_since_read && !situation.head.is_some_and(|head| wrote(attempt, head)) =>
        {
            Err(Error::new(
                Code::StaleWriter,
                "An earlier write of yours was refused and you have not read the state since. Plan again, with a lock.",
            ))
        }
        (None, None) => Ok(()),
    }
}

fn conflict(serial: i64, lineage: &str, head: &Head) -> Error {
    if lineage != head.lineage {
        let (sent, stored) = (excerpt(lineage, 80), excerpt(&head.lineage, 80));
        let detail = format!(
            "Lineage \"{sent}\" is not the stored \"{stored}\": this is another state. Check the address. \
             If it is right, two first runs may each have made a state, and an admin can promote the refused one."
        );
        return Error::new(Code::LineageConflict, detail);
    }
    let detail = format!(
        "Serial {} is not above the stored serial {}, written by {}. Plan again from the stored state.",
        serial, head.serial, head.principal
    );
    Error::new(Code::SerialConflict, detail)
}
