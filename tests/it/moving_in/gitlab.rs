//! GitLab, as a stand-in that answers as its source code says.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{check, entries, history};
use crate::support::{
    Cli, Server,
    mock::{Asked, Mock},
    states::state,
};

fn list(nodes: Value, count: usize, next: Option<&str>) -> Value {
    json!({ "count": count, "nodes": nodes, "pageInfo": { "hasNextPage": next.is_some(), "endCursor": next } })
}

/// The group `acme` has the projects `net`, `eu/db`, and `locked`, whose states the token may not read.
fn graphql(request: &Value) -> Value {
    let project = |id, path| json!({ "id": format!("gid://gitlab/Project/{id}"), "fullPath": path });
    let written = |name| json!({ "name": name, "latestVersion": { "createdAt": "2024-01-01T00:00:00Z" } });
    let states = |list| json!({ "project": { "terraformStates": list } });
    let query = request["query"].as_str().unwrap();
    let kind = ["terraformStates", "group"].into_iter().find(|word| query.contains(word)).unwrap_or("project");
    match (kind, request["variables"]["path"].as_str().unwrap(), request["variables"]["after"].as_str()) {
        ("project", "acme/eu/db", _) => json!({ "project": project(8, "acme/eu/db") }),
        ("group", "acme", None) => {
            json!({ "group": { "projects": list(json!([project(7, "acme/net")]), 3, Some("2")) } })
        }
        ("group", "acme", _) => {
            json!({ "group": { "projects": list(json!([project(8, "acme/eu/db"), project(9, "acme/locked")]), 3, None) } })
        }
        ("terraformStates", "acme/net", None) => {
            states(list(json!([written("prod"), { "name": "new" }]), 4, Some("2")))
        }
        ("terraformStates", "acme/net", _) => {
            states(list(json!([written("v1.2"), { "name": "gone", "deletedAt": "2024" }]), 4, None))
        }
        ("terraformStates", "acme/eu/db", _) => states(list(json!([written("prod")]), 1, None)),
        ("terraformStates", ..) => states(list(json!([]), 2, None)),
        _ => json!({ "project": null, "group": null }),
    }
}

fn gitlab(asked: &Asked) -> Response {
    let credentials = ["Bearer secret".to_owned(), format!("Basic {}", BASE64_STANDARD.encode("me:secret"))];
    if !credentials.iter().any(|it| it == asked.header("authorization")) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    match asked.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["api", "graphql"] => Json(json!({ "data": graphql(&asked.body.parse().unwrap()) })).into_response(),
        ["api", "v4", "projects", id, "terraform", "state", _] => state(4, id).into_response(),
        [.., id, "terraform", "state", "prod", "versions", serial @ ("1" | "3" | "4")] => {
            state(serial.parse().unwrap(), id).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

#[tokio::test]
async fn a_group_gives_all_its_states_and_names_what_it_withholds() {
    let (gitlab, server) = (Mock::start(gitlab).await, Server::start().await);
    let source = |path| format!("gitlab+http://{}/{path}", gitlab.host());
    let cli = Cli::of(&server.admin);
    cli.run(&["import", &source("acme"), "acme"]).await.failure("set STATEHOUSE_SOURCE_TOKEN");
    cli.env("STATEHOUSE_SOURCE_TOKEN", "wrong").run(&["import", &source("acme"), "acme"]).await.failure("401");
    let cli = cli.env("STATEHOUSE_SOURCE_TOKEN", "secret");
    cli.run(&["import", &source("nobody"), "acme"]).await.failure("no group or project nobody");

    let output = cli.run(&["import", &source("acme"), "acme", "--json"]).await;
    let report = entries(&output.failure("states failed: 1, old versions left out: 1"));
    check(&report["acme/locked/"], "failed", "may not read");
    check(&report["acme/net/v1.2"], "imported", "a name with a dot");
    check(&report["acme/net/prod"], "imported", "has no version for 2 of");
    check(&report["acme/net/new"], "skipped", "never written");
    check(&report["acme/net/gone"], "skipped", "deleted");
    assert_eq!(history(&server, "net/prod", "serial").await, json!([1, 3, 4]));
    server.admin.read("eu/db/prod").await.serves(state(4, "8"));

    cli.run(&["import", &source("acme/eu/db"), "acme/eu/db"]).await.saying("0 imported, 1 unchanged");
}

#[tokio::test]
async fn one_address_gives_its_old_serials_or_says_why_not() {
    let (gitlab, server) = (Mock::start(gitlab).await, Server::start().await);
    let address = |name| format!("{}/api/v4/projects/7/terraform/state/{name}", gitlab.url);
    let cli =
        Cli::of(&server.admin).env("STATEHOUSE_SOURCE_USERNAME", "me").env("STATEHOUSE_SOURCE_PASSWORD", "secret");
    cli.run(&["import", &address("prod"), "acme/prod/net"]).await.success();
    assert_eq!(history(&server, "prod/net", "serial").await, json!([1, 3, 4]));
    cli.run(&["import", &address("v1.2"), "acme"]).await.failure("old versions left out: 1");
    server.admin.read("v1.2").await.serves(state(4, "7"));
}
