//! Every page, with a small estate behind it. `SCREENSHOTS=FOLDER` saves a picture of each, in both themes and widths.

use serde_json::{Value, json};

use super::browser::sign_in;
use crate::support::{
    Caller, Server,
    browser::{Browser, in_each_browser},
    issuer::Issuer,
    plans,
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
};

const NETWORK: &str = "/ui/projects/acme/workspaces/prod%2Feu%2Fnetwork";

fn aws(kind: &str, name: &str, attributes: Value) -> Value {
    let mut resource = resource(kind, name, attributes);
    resource["provider"] = r#"provider["registry.opentofu.org/hashicorp/aws"]"#.into();
    resource
}

fn network(serial: u64, subnets: u64) -> String {
    let vpc =
        json!({ "id": "vpc-0a1b", "cidr_block": "10.0.0.0/16", "tags": { "Release": format!("r{}", serial / 2) } });
    let subnet = |n| {
        aws(
            "aws_subnet",
            &format!("private_{n}"),
            json!({ "id": format!("subnet-{n:04}"), "cidr_block": format!("10.0.{n}.0/24") }),
        )
    };
    let outputs = json!({ "vpc_id": "vpc-0a1b", "secret_vpn_key": "not-to-be-shown", format!("subnets_v{}", serial / 4): "subnet-0000" });
    with_outputs(serial, outputs, (0..subnets).map(subnet).chain([aws("aws_vpc", "main", vpc)]).collect())
}

/// Returns its ID.
async fn store_plan(server: &Server, author: &Caller) -> String {
    let plan = plans::large(12);
    author.write("prod/workers", plans::state_before(&plan, 1).to_string()).await.expect(200);
    crate::review::protect(server, json!({ "workspaces": "prod/workers", "keep": ["module.db.*"], "max_destroy": 5 }))
        .await;
    let rego = "package main\nwarn contains \"Tell the on-call team first.\" if true";
    server
        .admin
        .call("POST", "/api/v1/projects/acme/policies", json!({ "name": "notice", "rego": rego }))
        .await
        .expect(201);
    let stored = author.rest("POST", "prod%2Fworkers/plans", plans::upload(1, &plan)).await.expect(201).json();
    stored["id"].as_str().unwrap().to_owned()
}

/// Returns the addresses of pages that hold an ID.
async fn populate(server: &Server, issuer: &Issuer, receiver: &Receiver) -> [String; 3] {
    let admin = &server.admin;
    server.create_project("sandbox").await;
    server.grant("ci", json!({ "repository": "acme/infra", "ref": "refs/heads/main" }), "writer").await;
    let webhook = receiver.subscribe(admin, json!({ "events": ["write.refused", "drift.found"] })).await;
    let runs = [&[(1, 2)][..], &[(2, 4), (3, 7)], &[(4, 9)], &[(5, 6)], &[(6, 12)]];
    for (run, snapshots) in runs.into_iter().enumerate() {
        let claims = json!({ "sub": "repo:acme/infra", "repository": "acme/infra", "ref": "refs/heads/main", "sha": filler(run as u64 + 1, 40), "run_id": run });
        let job = admin.with_token(&issuer.token(claims));
        job.lock("prod/eu/network", &run.to_string()).await.expect(200);
        for (serial, subnets) in snapshots {
            job.write(&format!("prod/eu/network?ID={run}"), network(*serial, *subnets)).await.expect(200);
        }
        job.unlock("prod/eu/network", &run.to_string()).await.expect(200);
    }
    server.database.execute("UPDATE versions SET created_at = now() - (7 - version) * interval '41 hours'").await;
    admin
        .rest(
            "POST",
            "prod%2Feu%2Fnetwork/rollback",
            json!({ "version": 5, "reason": "Applied from the wrong branch" }),
        )
        .await
        .expect(200);

    let deployer = server.caller_with("acme", json!({ "name": "deploy", "role": "writer" })).await;
    let reads_network = || remote_state("acme/prod/eu/network", json!({ "vpc_id": "", "subnets_v1": "" }));
    for (workspace, resources) in [
        ("prod/eu/database", vec![reads_network(), aws("aws_db_instance", "main", json!({ "id": "db-1" }))]),
        (
            "prod/eu/app",
            vec![
                reads_network(),
                remote_state("acme/prod/eu/database", json!({ "endpoint": "" })),
                aws("aws_s3_bucket", "logs", json!({ "id": "logs" })),
            ],
        ),
        ("prod/dns", vec![remote_state("acme/prod/eu/app", json!({ "hostname": "" }))]),
        ("staging/app", vec![aws("aws_s3_bucket", "access_logs", json!({ "id": "logs" }))]),
        ("staging/old", vec![]),
    ] {
        deployer.write(workspace, document("main", 1, resources)).await.expect(200);
    }
    deployer.write("prod/eu/network", network(3, 8)).await.expect(409);
    deployer.lock("prod/eu/app", "6f1c2a9e-03b7-4d58-9a41-c27e5b80d913").await.expect(200);
    server
        .database
        .execute("UPDATE locks SET acquired_at = now() - interval '200 minutes' WHERE ended_at IS NULL")
        .await;
    let drift = json!([{ "address": "aws_vpc.main", "action": "update", "paths": ["tags.Owner"] }, { "address": "aws_subnet.private_2", "action": "delete" }]);
    deployer.rest("POST", "prod%2Feu%2Fnetwork/drift-reports", json!({ "changes": drift })).await.expect(201);
    admin.rest("PUT", "prod%2Feu%2Fapp/freeze", json!({ "reason": "Database failover in progress" })).await.expect(200);
    admin.delete("staging/old").await.expect(200);
    let plan = store_plan(server, &deployer).await;
    receiver.calls(2).await;
    let refused = admin.look("prod%2Feu%2Fnetwork/refused-writes").await.each("id");
    [
        format!("{NETWORK}/refused/{}", refused[0].as_str().unwrap()),
        format!("/ui/projects/acme/webhooks/{}", webhook["id"].as_str().unwrap()),
        format!("/ui/projects/acme/workspaces/prod%2Fworkers/plans/{plan}"),
    ]
}

/// Controls without a name, and text of the page's own that is wider than the window.
const FLAWS: &str = "[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
    .filter((it) => !it.labels.length && !it.ariaLabel).map((it) => it.name)
    .concat(document.documentElement.scrollWidth > innerWidth ? ['too wide'] : [])";

async fn inspect(browser: &Browser, name: &str, words: &str) {
    browser.shows(words).await.hides("not-to-be-shown").await;
    let looks: &[_] = match browser.is_firefox {
        true => &[(1280, "firefox")],
        false => &[(375, "light"), (375, "dark"), (1280, "dark"), (1280, "light")],
    };
    for (width, theme) in looks {
        browser.emulate(*width, theme).await;
        assert_eq!(browser.eval(FLAWS).await, json!([]), "{name} at {width}");
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            std::fs::write(format!("{folder}/{name}-{width}-{theme}.png"), browser.screenshot().await).unwrap();
        }
    }
    browser.expect_no_complaints().await;
}

in_each_browser!(every_page_says_what_it_should_and_fits_a_phone);

async fn every_page_says_what_it_should_and_fits_a_phone(browser: Browser) {
    let (issuer, receiver) = (Issuer::start().await, Receiver::start().await);
    let server = Server::start_from(Server::config_with_file(&[ALLOW_LOOPBACK], &issuer.toml(""))).await;
    let [refused, webhook, plan] = populate(&server, &issuer, &receiver).await;
    browser.open(&server.url).await;
    inspect(&browser, "login", "Token").await;
    sign_in(&browser, &server.admin, "/ui").await;

    let (acme, app) = ("/ui/projects/acme", "/ui/projects/acme/workspaces/prod%2Feu%2Fapp");
    for (name, base, path, words) in [
        ("overview", "/ui", "", "acme/prod/eu/app stale lock frozen"),
        ("attention", "/ui/attention/stuck_lock", "", "It has written nothing."),
        ("changes", "/ui/changes", "?since=30d", "acme/staging/old · deleted"),
        ("past", "/ui/past", "?at=3d", "acme/prod/eu/network Version 5"),
        ("snapshots", NETWORK, "/snapshots?run=2", "Version 3"),
        ("rename", NETWORK, "/rename?name=prod/eu/vpc", "It becomes acme/prod/eu/vpc"),
        ("purge", acme, "/workspaces/staging%2Fold/purge", "cannot be restored"),
        ("where", "/ui/search", "?type=aws_subnet&where=cidr_block%3D10.0.3.0/24", "aws_subnet.private_3"),
        ("centred", "/ui/graph", "?around=acme/prod/eu/database", "reads or feeds"),
        ("project", acme, "?search=EU/", "app stale lock"),
        ("first-apply", "/ui/projects/sandbox", "", "/state/sandbox/demo"),
        ("workspace", NETWORK, "", "Read by acme/prod/eu/app"),
        ("locked", app, "", "Locked for 3h 20m"),
        ("deleted", acme, "/workspaces/staging%2Fold", "Restore"),
        ("resources", NETWORK, "/resources?values=true", "aws_subnet.private_0 subnet-0000 Version 1"),
        ("blame", NETWORK, "/blame?address=aws_vpc.main", "update aws_vpc.main"),
        ("outputs", NETWORK, "/outputs?values=true", "secret_vpn_key sensitive"),
        ("drift", NETWORK, "/drift", "~ tags.Owner"),
        ("refused", NETWORK, "/refused", "serial_conflict"),
        ("refused-diff", &refused, "", "+ aws_subnet.private_7"),
        ("diff", NETWORK, "/diff?from=3&to=4&values=true", r#"tags.Release = "r1" -> "r2""#),
        ("rollback", NETWORK, "/rollback?version=2", "acme/prod/eu/database loses subnets_v1"),
        ("merge", &refused, "/merge?base=1", "Choose a side for each"),
        ("move", NETWORK, "/move?to=acme/prod/eu/vpc&addresses=aws_vpc.main%0Aoutput.vpc_id", "loses vpc_id"),
        ("promote", &refused, "/promote", "will claim these objects"),
        ("unlock", app, "/unlock", "6f1c2a9e"),
        ("discard", &refused, "/discard", "deletes it for good"),
        ("unfreeze", app, "/unfreeze", "Database failover in progress"),
        ("restore", acme, "/workspaces/staging%2Fold/restore", "Version 1"),
        ("freeze", NETWORK, "/freeze", "New runs will be refused"),
        ("delete", NETWORK, "/delete", "loses subnets_v1, vpc_id"),
        ("inventory", "/ui/search", "", "6 in 1 workspace"),
        ("search", "/ui/search", "?id=logs", "acme/staging/app aws_s3_bucket.access_logs"),
        ("shared", "/ui/shared", "", "One aws_s3_bucket has 2 owners"),
        ("graph", "/ui/graph", "", "acme/prod/dns acme/prod/eu/app hostname"),
        ("audit", "/ui/audit", "", "Database failover in progress"),
        ("api", "/ui/api", "#version.diff", "A version; 0 is the empty state"),
        ("tokens", acme, "/tokens", "deploy · writer"),
        ("grants", acme, "/grants", "/repository = acme/infra"),
        ("webhooks", acme, "/webhooks", "write.refused, drift.found"),
        ("deliveries", &webhook, "", "has drifted"),
        ("plans", "/ui/plans", "", "Waiting for you acme/prod/workers"),
        ("review", &plan, "?values=true", "replaced, forced by instance_type"),
        ("protections", acme, "/protections", "Keeps module.db.*"),
        ("policies", acme, "/policies?edit=notice", "notice on all workspaces"),
        ("freezes", acme, "/freeze?workspaces=prod/**", "Unfreeze 1 of them"),
        ("settings", acme, "/settings", "keep everything"),
        ("retention", acme, "/retention?keep_versions=2", "loses 5 versions"),
        ("error", "/ui/nowhere", "", "There is no such page"),
    ] {
        browser.open(&format!("{}{base}{path}", server.url)).await;
        inspect(&browser, name, words).await;
    }
    browser.open(&format!("{}{acme}/secrets", server.url)).await;
    browser.fill("secret", "not-to-be-shown").await;
    browser.follow("Find").await;
    inspect(&browser, "secrets", "output.secret_vpn_key: value").await;
    browser.open(&format!("{}{acme}/tokens", server.url)).await;
    browser.fill("name", "nightly").await;
    browser.follow("Create the token").await;
    browser.click("Copy").await;
    inspect(&browser, "secret", "sth_").await;
}
