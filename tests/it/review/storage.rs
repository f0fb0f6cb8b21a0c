//! Plans at rest: their secrets, their size, their end, and the tools that look after stored data.

use serde_json::{Value, json};
use statehouse::service::ops::housekeeping::forget_expired;

use super::{RULES, Team, add_policy, examples, findings_of};
use crate::support::{
    Cli, Database, Launch, MASTER_KEY, Server,
    plans::{self, change},
    receiver::{ALLOW_LOOPBACK, Receiver},
    states::*,
    visitor::Visitor,
};

/// Every secret in it ends in `-secret`, and every other value in `-value`.
fn plan_with_secrets() -> Value {
    let mut it = change("box.a", &["delete", "create"]);
    it["change"] = json!({
        "actions": ["delete", "create"],
        "before": { "size": "old-value", "password": "old-secret", "env": { "key-secret": "x" }, "pin": 4 },
        "after": {
            "size": "new-value", "password": "new-secret", "env": {}, "copy": "db://variable-secret@host",
            "read": "remote-secret", "by_key": { "new-secret": 1 },
        },
        "after_unknown": { "env": { "unknown-secret": true }, "by_key": { "old-secret": true } },
        "before_sensitive": { "password": true, "env": true },
        "after_sensitive": { "password": true, "env": true },
        "replace_paths": [["env", "key-secret"], ["by_key", "new-secret"], ["size"]],
        "importing": { "id": "name:new-secret" },
    });
    let mut plan = plans::plan(vec![it]);
    plan["variables"] = json!({ "v": { "value": "variable-secret" } });
    let provisioners =
        json!([{ "type": "local-exec", "expressions": { "command": { "constant_value": "echo old-secret" } } }]);
    plan["configuration"] = json!({ "root_module": {
        "variables": { "v": { "sensitive": true } },
        "resources": [{ "address": "box.a", "provisioners": provisioners }],
    } });
    plan["output_changes"] =
        json!({ "o": { "actions": ["create"], "after": "output-secret", "after_sensitive": true } });
    let values = json!({ "outputs": { "token": "remote-secret" } });
    let remote = json!({ "address": "data.terraform_remote_state.r", "mode": "data", "type": "terraform_remote_state", "values": values });
    plan["prior_state"]["values"]["root_module"]["child_modules"] = json!([{ "resources": [remote] }]);
    plan
}

#[tokio::test]
async fn secrets_reach_no_viewer_log_webhook_or_dump_and_are_masked_for_readers() {
    // Either server may deliver the webhook.
    let server = Server::start_with(&[ALLOW_LOOPBACK]).await;
    let mut process = Launch::on(&server.database).flags(&[ALLOW_LOOPBACK, "--log-level=debug"]).start().await;
    let team = Team::on(server).await;
    let receiver = Receiver::start().await;
    receiver.subscribe(&process.admin(), json!({})).await;
    let telling = "warn contains sprintf(\"has %v here\", [it]) if some it in input.resource_changes[0].change.after\n\
                   warn contains sprintf(\"%v\", [input.resource_changes[0].change.before.env]) if true\n\
                   warn contains \"printed\" if print(input)";
    add_policy(&team.server, "telling", telling).await.expect(201);
    let plan = team.store_as(&team.planner.via(&process.url), plan_with_secrets()).await;
    let id = plan.review["id"].as_str().unwrap();
    let page = format!("/ui/projects/acme/workspaces/{}", plan.path);
    team.planner.via(&process.url).rest("POST", "w/plans", json!({ "base_version": "body-secret" })).await.expect(400);

    let reader = team.approver.via(&process.url);
    assert!(findings_of(&plan.review).contains(&"warn policy: Policy telling warns. has new-value here".into()));
    for seen in [
        reader.look(&format!("{}?values=true", plan.path)).await.text(),
        Visitor::sign_in(&reader).await.get(&format!("{page}?values=true")).await.text(),
        Cli::of(&reader).run(&["plan", "show", "acme/w", id, "--values"]).await.stdout,
    ] {
        assert!(seen.contains("old-value") && !seen.contains("-secret"), "{seen}");
    }

    let viewer = team.server.caller_with("acme", json!({ "name": "v", "role": "viewer", "auditor": true })).await;
    let review = viewer.look(&plan.path).await.expect(200).json();
    assert_eq!(review["changes"][0]["forced_by"], json!(["by_key[(sensitive)]", "env", "size"]));
    let seen = [
        review.to_string(),
        viewer.get("/api/v1/plans").await.text(),
        viewer.get("/api/v1/audit").await.text(),
        Visitor::sign_in(&viewer).await.get(&page).await.expect(200).text(),
        Cli::of(&reader).run(&["plan", "show", "acme/w", id, "--markdown"]).await.success().stdout,
        receiver.calls(1).await[0].body.clone(),
        team.server.database.dump(),
    ];
    process.stop().await;
    for text in seen.into_iter().chain([process.logs()]) {
        for word in ["-secret", "-value"] {
            assert!(!text.contains(word) && !text.contains(&hex::encode(word)), "{word} in {text:.3000}");
        }
    }
    assert_eq!(team.server.database.count("audit WHERE action = 'plan.read' AND principal LIKE '%/v#%'").await, 0);
    assert!(team.server.database.count("audit WHERE action = 'plan.read' AND principal LIKE '%/ann#%'").await >= 3);
}

#[tokio::test]
async fn a_bad_or_oversized_plan_gets_a_clear_error_and_stores_nothing() {
    let team = Team::on(Server::start_with(&["--max-plan-size=100KiB"]).await).await;
    let with = |field: &str, value: Value| {
        let mut upload = plans::upload(0, &plans::plan(Vec::new()));
        *upload.pointer_mut(field).unwrap() = value;
        upload.to_string()
    };
    let whole = with("/base_version", 0.into());
    for (body, status, words) in [
        (String::new(), 400, "cut short"),
        (whole[..whole.len() - 9].to_owned(), 400, "cut short"),
        (plans::plan(Vec::new()).to_string(), 400, "with base_version, file, json"),
        (with("/file", "not base64".into()), 400, "base64"),
        (with("/file", "e30=".into()), 400, "not a saved plan"),
        (with("/json", state(1, "x").parse().unwrap()), 400, "may be a state"),
        (with("/json", "text".into()), 400, "not a JSON plan"),
        (with("/json/resource_changes", json!({})), 400, "resource_changes is not"),
        (with("/json/resource_changes", json!([{ "address": "a.b" }])), 400, "resource_changes[0] is not"),
        (with("/json/resource_changes", json!([change("a.b", &["melt"])])), 400, "does not know"),
        (whole.replace(r#""format_version""#, r#""errored":true,"format_version""#), 400, "The plan failed"),
        (with("/json", plans::large(200)), 413, "max_plan_size, 100.0 KiB"),
    ] {
        team.planner.send("POST", &format!("{RULES}/workspaces/w/plans"), body).await.expect(status).saying(words);
    }
    assert_eq!(team.server.database.count("plans").await, 0);
    let long = format!("box.{}", "a".repeat(5000));
    let mut flood = plans::plan(vec![change(&long, &["create"])]);
    flood["configuration"] =
        json!({ "root_module": { "resources": [{ "address": long, "provisioners": vec![json!({}); 10_000] }] } });
    team.planner.rest("POST", "w/plans", plans::upload(0, &flood)).await.expect(400).saying("too many provisioners");
    let unseen = team.store(vec![change("a.b[\"\u{0}\u{1b}[2J\"]", &["create"])]).await.review;
    assert_eq!(unseen["changes"][0]["address"], r#"a.b["\u0000\u001b[2J"]"#);
}

#[tokio::test]
async fn values_go_at_expiry_by_number_and_with_purges_while_the_record_stays() {
    let server = Server::start_with(&["--max-plans=2"]).await;
    server.admin.write("w", state(1, "leaked")).await.expect(200);
    let team = Team::on(server).await;
    let admin = &team.server.admin;
    let kept = async || admin.look("w/plans").await.each("has_file");
    let approved = team.approved(vec![change("box.a", &["create"])]).await;
    for _ in 0..2 {
        team.store(Vec::new()).await;
    }
    assert_eq!(kept().await, json!([true, false, true]));

    admin.send("POST", &format!("{RULES}/workspaces/w/versions"), state(2, "clean")).await;
    let later = team.store(Vec::new()).await;
    let purged = admin.rest("DELETE", "w/versions/1", Value::Null).await.expect(200).json();
    assert_eq!(
        (&purged["plans"], &purged["other_plans"]),
        (&json!([approved.review["id"]]), &json!([later.review["id"]]))
    );
    Cli::of(admin).run(&["plan", "purge", "acme/w", later.review["id"].as_str().unwrap(), "--yes"]).await.success();
    assert_eq!(team.server.database.count("plan_parts").await, 0);

    team.approved(Vec::new()).await;
    team.server.database.execute("UPDATE plans SET expires_at = now()").await;
    forget_expired(&team.server.app).await.unwrap();
    assert_eq!(team.server.database.count("plan_parts").await, 0);
    assert_eq!(team.server.database.count("plan_decisions WHERE basis IS NOT NULL").await, 0);
    assert_eq!(admin.look(&approved.path).await.json()["changes"][0]["address"], "box.a");
    for part in ["/file", "/json", "?values=true"] {
        admin.look(&format!("{}{part}", approved.path)).await.refused(404, "not_found").saying("no longer kept");
    }

    admin.delete("w").await.expect(200);
    admin.rest("DELETE", "w?purge=true", Value::Null).await.expect(200);
    assert_eq!(team.server.database.count("plans").await, 0);
}

#[tokio::test]
async fn a_plan_outlives_a_key_rotation_and_a_restore_and_verify_finds_its_damage() {
    let team = Team::start().await;
    let plan = team.approved(vec![change("box.a", &["create"])]).await;
    let new_key = statehouse::codec::keys::MasterKey::generate();
    let rotating = Cli::offline(&team.server.database).env("STATEHOUSE_MASTER_KEY", &new_key);
    rotating.env("STATEHOUSE_OTHER_MASTER_KEYS", MASTER_KEY).run(&["keys", "rotate"]).await.success();

    let restored = Database::create().await;
    let dump = team.server.database.dump_with(&["--inserts"]);
    restored.execute(&dump.lines().filter(|line| !line.starts_with('\\')).collect::<Vec<_>>().join("\n")).await;
    let mut config = Server::config(&[]);
    config.secrets.master_key = Some(new_key.clone().into());
    let server = Server::on(restored.clone(), config).await;
    plan.pass(&team.writer.via(&server.url)).await;

    let cli = Cli::offline(&restored).env("STATEHOUSE_MASTER_KEY", &new_key);
    cli.run(&["verify"]).await.saying("Plans checked: 1. Nothing is damaged.");
    // Each part opens only as itself.
    let swap = "UPDATE plan_parts SET (size, sha256, sealed) = (SELECT size, sha256, sealed FROM plan_parts WHERE part = 'json')
                WHERE part = 'file'";
    restored.execute(swap).await;
    assert!(cli.run(&["verify"]).await.failure("found damage").stdout.contains(plan.review["id"].as_str().unwrap()));
    server.admin.look(&format!("{}/file", plan.path)).await.refused(500, "damaged");
}

#[tokio::test]
async fn a_plan_of_15000_changes_is_judged_and_opens_within_the_default_limits() {
    // An unoptimised build needs many times as long for the policy.
    let team = Team::on(Server::start_with(&["--policy-timeout=5m"]).await).await;
    let tags = &examples(include_str!("../../../docs/policies.md"), "rego")[0];
    team.server
        .admin
        .call("POST", &format!("{RULES}/policies"), json!({ "name": "tags", "rego": tags }))
        .await
        .expect(201);
    let mut json = plans::large(15_000);
    json["resource_changes"][14_999]["change"]["after"]["tags"] = json!({ "owner": "x" });
    team.push_state_before(&json).await;
    let plan = team.store_as(&team.planner, json).await;

    let found = findings_of(&plan.review);
    assert!(
        found[0].ends_with(r#"worker["k14999"] lacks the tag cost-centre"#) && !found[1..].concat().contains("deny")
    );
    let changes = plan.review["changes"].as_array().unwrap();
    assert!(changes.len() == 15_000 && changes.iter().all(|it| it["cut"].is_null()));
    assert!(changes[..3000].iter().all(|it| it["action"] == "delete" || it["forced_by"] == json!(["instance_type"])));
    let page = Visitor::sign_in(&team.approver).await.get(&format!("/ui/projects/acme/workspaces/{}", plan.path)).await;
    let page = page.expect(200).text();
    assert!(page.contains("1500 to destroy") && page.contains("Next page") && page.len() < 300_000);
}
