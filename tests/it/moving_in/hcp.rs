//! HCP Terraform, as a stand-in that answers as its API is documented.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde_json::{Value, json};

use super::{check, entries, history};
use crate::support::{
    Cli, Client, Server, Stack,
    mock::{Asked, Mock},
    native::HOSTNAME,
    stack::data,
    states::state,
    with_each_client,
};

with_each_client!(an_organization_moves_in_and_its_block_needs_only_a_hostname);

fn workspace(name: &str, may_read: bool) -> Value {
    let attributes = json!({
        "name": name, "tag-names": ["net"], "execution-mode": "remote",
        "permissions": { "can-read-state-versions": may_read },
    });
    json!({ "id": format!("ws-{name}"), "attributes": attributes, "relationships": { "project": { "data": { "id": "prj-1" } } } })
}

fn version(serial: u64, status: &str) -> Value {
    let url = (status == "finalized").then(|| format!("/api/state-versions/{serial}/hosted_state"));
    let attributes = json!({
        "serial": serial, "status": status, "created-at": format!("2024-01-0{serial}T00:00:00Z"), "hosted-state-download-url": url,
    });
    json!({ "id": format!("sv-{serial}"), "attributes": attributes })
}

fn api(asked: &Asked, archive: &str) -> Response {
    if asked.path == "/.well-known/terraform.json" {
        return Json(json!({ "tfe.v2": "/v2/" })).into_response();
    }
    if asked.header("authorization") != "Bearer secret" {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let filter = [asked.parameter("filter[organization][name]"), asked.parameter("filter[workspace][name]")];
    let (data, next) = match (&asked.path.split('/').skip(1).collect::<Vec<_>>()[..], asked.parameter("page[number]")) {
        (["api", "state-versions", serial, _], _) => {
            return Redirect::temporary(&format!("{archive}/hidden/{serial}")).into_response();
        }
        (["v2", "organizations", "Acme", "workspaces"], "1") => {
            (json!([workspace("net-prod", true), workspace("net-new", true)]), Some(2))
        }
        (["v2", "organizations", "Acme", "workspaces"], _) => {
            (json!([workspace("net-new", true), workspace("payroll", false)]), None)
        }
        (["v2", "organizations", "Acme", "projects"], _) => {
            (json!([{ "id": "prj-1", "attributes": { "name": "Network" } }]), None)
        }
        (["v2", "workspaces", _, "tag-bindings"], _) => {
            (json!([{ "attributes": { "key": "team", "value": "core" } }]), None)
        }
        (["v2", "workspaces", "ws-net-prod", "current-state-version"], _) => (version(6, "finalized"), None),
        (["v2", "state-versions"], "1") if filter == ["Acme", "net-prod"] => (
            json!([version(7, "pending"), version(6, "finalized"), version(2, "finalized"), version(5, "discarded")]),
            Some(2),
        ),
        (["v2", "state-versions"], "2") => {
            (json!([version(4, "finalized"), version(2, "finalized"), version(1, "backing_data_soft_deleted")]), None)
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    Json(json!({ "data": data, "meta": { "pagination": { "next-page": next } } })).into_response()
}

async fn an_organization_moves_in_and_its_block_needs_only_a_hostname(client: &Client) {
    let (server, origin) = (Server::start().await, Stack::empty(client));
    origin.configure(&data("it", "one")).apply().await;
    let current = std::fs::read_to_string(origin.path("terraform.tfstate")).unwrap();
    let served = current.clone();
    let archive = Mock::start(move |asked| match asked.path.trim_start_matches("/hidden/") {
        "6" => served.clone().into_response(),
        serial => state(serial.parse().unwrap(), "old").into_response(),
    })
    .await;
    let (archive_url, is_limited) = (archive.url.clone(), AtomicBool::new(true));
    let hcp = Mock::start(move |asked| {
        if asked.path == "/v2/state-versions" && is_limited.swap(false, Ordering::SeqCst) {
            return (StatusCode::TOO_MANY_REQUESTS, [("x-ratelimit-reset", "0.25")]).into_response();
        }
        api(asked, &archive_url)
    })
    .await;

    let cli = Cli::of(&server.admin).env("STATEHOUSE_SOURCE_TOKEN", "secret");
    let import = ["import", &format!("hcp+http://{}/Acme", hcp.host()), "acme", "--json"];
    let dry = entries(&cli.run(&[&import[..], &["--dry-run"]].concat()).await);
    assert_eq!(server.database.count("workspaces").await, 0);
    let output = cli.run(&import).await.failure("states failed: 1");
    let report = entries(&output);
    assert_eq!(report, dry);
    check(&report["payroll"], "failed", "cannot read");
    check(&report["net-new"], "imported", "holds no state");
    check(&report["net-prod"], "imported", "the source has deleted: 1");
    assert!(output.stdout.contains("run remotely: 3") && !output.stdout.contains("hidden"), "{output:?}");
    assert!(archive.asked().iter().all(|asked| asked.header("authorization").is_empty()));
    let times = json!(["2024-01-02T00:00:00Z", "2024-01-04T00:00:00Z", "2024-01-06T00:00:00Z"]);
    assert_eq!(history(&server, "net-prod", "created_at").await, times);
    server.admin.read("net-prod").await.serves(current);
    assert_eq!(server.admin.look("net-new").await.json()["tags"], json!({ "net": "", "team": "core" }));
    cli.run(&["tag", "acme/net-prod", "team=ours"]).await.success();
    let again = entries(&cli.run(&import).await);
    check(&again["net-prod"], "unchanged", "tags are left alone");
    assert_eq!(server.admin.look("net-prod").await.json()["tags"]["team"], "ours");
    check(&again["net-new"], "unchanged", "");

    let stack = Stack::empty(client).used_by(&server.admin).env("TF_WORKSPACE", "net-prod");
    let workspaces = "workspaces {\ntags = [\"net\"]\nproject = \"Network\"\n}";
    stack.write(
        "backend.tf",
        format!("terraform {{\ncloud {{\nhostname = \"{HOSTNAME}\"\norganization = \"Acme\"\n{workspaces}\n}}\n}}\n"),
    );
    stack.configure(&data("it", "one")).init().await;
    stack.run("workspace list").await.succeeds().saying("net-new * net-prod");
    stack.expect_clean_plan().await;
}

#[tokio::test]
async fn neither_a_denied_version_nor_a_bad_tag_holds_a_state_back() {
    let archive = Mock::start(|asked| match asked.path.trim_start_matches("/hidden/") {
        "2" => StatusCode::FORBIDDEN.into_response(),
        serial => state(serial.parse().unwrap(), "it").into_response(),
    })
    .await;
    let archive_url = archive.url.clone();
    let hcp = Mock::start(move |asked| {
        let bindings = Json(json!({ "data": [{ "attributes": { "key": "owners", "value": "a,b" } }] }));
        if asked.path.ends_with("tag-bindings") { bindings.into_response() } else { api(asked, &archive_url) }
    })
    .await;
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("STATEHOUSE_SOURCE_TOKEN", "secret");
    let output = cli.run(&["import", &format!("hcp+http://{}/Acme", hcp.host()), "acme", "--json"]).await;
    check(&entries(&output.failure("old versions left out: 1"))["net-prod"], "imported", "tags were left out");
    assert_eq!(history(&server, "net-prod", "serial").await, json!([4, 6]));
}
