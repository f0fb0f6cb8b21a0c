//! Credentials that are revoked while they are in use, and runs that try the gate.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Client, Credential, PROJECT, runs::Run};
use crate::{
    faults::history::{Call, Pass},
    support::plans,
};

const GUESTS: usize = 4;

struct Guest {
    credential: Credential,
    /// Of its token or its grant.
    path: String,
}

impl Client {
    /// A writer and approver: with a token, or with a JWT that has a grant of its own.
    async fn invite_guest(&mut self) -> Guest {
        let (admin, name) = (self.common.admin.clone(), self.unique());
        let (kind, mut body) = match self.dice.below(2) {
            0 => ("tokens", json!({ "name": name })),
            _ => ("grants", json!({ "issuer": "ci", "claims": { "sub": name } })),
        };
        (body["role"], body["approver"]) = ("writer".into(), true.into());
        let made = self.ask(&admin, ("POST", &format!("{PROJECT}/{kind}"), &body.to_string()), &[]).await.json();
        let secret =
            made["token"].as_str().map_or_else(|| self.common.issuer.token(json!({ "sub": name })), str::to_owned);
        let credential = Credential { number: self.tick(), caller: admin.caller.with_token(&secret) };
        let mut guests = self.common.record.guests.lock().unwrap();
        guests.push_front(credential.clone());
        guests.truncate(GUESTS);
        Guest { credential, path: format!("{PROJECT}/{kind}/{}", made["id"].as_str().unwrap()) }
    }

    async fn revoke(&mut self, guest: &Guest) {
        let (admin, start) = (self.common.admin.clone(), self.tick());
        self.ask(&admin, ("DELETE", &guest.path, ""), &[404]).await;
        self.note(&admin, start, Call::Revoke { credential: guest.credential.number });
    }

    pub(super) async fn read_as_guest(&mut self) {
        let guest = self.common.record.guests.lock().unwrap().get(self.dice.below(GUESTS)).cloned();
        if let Some(guest) = guest {
            self.read(&guest).await;
        }
    }

    /// A guest's run, which goes on although its credential is revoked before its lock, its write or its unlock.
    pub(super) async fn apply_until_revoked(&mut self) {
        let (guest, moment) = (self.invite_guest().await, self.dice.below(3));
        let run = Run::of(&guest.credential);
        // So that both servers are likely to know it.
        for _ in 0..3 {
            self.read_in(&run).await;
        }
        if moment == 0 {
            self.revoke(&guest).await;
        }
        if !self.lock(&run).await {
            return;
        }
        let state = self.read_in(&run).await;
        if moment == 1 {
            self.revoke(&guest).await;
        }
        self.write(&run, state).await;
        if moment == 2 {
            self.revoke(&guest).await;
        }
        if !self.unlock(&run).await {
            self.force_unlock(&run).await;
        }
    }

    pub(super) async fn apply_through_gate(&mut self) {
        let (own, admin, session) = (self.own.clone(), self.common.admin.clone(), Uuid::new_v4());
        let in_session = |credential, pass| Run { pass, query: format!("?session={session}"), ..Run::of(credential) };
        match self.dice.below(8) {
            0 => drop(self.apply().await),
            1 => {
                let body = json!({ "session": session, "reason": "an emergency" }).to_string();
                self.ask(&admin, ("POST", &self.rest("/overrides"), &body), &[]).await;
                self.apply_as(&in_session(&admin, Some(Pass::Override))).await;
            }
            way => {
                let plan = plans::plan(vec![plans::change(&format!("terraform_data.{}", self.name), &["create"])]);
                let Some(id) = self.store_plan(&plan).await else { return };
                let guest = if way == 2 { Some(self.invite_guest().await) } else { None };
                if way != 3 {
                    self.approve(guest.as_ref().map_or(&admin, |guest| &guest.credential), &id).await;
                }
                let verify = self.rest(&format!("/plans/{id}/verify?session={session}"));
                self.ask(&own, ("POST", &verify, &plan.to_string()), &[404, 409]).await;
                if let Some(guest) = guest {
                    self.revoke(&guest).await;
                }
                // The second run finds the plan used up, unless the first was kept out.
                for _ in 0..=usize::from(way == 4) {
                    self.apply_as(&in_session(&own, Some(Pass::Plan(id.clone())))).await;
                }
            }
        }
    }

    /// None if the state has changed meanwhile.
    async fn store_plan(&mut self, plan: &Value) -> Option<String> {
        let own = self.own.clone();
        let base = self.ask(&own, ("GET", &self.rest(""), ""), &[]).await.json()["version"].as_i64().unwrap_or(0);
        let (body, start) = (plans::upload(base, plan).to_string(), self.tick());
        let stored = self.ask(&own, ("POST", &self.rest("/plans"), &body), &[409]).await;
        let id = stored.json()["id"].as_str().filter(|_| stored.status == 201)?.to_owned();
        self.note(&own, start, Call::Plan { id: id.clone(), base: base as usize });
        Some(id)
    }

    /// Recorded even if it is refused: a try whose answer was lost may have counted.
    async fn approve(&mut self, approver: &Credential, plan: &str) {
        let start = self.tick();
        self.ask(approver, ("POST", &self.rest(&format!("/plans/{plan}/approve")), "{}"), &[409]).await;
        self.note(approver, start, Call::Approve { plan: plan.to_owned() });
    }
}
