//! Runs the scripts of docs/pipelines.md. `gh` and `curl` are stand-ins that answer as the forges' APIs do.

use std::{os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};

use super::{Team, add_policy, examples};
use crate::support::{
    Caller, Client, Stack,
    process::PROGRAM,
    programs,
    stack::{Outcome, data},
};

const HEAD: &str = "0123456789abcdef0123456789abcdef01234567";
const MERGE: &str = "ffffffffffffffffffffffffffffffffffffffff";

/// A fresh checkout, in which `script` runs as the job's identity.
async fn job(tofu: &Client, caller: &Caller, code: &str, commit: &str, script: &str) -> (Outcome, String) {
    let stack = Stack::new(tofu);
    stack.configure(code);
    let forge = format!(
        "#!/bin/sh\ncase \"$*\" in\n*comment.md*) cp comment.md posted ;;\n*commits/{MERGE}/pulls*) echo {HEAD} ;;\n\
         *commits/{MERGE}/merge_requests) echo '[{{\"sha\":\"{HEAD}\"}}]' > requests.json ;;\n*) exit 1 ;;\nesac\n"
    );
    for name in ["bin/gh", "bin/curl"] {
        stack.write(name, &forge);
        std::fs::set_permissions(stack.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let own = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{}:{own}:{}", stack.path("bin").display(), std::env::var("PATH").unwrap());
    let mut runner = stack.clone().env("PATH", &path).env("WORKSPACE", "acme/w");
    for name in ["COMMIT", "GITHUB_SHA", "CI_COMMIT_SHA"] {
        runner = runner.env(name, commit);
    }
    let outcome = runner.env("STATEHOUSE_URL", &caller.url).env("STATEHOUSE_TOKEN", &caller.token).shell(script).await;
    (outcome, std::fs::read_to_string(stack.path("posted")).unwrap_or_default())
}

#[tokio::test]
async fn a_request_is_planned_and_its_merge_applies_that_plan() {
    let (Some(tofu), Some(_)) = (Client::find("tofu"), programs::find("jq")) else { return };
    let files = examples(include_str!("../../../docs/pipelines.md"), "yaml");
    for (file, pointer) in files.iter().zip(["/jobs/JOB/steps/1/run", "/JOB/script/0"]) {
        let pipeline: Value = yaml_serde::from_str(file).unwrap();
        let [plan, apply] =
            ["plan", "apply"].map(|job| pipeline.pointer(&pointer.replace("JOB", job)).unwrap().as_str().unwrap());
        let team = Team::start().await;
        let code = data("a", "one");
        let merge = async || job(&tofu, &team.writer, &code, MERGE, apply).await.0;

        let (outcome, comment) = job(&tofu, &team.planner, &code, HEAD, plan).await;
        outcome.succeeds();
        assert!(comment.contains("pending") && comment.contains("+ terraform_data.a"), "{comment}");
        merge().await.fails().saying("is pending");
        let id = team.approver.get("/api/v1/plans?waiting=true").await.each("id")[0].take();
        team.approver.rest("POST", &format!("w/plans/{}/approve", id.as_str().unwrap()), json!({})).await.expect(200);
        merge().await.succeeds().saying("is applied");

        job(&tofu, &team.planner, &code, HEAD, plan).await.0.succeeds();
        merge().await.succeeds().saying("changes nothing");

        add_policy(&team.server, "never", "deny contains \"no\" if true").await.expect(201);
        let (outcome, comment) = job(&tofu, &team.planner, &code, HEAD, plan).await;
        assert!(outcome.status.code() == Some(3) && comment.contains("Policy never denies"), "{comment}");
    }
}
