//! `project export` and `project apply`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Cli, Server,
    cli::Output,
    examples,
    issuer::Issuer,
    receiver::{ALLOW_LOOPBACK, Receiver},
    visitor::Visitor,
};

const PAGE: &str = include_str!("../../docs/project-file.md");
const POLICY: &str = "package main\n\ndeny contains \"never\" if false\n";
const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
const CHANGES: &str = "audit WHERE refusal IS NULL";

/// With the page's example, whose issuer is the one that every server has.
fn example() -> String {
    examples(PAGE, "toml")[0].replace("corp", "cert")
}

async fn start() -> (Server, Receiver, Cli) {
    let (server, receiver) = (Server::start_with(&[ALLOW_LOOPBACK]).await, Receiver::start().await);
    let cli = Cli::of(&server.admin).env("SLACK_WEBHOOK_URL", &receiver.url);
    fs::create_dir_all(cli.home().join("files/policies")).unwrap();
    fs::write(cli.home().join("files/policies/tags.rego"), POLICY).unwrap();
    (server, receiver, cli)
}

async fn apply(cli: &Cli, text: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    fs::write(cli.home().join("files/acme.toml"), text).unwrap();
    cli.follow("statehouse project apply files/acme.toml", flags).await
}

async fn export(cli: &Cli, project: &str) -> String {
    cli.run(&["project", "export", project]).await.success().stdout
}

#[tokio::test]
async fn a_file_is_applied_once_and_its_export_makes_the_same_project() {
    let (server, _receiver, cli) = start().await;
    let entries = server.database.count(CHANGES).await;
    let preview = apply(&cli, example(), &["--dry-run", "--json"]).await.json();
    assert_eq!(server.database.count(CHANGES).await, entries);
    let applied = apply(&cli, example(), &["--json"]).await.json();
    assert_eq!((&applied["changes"], applied["changes"].as_array().unwrap().len()), (&preview["changes"], 6));
    server.admin.lock("prod/vpc", "a").await.refused(409, "protected");

    let (entries, exported) = (server.database.count(CHANGES).await, export(&cli, "acme").await);
    assert!(!exported.contains("secret-path") && exported.contains("groups = \"platform\""), "{exported}");
    let utf16: Vec<_> =
        format!("\u{feff}{exported}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [example().into_bytes(), exported.clone().into_bytes(), utf16] {
        apply(&cli, saved, &["--prune"]).await.saying("Nothing to change");
    }
    apply(&cli.env("SLACK_WEBHOOK_URL", ""), &exported, &["--prune"]).await.saying("Nothing to change");
    assert_eq!(server.database.count(CHANGES).await, entries);

    let copy = exported.replace("\"acme\"", "\"copy\"");
    apply(&cli, &copy, &[]).await.saying("+ project");
    assert_eq!(export(&cli, "copy").await, copy);
    assert_eq!(Visitor::sign_in(&server.admin).await.get("/ui/projects/acme/definition").await.text(), exported);
    assert!(!server.database.dump().contains("secret-path"));
}

#[tokio::test]
async fn only_prune_removes_and_what_stays_is_named() {
    let (server, _receiver, cli) = start().await;
    apply(&cli, example(), &[]).await.success();
    let token = server.caller("reader").await;
    let weaker = example().replace("\"reader\"", "\"viewer\"").replace("approver = true", "");
    let output = apply(&cli, &weaker, &[]).await.saying("stay in force");
    assert!(output.stdout.contains("  grant      reader, approver on prod/**"), "{output:?}");
    assert_eq!(server.database.count("grants").await, 2);

    apply(&cli, "project = 'acme'", &["--prune"]).await.failure("pass --yes");
    apply(&cli, "project = 'acme'", &["--prune", "--yes"]).await.saying("Changes made to project acme: 6");
    for table in [
        "grants",
        "protections",
        "policies",
        "webhooks",
        "projects WHERE retention <> '{}' OR delete_empty IS NOT NULL OR NOT require_lock",
    ] {
        assert_eq!(server.database.count(table).await, 0, "{table}");
    }
    server.admin.lock("prod/vpc", "a").await.expect(200);
    token.get("/api/v1/whoami").await.expect(200);
}

#[tokio::test]
async fn a_mistake_names_its_line_and_changes_nothing() {
    let (server, _receiver, cli) = start().await;
    let before = export(&cli, "acme").await;
    fs::write(cli.home().join("files/broken.rego"), "package main\ndeny contains").unwrap();
    for (right, wrong, words) in [
        ("project = \"acme\"", "project = \"Acme\"", "not a project name"),
        ("require_lock = true", "require_locks = true", "unknown field"),
        ("require_lock = true", "plan_lock_seconds = 0", "from 1 to"),
        ("keep_days = 365", "keep_days = \"a year", ""),
        ("delete_empty = \"preview/*\"", "delete_empty = \"/x\"", "not a workspace pattern"),
        ("issuer = \"cert\"", "issuer = \"corp\"", "no issuer named"),
        ("claims = { groups = \"platform\" }", "claims = { groups = \"*\" }", "only wildcards"),
        ("role = \"reader\"", "role = \"owner\"", "unknown variant"),
        ("approvals = 1", "approvals = 99", "from 0 to 20"),
        ("keep = [\"module.db.*\"]", "keep = [\"a, b\"]", "by itself"),
        ("files = [\"policies/tags.rego\"]", "files = [\"absent.rego\"]", "cannot read"),
        ("files = [\"policies/tags.rego\"]", "files = [\"broken.rego\"]", "cannot be used"),
        ("url_variable = \"SLACK_WEBHOOK_URL\"", "url_variable = \"https://x/hunter2\"", "not the address"),
        ("url_variable = \"SLACK_WEBHOOK_URL\"", "url = \"https://x/hunter2\"", "unknown field"),
        // This one fails only when all before it has been made.
        ("url_variable = \"SLACK_WEBHOOK_URL\"", "url_variable = \"UNSET\"", "Set UNSET"),
    ] {
        let line = 1 + example().lines().position(|line| line == right).expect(right);
        let output = apply(&cli, example().replace(right, wrong), &[]).await.failure(words);
        assert!(
            output.stderr.contains(&format!("acme.toml, line {line}: ")) && !output.stderr.contains("hunter2"),
            "{output:?}"
        );
    }
    let twice = format!("{}\n[[policies]]\nname = 'tags'\nrego = '''{POLICY}'''", example());
    apply(&cli, twice, &[]).await.failure(&format!("line {}: An earlier entry", example().lines().count() + 2));
    assert_eq!(export(&cli, "acme").await, before);
    assert_eq!(server.database.count("audit WHERE refusal IS NULL AND action <> 'project.create'").await, 0);
}

#[tokio::test]
async fn a_webhook_keeps_its_secret_through_a_new_name_and_address() {
    let (server, first, cli) = start().await;
    let webhook = first.subscribe(&server.admin, json!({})).await;
    let path = format!("/api/v1/projects/acme/webhooks/{}/test", webhook["id"].as_str().unwrap());
    let test = async || server.admin.call("POST", &path, json!({})).await.expect(200);
    apply(&cli, export(&cli, "acme").await, &["--prune"]).await.saying("Nothing to change");

    let file = "project = 'acme'\n[[webhooks]]\nurl_variable = 'HOOK'\n";
    apply(&cli.env("HOOK", &first.url), file, &["--prune"]).await.saying("_URL -> HOOK");
    let second = Receiver::start().await;
    let cli = cli.env("HOOK", &second.url);
    apply(&cli, file, &["--prune"]).await.saying("HOOK: its address");
    test().await;
    second.calls(1).await[0].verified(&webhook);

    let file = format!("{file}secret_variable = 'SIGNING'\n");
    apply(&cli, &file, &[]).await.failure("line 4: the variable that secret_variable names is not set");
    apply(&cli.env("SIGNING", "short"), &file, &[]).await.failure("line 4: A signing secret is");
    let output = apply(&cli.env("SIGNING", SECRET), &file, &[]).await.saying("its signing secret");
    test().await;
    second.calls(2).await[1].verified(&json!({ "secret": SECRET }));
    assert!(!format!("{output:?}{}", server.database.dump()).contains(&SECRET[6..]));
}

#[tokio::test]
async fn in_the_pipeline_a_request_sees_the_difference_and_only_main_applies_it() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let admin = Cli::of(&server.admin);
    let file = admin.home().join("acme.toml");
    let grants = format!("project = 'acme'\n{}", examples(PAGE, "toml")[1].replace("github", "ci"));
    fs::write(&file, &grants).unwrap();
    assert_eq!(admin.run(&["project", "apply", "acme.toml"]).await.success().stderr, "");

    let pipeline: Value = yaml_serde::from_str(&examples(PAGE, "yaml")[0]).unwrap();
    let job = async |name: &str, event: &str| {
        let token = issuer.token(json!({ "repository": "acme/access", "event_name": event, "ref": "refs/heads/main" }));
        admin
            .env("STATEHOUSE_TOKEN", token)
            .follow(pipeline["jobs"][name]["steps"][1]["run"].as_str().unwrap(), &[])
            .await
    };
    fs::write(&file, format!("{grants}\n[settings]\nrequire_lock = true\n[retention]\nkeep_versions = 5\n")).unwrap();
    job("difference", "pull_request").await.saying("require_lock: false -> true");
    job("apply", "pull_request").await.failure("needs the role admin");
    assert_eq!(server.database.count("projects WHERE require_lock").await, 0);
    job("apply", "push").await.saying("Changes made to project acme: 2");

    let lent = server.admin.with_token(
        &issuer.token(json!({ "repository": "acme/access", "event_name": "push", "ref": "refs/heads/main" })),
    );
    let request = json!({ "definition": {}, "prune": true });
    lent.exchanged().await.call("PUT", "/api/v1/projects/acme/definition", request).await.refused(403, "forbidden");

    lent.call("POST", "/api/v1/projects/acme/tokens", json!({ "name": "kept", "role": "admin" })).await.expect(201);
    fs::write(&file, "project = 'acme'").unwrap();
    let warned = job("apply", "push").await.success().stderr;
    assert!(warned.contains("tokens that they made still work") && warned.contains("only a token can"), "{warned}");
}

#[tokio::test]
async fn an_auditor_cannot_test_a_guess_at_an_address() {
    let (server, receiver, cli) = start().await;
    apply(&cli, example(), &[]).await.success();
    let auditor = async |workspaces: Value| {
        let token = json!({ "name": "audit", "role": "viewer", "auditor": true, "workspaces": workspaces });
        cli.env("STATEHOUSE_TOKEN", server.caller_with("acme", token).await.token)
    };
    apply(&auditor(json!("prod/**")).await, example(), &["--dry-run"]).await.failure("needs the role admin");
    let whole = auditor(Value::Null).await;
    let right = apply(&whole, example(), &["--dry-run", "--json"]).await.json();
    let wrong = whole.env("SLACK_WEBHOOK_URL", format!("{}x", receiver.url));
    assert_eq!(apply(&wrong, example(), &["--dry-run", "--json"]).await.json(), right);
    whole.run(&["project", "export", "acme"]).await.failure("needs the role admin");
}

#[tokio::test]
async fn a_settings_page_from_before_an_apply_does_not_undo_it() {
    let (server, _receiver, cli) = start().await;
    let visitor = Visitor::sign_in(&server.admin).await;
    let stale = visitor.form("/ui/projects/acme/settings").await;
    apply(&cli, example(), &[]).await.success();
    visitor.send(&stale.with("plan_lock_seconds", "61")).await.expect(200).shows("Saved.");
    assert_eq!(server.database.count("projects WHERE require_lock AND plan_lock_seconds = 61").await, 1);
}
