//! `exec`: what the child is given, how it is signalled, and what is said when it fails.

use std::{collections::HashMap, fs, process::Stdio};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use crate::support::{
    Cli, Client, Server, Stack,
    issuer::Issuer,
    pki::Pki,
    process::{PROGRAM, path_text},
    programs,
    stack::{GATE, data},
    states::state,
    with_each_client,
};

with_each_client!(refusals_come_with_their_remedy, a_kept_write_is_named, tls_and_client_certificates_work);

/// A stack whose client runs through `exec` on `acme/app`.
pub fn through_exec(client: &Client, server: &Server) -> Stack {
    Stack::new(client).env("STATEHOUSE_URL", &server.url).prefix(&[PROGRAM, "exec", "acme/app", "--"])
}

async fn backend_variables(cli: &Cli, args: &[&str]) -> HashMap<String, String> {
    let output = cli.run(&[&["exec"], args, &["--", "env"]].concat()).await.success();
    let pairs = output.stdout.lines().filter_map(|line| line.strip_prefix("TF_HTTP_")?.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[tokio::test]
async fn a_server_token_is_passed_as_it_is_and_not_revoked() {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let all = backend_variables(&Cli::of(&writer).env("TF_HTTP_LOCK_METHOD", "LOCK"), &["acme/prod/app"]).await;
    let address = format!("{}/state/acme/prod/app", server.url);
    let lock = format!("{address}/lock");
    let expected = json!({
        "ADDRESS": address, "LOCK_ADDRESS": lock, "UNLOCK_ADDRESS": lock, "UPDATE_METHOD": "POST",
        "LOCK_METHOD": "POST", "UNLOCK_METHOD": "DELETE", "USERNAME": all["USERNAME"], "PASSWORD": writer.token,
    });
    assert!(all["USERNAME"].starts_with("statehouse-"));
    assert_eq!(json!(all), expected);
    let credentials = backend_variables(&Cli::of(&writer), &[]).await;
    assert_eq!(json!(credentials), json!({ "USERNAME": credentials["USERNAME"], "PASSWORD": writer.token }));
    assert_ne!(credentials["USERNAME"], all["USERNAME"]);
    writer.write("prod/app", state(1, "a")).await.expect(200);
}

#[tokio::test]
async fn a_jwt_is_exchanged_and_the_token_revoked_however_the_child_ends() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let cli = Cli::of(&server.admin.with_token(&issuer.token(json!({}))));
    let password = &backend_variables(&cli, &["--expires-in", "5h"]).await["PASSWORD"];
    server.admin.with_token(password).get("/api/v1/whoami").await.refused(401, "credential_revoked");
    assert_eq!(server.database.count("exchanged_tokens WHERE expires_at > now() + interval '4h'").await, 1);

    for (command, code) in
        [(&["sh", "-c", "exit 42"][..], 42), (&["sh", "-c", "kill -9 $$"], 137), (&["./absent"], 127), (&["./"], 126)]
    {
        let output = cli.run(&[&["exec", "--"], command].concat()).await;
        assert_eq!((output.code, output.stderr.is_empty()), (Some(code), command[0] == "sh"), "{output:?}");
    }
    assert_eq!(server.database.count("exchanged_tokens WHERE revoked_at IS NOT NULL").await, 5);
}

#[tokio::test]
async fn nothing_runs_on_bad_input() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let cli = Cli::of(&server.admin.with_token(&issuer.token(json!({}))));
    fs::write(cli.home().join("junk"), "junk").unwrap();
    let expired = issuer.token(json!({ "exp": 1 }));
    for (cli, args, reason) in [
        (cli.clone(), &["acme"][..], "PROJECT/WORKSPACE"),
        (cli.clone(), &["--expires-in", "13h"], "43200"),
        (cli.env("STATEHOUSE_TOKEN", expired), &[], "expired"),
        (cli.env("STATEHOUSE_TOKEN", "sth_unknown"), &[], "STATEHOUSE_TOKEN was refused"),
        (cli.env("STATEHOUSE_CA_FILE", "junk"), &[], "STATEHOUSE_CA_FILE holds no PEM"),
        (cli.env("STATEHOUSE_CA_FILE", "absent"), &[], "cannot read absent"),
        (cli.env("STATEHOUSE_CLIENT_KEY", "junk"), &[], "set both"),
        (
            cli.env("STATEHOUSE_CLIENT_KEY", "junk").env("STATEHOUSE_CLIENT_CERT", "junk"),
            &[],
            "PEM certificate and its key",
        ),
    ] {
        cli.run(&[&["exec"], args, &["--", "touch", "ran"]].concat()).await.failure(reason);
        assert!(!cli.home().join("ran").exists());
    }
}

/// Prints each signal's name, and ends at SIGTERM. Unlike a shell, Node does not merge signals that come together.
const LISTENER: &str = "
    for (const name of ['SIGINT', 'SIGHUP']) process.on(name, () => console.log(name));
    process.on('SIGTERM', () => setTimeout(process.exit, 200, 7));
    setTimeout(process.exit, 120000, 1);
    console.log('ready', process.ppid)";

/// Runs `LISTENER` through `exec`, and returns a reader of its lines, and the process ID of `exec`.
async fn listening(command: &mut Command) -> (tokio::process::Child, impl AsyncFnMut() -> Option<String> + use<>, Pid) {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = async move || lines.next_line().await.unwrap().map(|line| line.replace("^C", "").trim().to_owned());
    let pid = next().await.unwrap().strip_prefix("ready ").unwrap().parse().unwrap();
    (child, next, Pid::from_raw(pid))
}

#[tokio::test]
async fn a_signal_arrives_once_whether_sent_to_exec_or_its_group() {
    let Some(node) = programs::find("node") else { return };
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    let (mut child, mut next, exec) =
        listening(&mut cli.command(&["exec", "--", &path_text(node), "-e", LISTENER])).await;
    kill(exec, Signal::SIGINT).unwrap();
    assert_eq!(next().await.unwrap(), "SIGINT");
    // While exec is stopped the child takes its own copy, so a second one could not merge with it.
    kill(exec, Signal::SIGSTOP).unwrap();
    killpg(exec, Signal::SIGINT).unwrap();
    assert_eq!(next().await.unwrap(), "SIGINT");
    kill(exec, Signal::SIGCONT).unwrap();
    kill(exec, Signal::SIGTERM).unwrap();
    assert_eq!((next().await, child.wait().await.unwrap().code()), (None, Some(7)));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn ctrl_c_at_a_terminal_arrives_once() {
    let (Some(node), Some(script)) = (programs::find("node"), programs::find("script")) else { return };
    let server = Server::start().await;
    let mut terminal = Command::new(script);
    // The shell stays in between, because `script` would stop itself if its own child stopped.
    let line = r#"trap : INT; "$PROGRAM" exec -- "$NODE" -e "$LISTENER"; exit $?"#;
    terminal.args(["-qec", line, "/dev/null"]).env_clear();
    terminal.envs([("PROGRAM", PROGRAM), ("NODE", &path_text(node)), ("LISTENER", LISTENER), ("NO_COLOR", "1")]);
    terminal.envs([("STATEHOUSE_URL", &server.url), ("STATEHOUSE_TOKEN", &server.admin.token)]);
    let (mut child, mut next, exec) = listening(&mut terminal).await;
    kill(exec, Signal::SIGSTOP).unwrap();
    child.stdin.as_mut().unwrap().write_all(b"\x03").await.unwrap();
    assert_eq!(next().await.unwrap(), "SIGINT");
    kill(exec, Signal::SIGCONT).unwrap();
    kill(exec, Signal::SIGTERM).unwrap();
    assert_eq!((next().await, child.wait().await.unwrap().code()), (None, Some(7)));
}

#[tokio::test]
async fn nohup_still_protects_the_child() {
    let server = Server::start().await;
    let mut command = Command::new("nohup");
    command.args([PROGRAM, "exec", "--", "sh", "-c", "kill -HUP $$; exit 7"]).env_clear().stdin(Stdio::null());
    command.envs([("STATEHOUSE_URL", &server.url), ("STATEHOUSE_TOKEN", &server.admin.token)]);
    assert_eq!(command.output().await.unwrap().status.code(), Some(7));
}

async fn refusals_come_with_their_remedy(client: &Client) {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let stack = through_exec(client, &server).env("STATEHOUSE_ID_TOKEN", &issuer.token(json!({ "sub": "it's me" })));
    let grant = r"statehouse grant add acme --issuer ci --subject='it'\''s me' --workspaces=app --role ROLE";
    stack.configure(&data("a", "1")).run("init").await.fails().saying(grant).saying("No grant for issuer ci");

    server.grant("ci", json!({ "sub": "it's me" }), "writer").await;
    stack.init().await;
    server.admin.lock("app", "held").await.expect(200);
    let waited = stack.run("apply -auto-approve -lock-timeout=2s").await.fails().saying("statehouse locks");
    assert_eq!(waited.stderr.matches("statehouse unlock acme/app").count(), 1, "{}", waited.stderr);
    assert!(!waited.stderr.contains("grant add"), "an earlier run's refusal is shown:\n{}", waited.stderr);
}

async fn a_kept_write_is_named(client: &Client) {
    let server = Server::start().await;
    let stack = through_exec(client, &server).env("STATEHOUSE_TOKEN", &server.caller("writer").await.token);
    stack.configure(GATE).init().await;
    let apply = stack.apply_until_gate().await;
    server.admin.force_unlock("app").await.expect(200);
    stack.open_gate();
    let outcome = apply.finish().await.fails().saying("lock_gone");
    let id = &server.database.texts("SELECT id::text FROM refused_writes").await[0];
    outcome
        .saying(&format!("statehouse refused diff acme/app {id}"))
        .saying(&format!("statehouse refused merge acme/app {id}"));
}

async fn tls_and_client_certificates_work(client: &Client) {
    let pki = Pki::new();
    let server = Server::start_with(&pki.flags().each_ref().map(String::as_str)).await;
    let (stack, writer) = (through_exec(client, &server), server.caller("writer").await);
    stack.clone().env("STATEHOUSE_TOKEN", &writer.token).run("init").await.fails().saying("certificate");

    let stack = stack.env("STATEHOUSE_CA_FILE", &path_text(pki.path("ca.pem")));
    // Makes the client log its HTTP/2 frames, if there are any.
    let stack = stack.env("GODEBUG", "http2debug=2").env("TF_LOG", "debug");
    let with_token = stack.clone().env("STATEHOUSE_TOKEN", &writer.token);
    with_token.configure(&data("a", "by token")).init().await;
    with_token.apply().await.saying("http2: Transport received");

    pki.issue("runner");
    server.grant("cert", json!({ "cn": "runner" }), "writer").await;
    let with_certificate = stack
        .token("left over from another server")
        .env("STATEHOUSE_CLIENT_CERT", &path_text(pki.path("runner.pem")))
        .env("STATEHOUSE_CLIENT_KEY", &path_text(pki.path("runner.key")));
    with_certificate.configure(&data("a", "by certificate")).apply().await.saying("http2: Transport received");
    assert!(writer.read("app").await.text().contains("by certificate"));
    let writers = server
        .database
        .texts("SELECT DISTINCT split_part(principal, ':', 1) FROM audit WHERE action = 'state.write' ORDER BY 1")
        .await;
    assert_eq!(writers, ["cert", "token"]);
}

#[tokio::test]
async fn write_access_is_never_suggested_for_unreviewed_code() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let advice = async |claims: serde_json::Value| {
        let cli = Cli::of(&server.admin.with_token(&issuer.token(claims)));
        let attempt = format!("STATEHOUSE_TOKEN=$TF_HTTP_PASSWORD '{PROGRAM}' freeze acme/app --reason x");
        cli.run(&["exec", "--", "/bin/sh", "-c", &attempt]).await.failure("forbidden").stderr
    };
    let github = |subject: &str, event: &str, name: &str, is_protected: &str| {
        json!({
            "sub": format!("repo:acme/infra:{subject}"), "repository": "acme/infra", "event_name": event, "ref": name,
            "ref_protected": is_protected,
        })
    };
    for claims in [
        json!({ "sub": "repo:acme/infra:pull_request" }),
        json!({ "sub": "repo:acme/infra:environment:prod" }),
        github("pull_request", "pull_request", "refs/pull/7/merge", "false"),
        github("environment:prod", "pull_request", "refs/pull/7/merge", "false"),
        github("ref:refs/heads/main", "pull_request_target", "refs/heads/main", "true"),
        github("ref:refs/heads/mine", "push", "refs/heads/mine", "false"),
        json!({
            "sub": "project_path:acme/infra:ref_type:branch:ref:mine", "project_path": "acme/infra", "ref": "mine",
            "ref_type": "branch", "pipeline_source": "merge_request_event",
        }),
    ] {
        let said = advice(claims).await;
        let mut grants = said.lines().filter(|line| line.contains("grant add acme"));
        assert!(said.contains("no write access") && grants.all(|line| line.ends_with("--role planner")), "{said}");
    }
    let said = advice(github("ref:refs/heads/main", "push", "refs/heads/main", "true")).await;
    assert!(said.contains("--github=acme/infra --branch=main --event=push --workspaces=app --role ROLE"), "{said}");
}
