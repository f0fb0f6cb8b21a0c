//! Rego policies: their conventions, their limits, and the manual's examples beside real conftest.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{RULES, Team, add_policy, examples, findings_of};
use crate::support::{
    Cli, Client, Server, Stack, eventually,
    plans::{self, change},
    programs,
    stack::statehouse,
    states::state,
    with_each_client,
};

with_each_client!(the_examples_agree_with_conftest);

const PAGE: &str = include_str!("../../../docs/policies.md");

/// The provider is told to ask no one anything, so it can plan without an account.
fn provider(settings: &str) -> String {
    format!(
        "provider \"aws\" {{\n{settings}\naccess_key = \"x\"\nsecret_key = \"x\"\nskip_credentials_validation = true\n\
         skip_requesting_account_id = true\nskip_metadata_api_check = true\nhttp_proxy = \"http://127.0.0.1:1\"\n}}\n"
    )
}

const NETWORK: &str = r#"
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
variable "region" { default = "eu-west-1" }
variable "source_range" { default = "10.0.0.0/8" }
variable "tags" {
  type    = map(string)
  default = { cost-centre = "4711" }
}
resource "aws_security_group" "web" {
  tags = var.tags
  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["0.0.0.0/0"]
  }
}
resource "aws_security_group_rule" "ssh" {
  security_group_id = aws_security_group.web.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = [var.source_range]
}
resource "aws_vpc_security_group_ingress_rule" "all" {
  security_group_id = aws_security_group.web.id
  ip_protocol       = "-1"
  cidr_ipv4         = var.source_range
  tags              = var.tags
}
"#;

async fn the_examples_agree_with_conftest(client: &Client) {
    if programs::find("conftest").is_none() {
        return;
    }
    let team = Team::start().await;
    let stack = Stack::new(client).env("AWS_EC2_METADATA_DISABLED", "true");
    let settings = "region = var.region\ndefault_tags {\ntags = { owner = \"platform\" }\n}";
    stack.configure(&(provider(settings) + NETWORK));
    let plugins = std::env::var("TEST_AWS_PLUGIN_DIR").unwrap();
    stack.under_exec(&team.planner, "acme/w").run(&format!("init -plugin-dir={plugins}")).await.succeeds();
    for (at, rego) in examples(PAGE, "rego").iter().enumerate() {
        stack.write(&format!("policy/{at}.rego"), rego);
        statehouse(&stack, &team.server.admin, &format!("policy add acme --name p{at} policy/{at}.rego"))
            .await
            .succeeds();
    }

    let careless = "-var region=us-east-1 -var source_range=0.0.0.0/0 -var tags=null";
    for (variables, code, denials) in [("", 0, 0), (careless, 3, 5)] {
        let made =
            statehouse(&stack, &team.planner, &format!("plan new acme/w --json -- {} {variables}", client.name)).await;
        assert_eq!(made.status.code(), Some(code), "{}{}", made.stdout, made.stderr);
        let review: Value = made.stdout.parse().unwrap();
        let pull = format!("plan pull acme/w {} --json > plan.json", review["id"].as_str().unwrap());
        statehouse(&stack, &team.planner, &pull).await.succeeds();
        let theirs: Value = stack.shell("conftest test --output json plan.json").await.stdout.parse().unwrap();

        for (severity, list, count) in [("deny", "failures", denials), ("warn", "warnings", 1)] {
            let ours = review["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == severity);
            let ours: BTreeSet<_> = ours.map(|it| it["message"].to_string()).collect();
            let theirs = theirs[0][list].as_array().into_iter().flatten().map(|it| it["msg"].to_string());
            assert_eq!(ours, theirs.collect());
            assert_eq!(ours.len(), count, "{ours:?}");
        }
    }
}

#[tokio::test]
async fn conftests_conventions_hold() {
    let team = Team::start().await;
    let plan = team.store(vec![change("box.a", &["create"])]).await;
    for (rules, expected) in [
        (r#"deny[msg] { msg := input.resource_changes[_].address }"#, "deny box.a"),
        (r#"violation_b contains {"msg": "m", "details": {}} if true"#, "deny m"),
        ("warn_x contains \"w\" if true\ndenylist contains \"not a rule\" if true", "warn w"),
        ("deny_a contains \"a\" if true\ndeny_b contains \"b\" if true\nexception contains [\"a\"] if true", "deny b"),
        (r#"deny contains "a wrong type is undefined" if lower(input.resource_changes)"#, ""),
        ("import data.lib.names as n\ndeny contains n.loud(\"x\") if true", "deny X"),
        (r#"deny contains sprintf("%v", [numbers.range(2, 0)]) if true"#, "deny [2, 1, 0]"),
        (
            r#"deny contains sprintf("%-3s|%+v|%d|%03d|%[1]s|%s|%.1f%% %t%s", ["a", [1], 1.5, 7]) if true"#,
            "deny a  |[1]|1.5|007|a|[1]|1.5% 7%!s(MISSING)",
        ),
        (
            r#"deny contains "ASCII" if { not regex.match(`^\w+$`, "é"); regex.match(`^[\w-.]{1,99}\b`, "a-b") }"#,
            "deny ASCII",
        ),
        (r#"deny contains "a wrong type is undefined" if regex.match("a", input.resource_changes)"#, ""),
        (
            "odd(text) if regex.match(`a{`, text)\ndeny contains 1 if odd(\"a{\")",
            r"deny regex.match cannot use the pattern a{. Put a \\ before each {, } and [ that stands for itself, and avoid long repetitions.",
        ),
        ("deny if true", "deny Rule deny holds, and gives no message."),
        (
            "x := n if some n in [1, 2]\ndeny contains \"m\" if x",
            "deny Line 2: rules must not produce multiple outputs",
        ),
    ] {
        let modules = json!({ "lib.rego": "package lib.names\nloud(text) := upper(text)" });
        let draft = json!({ "rego": format!("package main\n{rules}"), "modules": modules });
        let trial =
            team.server.admin.rest("POST", &format!("{}/try-policy", plan.path), draft).await.expect(200).json();
        let said = trial["findings"].as_array().unwrap().iter();
        let said: String = said.map(|it| format!("{} {}", it["severity"], it["message"]).replace('"', "")).collect();
        assert_eq!((&*said, trial["denied"] == true), (expected, expected.starts_with("deny")));
    }
    assert_eq!(team.status(&plan).await, "pending");
}

#[tokio::test]
async fn a_policy_that_cannot_work_is_refused_with_its_line() {
    let server = Server::start().await;
    for (rules, words) in [
        ("\ndeny contains msg if { msg := }", "Line 3:"),
        ("deny[msg] { msg := \"old\" }\n\nwarn[msg] { msg := }", "Line 4:"),
        ("deny contains \"m\" if {\n unbound\n}", "Line 3: use of undefined variable `unbound`"),
        ("deny contains 1 if input.data.x in data.banned", "Line 2: data.banned is in none"),
        ("allow := true", "would allow everything"),
    ] {
        add_policy(&server, "p", rules).await.refused(400, "invalid_request").saying(words);
    }
    let missing = PAGE.split("## Built-in functions").nth(1).unwrap().lines().filter(|line| line.starts_with('|'));
    let missing: Vec<_> =
        missing.flat_map(|row| row.split("`. ").next().unwrap().split('`').skip(1).step_by(2)).collect();
    assert!(missing.len() > 20);
    for name in missing {
        let rules = format!("deny contains \"m\" if {}(1)", name.replace('*', "parse"));
        add_policy(&server, "p", &rules).await.refused(400, "invalid_request").saying("Line 2:").saying("built-in");
    }
    assert_eq!(server.admin.get(&format!("{RULES}/policies")).await.each("name"), json!([]));
}

#[tokio::test]
async fn a_policy_is_added_replaced_shown_and_removed_by_command() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    let text = "package main\n\ndeny contains \"é\" if false\n";
    let as_windows_saves = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    std::fs::write(cli.home().join("p.rego"), as_windows_saves).unwrap();
    std::fs::write(cli.home().join("lib.rego"), "package lib\nx :=").unwrap();
    let add = ["policy", "add", "acme", "--name=p", "p.rego"];

    assert!(cli.run(&[&add[..], &["--workspaces=prod/*"]].concat()).await.success().stderr.contains("no protection"));
    assert!(cli.run(&add).await.saying("replaces").stderr.contains("now covers all"));
    cli.run(&[&add[..], &["lib.rego"]].concat()).await.failure("Line 2 of lib.rego");
    assert_eq!(cli.run(&["policy", "show", "acme", "p"]).await.stdout, text);
    cli.run(&["policy", "remove", "acme", "p", "--yes"]).await.success();
    cli.run(&["policy", "list", "acme"]).await.saying("None.");
}

#[tokio::test]
async fn a_policy_that_loops_or_allocates_without_end_denies_and_holds_up_no_one() {
    let team = Team::on(Server::start_with(&["--policy-timeout=2s"]).await).await;
    let server = &team.server;
    server.create_project("other").await;
    let quiet = json!({ "name": "quiet", "rego": "package main\ndeny contains 1 if false" });
    server.admin.call("POST", "/api/v1/projects/other/policies", quiet).await.expect(201);

    let spin = "deny contains 1 if { some a in numbers.range(1, 99999); some b in numbers.range(1, 99999); a + b < 0 }";
    add_policy(server, "p", spin).await.expect(201);
    let others = async {
        let is_spinning = async || server.admin.get("/metrics").await.text().lines().any(is_large_lane_in_use);
        eventually("the policy runs", is_spinning).await;
        server.admin.write("free", state(1, "x")).await.expect(200);
        let upload = plans::upload(0, &plans::plan(Vec::new()));
        server.admin.call("POST", "/api/v1/projects/other/workspaces/w/plans", upload).await.expect(201);
        assert_eq!(server.database.count("plans").await, 1, "they have waited for the policy");
    };
    let (plan, ()) = tokio::join!(team.store(Vec::new()), others);
    assert!(findings_of(&plan.review)[0].ends_with("stopped after 2 s (policy_timeout)."), "{}", plan.review);

    let doubling: String =
        (0..40).map(|n| format!("s{} := concat(\"\", [s{n}, s{n}]); ", n + 1).replace("; ", "\n")).collect();
    for hungry in [format!("s0 := \"x\"\n{doubling} s40 == \"\""), "count(numbers.range(1, 1000000000)) < 0".into()] {
        add_policy(server, "p", &format!("deny contains 1 if {{ {hungry} }}")).await.expect(201);
        let review = team.store(Vec::new()).await.review;
        assert!(review["status"] == "denied" && findings_of(&review)[0].ends_with("(policy_memory)."), "{review}");
    }
}

/// A policy's memory comes out of that lane.
fn is_large_lane_in_use(line: &str) -> bool {
    line.contains("reserved") && line.contains(r#"lane="large""#) && !line.ends_with(" 0")
}
