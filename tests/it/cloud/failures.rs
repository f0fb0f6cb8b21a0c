//! What a real client makes of refusals, outages and lost answers.

use serde_json::json;

use crate::{
    clients::{HELD, contents, stored},
    support::{
        Cli, Proxy, Server,
        native::{Native, with_each_block},
        stack::{GATE, data},
        states::state,
    },
};

with_each_block!(
    nothing_passes_for_no_state,
    a_refused_write_is_kept_and_its_advice_mends_it,
    the_clients_advice_to_push_undoes_nothing,
    lost_answers_are_repeated,
    runs_that_share_a_token_are_told_apart
);

async fn nothing_passes_for_no_state(native: &Native) {
    let server = Server::start_with(&["--cache-size=0"]).await;
    let stack = native.on(&server.admin, "w").await;
    stack.configure(&data("a", "one")).apply().await;
    let plan = async |caller| stack.clone().used_by(&caller).run("plan -lock=false").await.fails();

    let elsewhere = server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "other" })).await;
    plan(elsewhere).await.saying("has no role");
    plan(server.caller("viewer").await).await.saying("needs the role reader");
    plan(server.admin.with_token("sth_mistyped")).await.saying("`tofu login`");

    server.database.execute("UPDATE objects SET sealed = sealed || '\\x00'").await;
    plan(server.admin.clone()).await.saying("damaged");
    server.admin.rest("POST", "w/rename", json!({ "name": "new" })).await.expect(200);
    plan(server.admin.clone()).await.saying("was renamed to acme/new");
    assert_eq!(server.database.count("workspaces WHERE renamed_to IS NULL").await, 1);
}

async fn a_refused_write_is_kept_and_its_advice_mends_it(native: &Native) {
    let server = Server::start().await;
    let stack = native.on(&server.caller("writer").await, "eu~w").await;
    stack.configure(&data("a", "one")).apply().await;
    let apply = stack.configure(&(data("a", "two") + GATE)).apply_until_gate().await;
    server.admin.force_unlock("eu/w").await.expect(200);
    stack.open_gate();

    let refused = apply.finish().await.fails().saying("kept as refused write");

    assert_eq!(contents(&stored(&server.admin, "eu/w").await), ["a=one"]);
    let admin = Cli::of(&server.admin);
    admin.follow(&refused.line("statehouse refused merge"), &["--yes", "--reason=x"]).await.success();
    stack.expect_clean_plan().await;
    stack.configure(&(data("a", "three") + GATE)).run("apply -auto-approve -lock=false").await.succeeds();
    stack.configure(&(data("a", "four") + GATE)).apply().await;
    // This apply comes to the very state that was refused.
    stack.configure(&(data("a", "two") + GATE)).apply().await;
}

async fn the_clients_advice_to_push_undoes_nothing(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let (late, other) = (native.on(&writer, "w").await, native.on(&writer, "w").await);
    late.configure(&data("base", "x")).apply().await;
    let overtaken = late.configure(&(data("base", "x") + GATE)).apply_until_gate().await;
    server.admin.force_unlock("w").await.expect(200);
    other.configure(&(data("base", "x") + &data("theirs", "x"))).apply().await;
    late.open_gate();
    overtaken.finish().await.fails().saying("kept as refused write");
    let errored = late.read_json("errored.tfstate");
    let mut raised = errored.clone();
    raised["serial"] = 50.into();

    for file in [errored, raised] {
        late.write("pushed.tfstate", file.to_string());
        let refused = late.run("state push -force pushed.tfstate").await.fails().saying("kept as refused write");
        assert_eq!(contents(&stored(&writer, "w").await), ["base=x", "theirs=x"]);
        Cli::of(&writer).follow(&refused.line("statehouse unlock"), &["--yes"]).await.success();
    }
}

async fn runs_that_share_a_token_are_told_apart(native: &Native) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let (first, second) = (native.on(&writer, "w").await, native.on(&writer, "w").await);
    let overtaken = first.configure(&(data("first", "x") + GATE)).apply_until_gate().await;

    second
        .configure(&data("unlocked", "x"))
        .run("apply -auto-approve -lock=false")
        .await
        .fails()
        .saying("Only its holder");
    second.run("force-unlock -force acme/w").await.succeeds();
    let holding = second.configure(&(data("second", "x") + GATE)).apply_until_gate().await;
    first.open_gate();
    let refused = overtaken.finish().await.fails().saying("kept as refused write");
    second.open_gate();
    holding.finish().await.succeeds();

    assert!(!refused.stderr.contains("statehouse unlock"), "{}", refused.stderr);
    assert_eq!(contents(&stored(&writer, "w").await), ["gate", "second=x"]);
    assert_eq!(server.database.count("refused_writes").await, 2);
}

async fn lost_answers_are_repeated(native: &Native) {
    let server = Server::start().await;
    let (proxy, url) = Proxy::to_server(&server.url).await;
    let writer = server.caller("writer").await.via(&url);
    let stack = native.on(&writer, "w").await;

    for (number, answer) in [&[r#""locked":true"#], &["201 Created"]].into_iter().enumerate() {
        proxy.drop_reply_with(answer);
        stack.configure(&data("a", &number.to_string())).apply().await;
        assert!(proxy.has_dropped_reply());
    }

    assert_eq!((server.database.count("versions").await, server.database.count("refused_writes").await), (2, 0));
    assert_eq!((server.database.count("locks").await, server.database.count(HELD).await), (2, 0));
}

#[tokio::test]
async fn an_outage_is_never_answered_as_no_state() {
    let direct = Server::start().await;
    direct.admin.write("w", state(1, "x")).await.expect(200);
    let (proxy, database) = Proxy::to_database(&direct.database).await;
    let server = Server::on(database, Server::config(&["--database-wait=1s"])).await;
    let w = server.admin.cloud_path("w").await;

    proxy.cut();

    let paths =
        ["organizations/acme/entitlement-set", "organizations/acme/workspaces", "organizations/acme/workspaces/w"];
    let paths = paths
        .map(str::to_owned)
        .into_iter()
        .chain(["current-state-version", "current-state-version-outputs"].map(|it| format!("{w}/{it}")));
    let ask = async |path: String| server.admin.cloud_get(&path).await.cloud_error(503, "database");
    futures_util::future::join_all(paths.map(ask)).await;
}
