//! Pushes that would undo work which their sender never saw, and the bases that writes record.

use serde_json::{Value, json};
use statehouse::service::ops::housekeeping;

use crate::support::{Caller, Cli, Reply, Server, states::*};

/// Each word is `NAME` or `NAME=INPUT`, and the name is the object's ID too.
fn holding(serial: u64, objects: &str) -> String {
    let object = |word: &str| {
        let (name, input) = word.split_once('=').unwrap_or((word, ""));
        resource("terraform_data", name, json!({ "id": name, "input": input }))
    };
    document("main", serial, objects.split_whitespace().map(object).collect())
}

async fn write_under(caller: &Caller, operation: &str, state: String) -> Reply {
    let id = uuid::Uuid::new_v4().to_string();
    caller.lock_for("w", &id, operation).await.expect(200);
    let reply = caller.write(&format!("w?ID={id}"), state).await;
    caller.unlock("w", &id).await.expect(200);
    reply
}

async fn apply(caller: &Caller, serial: u64, objects: &str) {
    write_under(caller, "OperationTypeApply", holding(serial, objects)).await.expect(200);
}

async fn push(caller: &Caller, serial: u64, objects: &str) -> Reply {
    write_under(caller, "state-push", holding(serial, objects)).await
}

/// An apply whose lock is forced before it writes `objects`. `meanwhile` runs in between.
async fn lose_lock(server: &Server, serial: u64, objects: &str, meanwhile: impl Future<Output = ()>) {
    let loser = server.caller("writer").await;
    loser.lock("w", "lost").await.expect(200);
    server.admin.force_unlock("w").await.expect(200);
    meanwhile.await;
    loser.write("w?ID=lost", holding(serial, objects)).await.refused(409, "lock_gone");
}

#[tokio::test]
async fn versions_and_refused_writes_record_their_base() {
    let server = Server::start().await;
    let (runner, unlocked) = (server.caller("writer").await, server.caller("writer").await);
    apply(&runner, 1, "a").await;
    unlocked.read("w").await.expect(200);
    runner.lock("w", "long").await.expect(200);
    runner.write("w?ID=long", holding(2, "a b")).await.expect(200);
    server.admin.force_unlock("w").await.expect(200);
    apply(&server.admin, 3, "a b c").await;
    // Another run of the same principal reads, which must not count for this one.
    runner.read("w").await.expect(200);
    runner.write("w?ID=long", holding(3, "a b d")).await.refused(409, "lock_gone");
    unlocked.write("w", holding(2, "a e")).await.refused(409, "serial_conflict");
    push(&runner, 3, "a f").await.refused(409, "serial_conflict");
    server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": "test" })).await.expect(200);

    assert_eq!(server.admin.look("w/versions").await.each("base_version"), json!([3, 2, 1, 0]));
    assert_eq!(server.admin.look("w/refused-writes").await.each("base_version"), json!([null, 1, 2]));
}

#[tokio::test]
async fn a_refused_write_may_be_pushed_only_while_no_one_else_has_written() {
    let server = Server::start().await;
    apply(&server.admin, 1, "a").await;
    apply(&server.admin, 2, "a b").await;
    // By its content alone, this looks like a file from version 1.
    lose_lock(&server, 3, "a", async {}).await;
    push(&server.admin, 4, "a").await.expect(200);
    assert_eq!(server.admin.look("w").await.json()["refused_writes"], 0);

    // Both runs make the same update, so by its content alone this looks like an edit of the other's.
    lose_lock(&server, 5, "a=new mine", apply(&server.admin, 5, "a=new theirs")).await;
    for serial in [6, 6, 7] {
        let refusal = push(&server.admin, serial, "a=new mine").await.refused(409, "stale_state");
        refusal.saying("statehouse push acme/w FILE --expect-version 4").saying("kept as refused write");
    }
    server.admin.read("w").await.serves(holding(5, "a=new theirs"));
}

/// An apply whose write never arrives.
async fn fail_to_write(caller: &Caller) {
    let id = uuid::Uuid::new_v4().to_string();
    caller.lock_for("w", &id, "OperationTypeApply").await.expect(200);
    caller.unlock("w", &id).await.expect(200);
}

#[tokio::test]
async fn the_file_of_a_run_that_an_outage_cut_off_is_stale_after_another_apply() {
    let server = Server::start().await;
    apply(&server.admin, 1, "web=1").await;
    apply(&server.admin, 2, "web=2 bucket cache").await;
    // No run has failed, so this can only be `state rm`.
    push(&server.admin, 3, "web=2 bucket").await.expect(200);

    fail_to_write(&server.admin).await;
    apply(&server.admin, 4, "web=3 bucket logs db").await;
    server.database.execute("UPDATE locks SET ended_at = ended_at - interval '3 days'").await;
    housekeeping::forget_expired(&server.app).await.unwrap();
    for _ in 0..2 {
        let refusal = push(&server.admin, 5, "web=3 bucket logs").await.refused(409, "stale_state");
        refusal.saying("made from version 3, and would undo: terraform_data.db.");
    }
    push(&server.admin, 5, "web=edited bucket logs db").await.expect(200);
}

#[tokio::test]
async fn the_file_of_a_run_that_an_outage_cut_off_may_replace_what_the_last_run_created() {
    let server = Server::start().await;
    let web = |serial, id| document("main", serial, vec![resource("terraform_data", "web", json!({ "id": id }))]);
    write_under(&server.admin, "OperationTypeApply", web(1, "first")).await.expect(200);
    write_under(&server.admin, "OperationTypeApply", web(2, "second")).await.expect(200);
    // This may have been an apply with nothing to do.
    fail_to_write(&server.admin).await;
    write_under(&server.admin, "state-push", web(4, "imported")).await.refused(409, "stale_state");

    server.admin.lock_for("w", "cut-off", "OperationTypeApply").await.expect(200);
    server.admin.force_unlock("w").await.expect(200);
    write_under(&server.admin, "state-push", web(4, "third")).await.expect(200);
}

#[tokio::test]
async fn a_run_that_unlocked_long_after_its_snapshot_may_have_left_a_file() {
    let server = Server::start().await;
    apply(&server.admin, 1, "web=1").await;
    apply(&server.admin, 2, "web=1 snapshot").await;
    server.database.execute("UPDATE locks SET ended_at = ended_at + interval '3 seconds' WHERE base_version = 1").await;
    apply(&server.admin, 3, "web=2 snapshot db").await;
    push(&server.admin, 4, "web=2 snapshot").await.refused(409, "stale_state").saying("made from version 2");
}

#[tokio::test]
async fn a_promotion_settles_every_copy_and_outranks_their_serials() {
    let server = Server::start().await;
    apply(&server.admin, 1, "a").await;
    lose_lock(&server, 2, "a mine", apply(&server.admin, 2, "a theirs")).await;
    push(&server.admin, 9, "a mine").await.refused(409, "stale_state");
    let first = &server.admin.look("w/refused-writes").await.each("id")[1];
    let path = format!("w/refused-writes/{}/promote", first.as_str().unwrap());
    assert_eq!(server.admin.rest("POST", &path, json!({})).await.expect(200).json()["serial"], 10);
    assert_eq!(server.admin.look("w/refused-writes").await.each("promoted_version"), json!([3, 3]));

    apply(&server.admin, 11, "a=later mine").await;
    push(&server.admin, 12, "a mine").await.refused(409, "stale_state").saying("already became version 3");
}

#[tokio::test]
async fn a_stale_file_is_found_behind_later_runs_and_again_when_it_is_resent() {
    let server = Server::start().await;
    for (serial, objects) in (1..).zip(["a", "a b gone", "a b", "a b"]) {
        apply(&server.admin, serial, objects).await;
    }
    for serial in [5, 6] {
        push(&server.admin, serial, "a=edited").await.refused(409, "stale_state");
    }
    let migrated = write_under(&server.admin, "migration destination state", holding(7, "a=elsewhere")).await;
    migrated.refused(409, "stale_state").saying("made from version 1, and would undo: terraform_data.b.");
    assert_eq!(server.admin.look("w/refused-writes").await.each("base_version"), json!([1, 1, 1]));
    push(&server.admin, 5, "a=edited b").await.expect(200);
}

#[tokio::test]
async fn a_stale_file_is_found_after_its_version_is_purged() {
    let server = Server::start().await;
    apply(&server.admin, 1, "a=leaked other").await;
    apply(&server.admin, 2, "a=rotated other").await;
    server.admin.rest("DELETE", "w/versions/1", Value::Null).await.expect(200);
    push(&server.admin, 3, "a=leaked other=edited").await.refused(409, "stale_state");
    push(&server.admin, 3, "a=rotated other=edited").await.expect(200);
}

#[tokio::test]
async fn a_value_that_was_set_back_does_not_hide_that_a_file_is_from_a_purged_version() {
    let server = Server::start().await;
    for (serial, objects) in (1..).zip(["a=1 b", "a=2 b", "a=2 b db", "a=1 b db"]) {
        apply(&server.admin, serial, objects).await;
    }
    server.admin.rest("DELETE", "w/versions/1", Value::Null).await.expect(200);
    let refusal = push(&server.admin, 20, "a=1 b=edited").await.refused(409, "stale_state");
    refusal.saying("made from version 1, and would undo: terraform_data.db.").saying("cannot be a base");
    push(&server.admin, 20, "a=1 b=edited db").await.expect(200);
}

#[tokio::test]
async fn a_refusal_names_no_base_that_is_only_where_the_search_ended() {
    let server = Server::start().await;
    let first = |count: u64| (1..=count).map(|number| format!("n{number}")).collect::<Vec<_>>().join(" ");
    for serial in 1..=104 {
        apply(&server.admin, serial, &first(serial)).await;
    }
    let too_old = push(&server.admin, 200, "n1=edited").await.refused(409, "stale_state");
    too_old.saying("made from a version before ").saying("did not look far enough back");
    let recent = push(&server.admin, 200, &first(102)).await.refused(409, "stale_state");
    recent.saying("made from version 102, and would undo");
}

#[tokio::test]
async fn a_stale_file_is_found_although_the_latest_change_brings_back_what_it_has() {
    for history in [["a=1 db", "a=2 db", "a=1 db"], ["a=2 db", "a=3 db", "a=1 db"], ["a=1 db", "db", "a=1 db"]] {
        let server = Server::start().await;
        for (serial, objects) in (1..).zip([&["a=1"], &history[..]].concat()) {
            apply(&server.admin, serial, objects).await;
        }
        let refusal = push(&server.admin, 20, "a=1").await.refused(409, "stale_state");
        refusal.saying("made from version 1, and would undo: terraform_data.db.");
        push(&server.admin, 20, "a=1 db=edited").await.expect(200);
    }
}

#[tokio::test]
async fn a_refusal_names_the_oldest_version_that_fits_even_if_that_is_purged() {
    for (history, is_purged, missed) in [
        (["a db", "a db c"], false, "terraform_data.c, terraform_data.db"),
        (["a db", "a db c"], true, "terraform_data.c, terraform_data.db"),
        (["a db tmp", "a db"], true, "terraform_data.db"),
    ] {
        let server = Server::start().await;
        for (serial, objects) in (1..).zip(["a", history[0], history[1]]) {
            apply(&server.admin, serial, objects).await;
        }
        if is_purged {
            server.admin.rest("DELETE", "w/versions/1", Value::Null).await.expect(200);
        }
        let refusal = push(&server.admin, 20, "a=edited").await.refused(409, "stale_state");
        refusal.saying(&format!("made from version 1, and would undo: {missed}."));
        push(&server.admin, 20, &history[1].replacen('a', "a=edited", 1)).await.expect(200);
    }
}

#[tokio::test]
async fn a_refusal_names_an_older_version_that_explains_other_edits() {
    let server = Server::start().await;
    for (serial, objects) in (1..).zip(["key=old c", "key=new c", "key=new", "key=new c", "key=new c db"]) {
        apply(&server.admin, serial, objects).await;
    }
    let refusal = push(&server.admin, 20, "key=old").await.refused(409, "stale_state");
    refusal.saying("made from version 1, and would undo: terraform_data.db, terraform_data.key.");
}

#[tokio::test]
async fn a_refused_file_from_a_redacted_version_is_repaired_in_only_when_its_marker_is_allowed() {
    for (repair, mut request) in
        [("promote", json!({})), ("merge", json!({ "base": 0, "keep_refused": ["terraform_data.db"] }))]
    {
        let server = Server::start().await;
        apply(&server.admin, 1, "db=a-leaked-password").await;
        apply(&server.admin, 2, "db=rotated").await;
        let redaction = json!({ "secret": "a-leaked-password", "workspace": "w", "versions": [1] });
        server.admin.call("POST", "/api/v1/projects/acme/secrets/redact", redaction).await.expect(200);
        let refusal = push(&server.admin, 20, "db=REDACTED-3fa91c07").await.refused(409, "stale_state").text();
        let id = &refusal.split_once("kept as refused write ").unwrap().1[..36];
        let path = format!("w/refused-writes/{id}/{repair}");
        server.admin.rest("POST", &path, request.clone()).await.refused(409, "redacted");
        server.admin.read("w").await.serves(holding(2, "db=rotated"));
        request["allow_redacted"] = true.into();
        server.admin.rest("POST", &path, request).await.expect(200);
        assert_eq!(server.admin.rest("GET", "w/versions/3", Value::Null).await.json()["redacted"], true);
    }
}

#[tokio::test]
async fn a_stale_file_is_found_after_a_redaction_that_left_the_secret_in_the_current_state() {
    let server = Server::start().await;
    apply(&server.admin, 1, "a=small db=a-leaked-password other").await;
    apply(&server.admin, 2, "a=large db=a-leaked-password other").await;
    let redaction = json!({ "secret": "a-leaked-password", "workspace": "w", "versions": [1] });
    let redacted = server.admin.call("POST", "/api/v1/projects/acme/secrets/redact", redaction).await.expect(200);
    assert_eq!(redacted.json()["versions"], json!([1]));
    push(&server.admin, 3, "a=small db=a-leaked-password other=edited").await.refused(409, "stale_state");
    push(&server.admin, 3, "a=large db=a-leaked-password other=edited").await.expect(200);
}

#[tokio::test]
async fn the_push_command_refuses_a_stale_file_and_its_advice_works() {
    let server = Server::start().await;
    let cli = Cli::of(&server.caller("writer").await);
    let push = async |state: String, flags: &[&str]| {
        std::fs::write(cli.home().join("file"), state).unwrap();
        cli.run(&[&["push", "acme/w", "file"], flags].concat()).await
    };
    apply(&server.admin, 1, "a").await;
    apply(&server.admin, 2, "a b").await;
    push(holding(3, "a=edited"), &["--yes"]).await.failure("--expect-version 2").failure("stale_state");
    push(holding(1, "a=edited"), &[]).await.failure("--expect-version 2").failure("serial_conflict");
    push(holding(3, "a=edited"), &["--expect-version", "1"]).await.failure("head_moved");
    server.admin.read("w").await.serves(holding(2, "a b"));

    let pushed = push(holding(1, "a=edited"), &["--expect-version", "2"]).await;
    pushed.saying("no longer holds: 1.").saying("rollback acme/w --version 2");
    server.admin.read("w").await.serves(holding(3, "a=edited"));
    assert_eq!(server.admin.look("w").await.json()["refused_writes"], 0);
    push(holding(4, "a=edited c"), &[]).await.saying("Version 4");
    let history = cli.run(&["history", "acme/w"]).await.saying("push");
    assert!(!history.stdout.contains("import"), "{history:?}");

    // A plain upload knows only the serial, as before.
    server.admin.send("POST", "/api/v1/projects/acme/workspaces/w/versions", holding(5, "a")).await.expect(201);
}

#[tokio::test]
async fn at_a_terminal_a_push_asks_before_it_forgets() {
    let server = Server::start().await;
    let cli = Cli::of(&server.caller("writer").await);
    apply(&server.admin, 1, "a b").await;
    let push = async |state: String, typed: &str| {
        std::fs::write(cli.home().join("file"), state).unwrap();
        cli.run_at_terminal(&["push", "acme/w", "file"], typed).await
    };
    let declined = push(holding(2, "a"), "n\n").await.failure("nothing was changed");
    assert!(declined.stderr.contains("will forget") && declined.stderr.contains("terraform_data.b"), "{declined:?}");
    server.admin.read("w").await.serves(holding(1, "a b"));
    push(holding(2, "a"), "y\n").await.saying("Version 2");
    assert!(!push(holding(3, "a=edited"), "").await.saying("Version 3").stderr.contains("Go on?"));
}
