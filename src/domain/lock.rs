//! Locks as the server holds them, and the checks on what a client sends for one.

use std::time::Duration;

use chrono::{DateTime, Datelike, SecondsFormat, Timelike, Utc};
use serde::Deserialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{
    actor::{Actor, Ci, with_name},
    error::{Code, Error, Result},
    lock_body::LockBody,
    names::Target,
    role::Role,
    text::{check_line, moment, rough_duration, shell_word},
    word_enum,
};

pub const MAX_WAIT_SECONDS: u64 = 50;
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
/// Longer than a restart of the server or a failover, during which no heartbeat arrives.
pub const SILENT_AFTER: Duration = Duration::from_secs(45);

/// A `cloud` or `remote` block repeats a request whose answer is lost for over six minutes.
const REPEATS_END_AFTER: Duration = Duration::from_mins(10);

word_enum! {
    /// How a lock came to an end. A plan's lock that holds up no one is `waived` from the start.
    pub enum Ending { Released, Forced, Expired, Displaced, Waived }
}

word_enum! {
    /// `unknown` for a run that sends no heartbeats.
    pub enum Liveness { Alive, Silent, Unknown }
}

pub struct LockRequest {
    pub body: LockBody,
    pub wait: Duration,
    /// The `exec` that will send heartbeats.
    pub session: Option<Uuid>,
}

/// A run in a lock's queue.
pub struct Waiter {
    pub body: LockBody,
    pub principal: String,
}

impl Waiter {
    /// Shaped as a held lock, which clients show and wait for.
    pub fn refusal(self) -> Error {
        let info = format!("the lock is passing to {}, which is first in the queue", self.principal);
        let created = Some(self.body.created).filter(|it| !it.is_empty()).unwrap_or_else(|| moment(Utc::now()));
        let error = Error::new(Code::Locked, format!("Wait your turn, with ?wait=SECONDS: {info}."));
        error.held_by(LockBody { info, created, ..self.body })
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Lock {
    /// The server's own number for it: a client may use one `ID` twice.
    #[serde(rename = "id")]
    pub key: i64,
    pub body: LockBody,
    pub principal: String,
    pub principal_name: Option<String>,
    pub ci: Option<Ci>,
    pub acquired_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub ending: Option<Ending>,
    pub heartbeat_at: Option<DateTime<Utc>>,
    /// The version that was current when it was taken; 0 for none.
    pub base_version: Option<i64>,
    /// The plan that its run applies.
    pub plan_id: Option<Uuid>,
    /// Why an admin took it on a protected workspace without a plan.
    pub override_reason: Option<String>,
    /// When this was read, by the database's clock, which all replicas share.
    pub seen_at: DateTime<Utc>,
}

fn invalid(detail: impl Into<String>) -> Error {
    Error::new(Code::InvalidLock, detail)
}

pub fn check_lock_id(id: &str) -> Result<()> {
    if id.trim().is_empty() {
        return Err(invalid("The lock's ID is missing or empty."));
    }
    check_line(Code::InvalidLock, "The lock's ID", id, 256)
}

impl LockBody {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let fields: Map<String, Value> = serde_json::from_slice(bytes).map_err(|error| {
            invalid(format!("The lock body must be a JSON object with an ID (fault at column {}).", error.column()))
        })?;
        let field = |name: &str| match fields.get(name) {
            None | Some(Value::Null) => Ok(String::new()),
            Some(Value::String(text)) => {
                check_line(Code::InvalidLock, &format!("The lock's {name}"), text, 1024).map(|()| text.clone())
            }
            Some(_) => Err(invalid(format!("The lock's {name} must be a string."))),
        };
        let body = Self {
            id: field("ID")?,
            operation: field("Operation")?,
            info: field("Info")?,
            who: field("Who")?,
            version: field("Version")?,
            created: client_time(field("Created")?)?,
            path: field("Path")?,
        };
        check_lock_id(&body.id)?;
        Ok(body)
    }
}

/// A time that Go can decode. One that it cannot would hide the holder from everyone who meets the lock.
fn client_time(text: String) -> Result<String> {
    if text.is_empty() {
        return Ok(text);
    }
    let time = DateTime::parse_from_rfc3339(&text)
        .map(|time| time.to_utc())
        .ok()
        .filter(|time| (1..=9999).contains(&time.year()) && time.nanosecond() < 1_000_000_000)
        .ok_or_else(|| invalid("The lock's Created must be an RFC 3339 time, like 2026-01-31T09:30:00Z."))?;
    let as_go_writes_it = text.ends_with('Z') && text.contains('T');
    Ok(if as_go_writes_it { text } else { time.to_rfc3339_opts(SecondsFormat::AutoSi, true) })
}

impl Lock {
    pub fn age(&self) -> chrono::Duration {
        self.seen_at - self.acquired_at
    }

    pub fn is_older_than(&self, span: Duration) -> bool {
        self.age().to_std().is_ok_and(|age| age >= span)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= self.seen_at)
    }

    /// Whether a write by its holder that names no lock comes from the run that took it. A run goes on writing when
    /// its lock is taken away.
    pub fn may_still_be_written_under(&self) -> bool {
        self.ending != Some(Ending::Released)
    }

    /// Whether an unlock by its holder that names no lock means this one, perhaps as a repeat.
    pub fn may_still_be_released(&self) -> bool {
        self.may_still_be_written_under() || self.ended_at.is_some_and(|end| self.seen_at < end + REPEATS_END_AFTER)
    }

    pub fn ci_run(&self) -> Option<&str> {
        self.ci.as_ref()?.run.as_deref()
    }

    /// Jobs of one pipeline share a principal, so the CI run is part of who holds a lock.
    pub fn is_held_by(&self, actor: &Actor) -> bool {
        self.principal == actor.principal && self.ci_run() == actor.ci_run()
    }

    /// Jobs of one CI run can have different roles, and a planner does not own its sibling's apply.
    pub fn is_owned_by(&self, actor: &Actor, role: Role) -> bool {
        self.is_held_by(actor) && (self.body.is_plan() || role >= Role::Writer)
    }

    /// The one check that every end of a lock passes.
    pub fn check_may_end(&self, ending: Ending, actor: &Actor, role: Role) -> Result<()> {
        let may = match ending {
            Ending::Released | Ending::Waived => self.is_owned_by(actor, role),
            Ending::Forced => self.is_owned_by(actor, role) || role == Role::Admin,
            Ending::Displaced => self.body.is_plan() && role == Role::Admin,
            Ending::Expired => self.has_expired(),
        };
        if may { Ok(()) } else { Err(self.refusal(Code::NotLockHolder, "Only its holder or an admin may release it.")) }
    }

    pub fn liveness(&self) -> Liveness {
        match self.heartbeat_at {
            None => Liveness::Unknown,
            Some(at) if at + SILENT_AFTER < self.seen_at => Liveness::Silent,
            Some(_) => Liveness::Alive,
        }
    }

    /// What the server has verified about the holder, unlike `Who`.
    pub fn summary(&self) -> String {
        let run = self.ci_run().map(|run| format!(" (CI run {run})")).unwrap_or_default();
        let silence = match (self.liveness(), self.heartbeat_at) {
            (Liveness::Silent, Some(at)) => format!(", with no heartbeat for {}", rough_duration(self.seen_at - at)),
            _ => String::new(),
        };
        let holder = with_name(&self.principal, &self.principal_name);
        format!("held by {holder}{run} for {}{silence}", rough_duration(self.age()))
    }

    /// A refusal that shows this lock to the caller.
    pub fn refusal(&self, code: Code, advice: &str) -> Error {
        let mut body = self.body.clone();
        body.info = match body.info.as_str() {
            "" => self.summary(),
            note => format!("{}; its note: {note}", self.summary()),
        };
        if body.created.is_empty() {
            body.created = self.acquired_at.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        }
        Error::new(code, format!("Lock {} is {}. {advice}", body.id, self.summary())).held_by(body)
    }

    /// For a run that needs the lock. The advice is in `Info` too, which is all that clients show. Their own
    /// advice is `force-unlock`, with which Terraform sends no ID, and so frees whichever lock is held by then.
    pub fn in_the_way(&self, target: &Target) -> Error {
        let target = shell_word(&target.to_string());
        let id = shell_word(&self.body.id);
        let advice = format!(
            "Wait for it. If its run is dead, run `statehouse unlock --id={id} {target}`, \
             not `terraform force-unlock`, which ignores the ID."
        );
        let mut error = self.refusal(Code::Locked, &advice);
        if let Some(holder) = &mut error.holder {
            holder.info += &format!(". {advice}");
        }
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_real_clients_send() {
        let lock = LockBody::parse(include_bytes!("../../tests/samples/lock-terraform-1.15.5.json")).unwrap();
        assert_eq!(lock.id, "a8238e16-6fee-c1a3-bc35-961390ab60fa");
        assert_eq!(lock.created, "2026-12-25T05:10:53.739597219Z");
        assert!(!lock.is_plan() && !lock.is_bare());
        let forced = LockBody::parse(include_bytes!("../../tests/samples/force-unlock-opentofu-1.11.5.json"));
        assert!(forced.unwrap().is_bare());
    }

    #[test]
    fn times_are_served_in_a_form_that_go_decodes() {
        assert_eq!(client_time("2026-01-31 10:30:00+01:00".into()).unwrap(), "2026-01-31T09:30:00Z");
        for text in ["yesterday", "2016-12-31T23:59:60Z", "0000-01-01T00:00:00+05:00"] {
            assert!(client_time(text.into()).is_err(), "{text}");
        }
    }
}
