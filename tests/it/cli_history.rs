//! The text and the JSON of the commands for history, repairs, grants and the audit trail.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::{Cli, Server, cli::Output, issuer::Issuer, states::*};

/// `line` is split at spaces.
async fn run(cli: &Cli, line: &str) -> Output {
    cli.run(&line.split(' ').collect::<Vec<_>>()).await
}

/// One field of each item that `line --json` lists.
async fn listed(cli: &Cli, line: &str, field: &str) -> Value {
    let page = run(cli, &format!("{line} --json")).await.json();
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// The given words of each line below a table's header.
fn columns(output: Output, at: &[usize]) -> Vec<String> {
    let pick = |line: &str| at.iter().filter_map(|n| line.split_whitespace().nth(*n)).collect::<Vec<_>>().join(" ");
    output.success().stdout.lines().skip(1).map(pick).collect()
}

fn state_of(serial: u64, names: &[&str]) -> String {
    let instance = |name: &&str| resource("box", name, json!({ "id": format!("id-{name}"), "size": serial }));
    document("main", serial, names.iter().map(instance).collect())
}

/// `acme/app`: version 1 holds `a`; one apply adds `b` in version 2, and trades `a` for `c` in version 3.
async fn start() -> (Server, Cli) {
    let server = Server::start().await;
    server.admin.write("app", state_of(11, &["a"])).await.expect(200);
    server.admin.lock("app", "run").await.expect(200);
    server.admin.write("app?ID=run", state_of(12, &["a", "b"])).await.expect(200);
    server.admin.write("app?ID=run", state_of(13, &["b", "c"])).await.expect(200);
    server.admin.unlock("app", "run").await.expect(200);
    let cli = Cli::of(&server.caller("admin").await);
    (server, cli)
}

#[tokio::test]
async fn ls_show_and_pull() {
    let (server, cli) = start().await;
    server.admin.write("prod/db", state(1, "a")).await.expect(200);
    assert_eq!(columns(run(&cli, "ls").await, &[0, 1, 2, 3]), ["acme/app 3 13 2", "acme/prod/db 1 1 1"]);
    assert_eq!(listed(&cli, "ls acme/prod/", "name").await, json!(["prod/db"]));
    run(&cli, "ls acme/none").await.saying("Nothing matches.");

    assert!(!run(&cli, "show acme/app").await.saying("3, current (apply)").saying("box.c").stdout.contains("id-c"));
    run(&cli, "show acme/app --version 1 --values").await.saying("1, not current").saying("box.a    id-a");
    let shown = run(&cli, "show acme/app --version 2 --json").await.json();
    assert_eq!([&shown["workspace"]["serial"], &shown["version"]["serial"]], [13, 12]);
    assert_eq!(shown["resources"][1]["address"], "box.b");
    run(&cli, "show acme/ap").await.failure("acme/ap").failure("404");
    run(&cli, "show acme").await.failure("PROJECT/WORKSPACE");

    assert_eq!(run(&cli, "pull acme/app").await.success().stdout, state_of(13, &["b", "c"]));
    run(&cli, "pull acme/app --version 1 -o old").await.success();
    assert_eq!(fs::read_to_string(cli.home().join("old")).unwrap(), state_of(11, &["a"]));
    assert_eq!(cli.home().join("old").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    run(&cli, "pull acme/app --version 9").await.failure("no version 9");
}

#[tokio::test]
async fn history_diff_and_blame() {
    let (_server, cli) = start().await;
    let rows = columns(run(&cli, "history acme/app").await, &[0, 1, 5, 6, 7, 8]);
    assert_eq!(rows, ["2-3 12-13 +2 ~2 -1 apply", "1 11 +1 ~0 -0 unlocked"]);
    assert_eq!(columns(run(&cli, "history acme/app --snapshots").await, &[0]), ["3", "2", "1"]);
    run(&cli, "history acme/app -n 1").await.saying("raise --limit");
    assert_eq!(listed(&cli, "history acme/app --serial 12", "version").await, json!([2]));

    let expected = "acme/app, version 2 to 3:\n\n  - box.a\n  ~ box.b\n      ~ size\n  + box.c\n\n\
        1 added, 1 changed, 0 replaced, 0 moved, 1 removed.\n";
    assert_eq!(run(&cli, "diff acme/app").await.success().stdout, expected);
    run(&cli, "diff acme/app --values").await.saying("~ size = 12 -> 13").saying("+ id = \"id-c\"");
    run(&cli, "diff acme/app --from 3").await.saying("No changes.");
    let diff = run(&cli, "diff acme/app --from 1 --to 2 --json").await.json();
    assert_eq!((&diff["to"], &diff["changes"][0]["paths"]), (&json!(2), &json!(["size"])));

    assert_eq!(columns(run(&cli, "blame acme/app box.a").await, &[0, 4]), ["3 delete", "2 update", "1 create"]);
    assert_eq!(listed(&cli, "blame acme/app box.b", "version").await, json!([3, 2]));
    run(&cli, "blame acme/app box.z").await.saying("No version of acme/app touched box.z");
}

#[tokio::test]
async fn an_instance_that_is_masked_whole_says_so() {
    let (server, cli) = start().await;
    let mut marked = resource("box", "b", json!({ "id": "id-b", "size": 1 }));
    marked["instances"][0]["sensitive_attributes"] = json!([[]]);
    server.admin.write("app", document("main", 14, vec![marked])).await.expect(200);
    run(&cli, "diff acme/app").await.saying("~ (all attributes)\n");
    run(&cli, "diff acme/app --from 0 --values").await.saying("+ (all attributes) = (sensitive value)");
}

#[tokio::test]
async fn rollback_previews_and_tells_how_to_undo() {
    let (server, cli) = start().await;
    let preview = run(&cli, "rollback acme/app --serial 11 --dry-run").await.saying("nothing was changed");
    preview.saying("by hand.\n  box.b\n  box.c\n").saying("creates them.\n  box.a\n");
    run(&cli, "rollback acme/app --serial 11 --yes").await.failure("--reason");
    run(&cli, "rollback acme/app --serial 11 --reason bad").await.failure("pass --yes").failure("box.c");
    server.admin.read("app").await.serves(state_of(13, &["b", "c"]));

    let done = run(&cli, "rollback acme/app --serial 11 --reason bad -y").await.saying("with serial 14");
    run(&cli, "history acme/app").await.saying("rollback to version 1: bad");
    let undo = done.stdout.split_once("To undo: statehouse ").unwrap().1.trim();
    let undone = run(&cli, &format!("{undo} -y --json")).await.json();
    assert_eq!((&undone["source_version"], &undone["forgets"]), (&json!(3), &json!(["box.a"])));
    server.admin.read("app").await.serves(state_of(13, &["b", "c"]).replace("\"serial\":13", "\"serial\":15"));
}

#[tokio::test]
async fn push_replaces_other_content_only_by_force() {
    let (server, cli) = start().await;
    let save = |name: &str, bytes: &[u8]| fs::write(cli.home().join(name), bytes).unwrap();
    let next = state_of(14, &["b"]);
    save("next", &format!("\u{feff}{next}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    run(&cli, "push acme/app next").await.saying("Version 4 of acme/app is current, with serial 14.");
    server.admin.read("app").await.serves(&next);
    let mut piped = cli.command(&["push", "acme/copy", "-", "--force", "--json"]);
    piped.stdin(fs::File::open(cli.home().join("next")).unwrap());
    assert_eq!(Output::from(piped.output().await.unwrap()).json()["serial"], 14);

    save("notes", b"not a state");
    run(&cli, "push acme/app notes").await.failure("notes: ");
    run(&cli, "push acme/app absent").await.failure("cannot read absent");
    save("other", state_in("other", 1, "x").as_bytes());
    run(&cli, "push acme/app other").await.failure("409");
    run(&cli, "push acme/app other --force")
        .await
        .failure("box.b (in acme/copy as box.b)")
        .failure("lineage")
        .failure("--yes");
    server.admin.read("app").await.serves(&next);
    run(&cli, "push acme/app other --force -y").await.saying("rollback acme/app --version 4");
    server.admin.read("app").await.serves(state_in("other", 15, "x"));
}

#[tokio::test]
async fn refused_writes_are_inspected_promoted_and_discarded() {
    let (server, cli) = start().await;
    run(&cli, "refused diff acme/app").await.failure("has no refused writes");
    let (older, newer) = (state_of(5, &["x"]), state_of(6, &["y"]));
    server.admin.write("app", &older).await.expect(409);
    server.admin.write("app", &newer).await.expect(409);
    run(&cli, "ls").await.saying("2 refused");
    assert_eq!(columns(run(&cli, "refused list acme/app").await, &[3, 4]), ["6 stale_writer", "5 serial_conflict"]);
    let ids = listed(&cli, "refused list acme/app", "id").await;
    let id = ids[1].as_str().unwrap();

    run(&cli, "refused diff acme/app --values").await.saying("+ box.y").saying("id-y");
    assert_eq!(run(&cli, &format!("refused diff acme/app {id} --json")).await.json()["changes"][2]["address"], "box.x");
    assert_eq!(run(&cli, &format!("refused pull acme/app {id}")).await.success().stdout, older);
    run(&cli, &format!("refused discard acme/app {id}")).await.failure("pass --yes");
    run(&cli, &format!("refused discard acme/app {id} -y")).await.saying("Discarded");
    run(&cli, &format!("refused pull acme/app {id}")).await.failure(id);

    run(&cli, "refused promote acme/app --dry-run").await.saying("as version 4 with serial 14");
    assert_eq!(run(&cli, "refused promote acme/app -y --json").await.json()["reclaims"], json!(["box.y"]));
    assert_eq!(listed(&cli, "refused list acme/app", "promoted_version").await, json!([4]));
}

#[tokio::test]
async fn locks_unlock_and_freeze() {
    let (server, cli) = start().await;
    run(&cli, "unlock acme/app -y").await.failure("is not locked");
    server.admin.lock("app", "dead").await.expect(200);
    assert_eq!(columns(run(&cli, "locks").await, &[0, 1, 2, 4]), ["acme/app dead apply user@host"]);
    run(&cli, "freeze acme/app --reason outage").await.saying("A run still holds the lock");
    run(&cli, "show acme/app").await.saying("dead (apply)").saying("outage");
    run(&cli, "rollback acme/app --version 1 --reason bad -y").await.failure("statehouse unlock");
    run(&cli, "unlock acme/app").await.failure("pass --yes");
    run(&cli, "unlock acme/app --id earlier -y").await.failure("the lock is now dead");
    assert_eq!(listed(&cli, "locks acme", "id").await, json!(["dead"]));
    assert_eq!(run(&cli, "unlock acme/app --id dead -y --json").await.json()["id"], "dead");

    assert_eq!(run(&cli, "freeze acme/app --reason still --json").await.json()["freeze"]["reason"], "still");
    server.admin.lock("app", "next").await.refused(423, "frozen");
    run(&cli, "unfreeze acme/app --json").await.json();
    server.admin.lock("app", "next").await.expect(200);
}

#[tokio::test]
async fn rename_delete_restore_and_purge_all() {
    let (server, cli) = start().await;
    run(&cli, "rename acme/app shop/app -y").await.failure("stays in its project");
    run(&cli, "rename acme/app acme/web").await.failure("pass --yes");
    assert_eq!(run(&cli, "rename acme/app acme/web -y --json").await.json()["name"], "web");
    run(&cli, "history acme/app").await.failure("acme/web");

    run(&cli, "purge acme/web --all -y").await.failure("Delete it first");
    run(&cli, "delete acme/web").await.failure("orphaned, not destroyed: 2").failure("pass --yes");
    run(&cli, "delete acme/web -y").await.saying("`statehouse restore acme/web` brings it back until 2");
    run(&cli, "ls").await.saying("None.");
    run(&cli, "ls --deleted").await.saying("deleted");
    run(&cli, "show acme/web").await.saying("It holds no state.");
    run(&cli, "pull acme/web").await.failure("name a --version");
    run(&cli, "restore acme/web").await.saying("at version 3");
    server.admin.read("web").await.serves(state_of(13, &["b", "c"]));

    assert!(run(&cli, "delete acme/web -y --json").await.json()["purge_at"].is_string());
    run(&cli, "purge acme/web --all").await.failure("pass --yes");
    run(&cli, "purge acme/web --all -y").await.saying("Purged acme/web.");
    run(&cli, "restore acme/web --json").await.failure(r#""code":"not_found""#);
    assert_eq!(server.database.count("objects").await, 0);
}

#[tokio::test]
async fn purge_takes_a_range_whole_or_not_at_all() {
    let (_server, cli) = start().await;
    run(&cli, "rollback acme/app --version 1 --reason bad -y").await.success();
    run(&cli, "purge acme/app --version 2-1 -y").await.failure("from the oldest to the newest");
    run(&cli, "purge acme/app --version 2-4 -y").await.failure("nothing was purged: version 4");
    run(&cli, "purge acme/app --version 1-2").await.failure("versions: 1, 2").failure("pass --yes");
    assert_eq!(listed(&cli, "history acme/app", "version").await, json!([4, 3, 2, 1]));

    assert_eq!(run(&cli, "purge acme/app --version 2 -y --json").await.json()["purged"][0]["version"], 2);
    run(&cli, "purge acme/app --version 1-2 -y").await.saying("versions: 1\n").saying("same content: 4");
    run(&cli, "purge acme/app --version 1-2 -y").await.failure("no stored version from 1 to 2");
    assert_eq!(listed(&cli, "history acme/app", "version").await, json!([4, 3]));
    run(&cli, "blame acme/app box.a").await.saying("1 (purged)").saying("rollback to version 1: bad");
}

#[tokio::test]
async fn retention_shows_what_would_go_before_it_is_set() {
    let (server, cli) = start().await;
    let preview = run(&cli, "retention set acme --keep-versions 1 --dry-run").await.saying("would be removed");
    assert_eq!(columns(preview, &[0, 1, 2, 3])[1], "app 2 1 2");
    run(&cli, "retention set acme --keep-versions 1").await.failure("pass --yes");
    run(&cli, "retention run acme").await.saying("None.");
    run(&cli, "retention set acme --keep-versions 2 -y").await.saying("keep the newest 2 versions");
    server.admin.write("app", state_of(14, &["b", "c"])).await.expect(200);
    run(&cli, "retention run acme").await.failure("pass --yes");
    let report = run(&cli, "retention run acme -y --json").await.json();
    assert_eq!(report["workspaces"], json!([{ "workspace": "app", "versions": [2, 1] }]));
    run(&cli, "retention set acme").await.saying("keep everything");
}

#[tokio::test]
async fn escape_sequences_in_a_state_stay_text() {
    let (server, cli) = start().await;
    let noise = "\u{1b}[2J\u{9b}31m\r\u{202e}";
    let noisy = |serial: u64, name: &str| {
        let mut it =
            resource("box", &format!("{name}{noise}"), json!({ "id": noise, noise: format!("{noise}{serial}") }));
        it["instances"][0]["index_key"] = noise.into();
        let mut state: Value = serde_json::from_str(&document("main", serial, vec![it])).unwrap();
        state["outputs"] = json!({ noise: { "type": "string", "value": format!("{noise}{serial}") } });
        state.to_string()
    };
    server.admin.write("app", noisy(14, "a")).await.expect(200);
    server.admin.write("app", noisy(15, "a")).await.expect(200);
    server.admin.write("app", noisy(2, "b")).await.expect(409);
    fs::write(cli.home().join("file"), noisy(3, "c")).unwrap();
    for line in [
        "show acme/app --values",
        "diff acme/app",
        "diff acme/app --values",
        "diff acme/app --from 0 --values",
        "blame acme/app box",
        "refused diff acme/app --values",
        "refused promote acme/app -y",
        "push acme/app file --force -y",
        "rollback acme/app --version 1 --dry-run",
    ] {
        let output = run(&cli, line).await.success();
        let text = output.stdout + &output.stderr;
        assert!(
            text.contains(r"\u{1b}[2J") && !text.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']),
            "{line}: {text:?}"
        );
    }
}

#[tokio::test]
async fn a_grant_works_until_it_is_removed_and_is_audited() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let cli = Cli::of(&server.admin);
    let job = |branch| {
        server
            .admin
            .with_token(&issuer.token(json!({ "repository": "acme/infra", "ref": branch, "event_name": "push" })))
    };
    let add = "grant add acme --issuer ci --role writer --github acme/infra";
    run(&cli, add).await.failure("anyone who can push a branch");
    run(&cli, &format!("{add} --branch main")).await.saying("/ref=refs/heads/main /repository=acme/infra");
    job("refs/heads/main").write("app", state(1, "a")).await.expect(200);
    job("refs/heads/topic").write("app", state(2, "b")).await.expect(403);

    let ids = listed(&cli, "grant list acme", "id").await;
    let id = ids[0].as_str().unwrap();
    assert_eq!(columns(run(&cli, "grant list acme").await, &[0, 1, 2, 3]), [format!("{id} writer all ci")]);
    run(&cli, &format!("grant remove acme {id}")).await.failure("pass --yes");
    assert_eq!(run(&cli, &format!("grant remove acme {id} -y --json")).await.json()["id"], id);
    run(&cli, &format!("grant remove acme {id} -y")).await.failure("has no grant");
    job("refs/heads/main").read("app").await.expect(403);

    let refusals = columns(run(&cli, "audit --refused --since 1h").await, &[2, 3, 4]);
    assert_eq!(refusals, ["state.read acme/app forbidden", "state.write acme/app forbidden"]);
    assert_eq!(listed(&cli, "audit --action grant", "action").await, json!(["grant.delete", "grant.create"]));
    assert_eq!(listed(&cli, "audit --action grant -n 1", "action").await, json!(["grant.delete"]));
    let lines = run(&cli, "audit --action grant --jsonl").await.success().stdout;
    let projects: Vec<_> = lines.lines().map(|line| line.parse::<Value>().unwrap()["project"].clone()).collect();
    assert_eq!(projects, ["acme", "acme"]);
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let Some(bash) = crate::support::programs::find("bash") else { return };
    let cli = Cli::of(&crate::support::Caller::new("", ""));
    let script = run(&cli, "completions bash").await.success().stdout;
    fs::write(cli.home().join("completions"), script).unwrap();
    for (typed, expected) in [("rollb", "rollback\n"), ("refused promote --dr", "--dry-run\n")] {
        let ask = format!(
            ". ./completions; COMP_WORDS=(statehouse {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _statehouse statehouse \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let output = std::process::Command::new(&bash).args(["-c", &ask]).current_dir(cli.home()).output().unwrap();
        assert_eq!(Output::from(output).success().stdout, expected);
    }
    for shell in ["zsh", "fish"] {
        run(&cli, &format!("completions {shell}")).await.saying("rollback");
    }
}
