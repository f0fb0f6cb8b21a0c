//! Questions across the estate: what changed, what was there, and which instances have a value.

use serde_json::{Value, json};

use crate::support::{Caller, Cli, Server, states::*};

async fn rows(caller: &Caller, path: &str, fields: &[&str]) -> Vec<String> {
    let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(from) = cursor {
        let page = caller.get(&format!("/api/v1/{path}&limit=2{from}")).await.expect(200).json();
        let row = |it: &Value| fields.iter().map(|name| it[name].to_string().replace('"', "")).collect::<Vec<_>>();
        all.extend(page["items"].as_array().unwrap().iter().map(|it| row(it).join(" ")));
        cursor = page["next_cursor"].as_str().map(|it| format!("&cursor={it}"));
    }
    all
}

/// Makes all that has happened so far a day older.
async fn let_a_day_pass(server: &Server) {
    let sql = "UPDATE versions SET created_at = created_at - interval '1 day';
               UPDATE milestones SET at = at - interval '1 day';
               UPDATE workspaces SET deleted_at = deleted_at - interval '1 day'";
    server.database.execute(sql).await;
}

#[tokio::test]
async fn the_feed_has_runs_repairs_and_deletions_newest_first() {
    let server = Server::start().await;
    let admin = &server.admin;
    admin.write("prod/a", state(1, "x")).await.expect(200);
    let_a_day_pass(&server).await;
    admin.lock("prod/a", "run").await.expect(200);
    admin.write("prod/a?ID=run", state(2, "y")).await.expect(200);
    admin.write("dev/b", state(1, "x")).await.expect(200);
    admin.write("prod/a?ID=run", state(3, "z")).await.expect(200);
    admin.unlock("prod/a", "run").await.expect(200);
    admin.rest("POST", "prod%2Fa/rollback", json!({ "version": 1, "reason": "wrong branch" })).await.expect(200);
    admin.rest("POST", "dev%2Fb/rename", json!({ "name": "dev/c" })).await.expect(200);
    admin.delete("dev/c").await.expect(200);

    let fields = ["workspace", "kind", "version"];
    let today = ["dev/c delete 1", "dev/c rename 1", "prod/a run 4", "prod/a run 3", "dev/c run 1"];
    assert_eq!(rows(admin, "changes?since=12h", &fields).await, today);
    assert_eq!(rows(admin, "changes?until=12h", &fields).await, ["prod/a run 1"]);
    let part = server.caller_with("acme", json!({ "name": "x", "role": "viewer", "workspaces": "prod/*" })).await;
    assert_eq!(rows(&part, "changes?since=12h", &fields).await, today[2..4]);

    let only_new = server.caller_with("acme", json!({ "name": "y", "role": "viewer", "workspaces": "dev/c" })).await;
    for path in ["changes?prefix=dev/", "projects/acme/workspaces/dev%2Fc/timeline?since=1d"] {
        assert_eq!(rows(admin, path, &["former_name"]).await[1], "dev/b");
        assert_eq!(rows(&only_new, path, &["former_name"]).await, ["null"; 3]);
    }

    let cli = Cli::of(admin);
    let printed = cli.run(&["changes", "acme/prod", "--since", "12h"]).await.saying("2-3").saying("wrong branch");
    assert!(!printed.stdout.contains("dev/"));
    cli.run(&["purge", "acme/dev/c", "--all", "-y"]).await.success();
    assert_eq!(rows(admin, "changes?prefix=dev/", &fields).await, ["dev/c purge 0"]);
    cli.run(&["changes", "acmee"]).await.saying("acmee");
}

#[tokio::test]
async fn the_estate_is_listed_and_exported_as_it_stood() {
    let server = Server::start().await;
    let (admin, cli) = (&server.admin, Cli::of(&server.admin));
    for workspace in ["changed", "deleted-then", "deleted-since", "purged", "thinned"] {
        admin.write(workspace, state(1, "then")).await.expect(200);
    }
    admin.delete("deleted-then").await.expect(200);
    let_a_day_pass(&server).await;
    for workspace in ["changed", "new", "thinned"] {
        admin.write(workspace, state(2, "now")).await.expect(200);
    }
    for command in
        ["restore acme/deleted-then", "delete acme/deleted-since", "delete acme/purged", "purge acme/purged --all"]
    {
        cli.follow(&format!("statehouse {command}"), &["-y"]).await.success();
    }
    let fields = ["name", "version", "current_version"];
    let then = ["changed 1 2", "deleted-since 1 null", "thinned 1 2"];
    assert_eq!(rows(admin, "past-workspaces?at=12h", &fields).await, then);
    assert_eq!(rows(admin, "past-workspaces?at=0s", &["name"]).await, ["changed", "deleted-then", "new", "thinned"]);
    cli.run(&["ls", "--at", "12h"]).await.saying("deleted since").saying("is unknown: acme/purged");

    let exported = |folder: &str, workspace: &str| {
        std::fs::read_to_string(cli.home().join(format!("{folder}/acme/{workspace}/@current.tfstate"))).ok()
    };
    cli.run(&["export", "all", "--at", "12h"]).await.success();
    let files = ["changed", "deleted-since", "deleted-then", "new"].map(|name| exported("all", name));
    assert_eq!(files, [Some(state(1, "then")), Some(state(1, "then")), None, None]);
    admin.rest("DELETE", "thinned/versions/1", json!(null)).await.expect(200);
    let partial = cli.run(&["export", "some", "--at", "12h"]).await;
    assert!(partial.code == Some(1) && format!("{partial:?}").contains("version 1 has been purged"), "{partial:?}");
    assert_eq!((exported("some", "thinned"), exported("some", "changed")), (None, Some(state(1, "then"))));
}

#[tokio::test]
async fn a_search_by_attribute_opens_the_named_states_and_confirms_no_masked_value() {
    let server = Server::start().await;
    let bucket = |name: &str, acl: &str| resource("aws_s3_bucket", name, json!({ "id": name, "acl": acl }));
    let mut masked = bucket("masked-bucket", "public-masked");
    let mark = |name: &str| json!([{ "type": "get_attr", "value": name }]);
    masked["instances"][0]["sensitive_attributes"] = json!([mark("acl"), mark("id")]);
    let open = |name| bucket(name, "public-read");
    for (workspace, resources) in [
        ("a", vec![open("one"), open("two"), bucket("closed", "private"), masked]),
        ("b", vec![open("three")]),
        ("c", vec![bucket("closed", "private")]),
    ] {
        server.admin.write(workspace, document("main", 1, resources)).await.expect(200);
    }
    server.admin.write("encrypted", ENCRYPTED_SAMPLE).await.expect(200);
    let reader = server.caller("reader").await;
    let found = rows(&reader, "search?type=aws_s3_bucket&where=acl=public-read", &["workspace", "address"]).await;
    assert_eq!(found, ["a aws_s3_bucket.one", "a aws_s3_bucket.two", "b aws_s3_bucket.three"]);
    let audited =
        "SELECT DISTINCT workspace FROM audit WHERE action = 'estate.search' AND workspace IS NOT NULL ORDER BY 1";
    assert_eq!(server.database.texts(audited).await, ["a", "b"]);

    let cli = Cli::of(&reader);
    let search = async |condition| cli.run(&["search", "--type=aws_s3_bucket", "--where", condition]).await;
    let right = search("acl=public-masked").await.saying("could not be looked into: 1").saying("was not compared: 1");
    assert_eq!(right.stdout, search("acl=wrong-guess").await.stdout);
    assert_eq!(cli.run(&["search", "masked-bucket"]).await.stdout, cli.run(&["search", "wrong-guess"]).await.stdout);
    search("alc=private").await.saying("has the attribute alc");
    search("acl").await.failure("PATH=VALUE");
    assert!(!server.database.dump().contains("wrong-guess"));
    reader.get("/api/v1/search?id=closed&where=zone=1").await.holding("has the attribute zone");
    assert_eq!(server.database.texts(audited).await, ["a", "b", "c"]);

    // Nor does the mark of a shared object confirm a guess that someone has stored.
    server.admin.write("d", document("main", 1, vec![bucket("masked-bucket", "private")])).await.expect(200);
    let marks = rows(&reader, "search?type=aws_s3_bucket", &["workspace", "address", "shared"]).await;
    let shared: Vec<_> = marks.iter().filter_map(|it| it.strip_suffix(" true")).collect();
    assert_eq!(shared, ["a aws_s3_bucket.closed", "c aws_s3_bucket.closed"]);
    let viewer = server.caller("viewer").await.get("/api/v1/search?type=aws_s3_bucket&where=acl=private").await;
    assert_eq!(viewer.holding("reader").each("address"), json!([]));
}

#[tokio::test]
async fn azure_ids_match_in_any_case_and_a_resource_is_found_inside_modules() {
    let server = Server::start().await;
    let id = "/subscriptions/0a/resourceGroups/Prod";
    let group = |id: &str| resource("azurerm_resource_group", "main", json!({ "id": id }));
    let vpc = |name: &str, module: Option<&str>| {
        let mut vpc = resource("aws_vpc", name, json!({ "id": format!("Vpc-{name}-{}", module.unwrap_or_default()) }));
        vpc.as_object_mut().unwrap().extend(module.map(|it| ("module".to_owned(), it.into())));
        vpc
    };
    let nested =
        vec![group(id), vpc("main", None), vpc("main", Some("module.a[0].module.b")), vpc("main2", Some("module.a"))];
    server.admin.write("a", document("main", 1, nested)).await.expect(200);
    server.admin.write("b", document("main", 1, vec![group(&id.to_lowercase())])).await.expect(200);
    assert_eq!(rows(&server.admin, &format!("search?id={}", id.to_uppercase()), &["workspace"]).await, ["a", "b"]);
    assert_eq!(rows(&server.admin, "shared-objects?project=acme", &["type"]).await, ["azurerm_resource_group"]);
    for (id, count) in [("Vpc-main-", 1), ("vpc-main-", 0)] {
        assert_eq!(rows(&server.admin, &format!("search?id={id}"), &["address"]).await.len(), count, "{id}");
    }
    let found = rows(&server.admin, "search?address=aws_vpc.main", &["address"]).await;
    assert_eq!(found, ["aws_vpc.main", "module.a[0].module.b.aws_vpc.main"]);
}

#[tokio::test]
async fn a_projects_name_is_no_match_for_a_programs_search() {
    let server = Server::start().await;
    for workspace in ["acme-dns", "net"] {
        server.admin.write(workspace, state(1, "x")).await.expect(200);
    }
    assert_eq!(rows(&server.admin, "workspaces?search=acme", &["name"]).await, ["acme-dns"]);
    assert_eq!(rows(&server.admin, "workspaces?search=acme/net", &["name"]).await, ["net"]);
}
