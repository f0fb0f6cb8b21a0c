//! Whether a write is stored. The rules are numbered as in docs/protocol.md.

use super::{
    Sha256,
    admission::{Applicant, Guards, Intent, admit},
    error::{Code, Error},
    text::excerpt,
    version::{Head, Origin},
};

/// Above this, a serial must stay near the head's, so that no one write can use up the range.
const FREE_SERIALS: i64 = 1 << 53;
const MAX_STEP_ABOVE_FREE: i64 = 1000;

pub struct Attempt<'a> {
    pub applicant: Applicant<'a>,
    pub lock_id: Option<&'a str>,
    pub serial: i64,
    pub lineage: &'a str,
    pub sha256: Sha256,
    /// The request itself says that it puts another state in the head's place.
    pub is_forced: bool,
}

/// What the writing principal last saw of the workspace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visit {
    pub read_version: i64,
    pub refused_since_read: bool,
}

pub struct Situation<'a> {
    pub head: Option<&'a Head>,
    pub guards: Guards<'a>,
    pub visit: Visit,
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
    // Rule 1: the state is valid. The parser has checked the rest.
    if let Err(error) = check_serial_leaves_room(attempt.serial, situation.head) {
        return Verdict::Invalid(error);
    }
    // Rule 2: a repeat succeeds.
    if is_retry(attempt, situation) {
        return Verdict::Retry;
    }
    match check_may_follow(attempt, situation) {
        Ok(()) => Verdict::Store,
        Err(refusal) => Verdict::Refuse(refusal),
    }
}

fn check_may_follow(attempt: &Attempt, situation: &Situation) -> Result<(), Error> {
    // Rule 3: the lock, or the lack of one, permits it.
    admit(Intent::Write { lock_id: attempt.lock_id }, attempt.applicant, situation.guards)?;
    check_has_read_since_refusal(attempt, situation)?;

    let replacing = attempt.is_forced || situation.guards.lock.is_some_and(|lock| lock.body.replaces_state());
    check_succession(attempt.serial, attempt.lineage, situation.head, replacing)
}

/// Whether a state may follow the head. `replacing` is a push or a migration, not an apply.
pub fn check_succession(serial: i64, lineage: &str, head: Option<&Head>, replacing: bool) -> Result<(), Error> {
    match head {
        // Rule 4: there is nothing to overwrite.
        None => Ok(()),
        // Rule 5: it is a later state. A failed request uses up a serial, so gaps are normal.
        Some(head) if lineage == head.lineage && serial > head.serial => Ok(()),
        // Rule 6: nothing is lost with an empty state.
        Some(head) if head.is_empty && replacing => Ok(()),
        // Rule 7: all else is a conflict.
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
        && head.principal == attempt.applicant.actor.principal
        && head.lock_id.as_deref() == attempt.lock_id
}

fn is_retry(attempt: &Attempt, situation: &Situation) -> bool {
    situation.head.is_some_and(|head| {
        // An unlocked client that has read these bytes is echoing a rival's state, and its own work is not in them.
        let echo = attempt.lock_id.is_none() && situation.visit.read_version >= head.stored.version;
        head.stored.sha256 == attempt.sha256 && wrote(attempt, head) && !echo
    })
}

/// A refused client that holds no lock raises its serial and sends again, which would pass rule 5 and erase a rival's
/// write.
fn check_has_read_since_refusal(attempt: &Attempt, situation: &Situation) -> Result<(), Error> {
    let follows_own_write = situation.head.is_some_and(|head| wrote(attempt, head));
    if attempt.lock_id.is_none() && situation.visit.refused_since_read && !follows_own_write {
        let detail =
            "An earlier write of yours was refused and you have not read the state since. Plan again, with a lock.";
        return Err(Error::new(Code::StaleWriter, detail));
    }
    Ok(())
}

fn conflict(serial: i64, lineage: &str, head: &Head) -> Error {
    if lineage != head.lineage {
        let sent = excerpt(lineage, 80);
        let stored = excerpt(&head.lineage, 80);
        let detail = format!(
            "Lineage \"{sent}\" is not the stored \"{stored}\": this is another state. Check the address. \
             If it is right, two first runs may each have made a state, and an admin can merge the refused one."
        );
        return Error::new(Code::LineageConflict, detail);
    }
    let detail = format!(
        "Serial {} is not above the stored serial {}, written by {}. Plan again from the stored state.",
        serial, head.serial, head.principal
    );
    Error::new(Code::SerialConflict, detail)
}
