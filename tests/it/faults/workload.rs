//! Clients that lock, read, write, unlock and roll back, and record what they are told.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::task::JoinSet;

use super::{
    dice::Dice,
    history::{Call, History, Operation, Outcome, Version, serial},
    rig::Rig,
};
use crate::support::{
    ADMIN_TOKEN, Caller, Reply,
    states::{lock_body, state},
};

const CLIENTS: usize = 16;
const WORKSPACES: usize = 12;

#[derive(Default)]
struct Record {
    clock: AtomicU64,
    operations: Mutex<Vec<(String, Operation)>>,
    over: AtomicBool,
}

pub struct Workload {
    record: Arc<Record>,
    clients: JoinSet<()>,
}

impl Workload {
    pub async fn start(rig: &Rig, dice: &mut Dice) -> Self {
        let (record, mut clients, admin) = (Arc::new(Record::default()), JoinSet::new(), rig.admin());
        for number in 0..CLIENTS {
            let name = format!("client{number}");
            let token = json!({ "name": name, "role": "writer" });
            let issued = admin.call("POST", "/api/v1/projects/acme/tokens", token).await.expect(201).json();
            let client = Client {
                name,
                caller: admin.with_token(issued["token"].as_str().unwrap()),
                urls: rig.urls.clone(),
                record: record.clone(),
                dice: dice.fork(),
                workspace: String::new(),
                keepsakes: BTreeMap::new(),
            };
            clients.spawn(client.work());
        }
        Self { record, clients }
    }

    /// The number of operations so far. Fails if a client has.
    pub fn progress(&mut self) -> usize {
        self.clients.try_join_next().transpose().expect("a client failed");
        self.record.operations.lock().unwrap().len()
    }

    /// Lets each client end its run, and then reads everything back through a server with an empty cache.
    pub async fn finish(self, rig: &mut Rig) -> BTreeMap<String, History> {
        self.record.over.store(true, SeqCst);
        self.clients.join_all().await;
        let mut histories = BTreeMap::<_, History>::new();
        for (workspace, operation) in self.record.operations.lock().unwrap().drain(..) {
            histories.entry(workspace).or_default().operations.push(operation);
        }

        rig.kill_and_restart(0).await;
        let (admin, mut database) = (&rig.admin(), rig.postgres.database().connect().await);
        for (workspace, history) in &mut histories {
            let reasons = "SELECT reason FROM versions JOIN workspaces w ON w.id = workspace_id
                           WHERE w.name = $1 ORDER BY version";
            let reasons: Vec<Option<String>> =
                sqlx::query_scalar(reasons).bind(workspace).fetch_all(&mut database).await.unwrap();
            let versions = reasons.into_iter().zip(1..).map(|(reason, number): (_, usize)| async move {
                let state = admin.look(&format!("{workspace}/versions/{number}/state")).await.expect(200).text();
                Version { state, reason }
            });
            history.versions = stream::iter(versions).buffered(4).collect().await;

            let audit = "SELECT action, coalesce(details->>'version', details->>'lock_id') FROM audit
                         WHERE workspace = $1 AND refusal IS NULL AND action NOT IN ('state.read', 'version.state')";
            history.audit = sqlx::query_as(audit).bind(workspace).fetch_all(&mut database).await.unwrap();
        }
        histories
    }
}

struct Client {
    name: String,
    caller: Caller,
    urls: Arc<Mutex<[String; 2]>>,
    record: Arc<Record>,
    dice: Dice,
    workspace: String,
    /// For each workspace, a state that this client once wrote, to roll back to.
    keepsakes: BTreeMap<String, String>,
}

impl Client {
    async fn work(mut self) {
        while !self.record.over.load(SeqCst) {
            self.workspace = format!("w{}", self.dice.below(WORKSPACES));
            match self.dice.below(40) {
                0 => self.roll_back().await,
                1 => drop(self.write(&self.unique(), None).await),
                2..8 => self.apply().await,
                _ => drop(self.read().await),
            }
        }
    }

    fn tick(&self) -> u64 {
        self.record.clock.fetch_add(1, SeqCst)
    }

    fn unique(&self) -> String {
        format!("{}-{}", self.name, self.tick())
    }

    fn note(&self, start: u64, call: Call) {
        let operation = Operation { start, end: self.tick(), call };
        self.record.operations.lock().unwrap().push((self.workspace.clone(), operation));
    }

    /// One try at either server. `None` if the connection broke, or on a 503.
    async fn try_once(&mut self, caller: &Caller, method: &str, path: &str, body: &str) -> Option<Reply> {
        let url = self.urls.lock().unwrap()[self.dice.below(2)].clone();
        let request = caller.via(&url).request(method, path).header("content-type", "application/json");
        let response = request.body(body.to_owned()).send().await.ok()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Some(Reply { status, headers, body: response.bytes().await.ok()? }).filter(|_| status != 503)
    }

    /// Repeats a request until it is answered. True for 200, false for one of `refusals`.
    async fn ask(&mut self, method: &str, query: &str, body: &str, refusals: &[u16]) -> (bool, String) {
        let (path, caller) = (format!("/state/acme/{}{query}", self.workspace), self.caller.clone());
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            match self.try_once(&caller, method, &path, body).await {
                Some(reply) if refusals.contains(&reply.status) => return (false, reply.text()),
                Some(reply) => return (true, reply.expect(200).text()),
                None => assert!(Instant::now() < deadline, "{method} {path} is never answered"),
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn read(&mut self) -> Option<String> {
        let start = self.tick();
        let (found, body) = self.ask("GET", "", "", &[404]).await;
        let state = found.then_some(body);
        self.note(start, Call::Read { state: state.clone() });
        state
    }

    async fn write(&mut self, lock: &str, parent: Option<String>) -> String {
        // A first serial that is high enough for only the lock to stop a stranger's write.
        let state = state(parent.as_deref().map_or(1_000_000 * (self.tick() + 1), serial) + 1, &self.unique());
        let start = self.tick();
        let (stored, _) = self.ask("POST", &format!("?ID={lock}"), &state, &[409, 423]).await;
        self.note(start, Call::Write { lock: lock.to_owned(), parent, state: state.clone(), stored });
        state
    }

    async fn apply(&mut self) {
        let id = self.unique();
        let (body, start) = (lock_body(&id, "OperationTypeApply").to_string(), self.tick());
        let (granted, _) = self.ask("LOCK", "", &body, &[423]).await;
        self.note(start, Call::Lock { id: id.clone(), granted });
        if !granted {
            return;
        }
        let mut state = self.read().await;
        for _ in 0..=self.dice.below(2) {
            state = Some(self.write(&id, state).await);
        }
        self.keepsakes.entry(self.workspace.clone()).or_insert(state.unwrap());
        let start = self.tick();
        self.ask("UNLOCK", "", &body, &[]).await;
        self.note(start, Call::Unlock { id });
    }

    /// Sent once: unlike the clients' requests, a rollback is not safe to repeat.
    async fn roll_back(&mut self) {
        let kept = self.keepsakes.remove_entry(&self.workspace).or_else(|| self.keepsakes.pop_first());
        let Some((workspace, source)) = kept else { return };
        self.workspace = workspace;
        let (reason, admin) = (self.unique(), self.caller.with_token(ADMIN_TOKEN));
        let path = format!("/api/v1/projects/acme/workspaces/{}/rollback", self.workspace);
        let (body, start) = (json!({ "serial": serial(&source), "reason": reason }).to_string(), self.tick());
        let outcome = match self.try_once(&admin, "POST", &path, &body).await {
            None => Outcome::Unknown,
            Some(reply) if reply.status == 423 => Outcome::Refused,
            Some(reply) => Outcome::Done { version: reply.expect(200).json()["version"].as_u64().unwrap() as usize },
        };
        self.note(start, Call::Rollback { reason, source, outcome });
    }
}
