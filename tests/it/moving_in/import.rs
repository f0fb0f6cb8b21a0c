//! `statehouse import`: names, catching up, and the plainer sources.

use std::{fs, time::SystemTime};

use axum::{http::StatusCode, response::IntoResponse};
use serde_json::{Value, json};

use super::{check, entries, history};
use crate::support::{
    Cli, Client, Database, Server, Stack,
    bucket::Bucket,
    mock::Mock,
    stack::{data, statehouse},
    states::{ENCRYPTED_SAMPLE, TERRAFORM_SAMPLE, state, state_in},
    with_each_client,
};

with_each_client!(a_pg_backend_moves_in_and_plans_clean, local_workspaces_move_in_and_plan_clean);

fn put(cli: &Cli, path: &str, bytes: impl AsRef<[u8]>) {
    let file = cli.home().join("old").join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
}

fn exported(cli: &Cli, file: &str) -> String {
    fs::read_to_string(cli.home().join(format!("out/acme/{file}.tfstate"))).expect(file)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn three_hundred_versioned_states_plan_clean_and_export_unchanged() {
    let (Some(terraform), Some(tofu)) = (Client::find("terraform"), Client::find("tofu")) else { return };
    let Some(bucket) = Bucket::start().await else { return };
    let (server, origin) = (Server::start().await, Stack::empty(&tofu));
    let mut real = Vec::new();
    for input in ["first-input", "second-input"] {
        origin.configure(&data("it", input)).apply().await;
        real.push(fs::read_to_string(origin.path("terraform.tfstate")).unwrap());
    }
    let lineage = origin.read_json("terraform.tfstate")["lineage"].as_str().unwrap().to_owned();
    let version = |n: usize, at: usize| {
        real[at].replace(&lineage, &format!("lineage-{n}")).replace("-input", &format!("-input-{n}"))
    };
    for n in 0..300 {
        for at in 0..2 {
            bucket.put(&format!("s{n}/terraform.tfstate"), &version(n, at)).await;
        }
    }

    let cli = bucket.cli(&server.admin);
    cli.run(&["import", "s3://states", "acme"]).await.saying("300 imported, 0 unchanged");
    cli.run(&["import", "s3://states", "acme", "--no-history"]).await.saying("0 imported, 300 unchanged");
    cli.run(&["export", "out", "--history"]).await.saying("300 exported");
    for n in 0..300 {
        for (file, at) in [("@000001", 0), ("@000002", 1), ("@current", 1)] {
            assert_eq!(exported(&cli, &format!("s{n}/{file}")), version(n, at));
        }
        server.admin.read(&format!("s{n}")).await.serves(version(n, 1));
    }
    // Plans are slow, so only a sample is planned unless TEST_PLAN_ALL is set.
    let step = if std::env::var_os("TEST_PLAN_ALL").is_some() { 1 } else { 59 };
    for (n, client) in (0..300).step_by(step).zip([&terraform, &tofu].into_iter().cycle()) {
        let stack = Stack::on(client, &server.admin, &format!("s{n}")).await;
        stack.configure(&data("it", &format!("second-input-{n}"))).expect_clean_plan().await;
    }
}

#[tokio::test]
async fn a_bucket_gives_its_workspaces_and_history_but_not_what_was_deleted() {
    let Some(bucket) = Bucket::start().await else { return };
    let server = Server::start().await;
    let cli = bucket.cli(&server.admin);
    for body in [state(1, "a"), "{\"version\":4,".to_owned(), state(2, "b")] {
        bucket.put("live/vpc.tfstate", &body).await;
    }
    bucket.delete("live/vpc.tfstate").await;
    bucket.put("live/vpc.tfstate", &state_in("reborn", 1, "c")).await;
    for key in ["env:/dev/live/vpc.tfstate", "live/gone.tfstate", "live/bare", "live/é b.tfstate", "lively/x.tfstate"]
    {
        bucket.put(key, &state(7, key)).await;
    }
    bucket.put("live/vpc.tfstate.tflock", "{}").await;
    bucket.delete("live/gone.tfstate").await;

    let import = ["import", "s3://states/live/", "acme", "--json", "--name", "live/é b.tfstate=b"];
    let report = entries(&cli.run(&import).await.failure("states failed: 0, old versions left out: 1"));
    assert_eq!(report.len(), 5, "{report:?}");
    check(&report["live/vpc.tfstate"], "imported", "truncated");
    check(&report["live/gone.tfstate"], "skipped", "deleted");
    check(&report["live/bare"], "skipped", "--all-keys");
    server.admin.read("vpc/dev").await.serves(state(7, "env:/dev/live/vpc.tfstate"));
    server.admin.read("b").await.serves(state(7, "live/é b.tfstate"));

    for serial in [2, 3] {
        bucket.put("live/vpc.tfstate", &state_in("reborn", serial, "d")).await;
    }
    cli.run(&[&import[..], &["--all-keys"]].concat()).await.success();
    assert_eq!(history(&server, "vpc", "serial").await, json!([1, 2, 1, 2, 3]));
    server.admin.read("bare").await.serves(state(7, "live/bare"));

    cli.run(&["import", "s3://absent", "acme"]).await.failure("NoSuchBucket");
    cli.env("AWS_SECRET_ACCESS_KEY", "").run(&import).await.failure("set AWS_ACCESS_KEY_ID and");
}

async fn a_pg_backend_moves_in_and_plans_clean(client: &Client) {
    let (server, old) = (Server::start().await, Database::create().await);
    let stack = Stack::empty(client).env("PG_CONN_STR", &old.conn_str());
    stack.write("backend.tf", "terraform {\n  backend \"pg\" {}\n}\n");
    stack.init().await;
    stack.configure(&data("it", "one")).apply().await;
    stack.run("workspace new dev").await.succeeds();
    stack.configure(&data("it", "two")).apply().await;

    let cli = Cli::of(&server.admin).env("PG_CONN_STR", &old.url);
    cli.run(&["import", "pg:", "acme/net"]).await.saying("2 imported");
    cli.run(&["export", "out"]).await.success();
    for (row, workspace, input) in [("default", "net", "one"), ("dev", "net/dev", "two")] {
        let stored = old.texts(&format!("SELECT data FROM terraform_remote_state.states WHERE name = '{row}'")).await;
        assert_eq!([exported(&cli, &format!("{workspace}/@current"))], stored[..]);
        Stack::on(client, &server.admin, workspace).await.configure(&data("it", input)).expect_clean_plan().await;
    }
    cli.run(&["import", "pg:no\"such", "acme"]).await.failure("does not exist");
}

async fn local_workspaces_move_in_and_plan_clean(client: &Client) {
    let (server, stack) = (Server::start().await, Stack::empty(client));
    stack.configure(&data("it", "one")).apply().await;
    stack.configure(&data("it", "two")).apply().await;
    stack.run("workspace new dev").await.succeeds();
    stack.apply().await;
    let cli = Cli::of(&server.admin);
    cli.run(&["import", stack.path("").to_str().unwrap(), "acme/net"]).await.saying("2 imported");
    assert_eq!(history(&server, "net", "origin").await, json!(["import", "import"]));

    // Its bytes differ from those that the client writes out, and it is the same state.
    let adopted =
        statehouse(&stack.used_by(&server.admin), &server.admin, &format!("adopt . acme/net -- {}", client.name)).await;
    assert_eq!(adopted.succeeds().stdout.matches("unchanged").count(), 2);
    assert_eq!(history(&server, "net", "origin").await, json!(["import", "import"]));
}

#[tokio::test]
async fn a_folder_tree_is_named_and_its_bad_files_do_not_stop_the_rest() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for (path, text) in [
        ("terraform.tfstate", state(10, "now")),
        ("terraform.tfstate.backup", state(9, "before")),
        ("terraform.tfstate.1700000000.backup", state(2, "long ago")),
        ("errored.tfstate", state(11, "lost")),
        (".terraform/terraform.tfstate", state(1, "settings")),
        ("db/.terragrunt-cache/a/b/terraform.tfstate", ENCRYPTED_SAMPLE.to_owned()),
        ("cut/terraform.tfstate", state(2, "cut")[..60].to_owned()),
        ("cut/terraform.tfstate.backup", state(1, "stale")),
        ("empty.tfstate", String::new()),
        ("twin.tfstate", state(1, "one")),
        ("Twin/terraform.tfstate", state(1, "other")),
        ("odd\u{1b}[2J.tfstate", state(1, "odd")),
    ] {
        put(&cli, path, text);
    }
    let backup = fs::File::open(cli.home().join("old/terraform.tfstate.1700000000.backup")).unwrap();
    backup.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000)).unwrap();
    std::os::unix::fs::symlink(".", cli.home().join("old/loop")).unwrap();

    let shown = cli.run(&["import", "old", "acme", "--dry-run"]).await.failure("states failed: 5").stdout;
    assert!(shown.contains("nothing was changed") && !shown.contains('\u{1b}'), "{shown}");
    let dry = entries(&cli.run(&["import", "old", "acme", "--dry-run", "--json"]).await);
    assert_eq!(server.database.count("workspaces").await, 0);
    let report = entries(&cli.run(&["import", "old", "acme", "--json"]).await.failure("states failed: 5"));
    assert_eq!((report.len(), &report), (9, &dry));
    check(&report["cut/terraform.tfstate"], "failed", "truncated");
    check(&report["empty.tfstate"], "failed", "empty");
    check(&report["twin.tfstate"], "failed", "Twin/terraform.tfstate would get the same name");
    check(&report["errored.tfstate"], "skipped", "failed apply");
    assert_eq!(server.database.texts("SELECT name FROM workspaces ORDER BY name").await, ["db", "default"]);
    assert_eq!(history(&server, "default", "serial").await, json!([2, 9, 10]));
    assert_eq!(history(&server, "default", "created_at").await[0], "2023-11-14T22:13:20Z");
    server.admin.read("db").await.serves(ENCRYPTED_SAMPLE);

    let mended = "import old acme --name twin.tfstate=single --exclude cut/** --exclude empty.* --exclude odd*";
    cli.run(&mended.split(' ').collect::<Vec<_>>()).await.saying("2 imported, 2 unchanged");
    server.admin.read("single").await.serves(state(1, "one"));
}

#[tokio::test]
async fn files_as_people_save_them_give_the_same_state() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    let (clean, crlf) = (TERRAFORM_SAMPLE, TERRAFORM_SAMPLE.replace('\n', "\r\n"));
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let compact = serde_json::from_str::<Value>(clean).unwrap().to_string();
    let forms = [
        ("clean", clean.into(), clean),
        ("bom", format!("\u{feff}{clean}").into_bytes(), clean),
        ("big-endian", utf16(clean, u16::to_be_bytes), clean),
        ("powershell", utf16(&crlf, u16::to_le_bytes), &crlf),
        ("crlf", crlf.clone().into_bytes(), &crlf),
        ("compact", compact.clone().into_bytes(), &compact),
    ];
    forms.iter().for_each(|(name, saved, _)| put(&cli, &format!("{name}.tfstate"), saved));
    cli.run(&["import", "old", "acme"]).await.saying("6 imported");
    cli.run(&["import", "old", "acme"]).await.saying("6 unchanged");
    for (name, _, served) in &forms {
        server.admin.read(name).await.serves(served);
        for field in ["serial", "lineage", "resources"] {
            assert_eq!(history(&server, name, field).await, history(&server, "clean", field).await);
        }
    }
}

#[tokio::test]
async fn catching_up_overwrites_nothing_that_statehouse_has_of_its_own() {
    let server = Server::start().await;
    let (cli, admin) = (Cli::of(&server.admin), &server.admin);
    for name in ["behind", "ahead", "forked", "deleted", "older", "foreign", "locked"] {
        put(&cli, &format!("{name}.tfstate"), state(5, "imported"));
    }
    cli.run(&["import", "old", "acme"]).await.saying("7 imported");
    for name in ["ahead", "forked", "native"] {
        admin.write(name, state(6, "statehouse")).await.expect(200);
    }
    admin.delete("deleted").await.expect(200);
    admin.lock("locked", "apply").await.expect(200);
    for name in ["behind", "forked", "deleted", "native", "locked"] {
        put(&cli, &format!("{name}.tfstate"), state(9, "source"));
    }
    put(&cli, "behind.tfstate.backup", state(8, "between"));
    put(&cli, "behind.tfstate.1.backup", state(3, "from before the import"));
    put(&cli, "older.tfstate", state(4, "source"));
    put(&cli, "foreign.tfstate", state_in("other", 9, "source"));

    let report = entries(&cli.run(&["import", "old", "acme", "--json"]).await.failure("states failed: 6"));
    for (name, outcome, words, serials) in [
        ("behind", "imported", "", json!([5, 8, 9])),
        ("ahead", "ahead", "written in Statehouse", json!([5, 6])),
        ("forked", "failed", "source has changed too", json!([5, 6])),
        ("deleted", "failed", "deleted in Statehouse", json!([5])),
        ("native", "failed", "already has a state", json!([6])),
        ("older", "failed", "the older 4", json!([5])),
        ("foreign", "failed", "another lineage", json!([5])),
        ("locked", "failed", "[423 ", json!([5])),
    ] {
        check(&report[&format!("{name}.tfstate")], outcome, words);
        assert_eq!(history(&server, name, "serial").await, serials, "{name}");
    }
}

#[tokio::test]
async fn a_state_that_a_newer_client_wrote_out_is_still_the_sources() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    let pulled = state(5, "a")
        .replace("1.11.5", "1.15.5")
        .replace("\"schema_version\"", "\"identity_schema_version\":0,\"schema_version\"");
    put(&cli, "w.tfstate", pulled);
    cli.run(&["import", "old", "acme"]).await.success();
    server.admin.write("w", state(6, "b")).await.expect(200);
    put(&cli, "w.tfstate", state(5, "a"));
    cli.run(&["import", "old", "acme", "--exclude", "dir"]).await.saying("1 ahead").saying("dir matches no path");
    put(&cli, "w.tfstate", state(5, "changed"));
    cli.run(&["import", "old", "acme"]).await.failure("states failed: 1");
}

#[tokio::test]
async fn another_http_backend_is_read_with_its_own_credential() {
    let (old, server) = (Server::start().await, Server::start().await);
    old.admin.write("prod/vpc", state(4, "there")).await.expect(200);
    let (cli, address) = (Cli::of(&server.admin), format!("{}/state/acme/prod/vpc", old.url));
    // Both servers accept the admin token, so this also shows that it is not sent to the source.
    cli.run(&["import", &address, "acme"]).await.failure("STATEHOUSE_SOURCE_PASSWORD");
    let cli = cli.env("STATEHOUSE_SOURCE_PASSWORD", old.caller("reader").await.token);
    cli.run(&["import", &address, "acme"]).await.success();
    server.admin.read("vpc").await.serves(state(4, "there"));
    cli.run(&["import", &format!("{address}2"), "acme"]).await.failure("there is no state at");
}

#[tokio::test]
async fn an_address_keeps_its_query_and_does_not_show_it() {
    let old = Mock::start(|asked| match (asked.path.as_str(), asked.parameter("state")) {
        ("/states/", "net.json") => state(4, "there").into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    })
    .await;
    let server = Server::start().await;
    let import = async |name: &str| {
        let address = format!("{}/states/?key=hunter2&state={name}", old.url);
        Cli::of(&server.admin).run(&["import", &address, "acme/net"]).await
    };
    let outputs = [import("net.json").await.success(), import("other").await.failure("there is no state at")];
    server.admin.read("net").await.serves(state(4, "there"));
    assert!(!format!("{outputs:?}{}", server.database.dump()).contains("hunter2"));
}

#[tokio::test]
async fn templates_and_patterns_name_the_states() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for path in ["env:/prod/dns", "dns", "env:/prod/net/vpc", "old/db-eu", "old/db-us"] {
        put(&cli, &format!("{path}.tfstate"), state(1, path));
    }
    let import = "statehouse import old acme --name-template {workspace}/{path} --name old/*-*.tfstate={2}/{1}";
    cli.follow(import, &["--name", "new/*=x"]).await.failure("has no state \"new/*\"");
    cli.follow(import, &["--name", "old/*={2}"]).await.failure("for each * of its pattern");
    cli.follow(import, &["--name", "old/db-us.tfstate=us/main"]).await.saying("5 imported");
    let names = server.database.texts("SELECT name FROM workspaces ORDER BY name").await;
    assert_eq!(names, ["dns", "eu/db", "prod/dns", "prod/net/vpc", "us/main"]);
}

#[tokio::test]
async fn a_cached_copy_gives_way_only_to_a_state_that_has_all_it_had() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for (unit, cached) in [("same", state(5, "own")), ("older", state(4, "old")), ("newer", state(6, "new"))] {
        put(&cli, &format!("{unit}/terraform.tfstate"), state(5, "own"));
        put(&cli, &format!("{unit}/.terragrunt-cache/a/b/terraform.tfstate"), cached);
    }
    let report = entries(&cli.run(&["import", "old", "acme", "--json"]).await.failure("states failed: 2"));
    check(&report["older/.terragrunt-cache/a/b/terraform.tfstate"], "skipped", "copy of older/terraform.tfstate");
    assert_eq!(server.database.texts("SELECT name FROM workspaces ORDER BY name").await, ["older", "same"]);
    server.admin.read("older").await.serves(state(5, "own"));
}

#[tokio::test]
async fn mistakes_are_named_and_import_nothing() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    put(&cli, "a.tfstate", state(1, "a"));
    fs::create_dir(cli.home().join("bare")).unwrap();
    for (args, reason) in [
        ("absent acme", "cannot read absent"),
        ("bare acme", "no state was found"),
        ("old nowhere", "nowhere"),
        ("old acme --name b.tfstate=b", "has no state \"b.tfstate\""),
        ("pg: acme", "set PG_CONN_STR"),
        ("postgres://me:hunter2@127.0.0.1/x acme", "PG_CONN_STR"),
        (&format!("{}/state/acme/a acme", server.url.replace("//", "//me:hunter2@")), "no credentials"),
    ] {
        let output = cli.run(&["import"].into_iter().chain(args.split(' ')).collect::<Vec<_>>()).await.failure(reason);
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
    let writer = Cli::of(&server.caller("writer").await);
    let output = writer.run(&["import", cli.home().join("old").to_str().unwrap(), "acme", "--json"]).await;
    check(&entries(&output)["a.tfstate"], "failed", "403");
    assert_eq!(server.database.count("versions").await, 0);
}
