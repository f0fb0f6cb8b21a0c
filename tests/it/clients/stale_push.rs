//! `state push` of a file that is older than the state, and of one that is not.

use super::{contents, stored};
use crate::{
    exec::through_exec,
    support::{
        Client, Server, Stack,
        process::PROGRAM,
        stack::{GATE, data},
        with_each_client,
    },
};

with_each_client!(the_clients_advice_after_another_apply, an_edit_of_a_pulled_state);

async fn the_clients_advice_after_another_apply(client: &Client) {
    let server = Server::start().await;
    let rival = Stack::on(client, &server.admin, "app").await;
    rival.configure(&data("a", "one")).apply().await;
    let stack = through_exec(client, &server).env("STATEHOUSE_TOKEN", &server.caller("writer").await.token);
    stack.configure(&(data("a", "one") + GATE)).init().await;
    let run = stack.apply_until_gate().await;
    server.admin.force_unlock("app").await.expect(200);
    rival.configure(&(data("a", "one") + &data("theirs", "x"))).apply().await;
    stack.open_gate();
    run.finish().await.fails().saying("Do not follow the client's advice").saying("admin has written version 2");

    // Without -force, Terraform refuses the equal serial by itself.
    for _ in 0..2 {
        stack.run("state push -force errored.tfstate").await.fails().saying("stale_state");
    }
    assert_eq!(contents(&stored(&server.admin, "app").await), ["a=one", "theirs=x"]);

    stack.shell(&format!("'{PROGRAM}' push acme/app errored.tfstate --expect-version 2")).await.succeeds();
    stack.expect_clean_plan().await;
    assert_eq!(server.admin.look("app").await.json()["refused_writes"], 0);
}

async fn an_edit_of_a_pulled_state(client: &Client) {
    let server = Server::start().await;
    let stack = Stack::on(client, &server.admin, "w").await;
    let editor = Stack::empty(client);
    let pull = async || editor.write("terraform.tfstate", server.admin.read("w").await.body);
    let rename_and_push = async |from: &str, to: &str| {
        editor.run(&format!("state mv terraform_data.{from} terraform_data.{to}")).await.succeeds();
        stack.run(&format!("state push -force {}", editor.path("terraform.tfstate").display())).await
    };
    stack.configure(&data("one", "1")).apply().await;
    pull().await;
    stack.configure(&(data("one", "changed") + &data("later", "2"))).apply().await;
    rename_and_push("one", "two").await.fails().saying("HTTP error: 409");
    assert_eq!(server.admin.look("w/refused-writes").await.each("code"), serde_json::json!(["stale_state"]));

    pull().await;
    rename_and_push("later", "renamed").await.succeeds();
    assert_eq!(contents(&stored(&server.admin, "w").await), ["one=changed", "renamed=2"]);
}
