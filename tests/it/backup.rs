//! Embedded mode after a lost disk: backups, restores and copies.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
    path::Path,
    process::{Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, User, geteuid},
};

use crate::support::{
    Caller, Cli, DataDir, Launch, MASTER_KEY, eventually,
    process::{Process, path_text},
    programs,
    states::state,
};

const DEMO: &str = "/state/default/demo";

fn operator(dir: &DataDir) -> Cli {
    let cli = Cli::of(&Caller::new("http://127.0.0.1:1", "")).env("STATEHOUSE_DATA_DIR", &dir.path);
    cli.env("STATEHOUSE_POSTGRES_BIN", std::env::var("TEST_POSTGRES_BIN").unwrap())
}

async fn serving_a_state() -> (DataDir, Process) {
    let dir = DataDir::named("the team's data");
    let server = Launch::embedded(&dir).start().await;
    dir.admin(&server).send("POST", DEMO, state(1, "kept")).await.expect(200);
    (dir, server)
}

#[tokio::test]
async fn a_backup_of_a_running_server_restores_under_a_newer_postgresql() {
    let newer = std::env::var("TEST_NEWER_POSTGRES_BIN").unwrap();
    if !Path::new(&newer).exists() {
        return programs::skip("PostgreSQL 18 is not installed");
    }
    let (dir, server) = serving_a_state().await;
    let (cli, file) = (operator(&dir), path_text(dir.parent.path().join("a backup")));
    let report = cli.run(&["backup", &file, "--json"]).await.json();
    let written = fs::metadata(&file).unwrap();
    assert_eq!((written.mode() & 0o777, Some(written.len())), (0o600, report["size"].as_u64()));
    cli.run(&["backup", &file]).await.failure("a backup replaces nothing");
    cli.run(&["restore-backup", &file]).await.failure("already has a database");
    for command in [&["verify"][..], &["keys", "status"], &["keys", "rotate"], &["export", "out", "--offline"]] {
        cli.run(command).await.success();
    }
    dir.admin(&server).send("POST", DEMO, state(2, "later")).await.expect(200);

    let key = fs::read_to_string(dir.path.join("master-key")).unwrap();
    let contents = Command::new(format!("{newer}/pg_restore")).args(["--file=-", &file]).output().unwrap().stdout;
    let contents = String::from_utf8(contents).unwrap();
    assert!(contents.contains(report["master_keys"][0].as_str().unwrap()));
    assert!(!contents.contains(key.trim()) && !contents.contains(&dir.admin(&server).token));

    let new = DataDir::named("new");
    let cli = operator(&new).env("STATEHOUSE_POSTGRES_BIN", &newer);
    cli.run(&["restore-backup", &file]).await.failure("master-key is missing");
    cli.env("STATEHOUSE_MASTER_KEY", MASTER_KEY).run(&["restore-backup", &file]).await.failure("wrong master key");
    fs::write(new.path.join("master-key"), key).unwrap();
    let whole = fs::read(&file).unwrap();
    fs::write(cli.home().join("cut"), &whole[..whole.len() - 100]).unwrap();
    cli.run(&["restore-backup", "cut"]).await.failure("nothing was restored");
    let launch = Launch::embedded(&new).env("STATEHOUSE_POSTGRES_BIN", &newer);
    launch.refused("restore-backup").await;

    assert_eq!(cli.run(&["restore-backup", &file, "--json"]).await.json()["workspaces"], 1);
    assert_eq!(fs::read_to_string(new.path.join("postgres/PG_VERSION")).unwrap(), "18\n");
    cli.run(&["verify"]).await.saying("Versions checked: 1.");
    let restored = launch.start().await;
    new.admin(&restored).get(DEMO).await.serves(state(1, "kept"));
    new.admin(&restored).send("POST", DEMO, state(2, "anew")).await.expect(200);
}

#[tokio::test]
async fn a_lost_cluster_is_replaced_only_on_purpose() {
    let (dir, mut server) = serving_a_state().await;
    let (cli, launch, cluster) = (operator(&dir), Launch::embedded(&dir), dir.path.join("postgres"));
    cli.run(&["migrate", "--start-afresh"]).await.failure("replaces none");
    server.stop().await;
    cli.run(&["backup", "stopped"]).await.saying("cannot be read without local:");
    assert!(!dir.cluster_is_running());

    fs::rename(&cluster, dir.path.join("postgres.new")).unwrap();
    fs::create_dir(dir.path.join(".unfinished-start")).unwrap();
    launch.refused("statehouse migrate --start-afresh").await;
    fs::remove_dir(dir.path.join(".unfinished-start")).unwrap();
    for command in [&["migrate"][..], &["verify"], &["backup", "nothing"]] {
        cli.run(command).await.failure("statehouse restore-backup FILE");
    }
    // As a disk that is not mounted leaves it, and as a server does that was given its secrets.
    fs::create_dir(&cluster).unwrap();
    let key = fs::read_to_string(dir.path.join("master-key")).unwrap();
    ["master-key", "admin-token"].iter().for_each(|name| fs::remove_file(dir.path.join(name)).unwrap());
    let launch = launch.env("STATEHOUSE_MASTER_KEY", &key);
    launch.refused("though postgres.log").await;

    let cli = cli.env("STATEHOUSE_MASTER_KEY", &key);
    fs::write(cluster.join("remnant"), "").unwrap();
    cli.run(&["migrate", "--start-afresh"]).await.failure("is in the way");
    fs::remove_file(cluster.join("remnant")).unwrap();
    cli.run(&["migrate", "--start-afresh"]).await.saying("The database is empty");
    let server = launch.start().await;
    dir.admin(&server).get(DEMO).await.refused(404, "no_state");
    assert!(dir.path.join("postgres.new/PG_VERSION").exists());
}

#[tokio::test]
async fn a_key_alone_or_a_failed_restore_is_no_first_start() {
    let [with_key, restored] = ["key", "restored"].map(DataDir::named);
    fs::create_dir(&with_key.path).unwrap();
    fs::write(with_key.path.join("master-key"), MASTER_KEY).unwrap();
    operator(&restored).run(&["restore-backup", "mistyped"]).await.failure("cannot read mistyped");
    for dir in [&with_key, &restored] {
        Launch::embedded(dir).refused("this folder has been used").await;
    }
}

#[tokio::test]
async fn another_accounts_folder_is_neither_filled_by_root_nor_taken_for_lost() {
    if !geteuid().is_root() {
        return;
    }
    let (dir, mut server) = serving_a_state().await;
    server.stop().await;
    let nobody = User::from_name("nobody").unwrap().unwrap();
    for name in ["", "server.lock"] {
        chown(dir.path.join(name), Some(nobody.uid.as_raw()), None).unwrap();
    }
    chown(dir.path.join("postgres"), Some(0), None).unwrap();
    Launch::embedded(&dir).run_by(nobody, &dir).refused("does another account own it?").await;

    fs::remove_dir_all(dir.path.join("postgres")).unwrap();
    for command in [["restore-backup", "file"], ["migrate", "--start-afresh"]] {
        operator(&dir).run(&command).await.failure("run this as that account");
    }
}

#[tokio::test]
async fn an_interrupted_backup_leaves_no_file_and_no_process() {
    let (dir, mut server) = serving_a_state().await;
    server.stop().await;
    // The real programs, but for a pg_dump that never ends. Root's PostgreSQL must be able to enter the folder.
    let programs = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir_in("/tmp").unwrap();
    let real = Path::new(&std::env::var("TEST_POSTGRES_BIN").unwrap()).join("postgres");
    symlink(real, programs.path().join("postgres")).unwrap();
    fs::write(programs.path().join("script"), "#!/bin/sh\necho begun\nexec /bin/sleep 600\n").unwrap();
    let install = Command::new("install").args(["-m", "755", "script", "pg_dump"]).current_dir(&programs).status();
    assert!(install.unwrap().success());

    let cli = operator(&dir).env("STATEHOUSE_POSTGRES_BIN", programs.path());
    let files = || fs::read_dir(cli.home()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    let mut backup = cli.command(&["backup", "file"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the dump has begun", async || files().any(|size| size > 0)).await;
    kill(Pid::from_raw(backup.id().unwrap() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(backup.wait().await.unwrap().code(), Some(1));
    assert_eq!((files().count(), dir.cluster_is_running()), (0, false));
}

#[tokio::test]
async fn commands_share_a_cluster_that_no_server_runs() {
    let (dir, mut server) = serving_a_state().await;
    server.stop().await;
    let cli = operator(&dir);
    let (status, first, second) =
        tokio::join!(cli.run(&["keys", "status"]), cli.run(&["backup", "1"]), cli.run(&["backup", "2"]));
    [status, first, second].into_iter().for_each(|output| _ = output.success());
    assert!(!dir.cluster_is_running());
}

#[tokio::test]
async fn a_plain_copy_starts_beside_its_original() {
    let (dir, mut server) = serving_a_state().await;
    server.stop().await;
    let copy = DataDir::named("copy");
    assert!(Command::new("cp").arg("-r").args([&dir.path, &copy.path]).status().unwrap().success());
    let original = Launch::embedded(&dir).start().await;
    if cfg!(target_os = "linux") {
        fs::copy(dir.path.join("postgres/postmaster.pid"), copy.path.join("postgres/postmaster.pid")).unwrap();
    }
    let server = Launch::embedded(&copy).start().await;
    for admin in [copy.admin(&server), dir.admin(&original)] {
        admin.get(DEMO).await.serves(state(1, "kept"));
    }
}
