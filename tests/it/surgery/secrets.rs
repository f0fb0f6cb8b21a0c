//! `secret find` and `secret redact`.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Guillotine, boxed, race};
use crate::support::{
    Caller, Cli, Client, Launch, Reply, Server, Stack,
    cli::Output,
    plans,
    stack::{data, statehouse},
    states::*,
    with_each_client,
};

with_each_client!(a_secret_that_a_client_stored_is_gone_from_its_states_and_plans);

/// Clients escape the middle of it. No spelling of it lacks `hunter`, but for base64. It is as long as a marker, so
/// that base64 needs no filler.
const SECRET: &str = "hunter<&>2-passwd";

async fn piped(cli: &Cli, args: &[&str], secret: &str) -> Output {
    let file = cli.home().join("input");
    std::fs::write(&file, secret).unwrap();
    cli.command(&[&["secret"], args].concat()).stdin(std::fs::File::open(file).unwrap()).output().await.unwrap().into()
}

async fn call(caller: &Caller, deed: &str, body: Value) -> Reply {
    caller.call("POST", &format!("/api/v1/projects/acme/secrets/{deed}"), body).await
}

/// It holds `secret` escaped as clients do, in a URL, in base64, as a key, and as an output.
fn leaky(serial: u64, secret: &str) -> String {
    let in_url = format!("postgres://app:{}@db", statehouse::domain::backend::encoded(secret));
    let header = BASE64_STANDARD.encode(format!("user:{secret}"));
    let mut keyed = boxed("keyed", "k", "1");
    keyed["instances"][0]["index_key"] = secret.into();
    let attributes = json!({ "id": secret, "url": in_url, "headers": [header], "filler": filler(1, 20_000) });
    let resources = vec![resource("box", "db", attributes), keyed, boxed("count", "c", &serial.to_string())];
    with_outputs(serial, json!({ "password": secret }), resources).replace('&', r"\u0026").replace('<', r"\u003c")
}

#[tokio::test]
async fn after_a_redaction_nothing_yields_the_secret_and_the_history_is_whole() {
    let server = Server::start().await;
    let mut process = Launch::on(&server.database).flags(&["--log-level=debug"]).start().await;
    let (admin, cli) = (&server.admin, Cli::of(&process.admin()));
    for serial in 1..=20 {
        admin.write("w", leaky(serial, SECRET)).await.expect(200);
    }
    let refused = race(admin, "w", [leaky(21, SECRET), leaky(22, "rotated-1"), leaky(23, SECRET)]).await;
    admin.write("gone", leaky(1, SECRET)).await.expect(200);
    admin.rest("DELETE", "gone", Value::Null).await.expect(200);
    admin.write("encrypted", ENCRYPTED_SAMPLE).await.expect(200);
    let mut change = plans::change("box.new", &["create"]);
    change["change"]["after"]["password"] = SECRET.into();
    admin.write("planned", empty_state(1)).await.expect(200);
    let plan =
        admin.rest("POST", "planned/plans", plans::upload(1, &plans::plan(vec![change]))).await.expect(201).json();
    let plan = format!("planned/plans/{}", plan["id"].as_str().unwrap());

    let mut paths: Vec<_> = (1..=22).map(|version| format!("w/versions/{version}/state")).collect();
    paths.extend(
        ["w/diff?from=21&to=22&values=true", "gone/versions/1/state", "w/blame?address=box.keyed"].map(String::from),
    );
    paths.extend([format!("{refused}/state"), format!("{refused}/diff?values=true"), format!("{plan}/json")]);
    let leaks = async || {
        let mut count = 0;
        for path in &paths {
            count += usize::from(admin.look(path).await.text().contains("hunter"));
        }
        count
    };
    // This also fills the cache of the server that does not redact.
    assert_eq!(leaks().await, paths.len() - 1);
    let story = async || {
        let versions = admin.look("w/versions").await;
        let of =
            |it: &Value| json!(["version", "serial", "principal", "created_at", "changed"].map(|field| &it[field]));
        let diff = admin.look("w/diff?from=3&to=9").await.expect(200).text();
        (versions.json()["items"].as_array().unwrap().iter().map(of).collect::<Vec<_>>(), diff)
    };
    let before = story().await;

    // As a Windows editor saves it.
    let found = piped(&cli, &["find", "acme"], &format!("\u{feff}{SECRET}\r\n")).await;
    let found =
        found.saying("acme/w, versions 1-21").saying("acme/gone (deleted), version 1").saying("box.db: headers[0]");
    let found =
        found.saying("box.db: url").saying("@index_key").saying("output.password: value").saying("refused write");
    let found =
        found.saying("box.new: change.after.password").saying("acme/encrypted, version 1 (OpenTofu has encrypted");
    piped(&cli, &["redact", "acme"], SECRET).await.failure("pass --yes");
    assert_eq!(leaks().await, paths.len() - 1);
    let done = piped(&cli, &["redact", "acme", "--yes", "--reason", "it leaked"], SECRET).await;
    let done =
        done.saying("Versions: 22; refused writes: 1; plans: 1").saying("does not hold the secret").saying("WAL");

    assert_eq!(leaks().await, 0);
    assert_eq!(story().await, before);
    let redacted = admin.look("w/versions/7/state").await.json();
    let marker = redacted["outputs"]["password"]["value"].as_str().unwrap();
    assert_eq!(redacted, leaky(7, marker).parse::<Value>().unwrap());
    admin.read("w").await.serves(leaky(22, "rotated-1"));
    assert_eq!(Cli::offline(&server.database).run(&["verify", "--json"]).await.json()["damaged"], json!([]));
    cli.run(&["export", "out", "--history"]).await.success();
    let grep =
        std::process::Command::new("grep").args(["-rlE", "hunter|REDACTED"]).arg(cli.home().join("out")).output();
    let exported = String::from_utf8(grep.unwrap().stdout).unwrap();
    let exported: String = exported.lines().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(exported.contains(marker));
    process.stop().await;
    for text in
        [exported, server.database.dump(), process.logs(), process.stdout(), found.stdout, done.stdout, done.stderr]
    {
        assert!(!text.contains("hunter"), "{:.300}", &text[text.find("hunter").unwrap().saturating_sub(200)..]);
    }

    let cli = Cli::of(admin);
    cli.run(&["show", "acme/w", "--version", "7"]).await.saying("a marker where a secret was");
    assert!(cli.run(&["pull", "acme/w", "--version", "7", "-o", "old"]).await.stderr.contains("is redacted"));
    for repair in [
        &["refused", "merge", "acme/w", "--dry-run"][..],
        &["refused", "promote", "acme/w"],
        &["rollback", "acme/w", "--version", "7", "--reason", "x"],
        &["restore", "acme/gone"],
    ] {
        cli.run(&[repair, &["--yes"]].concat()).await.failure("pass --allow-redacted");
        cli.run(&[repair, &["--yes", "--allow-redacted"]].concat()).await.success();
    }
    assert_eq!(admin.look("w/versions/24").await.json()["redacted"], true);
    assert!(cli.run(&["push", "acme/w", "old", "--force", "--yes"]).await.stderr.contains("seems to be redacted"));
    assert_eq!(admin.look("w/versions/25").await.json()["redacted"], true);
    for (address, is_redacted) in [("box.count", false), ("box.db", true)] {
        cli.run(&["move", "acme/w", "acme/split", address, "--yes"]).await.success();
        assert_eq!(admin.look("split/versions").await.each("redacted")[0], is_redacted);
    }
}

#[tokio::test]
async fn a_marker_misleads_neither_the_check_of_a_push_nor_a_merge() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    let encoded = |serial, secret| state(serial, &BASE64_STANDARD.encode(secret));
    admin.write("pulled", encoded(1, SECRET)).await.expect(200);
    admin.write("pulled", encoded(2, "rotated-1")).await.expect(200);
    let with = |serial, it: Value| document("main", serial, vec![it]);
    let errored = |serial| with(serial, boxed("b", "b", SECRET));
    race(admin, "errored", [empty_state(1), empty_state(2), errored(2)]).await;
    let mut keyed = boxed("keyed", SECRET, "1");
    keyed["instances"][0]["index_key"] = SECRET.into();
    race(admin, "keyed", [with(1, keyed.clone()), with(2, keyed), empty_state(2)]).await;
    piped(&cli, &["redact", "acme", "--yes"], SECRET).await.success();

    for (workspace, file, why) in
        [("pulled", encoded(3, SECRET), "would undo"), ("errored", errored(3), "is refused write")]
    {
        std::fs::write(cli.home().join("file"), file).unwrap();
        cli.run(&["push", &format!("acme/{workspace}"), "file"]).await.failure(why);
    }
    cli.run(&["blame", "acme/keyed", &format!("box.keyed[{SECRET:?}]")]).await.saying("create");
    cli.run(&["refused", "merge", "acme/keyed", "--yes"]).await.failure("it may be new, or destroyed since");
}

#[tokio::test]
async fn a_redaction_that_is_cut_short_anywhere_loses_nothing_and_goes_on() {
    let server = Server::start().await;
    for serial in 1..=5 {
        server.admin.write("w", leaky(serial, if serial < 5 { SECRET } else { "rotated-1" })).await.expect(200);
    }
    let marker = call(&server.admin, "find", json!({ "secret": SECRET })).await.json()["marker"].take();
    let cold = Server::on(server.database.clone(), Server::config(&["--cache-size=0"])).await;
    let guillotine = Guillotine::install(&server.database).await;
    let request = json!({ "secret": SECRET, "workspace": "w", "versions": [1, 2, 3, 4] });
    for change in 1.. {
        guillotine.fall_at(change).await;
        let reply = call(&server.admin, "redact", request.clone()).await;
        guillotine.disarm().await;
        let is_done = reply.status == 200 && reply.json()["remaining"] == json!([]);
        for version in 1..=4 {
            let is_redacted = cold.admin.look(&format!("w/versions/{version}")).await.json()["redacted"] == true;
            let expected = leaky(version, if is_redacted { marker.as_str().unwrap() } else { SECRET });
            let stored = cold.admin.look(&format!("w/versions/{version}/state")).await.expect(200).json();
            assert!(stored == expected.parse::<Value>().unwrap() && (is_redacted || !is_done), "{version} at {change}");
        }
        cold.admin.read("w").await.serves(leaky(5, "rotated-1"));
        if is_done {
            assert!(change > 3, "it was cut short only {} times", change - 1);
            break;
        }
    }
}

#[tokio::test]
async fn the_current_state_is_named_and_stays_and_no_refusal_repeats_the_secret() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    admin.write("w", state(1, SECRET)).await.expect(200);
    admin.write("w", state(2, SECRET)).await.expect(200);
    piped(&cli, &["redact", "acme", "--yes"], SECRET)
        .await
        .saying("Versions: 1;")
        .saying("version 2 (it is the current");
    piped(&cli, &["redact", "acme"], SECRET).await.saying("nothing that can be redacted");
    piped(&cli, &["find", "acme"], "another-secret").await.saying("No version, refused write or plan of acme holds");
    piped(&cli, &["find", "acme"], " 1234567\n").await.failure("at least 8 bytes");
    piped(&cli, &["find", "typo"], SECRET).await.failure("typo");
    assert!(!cli.run(&["secret", "find", "acme", SECRET]).await.failure("never an argument").stderr.contains("hunter"));

    for (deed, body, status) in [
        ("redact", json!({ "secret": SECRET, "workspace": "w", "versions": [2] }), 409),
        ("redact", json!({ "secret": SECRET, "reason": format!("{SECRET} leaked") }), 400),
        ("redact", json!({ "secret": SECRET, "versions": [SECRET] }), 400),
        ("find", json!({ SECRET: "" }), 400),
        ("find", json!({ "secret": SECRET, "cursor": SECRET }), 400),
    ] {
        assert!(!call(admin, deed, body).await.expect(status).text().contains("hunter"));
    }
    admin.read("w").await.serves(state(2, SECRET));
    assert!(!server.database.dump().contains("hunter"));
}

async fn a_secret_that_a_client_stored_is_gone_from_its_states_and_plans(client: &Client) {
    let server = Server::start().await;
    let admin = server.caller("admin").await;
    let stack = Stack::on(client, &admin, "w").await;
    let in_json = |secret: &str| data("a", &format!("${{jsonencode({{ password = \"{secret}\" }})}}"));
    stack.configure(&in_json(SECRET)).apply().await;
    stack.configure(&in_json("rotated-1")).apply().await;
    // Only the code inside the plan's file has it.
    stack.configure(&format!("# was {SECRET}\n{}", in_json("rotated-2")));
    statehouse(&stack, &admin, &format!("plan new acme/w -- {}", client.path.display())).await.succeeds();

    let redacted = statehouse(&stack.typing(SECRET), &admin, "secret redact acme --yes").await.succeeds();
    redacted
        .saying("main.tf in the plan's file")
        .saying("Versions: 1; refused writes: 0; plans: 1")
        .saying("No version");
    stack.write("old.tfstate", admin.look("w/versions/1/state").await.body);
    let shown = stack.run("show old.tfstate").await.succeeds().saying("password = \"REDACTED-");
    assert!(!shown.stdout.contains("hunter"));
    stack.configure(&in_json("rotated-1")).expect_clean_plan().await;
}
