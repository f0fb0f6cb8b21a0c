//! What Terraform and OpenTofu do, through either protocol.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Client, Credential};
use crate::{
    faults::history::{Call, Pass, State, serial},
    support::{
        Reply,
        native::upload,
        states::{document, lock_body, resource},
    },
};

const DENIED: [u16; 2] = [401, 403];
const OBJECTS_EACH: usize = 4;

/// A run, from the moment at which it asks for its lock.
pub struct Run {
    pub id: String,
    pub credential: Credential,
    pub pass: Option<Pass>,
    /// The address below which it makes its requests, if it has a `cloud` block.
    pub cloud: Option<String>,
    /// For the `http` backend's lock.
    pub query: String,
}

impl Run {
    pub fn of(credential: &Credential) -> Self {
        let id = Uuid::new_v4().to_string();
        Self { id, credential: credential.clone(), pass: None, cloud: None, query: String::new() }
    }

    fn body(&self) -> String {
        lock_body(&self.id, "OperationTypeApply").to_string()
    }
}

impl Client {
    /// Records `call` unless the request was denied, and returns whether it succeeded.
    async fn step(
        &mut self,
        credential: &Credential,
        request: (&str, &str, &str),
        refusals: &[u16],
        call: impl FnOnce(&Self, &Reply) -> Call,
    ) -> Reply {
        let start = self.tick();
        let reply = self.ask(credential, request, &[refusals, &DENIED].concat()).await;
        self.note(credential, start, if DENIED.contains(&reply.status) { Call::Denied } else { call(self, &reply) });
        reply
    }

    fn address(&self, query: &str) -> String {
        format!("/state/acme/{}{query}", self.workspace)
    }

    fn state_in(&self, reply: &Reply) -> Option<State> {
        (reply.status == 200).then(|| self.shared(&reply.text()))
    }

    async fn read_at(&mut self, credential: &Credential, path: &str) -> Option<State> {
        let call = |client: &Self, reply: &Reply| Call::Read { state: client.state_in(reply) };
        let reply = self.step(credential, ("GET", path, ""), &[404], call).await;
        self.state_in(&reply)
    }

    pub(super) async fn read(&mut self, credential: &Credential) -> Option<State> {
        self.read_at(credential, &self.address("")).await
    }

    pub(super) async fn read_in(&mut self, run: &Run) -> Option<State> {
        let Some(cloud) = &run.cloud else { return self.read(&run.credential).await };
        let (start, path) = (self.tick(), format!("{cloud}/current-state-version"));
        let current = self.ask(&run.credential, ("GET", &path, ""), &[404]).await;
        if current.status == 404 {
            self.note(&run.credential, start, Call::Read { state: None });
            return None;
        }
        let url = current.json()["data"]["attributes"]["hosted-state-download-url"].as_str().unwrap().to_owned();
        self.read_at(&run.credential, &url[url.find("/api/").unwrap()..]).await
    }

    pub(super) async fn lock(&mut self, run: &Run) -> bool {
        let (method, path, body) = match &run.cloud {
            Some(cloud) => ("POST", format!("{cloud}/actions/lock"), String::new()),
            None => ("LOCK", self.address(&run.query), run.body()),
        };
        let call = |_: &Self, reply: &Reply| Call::Lock {
            id: run.id.clone(),
            pass: run.pass.clone(),
            granted: reply.status == 200,
        };
        self.step(&run.credential, (method, &path, &body), &[409, 422, 423], call).await.status == 200
    }

    pub(super) async fn unlock(&mut self, run: &Run) -> bool {
        let (method, path, body) = match &run.cloud {
            Some(cloud) => ("POST", format!("{cloud}/actions/unlock"), String::new()),
            None => ("UNLOCK", self.address(""), run.body()),
        };
        let call = |_: &Self, _: &Reply| Call::Unlock { id: run.id.clone(), forced: false };
        self.step(&run.credential, (method, &path, &body), &[], call).await.status == 200
    }

    pub(super) async fn force_unlock(&mut self, run: &Run) {
        let (admin, path) = (self.common.admin.clone(), self.address(""));
        let call = |_: &Self, _: &Reply| Call::Unlock { id: run.id.clone(), forced: true };
        self.step(&admin, ("UNLOCK", &path, &run.body()), &[], call).await;
    }

    /// `parent` under a higher serial, with a new value in the resource `name`. A first state has objects of its own.
    pub(super) fn edited(&self, parent: Option<&State>, serial: u64, name: &str) -> State {
        let object = |number| {
            let name = format!("{}_{number}", self.workspace);
            resource("box", &name, json!({ "id": name }))
        };
        let first = || document("main", 0, (0..OBJECTS_EACH).map(object).collect());
        let mut state: Value = parent.map_or_else(first, State::to_string).parse().unwrap();
        state["serial"] = serial.into();
        let resources = state["resources"].as_array_mut().unwrap();
        let attributes = json!({ "id": name, "input": self.unique(), "password": self.leaks.get(&self.workspace) });
        let own = resource("terraform_data", name, attributes);
        match resources.iter_mut().find(|it| it["name"] == name) {
            Some(earlier) => *earlier = own,
            None => resources.push(own),
        }
        self.shared(&state.to_string())
    }

    /// Returns the state that it sent, and the answer.
    pub(super) async fn write(&mut self, run: &Run, parent: Option<State>) -> (State, Reply) {
        let state = self.edited(parent.as_ref(), parent.as_deref().map_or(0, serial) + 1, &self.name);
        (state.clone(), self.send(run, parent, state).await)
    }

    async fn send(&mut self, run: &Run, parent: Option<State>, state: State) -> Reply {
        let (path, body) = match &run.cloud {
            Some(cloud) => (format!("{cloud}/state-versions"), upload(&state).to_string()),
            None if run.id.is_empty() => (self.address(""), state.to_string()),
            None => (self.address(&format!("?ID={}", run.id)), state.to_string()),
        };
        let call =
            |_: &Self, reply: &Reply| Call::Write { lock: run.id.clone(), parent, state, stored: reply.status < 300 };
        self.step(&run.credential, ("POST", &path, &body), &[409, 422, 423], call).await
    }

    /// With a serial that is high enough for only the lock or the protection to stop it.
    pub(super) async fn write_as_stranger(&mut self) {
        let mut run = Run::of(&self.own);
        if self.workspace.starts_with("protected") && self.dice.below(2) == 0 {
            run.id.clear();
        }
        self.send(&run, None, self.edited(None, 1_000_000 * self.tick(), &self.name)).await;
    }

    /// Returns the state that the run found. None if there was none, or the lock was refused.
    pub(super) async fn apply_as(&mut self, run: &Run) -> Option<State> {
        if !self.lock(run).await {
            return None;
        }
        let found = self.read_in(run).await;
        let mut state = found.clone();
        for _ in 0..=self.dice.below(2) {
            state = Some(self.write(run, state).await.0);
        }
        self.last_written.extend(state.map(|state| (self.workspace.clone(), state)));
        self.unlock(run).await;
        found
    }

    pub(super) fn any_run(&mut self) -> Run {
        let mut run = Run::of(&self.own);
        match self.dice.below(4) {
            0 => run.cloud = Some(format!("{}-{}", self.common.cloud_paths[&self.workspace], run.id.replace('-', ""))),
            1 => run.query = "?wait=10".into(),
            _ => {}
        }
        run
    }

    pub(super) async fn apply(&mut self) -> Option<State> {
        let run = self.any_run();
        self.apply_as(&run).await
    }
}
