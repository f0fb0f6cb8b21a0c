//! What a review says of a plan, apart from policies.

use serde_json::{Value, json};

use super::{RULES, Team, findings_of, protect};
use crate::support::{
    Cli, Server,
    plans::{self, change},
    states::*,
};

#[tokio::test]
async fn keep_and_max_destroy_deny_and_all_protections_hold() {
    let team = Team::start().await;
    protect(&team.server, json!({ "workspaces": "*", "approvals": 0, "keep": ["module.db.*"], "max_destroy": 5 }))
        .await;
    protect(&team.server, json!({ "workspaces": "**", "approvals": 0, "max_destroy": 1 })).await;
    let leaving = |actions| {
        let mut it = change("box.out", actions);
        it["previous_address"] = "module.db.box.main".into();
        it
    };
    for (changes, status, words) in [
        (vec![change("box.a", &["delete"]), change("module.db.box.main", &["update"])], "pending", ""),
        (vec![change("module.db.box.main[0]", &["delete"])], "denied", "would destroy module.db.box.main[0]"),
        (vec![change("module.db.box.main", &["create", "delete"])], "denied", "would replace"),
        (vec![leaving(&["delete", "create"])], "denied", "would replace box.out"),
        (vec![leaving(&["no-op"])], "pending", "no longer keeps box.out"),
        (vec![change("module.db.box.main", &["forget"])], "pending", "no longer keeps"),
        (vec![change("box.a", &["delete"]), change("box.b", &["delete", "create"])], "denied", "and this has 2"),
    ] {
        let plan = team.store(changes).await;
        let found = findings_of(&plan.review).concat();
        assert!(
            plan.review["status"] == status && found.contains(words) && found.is_empty() == words.is_empty(),
            "{found}"
        );
        if status == "denied" {
            plan.decide(&team.approver, "approve").await.refused(409, "plan_closed");
        }
    }
}

#[tokio::test]
async fn a_plan_from_an_edited_copy_of_the_state_does_not_get_past_keep() {
    let server = Server::start().await;
    let stored = ["db", "cache"].map(|name| resource("box", name, json!({ "id": format!("box.{name}") })));
    server.admin.write("w", document("main", 1, stored.to_vec())).await.expect(200);
    protect(&server, json!({ "workspaces": "w", "keep": ["box.db"] })).await;
    let team = Team::on(server).await;
    let stays = |address| change(address, &["no-op"]);
    let destroys = |address, id: &str| {
        let mut it = change(address, &["delete"]);
        it["change"]["before"]["id"] = id.into();
        it
    };
    for (changes, status, words) in [
        (vec![stays("box.db"), destroys("box.cache", "box.cache")], "pending", ""),
        (
            vec![stays("box.db"), stays("box.cache"), destroys("box.tmp", "box.db")],
            "denied",
            "deny state: box.tmp is not that",
        ),
        (vec![stays("box.db"), destroys("box.cache", "box.db")], "denied", "deny state: box.cache is not that"),
        (vec![stays("box.cache")], "denied", "deny keep: The plan would take box.db"),
        (vec![stays("box.cache"), destroys("box.tmp", "box.db")], "denied", "deny keep: The plan would take box.db"),
        (vec![stays("box.db")], "pending", "warn state: box.cache is in the state and not in the plan"),
        (
            vec![stays("box.db"), destroys("box.cache", "other")],
            "pending",
            "warn state: box.cache is destroyed under another ID",
        ),
    ] {
        let plan = team.store_as(&team.planner, plans::plan(changes)).await;
        let found = findings_of(&plan.review).concat();
        assert!(
            plan.review["status"] == status && found.contains(words) && found.is_empty() == words.is_empty(),
            "{found}"
        );
    }
}

#[tokio::test]
async fn a_reviewer_sees_the_whole_of_a_value_the_order_of_a_replacement_and_what_a_command_is_made_from() {
    let team = Team::start().await;
    let mut it = change("box.a", &["create", "delete"]);
    it["change"]["after"]["script"] = format!("{}\u{1b}[2Jreboot\n", "echo\n".repeat(500)).into();
    it["change"]["after"]["line"] = format!("{}end", "x".repeat(2000)).into();
    let mut forgotten = change("box.b", &["forget"]);
    forgotten["change"]["after"] = Value::Null;
    let mut json = plans::plan(vec![it, forgotten]);
    let running = |command| json!({ "type": "local-exec", "expressions": { "command": command } });
    let provisioners = [json!({ "references": ["var.v"] }), json!({ "constant_value": "true" })].map(running);
    json["configuration"] =
        json!({ "root_module": { "resources": [{ "address": "box.a", "provisioners": provisioners }] } });
    team.push_state_before(&json).await;
    let plan = team.store_as(&team.planner, json).await;

    let cli = Cli::of(&team.approver);
    let show = ["plan", "show", "acme/w", plan.review["id"].as_str().unwrap(), "--values"];
    let shown = cli.run(&show).await.saying("+/- box.a").saying("xend\"\n").saying("| \\u{1b}[2Jreboot\n");
    let shown = shown.saying("It is made from var.v.").saying("local-exec: true").stdout;
    assert!(shown.matches("| echo\n").count() == 500 && !shown.contains("- id"), "{shown}");
    cli.run(&show[..4]).await.saying("Its command is shown with the values");
}

#[tokio::test]
async fn marks_that_are_costly_to_follow_are_cut_and_say_so() {
    let team = Team::start().await;
    let mut it = change("box.a", &["delete", "create"]);
    it["change"]["after_sensitive"] = (0..30).fold(json!(vec![false; 200_000]), |inner, _| json!({ "a": inner }));
    it["change"]["replace_paths"] = json!(vec![["a"; 30]; 40]);
    assert_eq!(team.store(vec![it]).await.review["changes"][0]["cut"], true);
}

#[tokio::test]
async fn a_protection_that_would_protect_nothing_says_so() {
    let server = Server::start().await;
    server.admin.write("prod/db", state(1, "x")).await.expect(200);
    let cli = Cli::of(&server.admin);
    let add = async |flags: &[&str]| cli.run(&[&["protect", "add", "acme"], flags].concat()).await;
    assert_eq!(add(&["--workspaces=prod/*", "--keep=terraform_data.it"]).await.success().stderr, "");
    add(&["--workspaces=prod/*", "--keep=terraform_data.it"]).await.saying("It was there already");
    for (flags, words) in [
        (&["--workspaces=acme/prod/*"][..], "did you mean prod/*"),
        (&["--workspaces=prod"], "No workspace matches"),
        (&["--workspaces=prod/**", "--keep=terraform_data.typo"], "match terraform_data.typo"),
        (&["--workspaces=prod/*", "--approvals=0"], "still holds too"),
    ] {
        let said = add(flags).await.success().stderr;
        assert!(said.contains(words), "{said}");
    }
    add(&["--workspaces=**", "--keep=a.b,c.d"]).await.failure("by itself");
    add(&["--workspaces=**", "--approvals=-1"]).await.failure("from 0 to 20");
    let id = server.admin.get(&format!("{RULES}/protections")).await.each("id")[0].take();
    cli.run(&["protect", "remove", "acme", id.as_str().unwrap()]).await.failure("--yes");
    cli.run(&["protect", "remove", "acme", id.as_str().unwrap(), "--yes"]).await.saying("Removed");
}

#[tokio::test]
async fn other_owners_and_readers_are_named_only_to_those_who_may_see_them() {
    let server = Server::start().await;
    let owned = ["box.gone", "box.taken"].map(|id| resource("box", &id[4..], json!({ "id": id })));
    server.admin.write("w", with_outputs(1, json!({ "vpc": "1", "zone": "a" }), owned[..1].to_vec())).await.expect(200);

    let resources = [&owned[..], &[remote_state("acme/w", json!({ "vpc": "1" }))]].concat();
    server.admin.write("hidden", document("main", 1, resources)).await.expect(200);
    let team = Team::on(server).await;

    let mut imported = change("box.taken", &["no-op"]);
    imported["change"]["importing"] = json!({ "id": "box.taken" });
    let mut json = plans::plan(vec![change("box.gone", &["delete"]), imported]);
    json["output_changes"] = json!({ "vpc": { "actions": ["update"] }, "zone": { "actions": ["delete"] } });
    let plan = team.store_as(&team.planner, json).await;
    assert_eq!(
        findings_of(&plan.review),
        [
            "warn shared_object: The plan destroys box.gone, which acme/hidden owns as box.gone.",
            "warn shared_object: The plan imports box.taken, which acme/hidden owns as box.taken.",
            "warn consumer: acme/hidden reads this workspace's outputs, and gets another value of vpc.",
        ]
    );
    assert_eq!(findings_of(&team.server.caller("viewer").await.look(&plan.path).await.json()).len(), 1);
    let narrow = team.server.caller_with("acme", json!({ "name": "x", "role": "admin", "workspaces": "w" })).await;
    let seen = narrow.look(&plan.path).await.text();
    assert!(!seen.contains("hidden") && seen.contains("only where you are a reader"), "{seen}");
}

#[tokio::test]
async fn a_comment_fits_and_keeps_addresses_as_text() {
    let team = Team::start().await;
    let odd = r#"box.a["``` @everyone <img src=x> [a](b) #1\n```"]"#;
    let many = (0..3000).map(|at| change(&format!("box.b[\"{at}-{}\"]", "é".repeat(30)), &["delete"]));
    let changes: Vec<Value> =
        [change(odd, &["delete"])].into_iter().chain(many).chain([change("box.c", &["create"])]).collect();
    let plan = team.store(changes).await;
    let id = plan.review["id"].as_str().unwrap();
    let comment = Cli::of(&team.writer).run(&["plan", "show", "acme/w", id, "--markdown"]).await.success().stdout;

    assert!((40_000..65_000).contains(&comment.len()), "{}", comment.len());
    let mut is_fenced = false;
    let mut outside = String::new();
    for line in comment.lines() {
        if line.trim_start().starts_with("```") {
            is_fenced = !is_fenced;
        } else if !is_fenced {
            outside += line;
        }
    }
    assert!(!is_fenced && !outside.contains("box.") && !outside.contains('@'), "{outside}");
    assert!(comment.contains(&format!("- {odd} (destroyed)")) && comment.contains("+ box.c"));
    let left_out = 3001 - comment.matches("(destroyed)").count();
    assert!(outside.contains(&format!("{left_out} more are in the full review")), "{outside}");
}
