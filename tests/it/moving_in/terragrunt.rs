//! The recipe of docs/terragrunt.md, with the real Terragrunt.

use serde_json::json;

use crate::support::{
    Caller, Cli, Client, Server, Stack, examples,
    issuer::Issuer,
    process::PROGRAM,
    stack::{data, statehouse},
    states::with_outputs,
    with_each_client,
};

with_each_client!(a_repository_moves_in_and_a_team_sees_only_its_dependencys_outputs);

const INCLUDE: &str = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n";
const DEPENDENCY: &str = "dependency \"network\" { config_path = \"../../network\" }\n\
                          inputs = { network = dependency.network.outputs.name }\n";

fn checkout(terragrunt: &Client, client: &Client, root: &str) -> Stack {
    let tree =
        Stack::empty(terragrunt).env("TG_TF_PATH", client.path.to_str().unwrap()).env("TG_NON_INTERACTIVE", "true");
    tree.write("root.hcl", root);
    tree.write("prod/network/terragrunt.hcl", INCLUDE);
    tree.write("prod/network/main.tf", data("net", "hunter2") + r#"output "name" { value = "main" }"#);
    tree.write("prod/eu/app/terragrunt.hcl", [INCLUDE, DEPENDENCY].concat());
    tree.write("prod/eu/app/main.tf", data("app", "in ${var.network}") + r#"variable "network" {}"#);
    tree
}

/// A token has one role, and a person or a job can have several.
async fn app_team(server: &Server, issuer: &Issuer) -> Caller {
    for (role, workspaces) in [("writer", "prod/eu/app"), ("outputs", "prod/network")] {
        let grant = json!({ "issuer": "ci", "claims": { "groups": "app" }, "role": role, "workspaces": workspaces });
        server.admin.call("POST", "/api/v1/projects/acme/grants", grant).await.expect(201);
    }
    server.admin.with_token(&issuer.token(json!({ "groups": ["app"] })))
}

async fn a_repository_moves_in_and_a_team_sees_only_its_dependencys_outputs(client: &Client) {
    let Some(terragrunt) = Client::find("terragrunt") else { return };
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let old = checkout(&terragrunt, client, "");
    old.run("run --all apply").await.succeeds();
    statehouse(&old, &server.admin, "import . acme").await.succeeds().saying(".terragrunt-cache").saying("2 imported");

    statehouse(&old, &server.admin, &format!("adopt prod/network acme/x -- {}", client.name))
        .await
        .fails()
        .saying("a Terragrunt unit");

    let root = examples(include_str!("../../../docs/terragrunt.md"), "hcl").remove(0);
    let tree = checkout(&terragrunt, client, &root).under_exec(&server.caller("writer").await, "");
    tree.run("run --all -- plan -detailed-exitcode").await.succeeds();
    tree.run("output --working-dir prod/network").await.succeeds().saying("name = \"main\"");
    tree.write("prod/network/more.tf", data("more", "x"));
    tree.run("run --all apply").await.succeeds().saying("1 added");
    server.admin.read("prod/network").await.holding("hunter2").holding("more");
    assert_eq!(server.database.count("locks WHERE ended_at IS NULL").await, 0);

    let team = app_team(&server, &issuer).await;
    let theirs = checkout(&terragrunt, client, &root).under_exec(&team, "");
    theirs.write("prod/eu/app/more.tf", data("more", "beside ${var.network}"));
    theirs.run("apply -auto-approve --working-dir prod/eu/app").await.succeeds().saying("1 added, 0 changed");
    server.admin.read("prod/eu/app").await.holding("beside main");
    team.read("prod/network").await.expect(403);

    tree.shell(&format!("terragrunt find --json --dependencies | '{PROGRAM}' dependencies submit acme"))
        .await
        .succeeds();
    let edges = server.admin.get("/api/v1/dependencies").await.json();
    let edge = json!({
        "consumer": "acme/prod/eu/app", "producer": "acme/prod/network", "address": "terragrunt", "outputs": [],
        "broken": false, "declared": true,
    });
    assert_eq!(edges["items"], json!([edge]));
    assert_eq!(team.get("/api/v1/dependencies").await.json()["items"], json!([]));
}

#[tokio::test]
async fn a_submitted_graph_replaces_the_last_and_shows_in_previews() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    for name in ["prod/net", "prod/app", "shared"] {
        server.admin.write(name, with_outputs(1, json!({}), Vec::new())).await.expect(200);
    }
    server.admin.write("prod/net", with_outputs(2, json!({ "id": "1" }), Vec::new())).await.expect(200);
    let submit = async |units: serde_json::Value| {
        std::fs::write(cli.home().join("graph"), units.to_string()).unwrap();
        cli.run(&["dependencies", "submit", "acme/prod", "graph"]).await
    };
    let unit =
        |path: &str, dependencies: &[&str]| json!({ "type": "unit", "path": path, "dependencies": dependencies });
    let producers = async || server.admin.get("/api/v1/dependencies").await.each("producer");

    submit(json!([unit("app", &["net", "../shared"]), unit("new", &["net"])])).await.failure("1 of 2 units");
    assert_eq!(producers().await, json!(["acme/prod/net", "acme/shared"]));
    let preview =
        server.admin.rest("POST", "prod%2Fnet/rollback", json!({ "version": 1, "dry_run": true })).await.json();
    assert_eq!(preview["consumers"][0]["loses"], json!(["id"]));

    submit(json!([unit("app", &["../../outside"])])).await.failure("outside the project");
    submit(json!([unit("app", &[])])).await.failure("Was --dependencies left out?");
    submit(json!({})).await.failure("not the output of");
    for _ in 0..2 {
        submit(json!([unit("app", &["net"])])).await.success();
    }
    assert_eq!(producers().await, json!(["acme/prod/net"]));
    assert_eq!(server.database.count("audit WHERE action = 'workspace.dependencies' AND refusal IS NULL").await, 2);
}
