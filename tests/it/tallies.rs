//! The inventory and the shared objects are exact, whichever of the changes have been counted yet.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use statehouse::service::ops::housekeeping::recount;

use crate::support::{Caller, Server, states::*};

const NAMES: [&str; 5] = ["acme/eu/a", "acme/eu/b", "acme/us", "other/a", "other/b"];

/// The client's version, and each object's type and ID.
type Held = (u8, BTreeSet<(u8, u8)>);

fn state_of((client, objects): &Held, serial: u64) -> String {
    let object = |(kind, id): &(u8, u8)| resource(&format!("kind{kind}"), &format!("n{id}"), json!({ "id": id }));
    document("main", serial, objects.iter().map(object).collect()).replace("1.11.5", &format!("1.{client}.0"))
}

async fn check(caller: &Caller, query: &str, visible: Vec<&Held>) {
    let (mut types, mut clients, mut owners) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (client, objects) in visible {
        *clients.entry(format!("1.{client}.0")).or_insert(0) += 1;
        for kind in BTreeSet::from_iter(objects.iter().map(|object| object.0)) {
            let [instances, workspaces] = types.entry(format!("kind{kind}")).or_insert([0, 0]);
            *instances += objects.iter().filter(|object| object.0 == kind).count();
            *workspaces += 1;
        }
        objects.iter().for_each(|object| *owners.entry(object).or_insert(0) += 1);
    }
    let inventory = caller.get(&format!("/api/v1/inventory{query}")).await.expect(200).json();
    let found = |list: &str, key: &str, counts: fn(&Value) -> Value| -> Value {
        inventory[list].as_array().unwrap().iter().map(|it| (it[key].as_str().unwrap(), counts(it))).collect()
    };
    assert_eq!(found("types", "type", |it| json!([it["instances"], it["workspaces"]])), json!(types), "{query}");
    assert_eq!(found("clients", "version", |it| it["workspaces"].clone()), json!(clients), "{query}");
    if query.is_empty() {
        let shared = caller.get("/api/v1/shared-objects").await.each("type");
        assert_eq!(shared.as_array().unwrap().len(), owners.values().filter(|count| **count > 1).count());
    }
}

#[tokio::test]
async fn counts_follow_writes_deletions_restores_and_purges() {
    let server = Server::start().await;
    server.create_project("other").await;
    let (admin, whole) = (&server.admin, server.caller("reader").await);
    let partial = server.caller_with("acme", json!({ "name": "eu", "role": "reader", "workspaces": "eu/*" })).await;
    let (mut live, mut deleted) = (BTreeMap::<&str, Held>::new(), BTreeMap::new());
    let random = &mut fastrand::Rng::with_seed(1);
    for serial in 1..=50 {
        let name = NAMES[random.usize(..NAMES.len())];
        let (project, workspace) = name.split_once('/').unwrap();
        let path = format!("/api/v1/projects/{project}/workspaces/{}", workspace.replace('/', "%2F"));
        match (random.u8(..4), deleted.remove(name)) {
            (0 | 1, Some(held)) => {
                admin.send("POST", &format!("{path}/restore"), "").await.expect(200);
                live.insert(name, held);
            }
            (2, Some(_)) => _ = admin.send("DELETE", &format!("{path}?purge=true"), "").await.expect(200),
            (0 | 1, None) if live.contains_key(name) => {
                admin.send("DELETE", &format!("/state/{name}"), "").await.expect(200);
                deleted.extend(live.remove_entry(name));
            }
            _ => {
                let held = (random.u8(..3), (0..random.u8(..5)).map(|_| (random.u8(..3), random.u8(..4))).collect());
                admin.send("POST", &format!("/state/{name}"), state_of(&held, serial)).await.expect(200);
                live.insert(name, held);
            }
        }
        if random.u8(..3) == 0 {
            recount(&server.app).await.unwrap();
        }
        let (caller, query, start) = [
            (admin, "", ""),
            (&whole, "", "acme/"),
            (&partial, "", "acme/eu/"),
            (admin, "?project=other", "other/"),
            (&whole, "?project=acme/eu/", "acme/eu/"),
        ][serial as usize % 5];
        check(caller, query, live.iter().filter(|it| it.0.starts_with(start)).map(|it| it.1).collect()).await;
        check(admin, "", live.values().collect()).await;
    }
}
