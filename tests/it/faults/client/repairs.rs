//! What admins do to states and to their history.

use serde_json::{Value, json};

use super::{Client, Credential, PROJECT, runs::Run};
use crate::faults::history::{Call, Outcome, Repair, SECRET, objects, serial};

/// `pointer` leads to the new version's number in the answer.
fn outcome(answer: &Option<Result<Value, ()>>, pointer: &str) -> Outcome {
    match answer {
        Some(Ok(answer)) => Outcome::Done { version: answer.pointer(pointer).unwrap().as_u64().unwrap() as usize },
        Some(Err(())) => Outcome::Refused,
        None => Outcome::Unknown,
    }
}

impl Client {
    /// Sent once: unlike a run's requests, these are not safe to repeat. None if no answer came.
    async fn send_once(&mut self, credential: &Credential, path: &str, body: &str) -> Option<Result<Value, ()>> {
        let reply = self.try_once(credential, "POST", path, body).await?;
        assert!(matches!(reply.status, 200 | 201 | 404 | 409 | 423), "{path}: {} {}", reply.status, reply.text());
        Some(if reply.status < 300 { Ok(reply.json()) } else { Err(()) })
    }

    async fn repair(&mut self, below: &str, mut body: Value, kind: Repair) {
        let (reason, admin, start) = (self.unique(), self.common.admin.clone(), self.tick());
        body["reason"] = reason.clone().into();
        let answer = self.send_once(&admin, &self.rest(below), &body.to_string()).await;
        self.note(&admin, start, Call::Repair { reason, kind, outcome: outcome(&answer, "/version") });
    }

    pub(super) async fn roll_back(&mut self) {
        let Some(source) = self.last_written.remove(&self.workspace) else { return };
        self.repair("/rollback", json!({ "serial": serial(&source) }), Repair::Rollback { source }).await;
    }

    /// An edit of the current state, or of one that an apply has replaced, under a serial that hides that.
    pub(super) async fn push(&mut self) {
        let own = self.own.clone();
        let (parent, step) =
            if self.dice.below(2) == 0 { (self.read(&own).await, 1) } else { (self.apply().await, 50) };
        let Some(parent) = parent else { return };
        let state = self.edited(Some(&parent), serial(&parent) + step, "by_hand");
        let (reason, start) = (self.unique(), self.tick());
        let path = self.rest(&format!("/versions?refuse_stale=true&reason={reason}"));
        let outcome = outcome(&self.send_once(&own, &path, &state).await, "/version");
        self.note(&own, start, Call::Repair { reason, kind: Repair::Push { parent, state }, outcome });
    }

    pub(super) async fn lose_lock_and_merge(&mut self) {
        let run = Run::of(&self.own);
        if !self.lock(&run).await {
            return;
        }
        let base = self.read_in(&run).await;
        self.force_unlock(&run).await;
        let Some(base) = base else { return };
        // Time for others to change the state.
        tokio::time::sleep(self.dice.outage() / 4).await;
        let (refused, reply) = self.write(&run, Some(base.clone())).await;
        let text = reply.text();
        let Some((_, rest)) = text.split_once("kept as refused write ") else { return };
        let below = format!("/refused-writes/{}/merge", &rest[..36]);
        self.repair(&below, json!({}), Repair::Merge { base, refused }).await;
    }

    /// From this workspace to one of the `count` of its kind.
    pub(super) async fn move_object(&mut self, count: usize) {
        let (own, admin, source) = (self.own.clone(), self.common.admin.clone(), self.workspace.clone());
        let target = format!("moved{}", self.dice.below(count));
        self.workspace.clone_from(&target);
        if target == source || self.read(&own).await.is_none() {
            return;
        }
        self.workspace = source;
        let mut owned = self.read(&own).await.map(|state| objects(&state)).unwrap_or_default();
        if owned.is_empty() {
            return;
        }
        let (object, reason, start) = (owned.swap_remove(self.dice.below(owned.len())), self.unique(), self.tick());
        let body = json!({ "to": format!("acme/{target}"), "addresses": [object], "reason": reason });
        let answer = self.send_once(&admin, &self.rest("/move"), &body.to_string()).await;
        let side = |kind, pointer| Call::Repair { reason: reason.clone(), kind, outcome: outcome(&answer, pointer) };
        self.note(&admin, start, side(Repair::MoveOut { object: object.clone() }, "/source/version"));
        self.note_in(&target, &admin, start, side(Repair::MoveIn { object }, "/target/version"));
    }

    pub(super) async fn retain(&mut self) {
        let (admin, start) = (self.common.admin.clone(), self.tick());
        self.try_once(&admin, "POST", &format!("{PROJECT}/retention"), "{}").await.map(|reply| reply.expect(200));
        self.note(&admin, start, Call::Retain);
    }

    /// Applies code with a secret. The next time, it applies code without it, and redacts the latest versions.
    pub(super) async fn leak_or_redact(&mut self) {
        let Some(secret) = self.leaks.remove(&self.workspace) else {
            self.leaks.insert(self.workspace.clone(), format!("{SECRET}{:08x}", self.tick()));
            return drop(self.apply().await);
        };
        self.apply().await;
        let (admin, start) = (self.common.admin.clone(), self.tick());
        let head = self.ask(&admin, ("GET", &self.rest(""), ""), &[]).await.json()["version"].as_u64().unwrap_or(0);
        let versions = Vec::from_iter(head.saturating_sub(6).max(1)..head);
        let body = json!({ "secret": secret, "workspace": self.workspace, "versions": versions });
        let answer = self.send_once(&admin, &format!("{PROJECT}/secrets/redact"), &body.to_string()).await;
        let done = answer.and_then(Result::ok).map(|mut it| serde_json::from_value(it["versions"].take()).unwrap());
        self.note(&admin, start, Call::Redact { secret, versions: done.unwrap_or_default() });
    }
}
