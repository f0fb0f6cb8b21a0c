//! Sets the clients to work, and reads back what the server holds at the end.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use sqlx::PgConnection;
use tokio::task::JoinSet;

use super::{
    client::{Client, Common, Credential, Record, WORKSPACES},
    dice::Dice,
    history::{Histories, History, KEPT_VERSIONS, Pass, Version, resources},
    rig::Rig,
    tally,
};
use crate::support::Caller;

const CLIENTS: usize = 16;

pub struct Workload {
    common: Arc<Common>,
    clients: JoinSet<()>,
}

/// Returns each workspace's path below `/api/v2`.
async fn set_up(admin: &Caller) -> BTreeMap<String, String> {
    let project = "/api/v1/projects/acme";
    admin.call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
    let retention = json!({ "keep_versions": KEPT_VERSIONS, "thin_runs_after_days": 0 });
    admin.call("PATCH", project, json!({ "retention": retention })).await.expect(200);
    let protection = json!({ "workspaces": "protected*", "approvals": 1 });
    admin.call("POST", &format!("{project}/protections"), protection).await.expect(201);

    let mut paths = BTreeMap::new();
    for name in WORKSPACES.iter().flat_map(|(kind, count)| (0..*count).map(move |number| format!("{kind}{number}"))) {
        let workspace = json!({ "data": { "type": "workspaces", "attributes": { "name": name } } });
        admin.cloud("POST", "organizations/acme/workspaces", workspace).await.expect(201);
        paths.insert(name.clone(), format!("/api/v2/{}", admin.cloud_path(&name).await));
    }
    paths
}

impl Workload {
    pub async fn start(rig: &Rig, dice: &mut Dice) -> Self {
        let admin = rig.admin();
        let common = Arc::new(Common {
            urls: rig.servers.urls.clone(),
            issuer: rig.issuer.clone(),
            admin: Credential { number: 0, caller: admin.clone() },
            cloud_paths: set_up(&admin).await,
            record: Record::default(),
        });
        let mut clients = JoinSet::new();
        for number in 0..CLIENTS {
            let name = format!("client{number}");
            let token = json!({ "name": name, "role": "writer" });
            let issued = admin.call("POST", "/api/v1/projects/acme/tokens", token).await.expect(201).json();
            let own = Credential { number: 0, caller: admin.with_token(issued["token"].as_str().unwrap()) };
            clients.spawn(Client::new(name, own, common.clone(), dice.fork()).work());
        }
        Self { common, clients }
    }

    /// The number of operations so far. Fails if a client has.
    pub fn progress(&mut self) -> usize {
        self.clients.try_join_next().transpose().expect("a client failed");
        self.common.record.requests.load(SeqCst)
    }

    /// Lets each client end its run, and then reads everything back through a server with an empty cache.
    pub async fn finish(self, rig: &mut Rig) -> Histories {
        self.common.record.is_over.store(true, SeqCst);
        self.clients.join_all().await;
        let mut histories = Histories::new();
        for (workspace, operation) in self.common.record.operations.lock().unwrap().drain(..) {
            histories.entry(workspace).or_default().operations.push(operation);
        }

        // Or a new server's retention would purge versions while they are read back.
        rig.admin().call("PATCH", "/api/v1/projects/acme", json!({ "retention": {} })).await.expect(200);
        rig.servers.restart_both().await;
        let (admin, mut database) = (rig.admin(), rig.postgres.database().connect().await);
        for (workspace, history) in &mut histories {
            read_back(&admin, &mut database, workspace, history).await;
        }
        check_index(&admin, &mut database, &histories).await;
        rig.servers.operator().run(&["verify"]).await.success();
        histories
    }
}

async fn read_back(admin: &Caller, database: &mut PgConnection, workspace: &str, history: &mut History) {
    history.is_protected = workspace.starts_with("protected");
    let rows =
        "SELECT to_jsonb(v) FROM versions v JOIN workspaces w ON w.id = workspace_id WHERE name = $1 ORDER BY version";
    let rows: Vec<Value> = sqlx::query_scalar(rows).bind(workspace).fetch_all(&mut *database).await.unwrap();
    let versions = rows.into_iter().zip(1..).map(|(row, number): (_, usize)| async move {
        let text = |field: &str| row[field].as_str().map(str::to_owned);
        let state = match text("purged_at") {
            None => Some(admin.look(&format!("{workspace}/versions/{number}/state")).await.expect(200).text().into()),
            Some(_) => None,
        };
        Version {
            serial: row["serial"].as_u64().unwrap(),
            lock: text("lock_id"),
            reason: text("reason").filter(|_| row["origin"] != "write"),
            pass: text("plan_id").map(Pass::Plan).or((row["overridden"] == true).then_some(Pass::Override)),
            state,
            is_redacted: row["redacted"] == true,
        }
    });
    history.versions = stream::iter(versions).buffered(4).collect().await;

    let entries = "SELECT action, coalesce(details->>'version', details->>'lock_id') FROM audit
                   WHERE (project, workspace) = ('acme', $1) AND refusal IS NULL
                     AND action ~ '^(lock\\.|workspace\\.(rollback|move)|state\\.|version\\.upload|refused\\.merge)'";
    history.audit = sqlx::query_as(entries).bind(workspace).fetch_all(database).await.unwrap();
    history.audited_reads = history.audit.extract_if(.., |(action, _)| action == "state.read").count();
}

/// The search index and the inventory were kept up change by change, and must describe the current states.
async fn check_index(admin: &Caller, database: &mut PgConnection, histories: &Histories) {
    let mut expected = Vec::new();
    for (workspace, history) in histories {
        let head = history.versions.last().and_then(|head| head.state.as_deref()).unwrap_or_default();
        expected.extend(resources(head).into_keys().map(|address| (workspace.clone(), address)));
    }
    let indexed = "SELECT name, address FROM instances i JOIN workspaces w ON w.id = workspace_id ORDER BY 1, 2";
    assert_eq!(sqlx::query_as::<_, (String, String)>(indexed).fetch_all(database).await.unwrap(), expected);

    let inventory = admin.get("/api/v1/inventory").await.expect(200).json();
    let count = |it: &Value| (it["type"].as_str().unwrap().to_owned(), it["instances"].as_u64().unwrap() as usize);
    let types = tally(expected.iter().map(|(_, address)| address.split('.').next().unwrap().to_owned()));
    assert_eq!(inventory["types"].as_array().unwrap().iter().map(count).collect::<BTreeMap<_, _>>(), types);
}
