//! Search, inventory, shared objects and dependencies.

use serde_json::{Value, json};

use crate::support::{Caller, Cli, Database, Server, states::*};

const AWS: &str = r#"provider["registry.terraform.io/hashicorp/aws"].eu"#;

fn aws(kind: &str, name: &str, attributes: Value) -> Value {
    let mut resource = resource(kind, name, attributes);
    resource["provider"] = AWS.into();
    resource
}

fn many(name: &str, ids: impl IntoIterator<Item = String>) -> Value {
    let mut resource = aws("aws_subnet", name, json!({}));
    resource["instances"] =
        ids.into_iter().zip(0..).map(|(id, at)| json!({ "index_key": at, "attributes": { "id": id } })).collect();
    resource
}

async fn store(server: &Server, workspace: &str, serial: u64, resources: Vec<Value>) {
    server.admin.write(workspace, document("main", serial, resources)).await.expect(200);
}

fn places(items: &Value) -> Vec<String> {
    let place = |it: &Value| format!("{} {}", it["workspace"].as_str().unwrap(), it["address"].as_str().unwrap());
    items.as_array().unwrap().iter().map(place).collect()
}

async fn found(caller: &Caller, query: &str) -> Vec<String> {
    places(&caller.get(&format!("/api/v1/search?{query}")).await.expect(200).json()["items"])
}

async fn shared(caller: &Caller) -> Vec<Vec<String>> {
    caller.get("/api/v1/shared-objects").await.each("owners").as_array().unwrap().iter().map(places).collect()
}

async fn within(server: &Server, role: &str, workspaces: &str) -> Caller {
    server.caller_with("acme", json!({ "name": "x", "role": role, "workspaces": workspaces })).await
}

#[tokio::test]
async fn search_finds_by_each_term() {
    let server = Server::start().await;
    let mut nested = aws("aws_vpc", "main", json!({ "id": 77 }));
    nested["module"] = r#"module.net["a"].module.inner"#.into();
    let vpc = aws("aws_vpc", "main", json!({ "id": "vpc-0a1b", "arn": "arn:aws:ec2:vpc/vpc-0a1b" }));
    store(
        &server,
        "net",
        1,
        vec![vpc, aws("aws_vpc", "main_2", json!({})), nested, many("a", ["s-1".into(), "s-2".into()])],
    )
    .await;
    store(&server, "app", 1, vec![data_source("aws_vpc", "theirs", json!({ "id": "vpc-0a1b" }))]).await;

    let inner = r#"net module.net["a"].module.inner.aws_vpc.main"#;
    for (query, expected) in [
        ("id=vpc-0a1b", vec!["app data.aws_vpc.theirs", "net aws_vpc.main"]),
        ("id=arn:aws:ec2:vpc/vpc-0a1b", vec!["net aws_vpc.main"]),
        ("id=77", vec![inner]),
        ("id=vpc-0a", vec![]),
        ("address=aws_vpc.main", vec!["net aws_vpc.main", inner]),
        ("address=aws_subnet.a", vec!["net aws_subnet.a[0]", "net aws_subnet.a[1]"]),
        ("address=aws_subnet.a[1]", vec!["net aws_subnet.a[1]"]),
        ("address=aws_%25", vec![]),
        ("module=net", vec![inner]),
        ("module=module.ne", vec![]),
        ("type=aws_vpc&provider=hashicorp/aws&id=vpc-0a1b", vec!["net aws_vpc.main"]),
        ("type=aws_subnet&provider=aws", vec!["net aws_subnet.a[0]", "net aws_subnet.a[1]"]),
        ("provider=corp/aws", vec![]),
        ("type=aws_vpc&project=other", vec![]),
    ] {
        assert_eq!(found(&server.admin, query).await, expected, "{query}");
    }
    server.admin.get("/api/v1/search").await.refused(400, "invalid_request");
    server.admin.get("/api/v1/search?type=%00").await.refused(400, "invalid_request");
    let dump = server.database.dump();
    assert!(!dump.contains("vpc-0a1b") && !dump.contains(&hex::encode("vpc-0a1b")));

    let cli = Cli::of(&server.admin);
    cli.run(&["search", "vpc-0a1b"]).await.saying("acme/net   aws_vpc.main");
    server.admin.write("sealed", ENCRYPTED_SAMPLE).await.expect(200);
    let inventory = cli.run(&["inventory", "--json"]).await.json();
    let vpcs = json!({ "type": "aws_vpc", "provider": "registry.terraform.io/hashicorp/aws", "instances": 3, "workspaces": 1 });
    assert_eq!((&inventory["types"][0], &inventory["unsearchable"]), (&vpcs, &json!(1)));
    assert_eq!(inventory["clients"][0], json!({ "version": "1.11.5", "workspaces": 2 }));
}

#[tokio::test]
async fn pages_list_every_match_once() {
    let server = Server::start().await;
    for (workspace, count) in [("a", 7), ("a/b", 3), ("c", 2)] {
        store(&server, workspace, 1, vec![many("x", (0..count).map(|n| format!("{workspace}-{n}")))]).await;
    }
    let all = found(&server.admin, "type=aws_subnet").await;
    assert_eq!(all.len(), 12);
    for limit in 1..=7 {
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = server.admin.get(&format!("/api/v1/search?type=aws_subnet&limit={limit}{after}")).await.json();
            seen.extend(places(&page["items"]));
            cursor = page["next_cursor"].as_str().map(|next| format!("&cursor={next}"));
        }
        assert_eq!(seen, all, "{limit}");
    }
}

#[tokio::test]
async fn the_index_kept_by_writes_is_the_one_that_a_rebuild_makes() {
    let server = Server::start().await;
    let rows = async || server.database.texts("SELECT i::text FROM instances i ORDER BY 1").await;
    let mut dice = fastrand::Rng::with_seed(7);
    for serial in 1..=40 {
        let mut resources = Vec::new();
        for name in ["a", "b", &filler(3, 4000)] {
            let mut resource =
                many(name, (0..dice.u8(..5)).map(|_| format!("id-{}", dice.u8(..6))).collect::<Vec<_>>());
            if let Some(last) = resource["instances"].as_array_mut().unwrap().last_mut().filter(|_| dice.bool()) {
                (last["index_key"], last["deposed"]) = (json!(0), json!("00000001"));
            }
            resource["provider"] = dice.choice([AWS, "provider.aws", &filler(4, 4000)]).unwrap().into();
            resources.push(resource);
        }
        match dice.u8(..10) {
            0 => _ = server.admin.delete("w").await.expect(200),
            1 => _ = server.admin.rest("POST", "w/rollback", json!({ "version": 1, "reason": "x" })).await,
            2 => resources.push(remote_state("acme/net", json!({ "vpc": 1 }))),
            3 => resources.extend(vec![aws("box", "twice", json!({ "id": "1" })); 2]),
            _ => {}
        }
        store(&server, "w", serial * 10, resources).await;
        let kept = rows().await;
        if serial % 2 == 0 {
            assert_eq!(server.admin.rest("POST", "w/reindex", json!({})).await.json()["instances"], kept.len());
            assert_eq!(kept, rows().await, "serial {serial}");
        }
    }
}

#[tokio::test]
async fn removing_entries_reads_each_once_however_stale_the_statistics_are() {
    const ENTRIES: i64 = 1000;
    let fill = |workspace: &str, count: i64| {
        format!(
            "INSERT INTO instances (workspace_id, is_data, address, type)
             SELECT md5('{workspace}')::uuid, false, 'box.b' || n, 'box' FROM generate_series(1, {count}) n"
        )
    };
    let remove = format!(
        "SELECT pg_stat_get_xact_tuples_returned('instances'::regclass) + sum(pg_stat_get_xact_tuples_returned(indexrelid))::bigint
         FROM pg_index, change_index(md5('new')::uuid, false, (
             SELECT json_agg(json_build_object('address', 'box.b' || n)) FROM generate_series({ENTRIES}, 1, -1) n
         ), NULL) WHERE indrelid = 'instances'::regclass"
    );
    for analysed in [5, 8000] {
        let database = Database::migrated().await;
        database.execute("ALTER TABLE instances SET (autovacuum_enabled = false)").await;
        for statement in [&fill("old", analysed), "VACUUM ANALYZE instances", &fill("new", ENTRIES)] {
            database.execute(statement).await;
        }
        let read = database.number(&remove).await;
        assert!((ENTRIES..5 * ENTRIES).contains(&read), "{read} rows were read");
        assert_eq!(database.count("instances").await, analysed);
    }
}

#[tokio::test]
async fn a_write_touches_only_the_entries_that_change() {
    let server = Server::start().await;
    let version = |serial: u64, size: u8, id: &str| {
        document(
            "main",
            serial,
            vec![aws("box", "a", json!({ "id": "1", "size": size })), aws("box", "b", json!({ "id": id }))],
        )
    };
    let stamps = async || server.database.texts("SELECT xmin::text FROM instances ORDER BY address").await;
    server.admin.write("w", version(1, 1, "old")).await.expect(200);
    let before = stamps().await;
    server.admin.write("w", version(2, 2, "new")).await.expect(200);
    server.admin.write("w", version(2, 2, "refused")).await.expect(409);
    let after = stamps().await;
    assert!(before[0] == after[0] && before[1] != after[1]);
    let hits = async |id| found(&server.admin, &format!("id={id}")).await.len();
    assert_eq!([hits("old").await, hits("new").await, hits("refused").await], [0, 1, 0]);

    server.admin.delete("w").await.expect(200);
    assert_eq!(hits("new").await, 0);
    server.admin.rest("POST", "w/restore", json!({})).await.expect(200);
    assert_eq!(hits("new").await, 1);
    server.database.execute("DELETE FROM instances").await;
    Cli::of(&server.admin).run(&["reindex"]).await.saying("Instances: 2");
    assert_eq!(hits("new").await, 1);
    server.admin.delete("w").await.expect(200);
    server.admin.rest("DELETE", "w?purge=true", Value::Null).await.expect(200);
    assert_eq!(server.database.count("instances").await, 0);
}

#[tokio::test]
async fn only_real_double_ownership_is_reported() {
    let server = Server::start().await;
    let side = |account: u8| {
        let mut replaced = aws("aws_sqs_queue", "q", json!({ "id": format!("queue-{account}") }));
        let deposed = json!({ "deposed": "00000001", "attributes": replaced["instances"][0]["attributes"] });
        replaced["instances"].as_array_mut().unwrap().push(deposed);
        let mut all = vec![
            aws(
                "aws_vpc",
                "main",
                if account == 1 { json!({ "id": "vpc-1", "arn": "arn:vpc-1" }) } else { json!({ "id": "vpc-1" }) },
            ),
            aws(
                "aws_iam_role",
                "deploy",
                json!({ "id": "deploy", "arn": format!("arn:aws:iam::{account}:role/deploy") }),
            ),
            aws(["aws_s3_bucket", "aws_s3_bucket_policy"][account as usize - 1], "logs", json!({ "id": "logs" })),
            resource(
                "kubernetes_namespace",
                "app",
                json!({ "id": "app", "metadata": [{ "uid": format!("u{account}") }] }),
            ),
            data_source("aws_ami", "base", json!({ "id": "ami-1" })),
            aws("aws_thing", "no_id", json!({ "id": "" })),
            replaced,
        ];
        let utilities =
            ["random_password", "null_resource", "time_static", "tls_private_key", "local_file", "terraform_data"];
        all.extend(utilities.map(|kind| resource(kind, "x", json!({ "id": "same" }))));
        all
    };
    store(&server, "a", 1, side(1)).await;
    store(&server, "b", 1, side(2)).await;
    store(
        &server,
        "c",
        1,
        vec![aws("aws_alb", "one", json!({ "id": "lb-1" })), aws("aws_lb", "two", json!({ "id": "lb-1" }))],
    )
    .await;
    assert_eq!(shared(&server.admin).await, [["a aws_vpc.main", "b aws_vpc.main"], ["c aws_alb.one", "c aws_lb.two"]]);
    Cli::of(&server.admin).run(&["shared-objects"]).await.saying("acme/b");
    server.admin.delete("b").await.expect(200);
    assert_eq!(shared(&server.admin).await.len(), 1);
}

#[tokio::test]
async fn no_answer_tells_of_a_workspace_that_the_caller_cannot_see() {
    let server = Server::start().await;
    let vpc = || aws("aws_vpc", "main", json!({ "id": "vpc-1" }));
    store(&server, "open/net", 1, vec![vpc(), remote_state("acme/hidden/base", json!({}))]).await;
    store(
        &server,
        "hidden/base",
        1,
        vec![vpc(), aws("hidden_type", "x", json!({})), remote_state("acme/open/net", json!({}))],
    )
    .await;
    server.admin.write("hidden/sealed", ENCRYPTED_SAMPLE).await.expect(200);
    let questions = [
        "search?id=vpc-1&limit=1",
        "search?provider=aws",
        "inventory",
        "shared-objects",
        "dependencies",
        "dependencies?producer=acme/open/net",
    ];
    let insider = within(&server, "admin", "open/**").await;
    let ask = async |caller: &Caller| {
        let mut answers = Vec::new();
        for question in questions {
            answers.push(caller.get(&format!("/api/v1/{question}")).await.expect(200).text());
        }
        answers
    };
    let (partial, whole) = (ask(&insider).await, ask(&server.admin).await);
    assert!(partial.iter().zip(&whole).all(|(partial, whole)| partial != whole && !partial.contains("hidden")));

    let viewer = server.caller("viewer").await;
    assert_eq!(
        (
            found(&viewer, "id=vpc-1").await.len(),
            shared(&viewer).await.len(),
            found(&viewer, "type=aws_vpc").await.len()
        ),
        (0, 0, 2)
    );
    assert_eq!(found(&server.caller("outputs").await, "type=aws_vpc").await, [""; 0]);
    let audited = "SELECT action || ' ' || workspace FROM audit WHERE action LIKE 'estate.%' AND workspace IS NOT NULL ORDER BY id";
    let expected = [
        "estate.search open/net",
        "estate.search hidden/base",
        // It is not on the admin's page of one, but the cursor tells that it has the ID.
        "estate.search open/net",
        "estate.shared_objects hidden/base",
        "estate.shared_objects open/net",
    ];
    assert_eq!(server.database.texts(audited).await, expected);

    // The strongest form: to the insider, it is as if they were not there.
    for workspace in ["hidden%2Fbase", "hidden%2Fsealed"] {
        server.admin.delete(workspace).await.expect(200);
        server.admin.rest("DELETE", &format!("{workspace}?purge=true"), Value::Null).await.expect(200);
    }
    assert_eq!(ask(&insider).await, partial);
}

#[tokio::test]
async fn previews_name_the_consumers_and_what_they_lose() {
    let server = Server::start().await;
    let now = json!({ "vpc": "vpc-2", "subnet": "s-1", "zone": "a" });
    server.admin.write("open/net", with_outputs(1, json!({ "vpc": "vpc-1", "zone": "a" }), vec![])).await.expect(200);
    server.admin.write("open/net", with_outputs(2, now.clone(), vec![])).await.expect(200);
    store(
        &server,
        "open/app",
        1,
        vec![remote_state("acme/open/net", now.clone()), remote_state("foreign/server", json!({}))],
    )
    .await;
    store(&server, "open/dns", 1, vec![remote_state("acme/open/net", json!({ "zone": "a" }))]).await;
    store(&server, "hidden", 1, vec![remote_state("acme/open/net", now)]).await;
    assert!(!server.database.dump().contains("consumer-password"));

    let admin = within(&server, "admin", "open/**").await;
    let preview =
        admin.rest("POST", "open%2Fnet/rollback", json!({ "version": 1, "dry_run": true })).await.expect(200).json();
    let app = json!({ "consumer": "acme/open/app", "address": "data.terraform_remote_state.net", "loses": ["subnet"], "changes": ["vpc"] });
    assert_eq!(preview["consumers"], json!([app]));
    let cli = Cli::of(&admin);
    cli.run(&["rollback", "acme/open/net", "--version=1", "--dry-run"])
        .await
        .saying("loses subnet; gets another value of vpc");
    for command in [&["delete", "acme/open/net"][..], &["rename", "acme/open/net", "acme/open/vpc"]] {
        let asked =
            cli.run(command).await.failure("acme/open/app (data.terraform_remote_state.net) loses subnet, vpc, zone");
        assert!(asked.stderr.contains("acme/open/dns") && !asked.stderr.contains("hidden"), "{asked:?}");
    }
    cli.run(&["rename", "acme/open/net", "acme/open/vpc", "--yes"]).await.success();
    cli.run(&["dependencies", "--producer", "acme/open/vpc"]).await.saying("acme/open/net (gone)");
    cli.run(&["dependencies", "--consumer=acme/open/dns"]).await.saying("acme/open/net (gone)");
    assert_eq!(server.admin.get("/api/v1/dependencies").await.each("broken"), json!([true, true, true]));
    cli.run(&["purge", "acme/open/net", "--all", "--yes"]).await.success();
    assert_eq!(server.admin.get("/api/v1/dependencies?broken=true").await.each("broken"), json!([true, true, true]));
}
