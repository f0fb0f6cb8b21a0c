//! Embedded mode, through the real binary and a real cluster.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, User, geteuid},
};

use crate::support::{
    Caller, DataDir, Launch, MASTER_KEY, eventually,
    states::{lock_body, state},
};

const DEMO: &str = "/state/default/demo";

/// Has spaces, a quote and a comma, and is too long for a socket's path.
fn awkward_dir() -> DataDir {
    DataDir::named(format!("the team's data, kept/{}", "é".repeat(60)))
}

/// Live processes as (ID, parent's ID).
fn processes() -> Vec<(Pid, Pid)> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=,ppid=,stat="]).output().unwrap().stdout;
    let row = |line: &str| {
        let [pid, parent, status] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        let id = |text: &str| Pid::from_raw(text.parse().unwrap());
        (!status.starts_with('Z')).then(|| (id(pid), id(parent)))
    };
    String::from_utf8(listing).unwrap().lines().filter_map(row).collect()
}

/// The postmaster, and then its children.
fn cluster_processes(dir: &DataDir) -> Vec<Pid> {
    let postmaster = dir.postmaster().unwrap();
    let children = processes().into_iter().filter(|(_, parent)| *parent == postmaster).map(|(pid, _)| pid);
    let all: Vec<_> = [postmaster].into_iter().chain(children).collect();
    assert!(all.len() > 3, "{all:?}");
    all
}

fn any_alive(pids: &[Pid]) -> bool {
    processes().iter().any(|(pid, _)| pids.contains(pid))
}

async fn write_under_lock(admin: &Caller, serial: u64) {
    admin.send("POST", &format!("{DEMO}?ID=held"), state(serial, "kept")).await.expect(200);
}

async fn assert_kept(admin: &Caller, serial: u64) {
    admin.get(DEMO).await.serves(state(serial, "kept"));
    let rival = admin.call("LOCK", DEMO, lock_body("rival", "OperationTypeApply")).await.expect(423);
    assert_eq!(rival.json()["ID"], "held");
}

async fn live_a_whole_life(launch: Launch, dir: &DataDir) {
    let launch = launch.in_own_group();
    let mut server = launch.start().await;
    let admin = dir.admin(&server);
    for (name, mode) in [("", 0o700), ("postgres", 0o700), ("master-key", 0o600), ("admin-token", 0o600)] {
        assert_eq!(fs::metadata(dir.path.join(name)).unwrap().mode() & 0o777, mode, "{name}");
    }
    assert_eq!(admin.get("/api/v1/projects").await.json()["items"][0]["name"], "default");
    admin.call("LOCK", DEMO, lock_body("held", "OperationTypeApply")).await.expect(200);
    write_under_lock(&admin, 1).await;
    let shown = server.logs() + &server.stdout();
    let key = fs::read_to_string(dir.path.join("master-key")).unwrap();
    assert!(shown.contains("Back it up") && !shown.contains(&admin.token) && !shown.contains(key.trim()), "{shown}");

    // The server alone dies, and leaves its cluster running.
    let orphans = cluster_processes(dir);
    server.kill().await;
    let mut server = launch.start().await;
    assert!(!any_alive(&orphans));
    let admin = admin.via(&server.url);
    assert_kept(&admin, 1).await;
    write_under_lock(&admin, 2).await;

    // Everything dies.
    let cluster = cluster_processes(dir);
    server.kill().await;
    cluster.iter().for_each(|pid| _ = kill(*pid, Signal::SIGKILL));
    let mut server = launch.start().await;
    assert_kept(&admin.via(&server.url), 2).await;
    assert!(fs::read_to_string(dir.path.join("postgres.log")).unwrap().contains("automatic recovery"));

    // Ctrl-C.
    let cluster = cluster_processes(dir);
    killpg(server.pid(), Signal::SIGINT).unwrap();
    assert!(server.wait().await.success(), "{}", server.logs());
    assert!(!any_alive(&cluster));
    assert_eq!(dir.postmaster(), None, "only a clean stop removes postmaster.pid");
}

#[tokio::test]
async fn data_and_locks_outlive_kills_and_ctrl_c_leaves_nothing() {
    let dir = awkward_dir();
    live_a_whole_life(Launch::embedded(&dir), &dir).await;
    if geteuid().is_root() {
        let dir = awkward_dir();
        let nobody = User::from_name("nobody").unwrap().unwrap();
        live_a_whole_life(Launch::embedded(&dir).run_by(nobody.clone(), &dir), &dir).await;
        assert_eq!(fs::metadata(dir.path.join("master-key")).unwrap().uid(), nobody.uid.as_raw());
    }
}

#[tokio::test]
async fn a_folder_serves_one_server_and_only_under_its_key() {
    let dir = DataDir::named("data");
    let launch = Launch::embedded(&dir);
    let mut server = launch.start().await;
    let admin = dir.admin(&server);
    launch.refused("another server is using").await;
    admin.send("POST", DEMO, state(1, "kept")).await.expect(200);
    server.stop().await;

    let (key, backup) = (dir.path.join("master-key"), dir.parent.path().join("backup"));
    fs::rename(&key, &backup).unwrap();
    launch.refused("master-key is missing").await;
    assert!(!key.exists());
    launch.clone().env("STATEHOUSE_MASTER_KEY", MASTER_KEY).refused("wrong master key").await;
    assert!(!dir.cluster_is_running());

    let server = launch.env("STATEHOUSE_MASTER_KEY_FILE", backup).start().await;
    admin.via(&server.url).get(DEMO).await.serves(state(1, "kept"));
}

#[tokio::test]
async fn a_first_start_may_be_killed_and_a_dead_cluster_stops_the_server() {
    let dir = DataDir::named("data");
    let launch = Launch::embedded(&dir);
    let mut server = launch.spawn();
    let begun = || [".unfinished-start/PG_VERSION", "postgres"].iter().any(|name| dir.path.join(name).exists());
    eventually("initdb is at work", async || begun()).await;
    server.kill().await;

    let mut server = launch.start().await;
    dir.admin(&server).send("POST", DEMO, state(1, "kept")).await.expect(200);
    kill(dir.postmaster().unwrap(), Signal::SIGKILL).unwrap();
    assert_eq!(server.wait().await.code(), Some(1));
    assert!(server.logs().contains("the embedded PostgreSQL stopped"), "{}", server.logs());

    let server = launch.start().await;
    dir.admin(&server).get(DEMO).await.serves(state(1, "kept"));
}

#[tokio::test]
async fn unusable_programs_are_named() {
    let dir = DataDir::named("data");
    let launch = Launch::embedded(&dir);
    launch.clone().flags(&["--postgres-bin", "/no/such/folder"]).refused("/no/such/folder").await;
    if geteuid().is_root() {
        let closed = dir.parent.path().join("bin");
        std::os::unix::fs::symlink(std::env::var("TEST_POSTGRES_BIN").unwrap(), &closed).unwrap();
        launch.clone().env("STATEHOUSE_POSTGRES_BIN", closed).refused("under an ordinary account").await;
    }

    fs::create_dir(dir.path.join("postgres")).unwrap();
    fs::write(dir.path.join("postgres/PG_VERSION"), "99\n").unwrap();
    launch.refused("needs PostgreSQL 99, which made this cluster").await;
}
