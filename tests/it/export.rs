//! `statehouse export`, with a server and without.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::support::{Caller, Cli, DataDir, Database, Launch, MASTER_KEY, Server, process::path_text, states::state};

/// Every file below `dir`, having checked that nobody else may read any.
fn private_files(dir: &Path) -> BTreeMap<PathBuf, String> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![dir.to_owned()]);
    while let Some(path) = pending.pop() {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            files.insert(path.strip_prefix(dir).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    files
}

/// With no address that a server answers on, and no token.
fn serverless() -> Cli {
    Cli::of(&Caller::new("none", ""))
}

#[tokio::test]
async fn history_imports_back_under_the_same_names() {
    let (server, other) = (Server::start().await, Server::start().await);
    let long = "x".repeat(255);
    let names = ["a", "a/terraform.tfstate", "a.tfstate/b", ".terraform/c", "terraform.tfstate.d/d", "本番", &long];
    let mut expected = BTreeMap::new();
    for name in names {
        for (serial, file) in [(1, "@000001"), (2, "@000002"), (2, "@current")] {
            server.admin.write(name, state(serial, name)).await.expect(200);
            expected.insert(PathBuf::from(format!("acme/{name}/{file}.tfstate")), state(serial, name));
        }
    }
    server.admin.write("deleted", state(1, "gone")).await.expect(200);
    server.admin.delete("deleted").await.expect(200);

    let cli = Cli::of(&server.caller("reader").await);
    cli.run(&["export", "out", "--history"]).await.saying("7 exported");
    assert_eq!(private_files(&cli.home().join("out")), expected);
    cli.run(&["export", "out"]).await.failure("out is not empty");
    let part = cli.run(&["export", "part", "acme/a", "--json"]).await.json();
    assert_eq!(part["workspaces"][1]["files"][0], "acme/a/terraform.tfstate/@current.tfstate");
    assert_eq!(private_files(&cli.home().join("part")).len(), 2);

    let cli = cli.env("STATEHOUSE_URL", &other.url).env("STATEHOUSE_TOKEN", &other.admin.token);
    cli.run(&["import", "out/acme", "acme"]).await.saying("7 imported");
    cli.run(&["export", "again", "--history"]).await.success();
    assert_eq!(private_files(&cli.home().join("again")), expected);
    let time = |dir: &str| cli.home().join(dir).join("acme/a/@000001.tfstate").metadata().unwrap().modified().unwrap();
    assert_eq!(time("again"), time("out"));
}

#[tokio::test]
async fn a_viewer_gets_no_file() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "secret")).await.expect(200);
    let cli = Cli::of(&server.caller("viewer").await);
    assert!(cli.run(&["export", "out"]).await.failure("workspaces failed: 1").stdout.contains("403"));
    assert!(private_files(&cli.home().join("out")).is_empty());
}

#[tokio::test]
async fn a_name_from_a_broken_server_cannot_leave_the_folder() {
    let server = Server::start().await;
    server.admin.write("w", state(1, "one")).await.expect(200);
    server.database.execute("UPDATE workspaces SET name = '../../outside'").await;
    let cli = Cli::of(&server.admin);
    let output = cli.run(&["export", "out"]).await.failure("workspaces failed: 1");
    assert!(output.stdout.contains("is not a workspace name"), "{output:?}");
    assert_eq!(fs::read_dir(cli.home()).unwrap().count(), 1);
}

#[tokio::test]
async fn the_database_and_the_master_key_are_enough() {
    let database = Database::create().await;
    let cli = serverless().env("STATEHOUSE_DATABASE_URL", &database.url).env("STATEHOUSE_MASTER_KEY", MASTER_KEY);
    let export = ["export", "out", "--offline", "--history"];
    cli.run(&export).await.failure("no Statehouse server has used this database");
    assert_eq!(database.count("pg_tables WHERE schemaname = 'public'").await, 0);

    let mut process = Launch::on(&database).start().await;
    process.admin().call("POST", "/api/v1/projects", serde_json::json!({ "name": "acme" })).await.expect(201);
    for serial in [1, 2] {
        process.admin().write("w", state(serial, "kept")).await.expect(200);
    }
    process.stop().await;

    let other_key = cli.run(&["keys", "generate"]).await.success().stdout;
    cli.env("STATEHOUSE_MASTER_KEY", other_key).run(&export).await.failure("wrong master key");
    cli.run(&export).await.success();
    let files: Vec<_> = private_files(&cli.home().join("out")).into_values().collect();
    assert_eq!(files, [1, 2, 2].map(|serial| state(serial, "kept")));
}

#[tokio::test]
async fn an_embedded_folder_is_opened_but_never_created() {
    let dir = DataDir::named("data");
    let cli = serverless().env("STATEHOUSE_POSTGRES_BIN", std::env::var("TEST_POSTGRES_BIN").unwrap());
    let export = ["export", "out", "--offline", "--data-dir", &path_text(&dir.path)];
    cli.run(&export).await.failure("there is no database in");
    assert!(!dir.path.exists());

    let mut process = Launch::embedded(&dir).start().await;
    dir.admin(&process).send("POST", "/state/default/w", state(1, "kept")).await.expect(200);
    process.stop().await;

    fs::remove_file(dir.path.join("admin-token")).unwrap();
    cli.run(&export).await.success();
    assert_eq!(fs::read_to_string(cli.home().join("out/default/w/@current.tfstate")).unwrap(), state(1, "kept"));
    assert!(!dir.cluster_is_running() && !dir.path.join("admin-token").exists());
}
