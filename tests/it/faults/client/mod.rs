//! A client that does all that changes state or access, and records what it is told.

mod access;
mod repairs;
mod runs;

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use super::{
    dice::Dice,
    history::{Call, Operation, State},
    rig::Urls,
};
use crate::support::{Caller, Reply, issuer::Issuer};

/// Those that are rolled back, those whose objects move, and those that are protected.
pub const WORKSPACES: [(&str, usize); 3] = [("rolled", 7), ("moved", 5), ("protected", 2)];
const PROJECT: &str = "/api/v1/projects/acme";

/// What all clients share.
pub struct Common {
    pub urls: Urls,
    pub issuer: Arc<Issuer>,
    pub admin: Credential,
    /// `/api/v2/workspaces/ID`, by name.
    pub cloud_paths: BTreeMap<String, String>,
    pub record: Record,
}

#[derive(Default)]
pub struct Record {
    clock: AtomicU64,
    pub operations: Mutex<Vec<(String, Operation)>>,
    pub requests: AtomicUsize,
    /// One copy of each, however often it is read.
    states: Mutex<HashSet<State>>,
    /// The latest credentials that are made to be revoked. Any client may try them.
    guests: Mutex<VecDeque<Credential>>,
    pub is_over: AtomicBool,
}

#[derive(Clone)]
pub struct Credential {
    pub number: u64,
    pub caller: Caller,
}

pub struct Client {
    name: String,
    own: Credential,
    common: Arc<Common>,
    dice: Dice,
    workspace: String,
    /// For each workspace, the state that this client last wrote.
    last_written: BTreeMap<String, State>,
    /// For each workspace, the secret that this client has left in it.
    leaks: BTreeMap<String, String>,
}

impl Client {
    pub fn new(name: String, own: Credential, common: Arc<Common>, dice: Dice) -> Self {
        Self {
            name,
            own,
            common,
            dice,
            workspace: String::new(),
            last_written: BTreeMap::new(),
            leaks: BTreeMap::new(),
        }
    }

    pub async fn work(mut self) {
        while !self.common.record.is_over.load(SeqCst) {
            let (kind, count) = WORKSPACES[[0, 0, 0, 1, 1, 1, 2][self.dice.below(7)]];
            self.workspace = format!("{kind}{}", self.dice.below(count));
            let own = self.own.clone();
            match (self.dice.below(120), kind) {
                (0, _) => self.write_as_stranger().await,
                (1..4, _) => self.read_as_guest().await,
                (4..14, "protected") => self.apply_through_gate().await,
                (4..12, _) => drop(self.apply().await),
                (12, _) => self.push().await,
                (13, _) => self.lose_lock_and_merge().await,
                (14, "rolled") => self.roll_back().await,
                (14..17, "moved") => self.move_object(count).await,
                (15, "rolled") => self.apply_until_revoked().await,
                (17, _) if self.dice.below(4) == 0 => self.retain().await,
                (18, "rolled" | "moved") => self.leak_or_redact().await,
                // Soon after, so that few versions hold the secret.
                (19..25, _) if self.leaks.contains_key(&self.workspace) => self.leak_or_redact().await,
                _ => drop(self.read(&own).await),
            }
        }
    }

    fn tick(&self) -> u64 {
        self.common.record.clock.fetch_add(1, SeqCst) + 1
    }

    fn unique(&self) -> String {
        format!("{}-{}", self.name, self.tick())
    }

    fn shared(&self, text: &str) -> State {
        let mut states = self.common.record.states.lock().unwrap();
        states.get(text).cloned().unwrap_or_else(|| {
            let state = State::from(text);
            states.insert(state.clone());
            state
        })
    }

    fn note(&self, credential: &Credential, start: u64, call: Call) {
        self.note_in(&self.workspace, credential, start, call);
    }

    fn note_in(&self, workspace: &str, credential: &Credential, start: u64, call: Call) {
        let record = &self.common.record;
        record.requests.fetch_add(usize::from(call.kind().is_some()), SeqCst);
        let operation = Operation { start, end: self.tick(), credential: credential.number, call };
        record.operations.lock().unwrap().push((workspace.to_owned(), operation));
    }

    /// The path of something that belongs to the workspace, in the REST API.
    fn rest(&self, below: &str) -> String {
        format!("{PROJECT}/workspaces/{}{below}", self.workspace)
    }

    /// One try at either server. `None` if the connection broke, or on a 503.
    async fn try_once(&mut self, credential: &Credential, method: &str, path: &str, body: &str) -> Option<Reply> {
        let url = self.common.urls.get(self.dice.below(2));
        let request = credential.caller.via(&url).request(method, path).header("content-type", "application/json");
        let response = request.body(body.to_owned()).send().await.ok()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Some(Reply { status, headers, body: response.bytes().await.ok()? }).filter(|_| status != 503)
    }

    /// Repeats a request until it is answered, with success or one of `refusals`.
    async fn ask(&mut self, credential: &Credential, request: (&str, &str, &str), refusals: &[u16]) -> Reply {
        let ((method, path, body), deadline) = (request, Instant::now() + Duration::from_secs(120));
        loop {
            if let Some(reply) = self.try_once(credential, method, path, body).await {
                let is_expected = reply.status < 300 || refusals.contains(&reply.status);
                assert!(is_expected, "{method} {path}: {} {}", reply.status, reply.text());
                return reply;
            }
            assert!(Instant::now() < deadline, "{method} {path} is never answered");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
