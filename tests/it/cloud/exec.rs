//! The commands that set a client up: `exec`, `drift check`, `backend-config` and `cli-config`.

use serde_json::{Value, json};

use crate::{
    clients::{HELD, contents, operations, stored},
    support::{
        Cli, Client, Server, Stack,
        native::{HOSTNAME, Native, with_each_block},
        process::PROGRAM,
        stack::{GATE, data},
        with_each_client,
    },
};

with_each_block!(printed_blocks_work_and_a_planner_plans_but_cannot_begin_an_apply);
with_each_client!(an_empty_cloud_block_is_filled_and_each_run_holds_its_own_lock);

async fn printed_blocks_work_and_a_planner_plans_but_cannot_begin_an_apply(native: &Native) {
    let server = Server::start().await;
    let (writer, planner) = (server.caller("writer").await, server.caller("planner").await);
    let (cli, kind) = (Cli::of(&writer), if native.is_cloud { "--type=cloud" } else { "--type=remote" });
    let stack = Stack::empty(&native.client);
    stack.write("backend.tf", cli.run(&["backend-config", "acme/default", kind]).await.success().stdout);
    stack.write(".terraformrc", cli.run(&["cli-config"]).await.success().stdout);
    stack.run("fmt -check backend.tf").await.succeeds();
    let (writing, planning) = (stack.under_exec(&writer, "acme/default"), stack.under_exec(&planner, "acme/default"));
    writing.init().await;
    writing.configure(&data("a", "one")).apply().await;

    planning.configure(&data("a", "two")).run("plan -out=saved").await.succeeds().saying("1 to change");
    planning.run("apply saved").await.fails().saying("`statehouse exec acme/default -- tofu plan`");
    let check = [PROGRAM, "drift", "check", "acme/default", "--"];
    planning.clone().prefix(&check).run("").await.succeeds();
    assert_eq!(server.admin.look("default/drift-reports").await.each("version"), json!([1]));

    let elsewhere = stack.under_exec(&writer, "acme/other");
    for (command, words) in
        [("apply -lock=false saved", "was made for acme/default"), ("output", "its backend names acme/default")]
    {
        elsewhere.run(command).await.fails().saying(words);
    }
    let through_script = [PROGRAM, "exec", "acme/other", "--", "sh", "-c", "\"$0\" \"$@\""];
    elsewhere.prefix(&through_script).run("apply saved").await.fails().saying("its backend names acme/default");
    writing.run("apply saved").await.succeeds();
    let mut outdated: Value = serde_json::from_str(&writing.run("state pull").await.succeeds().stdout).unwrap();
    outdated["serial"] = 9.into();
    writing.configure(&(data("a", "two") + &data("b", "theirs"))).apply().await;
    writing.write("outdated.json", outdated.to_string());
    writing.run("state push outdated.json").await.fails().saying("terraform_data.b");
    assert_eq!(contents(&stored(&writer, "default").await), ["a=two", "b=theirs"]);
    assert_eq!(operations(&server).await, ["OperationTypeApply"; 3]);
}

async fn an_empty_cloud_block_is_filled_and_each_run_holds_its_own_lock(client: &Client) {
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::empty(client).used_by(&writer).under_exec(&writer, "acme/eu/w");
    stack.write("backend.tf", "terraform {\n  cloud {\n    # Filled in by the pipeline.\n  }\n}\n");
    stack.init().await;
    let first = stack.configure(GATE).apply_until_gate().await;

    let w = writer.cloud_path("eu~w").await;
    writer.cloud_action(&w, "unlock").await.cloud_error(403, "Only the run that took it");
    let mut second = stack.under_exec(&writer, "acme/eu/w --wait 50").spawn("plan -detailed-exitcode");
    let is_queued = async || writer.look("eu%2Fw/lock").await.json()["waiting"] == 1;
    crate::support::eventually("the second run waits", is_queued).await;
    assert!(second.child.try_wait().unwrap().is_none());
    assert_eq!(writer.look("eu%2Fw/lock").await.json()["liveness"], "alive");
    stack.open_gate();

    first.finish().await.succeeds();
    second.finish().await.succeeds();
    assert_eq!(server.database.count(HELD).await, 0);
}

#[tokio::test]
async fn a_token_is_lent_only_to_names_that_lead_to_this_server_alone() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("PATH", std::env::var_os("PATH").unwrap());
    let ours = format!("\"tfe.v2\" = \"{}/api/v2/\"", server.url);
    let host = |name: &str, services: &str| format!("host \"{name}\" {{\n  services = {{ {services} }}\n}}\n");
    let config = [
        host("my-state.example", &ours),
        host(HOSTNAME, &format!("\"tfe.v2\" = \"{}0/api/v2/\"", server.url)),
        host("mixed.example", &format!("{ours}, \"modules.v1\" = \"https://modules.example/\"")),
    ];
    std::fs::write(cli.home().join(".terraformrc"), format!("\u{feff}{}", config.concat().replace('\n', "\r\n")))
        .unwrap();

    for (tfe_hostname, expected) in [("my-state.example", vec!["TFE_TOKEN"]), (HOSTNAME, vec![])] {
        let printed = cli.env("TFE_HOSTNAME", tfe_hostname).run(&["exec", "--", "env"]).await.success().stdout;
        let lent = printed.lines().filter(|line| line.ends_with(&format!(":{}", server.admin.token)));
        let names: Vec<_> = lent.map(|line| line.split('=').next().unwrap()).collect();
        assert_eq!(names, [expected, vec!["TF_TOKEN_my__state_example"]].concat());
    }
}
