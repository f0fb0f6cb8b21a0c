//! `refused merge`.

use serde_json::{Value, json};

use super::{boxed, boxes_in, race};
use crate::support::{Cli, Server, states::*};

fn state_of(serial: u64, resources: &[Value]) -> String {
    document("main", serial, resources.to_vec())
}

#[tokio::test]
async fn a_conflict_waits_for_a_choice_and_an_undone_merge_can_be_made_again() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    let states = [
        state_of(1, &[boxed("a", "a", "old")]),
        state_of(2, &[boxed("a", "a", "ours"), boxed("twin", "t1", "ours"), boxed("ours", "o", "1")]),
        state_of(2, &[boxed("a", "a", "theirs"), boxed("twin", "t2", "theirs"), boxed("theirs", "t", "1")]),
    ];
    let path = race(admin, "w", states.clone()).await + "/merge";
    let merge = async |flags: &[&str]| cli.run(&[&["refused", "merge", "acme/w", "--yes"], flags].concat()).await;

    merge(&[])
        .await
        .failure("disagree at: box.a, box.twin")
        .failure("Both created it, with different results in: id, value.");
    merge(&["--keep-current", "box.a"]).await.failure("disagree at: box.twin");
    merge(&["--keep-current", "box.ours"]).await.failure("no conflict to settle at box.ours");
    merge(&["--keep-current", "box.a", "--keep-refused", "box.a"]).await.failure("from both sides");
    admin.rest("POST", &path, json!({})).await.refused(409, "merge_conflict");
    let settled = json!({ "keep_refused": ["box.a", "box.twin"], "expect_version": 1 });
    admin.rest("POST", &path, settled).await.refused(409, "head_moved");
    admin.lock("w", "run").await.expect(200);
    merge(&["--keep-refused", "box.a", "--keep-current", "box.twin"]).await.failure("423");
    admin.unlock("w", "run").await.expect(200);
    admin.read("w").await.serves(&states[1]);

    let done = merge(&["--keep-refused", "box.a", "--keep-current", "box.twin"]).await.success();
    assert!(done.stderr.contains("by hand.\n  box.twin (as the refused write has it)"), "{}", done.stderr);
    assert_eq!(boxes_in(admin, "w").await, ["a=theirs", "ours=1", "theirs=1", "twin=ours"]);
    assert_eq!(admin.look("w").await.json()["refused_writes"], 0);
    cli.run(&["history", "acme/w"]).await.saying("+1 ~1 -0  merge");
    merge(&[]).await.failure("already, as version 3");

    cli.follow(done.stdout.split_once("To undo: ").unwrap().1.trim(), &["--yes"]).await.success();
    merge(&["--keep-current", "box.a", "--keep-refused", "box.twin"]).await.saying("Version 5");
    assert_eq!(boxes_in(admin, "w").await, ["a=ours", "ours=1", "theirs=1", "twin=theirs"]);
    merge(&[]).await.failure("already, as version 5");
}

#[tokio::test]
async fn an_object_that_one_side_moved_and_the_other_destroyed_is_a_conflict() {
    let server = Server::start().await;
    for (workspace, attributes) in [("by-id", json!({ "id": "1" })), ("without-id", json!({ "manifest": "m" }))] {
        let [old, new] = ["a", "b"].map(|name| resource("box", name, attributes.clone()));
        let path = race(&server.admin, workspace, [state_of(1, &[old]), state_of(2, &[]), state_of(2, &[new])]).await;
        server.admin.rest("POST", &(path + "/merge"), json!({})).await.refused(409, "merge_conflict").saying("box.b");
    }
}

#[tokio::test]
async fn only_a_lock_shows_the_base() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    let [one, two] = ["one", "two"].map(|name| [boxed(name, name, "1")]);
    // Two runs without a lock share a token. The second seems to have seen the first one's snapshot.
    for (serial, resources, status) in [(1, &[][..], 200), (2, &one, 200), (3, &one, 200), (3, &two, 409)] {
        admin.write("w", state_of(serial, resources)).await.expect(status);
    }
    cli.run(&["refused", "merge", "acme/w", "--yes"]).await.failure("may be version 2, or an earlier one");
    cli.run(&["refused", "merge", "acme/w", "--yes", "--base", "1"]).await.success();
    assert_eq!(boxes_in(admin, "w").await, ["one=1", "two=1"]);

    // A push of a refused run's file has that run's base.
    race(admin, "pushed", [empty_state(1), state_of(2, &one), state_of(2, &two)]).await;
    std::fs::write(cli.home().join("errored.tfstate"), state_of(3, &two)).unwrap();
    cli.run(&["push", "acme/pushed", "errored.tfstate"]).await.failure("refused merge");
    cli.run(&["refused", "merge", "acme/pushed", "--yes"]).await.success();
    assert_eq!(boxes_in(admin, "pushed").await, ["one=1", "two=1"]);
    assert_eq!(admin.look("pushed").await.json()["refused_writes"], 0);
}

#[tokio::test]
async fn what_cannot_be_merged_safely_is_refused_with_the_reason() {
    let server = Server::start().await;
    let admin = &server.admin;
    let [a, b, c] = ["a", "b", "c"].map(|name| boxed(name, name, "1"));
    let states =
        [state_of(1, std::slice::from_ref(&a)), state_of(2, &[a.clone(), b]), state_of(2, &[a.clone(), c.clone()])];
    let path = race(admin, "w", states.clone()).await + "/merge";
    admin.rest("POST", &path, json!({ "base": 9 })).await.expect(404);
    admin.rest("DELETE", "w/versions/1", Value::Null).await.expect(200);
    admin.rest("POST", &path, json!({ "base": 1 })).await.refused(404, "version_purged").saying("--base 0");
    admin.rest("POST", &path, json!({ "base": 0 })).await.expect(200);
    assert_eq!(boxes_in(admin, "w").await, ["a=1", "b=1", "c=1"]);

    let [base, current, _] = states;
    for (name, refused, code, why) in [
        ("foreign", document("other", 2, vec![c]), "lineage_conflict", "another workspace"),
        ("twice", state_of(2, &[a.clone(), a]), "opaque_state", "box.a twice"),
        ("encrypted", ENCRYPTED_SAMPLE.to_owned(), "opaque_state", "encrypted by OpenTofu"),
    ] {
        let path = race(admin, name, [base.clone(), current.clone(), refused]).await + "/merge";
        admin.rest("POST", &path, json!({})).await.refused(409, code).saying(why);
        admin.read(name).await.serves(&current);
    }
}

#[tokio::test]
async fn a_preview_names_the_other_owner_of_what_it_forgets_to_those_who_may_read_it() {
    let server = Server::start().await;
    let shared = [boxed("shared", "1", "v"), boxed("alone", "2", "v")];
    server.admin.write("w", empty_state(1)).await.expect(200);
    server.admin.write("w", state_of(2, &shared)).await.expect(200);
    server.admin.write("elsewhere", state_of(1, &[boxed("there", "1", "v")])).await.expect(200);
    let rollback = ["rollback", "acme/w", "--version", "1", "--dry-run"];
    let named = "goes on managing.\n  box.shared (in acme/elsewhere as box.there)";
    let cli = Cli::of(&server.admin);
    cli.run(&rollback).await.saying(named).saying("by hand.\n  box.alone\n");
    std::fs::write(cli.home().join("empty"), empty_state(3)).unwrap();
    cli.run(&["push", "acme/w", "empty", "--force"]).await.failure(named);

    let narrow = server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "w" })).await;
    let preview = Cli::of(&narrow).run(&rollback).await.saying("box.shared").stdout;
    assert!(!preview.contains("elsewhere"), "{preview}");
}
