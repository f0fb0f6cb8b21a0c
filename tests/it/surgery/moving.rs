//! `move`: all or nothing, and what follows it.

use serde_json::{Value, json};

use super::{Guillotine, boxed, boxes_in};
use crate::support::{
    Caller, Cli, Reply, Server,
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
};

/// `a` holds `box.x` and `box.y`, and `b` holds `box.z`.
async fn two_workspaces(server: &Server) -> [String; 2] {
    let a = with_outputs(1, json!({ "vpc": "v" }), vec![boxed("x", "x", "1"), boxed("y", "y", "1")]);
    let b = document("of-b", 1, vec![boxed("z", "z", "1")]);
    server.admin.write("a", &a).await.expect(200);
    server.admin.write("b", &b).await.expect(200);
    [a, b]
}

async fn move_x(caller: &Caller, changes: Value) -> Reply {
    let mut request = json!({ "to": "acme/b", "addresses": ["box.x"] });
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    caller.rest("POST", "a/move", request).await
}

#[tokio::test]
async fn whatever_stops_a_move_changes_neither_workspace() {
    let server = Server::start().await;
    let admin = &server.admin;
    let [a, b] = two_workspaces(&server).await;
    admin.write("encrypted", ENCRYPTED_SAMPLE).await.expect(200);
    for (changes, status, why) in [
        (json!({ "expect_version": 2 }), 409, "changed in acme/a"),
        (json!({ "expect_target_version": 0 }), 409, "changed in acme/b"),
        (json!({ "as": "box.z", "freeze": true }), 409, "already holds box.z"),
        (json!({ "as": "box.z[0]" }), 409, "key is of another kind"),
        (json!({ "as": "crate.x" }), 400, "type"),
        (json!({ "addresses": ["box.x", "box.typo"], "to": "acme/new" }), 404, "does not hold box.typo"),
        (json!({ "addresses": ["box.x[a]"] }), 400, "box.x[a]"),
        (json!({ "addresses": [] }), 400, "Name the addresses"),
        (json!({ "under": format!("module.{}", "m".repeat(1000)) }), 400, "1000 bytes"),
        (json!({ "to": "acme/a" }), 400, "also the target"),
        (json!({ "to": "nowhere/b" }), 404, "nowhere"),
        (json!({ "to": "acme/encrypted" }), 409, "encrypted by OpenTofu"),
    ] {
        let reply = move_x(admin, changes.clone()).await;
        assert!(reply.status == status && reply.text().contains(why), "{changes}: {}", reply.text());
    }
    move_x(admin, json!({ "to": "acme/new", "dry_run": true, "freeze": true })).await.expect(200);
    for side in ["a", "b"] {
        admin.lock(side, "run").await.expect(200);
        move_x(admin, json!({ "freeze": true })).await.refused(423, "locked");
        admin.unlock(side, "run").await.expect(200);
        let narrow = server.caller_with("acme", json!({ "name": side, "role": "admin", "workspaces": side })).await;
        move_x(&narrow, json!({ "dry_run": true })).await.refused(403, "forbidden");
    }
    assert_eq!(server.database.count("audit WHERE details::text LIKE '%box.z%'").await, 0);
    admin.read("a").await.serves(&a);
    admin.read("b").await.serves(&b);
    assert_eq!(server.database.count("workspaces WHERE frozen IS NOT NULL OR name = 'new'").await, 0);

    move_x(admin, json!({})).await.expect(200);
    move_x(admin, json!({})).await.expect(404).saying("made already");
}

#[tokio::test]
async fn a_move_that_is_cut_short_anywhere_is_made_in_both_workspaces_or_in_neither() {
    let server = Server::start().await;
    let admin = &server.admin;
    two_workspaces(&server).await;
    let guillotine = Guillotine::install(&server.database).await;
    let mut failures = 0;
    for change in 1.. {
        let versions = server.database.count("versions").await;
        guillotine.fall_at(change).await;
        // The server tries again if it had not yet begun.
        let is_moved = move_x(admin, json!({})).await.status == 200;
        let has_fallen = guillotine.disarm().await;
        let (owner, expected) =
            if is_moved { ("b", ["y=1", "|", "x=1", "z=1"]) } else { ("a", ["x=1", "y=1", "|", "z=1"]) };
        assert_eq!([boxes_in(admin, "a").await, vec!["|".into()], boxes_in(admin, "b").await].concat(), expected);
        assert_eq!(admin.get("/api/v1/search?id=x").await.each("workspace"), json!([owner]));
        assert_eq!(server.database.count("versions").await, versions + 2 * i64::from(is_moved));
        match (has_fallen, is_moved) {
            (false, _) => break,
            (_, true) => {
                _ = admin.rest("POST", "b/move", json!({ "to": "acme/a", "addresses": ["box.x"] })).await.expect(200)
            }
            (_, false) => failures += 1,
        }
    }
    assert!(failures > 10, "it was cut short only {failures} times");
}

#[tokio::test]
async fn opposite_moves_at_once_all_finish_and_no_reader_sees_two_owners_or_none() {
    let server = Server::start().await;
    let replica = server.replica().await;
    for name in ["a", "b"] {
        let own = (0..15).map(|at| boxed(&format!("{name}{at}"), &format!("{name}{at}"), "1")).collect();
        server.admin.write(name, document(name, 1, own)).await.expect(200);
    }
    let send_all = async |caller: &Caller, from: &str, to: &str| {
        for at in 0..15 {
            let request = json!({ "to": format!("acme/{to}"), "addresses": [format!("box.{from}{at}")] });
            caller.rest("POST", &format!("{from}/move"), request).await.expect(200);
        }
    };
    let watch = async {
        loop {
            let owners = replica.admin.get("/api/v1/search?type=box").await.each("address");
            assert_eq!(owners.as_array().unwrap().len(), 30, "{owners}");
        }
    };
    tokio::select! {
        _ = async { tokio::join!(send_all(&server.admin, "a", "b"), send_all(&replica.admin, "b", "a")) } => {}
        () = watch => {}
    }
    assert!(boxes_in(&server.admin, "a").await.iter().all(|it| it.starts_with('b')));
    assert_eq!(boxes_in(&server.admin, "b").await.len(), 15);
}

#[tokio::test]
async fn search_dependencies_webhooks_and_blame_follow_a_move_to_another_project() {
    let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    server.create_project("other").await;
    let odd = r#"{"mode":"managed", "type":"box", "name":"odd", "unknown":[1.50], "instances":[{"attributes":{"id":"\u003c"}}]}"#;
    let held = vec![boxed("x", "x", "1"), remote_state("acme/producer", json!({ "o": "" })), json!("ODD")];
    admin.write("a", with_outputs(1, json!({ "vpc": "v" }), held).replace("\"ODD\"", odd)).await.expect(200);
    admin.write("producer", with_outputs(1, json!({ "o": "" }), Vec::new())).await.expect(200);
    admin.write("reader", document("r", 1, vec![remote_state("acme/a", json!({ "vpc": "" }))])).await.expect(200);
    let receiver = Receiver::start().await;
    receiver.subscribe(admin, json!({ "events": ["version.created", "version.mass_removal"] })).await;

    let done = cli.run(&["move", "acme/a", "other/b", "--all", "--freeze", "--yes"]).await.success();
    assert!(done.stderr.contains("acme/reader (data.terraform_remote_state.a) loses vpc"), "{}", done.stderr);
    let arrived = admin.get("/state/other/b").await.text();
    assert!(arrived.contains(odd), "{arrived}");
    cli.run(&["move", "other/b", "acme/c", "box.x", "--as", "module.m.box.renamed", "--yes"]).await.success();

    assert_eq!(admin.get("/api/v1/search?id=x").await.each("address"), json!(["module.m.box.renamed"]));
    assert_eq!(admin.get("/api/v1/shared-objects").await.each("type"), json!([]));
    assert_eq!(admin.get("/api/v1/dependencies?producer=acme/producer").await.each("consumer"), json!(["other/b"]));
    let mut sent: Vec<_> = receiver.calls(2).await.iter().map(|call| call.body.parse::<Value>().unwrap()).collect();
    sent.sort_by_key(|it| it["data"]["surgery"].to_string());
    assert_eq!([&sent[0]["data"]["surgery"], &sent[1]["data"]["surgery"]], ["move_in", "move_out"]);
    assert_eq!(server.database.count("deliveries").await, 2);

    let blame = ["blame", "acme/c", "module.m"];
    let listed = cli.run(&blame).await.saying("move from other/b").saying("1 of other/b").saying("1 of acme/a").stdout;
    assert_eq!(listed.lines().count(), 4, "{listed}");
    let hidden = Cli::of(&server.caller("viewer").await).run(&blame).await.saying("you may not see").stdout;
    assert!(!hidden.contains("other/b"), "{hidden}");

    for command in done.stdout.split_once("run both:\n").unwrap().1.lines().flat_map(|line| line.split("&&")) {
        cli.follow(command.trim(), &["--yes"]).await.success();
    }
    assert!(admin.read("a").await.text().contains(odd));
    admin.get("/state/other/b").await.expect(404);
}

#[tokio::test]
async fn a_provider_inside_a_module_moves_with_it_or_not_at_all() {
    let server = Server::start().await;
    let mut inner = boxed("x", "x", "1");
    inner["module"] = "module.m".into();
    inner["provider"] = r#"module.m.provider["example/box"].eu"#.into();
    server.admin.write("a", document("main", 1, vec![inner])).await.expect(200);
    let alone = json!({ "addresses": ["module.m.box.x"], "as": "box.x" });
    move_x(&server.admin, alone).await.refused(409, "move_conflict").saying("could not reach its provider");
    move_x(&server.admin, json!({ "addresses": ["module.m"], "as": "module.n[0]" }))
        .await
        .refused(409, "move_conflict");
    move_x(&server.admin, json!({ "addresses": ["module.m"], "under": "module.top" })).await.expect(200);
    let moved = server.admin.read("b").await.json();
    assert_eq!(moved["resources"][0]["provider"], r#"module.top.module.m.provider["example/box"].eu"#);
}
