//! Reviewed applies with the real clients, through both protocols.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Team, findings_of, protect};
use crate::support::{
    Caller, Cli, Client, Server, Stack,
    native::{Native, with_each_block},
    process::PROGRAM,
    stack::{GATE, Outcome, data, statehouse},
    with_each_client,
};

with_each_client!(
    only_an_approved_plan_changes_a_protected_workspace,
    a_file_that_differs_from_its_json_or_leads_elsewhere_is_not_applied,
    an_apply_that_fails_halfway_or_is_killed_uses_its_plan_up,
    a_resource_that_moves_into_a_module_is_noticed,
    honest_plans_of_every_kind_agree_with_the_state,
);
with_each_block!(the_gate_holds_through_a_native_block);

/// A team that works with one client in one folder.
struct Desk<'a> {
    team: Team,
    stack: Stack,
    client: &'a Client,
}

impl<'a> Desk<'a> {
    async fn new(client: &'a Client) -> Self {
        Self { team: Team::start().await, stack: Stack::new(client), client }
    }

    async fn try_plan(&self, flags: &str, arguments: &str) -> Outcome {
        let command = format!("plan new acme/w --json {flags} -- {} {arguments}", self.client.name);
        statehouse(&self.stack, &self.team.planner, &command).await
    }

    async fn plan(&self, arguments: &str) -> Value {
        self.try_plan("", arguments).await.succeeds().stdout.parse().unwrap()
    }

    /// Returns its ID.
    async fn approve(&self, review: &Value) -> String {
        let id = review["id"].as_str().unwrap();
        Cli::of(&self.team.approver).run(&["plan", "approve", "acme/w", id]).await.saying("is approved");
        id.to_owned()
    }

    async fn apply(&self, id: &str) -> Outcome {
        statehouse(&self.stack, &self.team.writer, &format!("plan apply acme/w {id} -- {}", self.client.name)).await
    }

    async fn release(&self, code: &str) -> String {
        self.stack.configure(code);
        let id = self.approve(&self.plan("").await).await;
        self.apply(&id).await.succeeds().saying("is applied");
        id
    }

    async fn exec(&self, caller: &Caller, flags: &str, command: &str) -> Outcome {
        self.stack.under_exec(caller, &format!("acme/w {flags}")).run(command).await
    }

    async fn addresses(&self) -> Value {
        self.team.writer.look("w/versions/latest/resources").await.each("address")
    }
}

/// It leaves a file when it is created, which shows that an apply has begun.
const MARKER: &str =
    "resource \"terraform_data\" \"marker\" {\nprovisioner \"local-exec\" { command = \"touch ran\" }\n}\n";

async fn only_an_approved_plan_changes_a_protected_workspace(client: &Client) {
    let desk = Desk::new(client).await;
    let Team { writer, server, .. } = &desk.team;
    let first = desk.release(&(data("a", "one") + &data("b", "two"))).await;
    Cli::of(writer).run(&["history", "acme/w"]).await.saying(&format!("plan {first}, approved by token:acme/ann#"));
    desk.apply(&first).await.fails().saying("is applied, so nothing was applied");

    desk.stack.configure(&(data("a", "one") + &data("b", "two") + MARKER + "resource \"terraform_data\" \"i\" {}"));
    desk.stack.write("pulled", desk.exec(writer, "", "state pull").await.succeeds().stdout);
    for command in [
        "apply -auto-approve -lock-timeout=5m",
        "destroy -auto-approve -target=terraform_data.a",
        "state rm terraform_data.a",
        "state push -force pulled",
        "import terraform_data.i x",
    ] {
        desk.exec(writer, "", command).await.fails().saying("acme/w is protected");
    }
    desk.exec(writer, "", "apply -auto-approve -lock=false").await.fails().saying("nothing was run");
    desk.exec(writer, "--override --reason=x", "apply -auto-approve").await.fails().saying("needs the role admin");
    assert!(!desk.stack.path("ran").exists());

    // What the gate cannot stop. Its state is kept.
    let bare = desk.stack.clone().address(&format!("{}/state/acme/w", server.url)).token(&writer.token);
    bare.run("apply -auto-approve -lock=false").await.fails();
    assert!(desk.stack.path("ran").exists() && writer.look("w").await.json()["refused_writes"] != 0);
    assert_eq!(desk.addresses().await, json!(["terraform_data.a", "terraform_data.b"]));

    let overtaken = desk.approve(&desk.plan("").await).await;
    desk.exec(&server.admin, "--override --reason=INC-1", "state rm terraform_data.b").await.succeeds();
    Cli::of(writer).run(&["history", "acme/w"]).await.saying("(override): INC-1");
    desk.apply(&overtaken).await.fails().saying("is stale");

    protect(server, json!({ "workspaces": "*", "keep": ["terraform_data.a"] })).await;
    desk.stack.configure("");
    assert_eq!(desk.try_plan("", "").await.saying("would destroy terraform_data.a").status.code(), Some(3));
}

async fn a_file_that_differs_from_its_json_or_leads_elsewhere_is_not_applied(client: &Client) {
    let desk = Desk::new(client).await;
    let Team { planner, server, .. } = &desk.team;
    let saved = async |code: &str| {
        desk.stack.configure(code);
        desk.exec(planner, "", "init -reconfigure").await.succeeds();
        desk.exec(planner, "", "plan -out=saved").await.succeeds();
        let json: Value = desk.exec(planner, "", "show -json saved").await.succeeds().stdout.parse().unwrap();
        (BASE64_STANDARD.encode(std::fs::read(desk.stack.path("saved")).unwrap()), json)
    };
    let approved = async |file: &str, json: &Value| {
        let upload = json!({ "base_version": 0, "file": file, "json": json });
        desk.approve(&planner.rest("POST", "w/plans", upload).await.expect(201).json()).await
    };
    let (_, harmless) = saved(&data("a", "one")).await;
    let (file, json) = saved(MARKER).await;
    desk.apply(&approved(&file, &harmless).await).await.fails().saying("is not what was reviewed");
    let honest = approved(&file, &json).await;

    // A GET in place of the lock would succeed, and pass the gate by.
    desk.stack.write("backend.tf", "terraform {\nbackend \"http\" { lock_method = \"GET\" }\n}");
    desk.exec(planner, "", "init -reconfigure").await.succeeds();
    desk.try_plan("", "-lock=false").await.fails().saying("its own lock_method");

    // The same server under another name stands for any other.
    let elsewhere = server.url.replace("127.0.0.1", "localhost");
    desk.stack.write(
        "backend.tf",
        format!("terraform {{\nbackend \"http\" {{ address = \"{elsewhere}/state/acme/w\" }}\n}}"),
    );
    let (file, json) = saved(MARKER).await;
    desk.try_plan("", "").await.fails().saying("its own address");
    let desk = Desk { stack: Stack::new(client), ..desk };
    let upload = json!({ "base_version": 0, "file": file, "json": json });
    let astray = desk.approve(&desk.team.planner.rest("POST", "w/plans", upload).await.json()).await;
    desk.apply(&astray).await.fails().saying("its own address");
    assert!(!desk.stack.path("ran").exists());

    // In a folder without the code, and in spite of a flag that would skip the gate.
    let desk = Desk { stack: desk.stack.env("TF_CLI_ARGS_apply", "-lock=false"), ..desk };
    desk.apply(&honest).await.succeeds();
    assert!(desk.stack.path("ran").exists());
}

async fn an_apply_that_fails_halfway_or_is_killed_uses_its_plan_up(client: &Client) {
    let desk = Desk::new(client).await;
    let Team { writer, server, .. } = &desk.team;
    let failing = "resource \"terraform_data\" \"bad\" {\nprovisioner \"local-exec\" { command = \"false\" }\n}\n\
                   resource \"terraform_data\" \"later\" { input = terraform_data.bad.id }\n";
    desk.stack.configure(failing);
    let id = desk.approve(&desk.plan("").await).await;
    desk.apply(&id).await.fails().saying("is partly applied").saying("when it ended: terraform_data.later");
    desk.apply(&id).await.fails().saying("Make a new plan");

    desk.stack.configure(GATE);
    let id = desk.approve(&desk.plan("").await).await;
    let runner = desk.stack.clone().env("STATEHOUSE_URL", &writer.url).env("STATEHOUSE_TOKEN", &writer.token);
    let mut run = runner.prefix(&["setsid", PROGRAM, "plan", "apply", "acme/w", &id, "--"]).spawn("");
    run.wait_until("the apply is at the gate", |_| desk.stack.is_at_gate()).await;
    desk.apply(&id).await.fails().saying("is applying");

    nix::sys::signal::killpg(nix::unistd::Pid::from_raw(run.child.id().unwrap() as i32), nix::sys::signal::SIGKILL)
        .unwrap();
    run.finish().await;
    desk.stack.open_gate();
    desk.try_plan("", "-lock-timeout=0s").await.fails().saying("holds the lock. The client waits");
    Cli::of(&server.admin).run(&["unlock", "acme/w", "--yes"]).await.success();
    desk.apply(&id).await.fails().saying("is partly applied").saying("forced unlock");
    desk.release(&data("a", "mended")).await;
}

async fn a_resource_that_moves_into_a_module_is_noticed(client: &Client) {
    let desk = Desk::new(client).await;
    let swapped = |trigger| format!("resource \"terraform_data\" \"swap\" {{ triggers_replace = \"{trigger}\" }}\n");
    desk.release(&(data("db", "precious") + &data("left", "x") + &swapped("1"))).await;
    desk.stack.write("db/main.tf", data("main", "precious"));
    let code =
        format!("module \"db\" {{\nsource = \"./db\"\nfor_each = toset([\"a.b\\n$${{x}}\"])\n}}\n{}", swapped("2"));
    desk.stack.configure(&code).run("get").await.succeeds();

    let inside = r#"module.db["a.b\n$${x}"].terraform_data.main"#;
    let review = desk.plan("plan").await;
    let text = format!("warn moved: terraform_data.db is destroyed, and {inside} is created much like it.");
    assert!(findings_of(&review).len() == 1 && findings_of(&review)[0].starts_with(&text), "{review}");
    let shown = Cli::of(&desk.team.approver).run(&["plan", "show", "acme/w", review["id"].as_str().unwrap()]).await;
    shown
        .saying("terraform_data.db (destroyed, since its block has left")
        .saying("(replaced, forced by triggers_replace)");

    let blocks = format!(
        "moved {{\nfrom = terraform_data.db\nto = {inside}\n}}\n\
         removed {{\nfrom = terraform_data.left\nlifecycle {{ destroy = false }}\n}}\n\
         import {{\nto = terraform_data.found\nid = \"x\"\n}}\nresource \"terraform_data\" \"found\" {{}}\n"
    );
    let id = desk.release(&(code + &blocks)).await;
    let summary = desk.team.writer.look(&format!("w/plans/{id}")).await.json()["summary"].take();
    assert_eq!(
        ["move", "forget", "import", "replace", "delete"].map(|it| summary[it].as_i64().unwrap()),
        [1, 1, 1, 1, 0]
    );

    let id = desk.approve(&desk.plan("-destroy").await).await;
    desk.apply(&id).await.succeeds().saying("is applied");
    assert_eq!(desk.addresses().await, json!([]));
}

async fn honest_plans_of_every_kind_agree_with_the_state(client: &Client) {
    let desk = Desk::new(client).await;
    let swapped = |trigger, command| {
        format!(
            "resource \"terraform_data\" \"swap\" {{\ntriggers_replace = {trigger}\n\
lifecycle {{ create_before_destroy = true }}\nprovisioner \"local-exec\" {{ command = \"{command}\" }}\n}}\n"
        )
    };
    desk.release(&(swapped(1, "true") + "resource \"terraform_data\" \"a\" {}\n")).await;
    // The failed replacement leaves a deposed object beside a tainted one.
    desk.stack.configure(&(swapped(2, "false") + "resource \"terraform_data\" \"a\" {}\n"));
    desk.apply(&desk.approve(&desk.plan("").await).await).await.fails();

    // A new `count` moves the instance without a block.
    desk.stack.configure(&(swapped(2, "true") + "resource \"terraform_data\" \"a\" { count = 1 }\n"));
    for arguments in ["", "-refresh=false", "-refresh-only", "-target=terraform_data.a", "-destroy"] {
        let review = desk.try_plan("", arguments).await;
        let review: Value = review.stdout.parse().unwrap();
        let unlisted =
            (arguments == "-destroy").then_some("warn state: terraform_data.a[0] is terraform_data.a in the state.");
        assert_eq!(findings_of(&review), Vec::from_iter(unlisted), "{arguments}");
    }
}

async fn the_gate_holds_through_a_native_block(native: &Native) {
    let team = Team::start().await;
    team.writer.rest("PUT", "w", json!({})).await.expect(200);
    let stack = native.stack(&team.writer, "name = \"w\"");
    let desk = Desk { team, stack, client: &native.client };
    let id = desk.release(&data("a", "one")).await;
    assert_eq!(desk.team.writer.look("w/versions").await.each("plan")[0], id);

    desk.stack
        .configure(MARKER)
        .run("apply -auto-approve -lock-timeout=5m")
        .await
        .fails()
        .saying("acme/w is protected");
    desk.exec(&desk.team.writer, "", "apply -auto-approve").await.fails().saying("acme/w is protected");
    assert!(!desk.stack.path("ran").exists());
    desk.exec(&desk.team.server.admin, "--override --reason=x", "state rm terraform_data.a").await.succeeds();
    assert_eq!(desk.addresses().await, json!([]));
}

#[tokio::test]
async fn an_unprotected_workspace_stores_and_applies_plans_without_approval() {
    let Some(tofu) = Client::find("tofu") else { return };
    let server = Server::start().await;
    let stack = Stack::on(&tofu, &server.admin, "free").await;
    stack.configure(&data("a", "one")).apply().await;
    stack.configure(&data("a", "two"));
    let made = statehouse(&stack, &server.admin, "plan new acme/free -- tofu").await.saying("needs no approval");
    let advice = made.line("To apply it: statehouse ");
    let applied = statehouse(&stack, &server.admin, advice[24..].trim_end_matches(" (or terraform)")).await;
    applied.succeeds().saying("is applied");
    stack.configure(&data("a", "three")).apply().await;
}

#[tokio::test]
async fn an_encrypted_plan_and_state_work_once_their_values_may_be_sent() {
    let Some(tofu) = Client::find("tofu") else { return };
    let desk = Desk::new(&tofu).await;
    let encryption = "variable \"phrase\" {}\nterraform {\nencryption {\n\
        key_provider \"pbkdf2\" \"key\" {\npassphrase = var.phrase\niterations = 200000\n}\n\
        method \"aes_gcm\" \"it\" { keys = key_provider.pbkdf2.key }\n\
        state { method = method.aes_gcm.it }\nplan { method = method.aes_gcm.it }\n}\n}\n";
    desk.stack
        .configure("variable \"used\" { default = \"one\" }\nresource \"terraform_data\" \"a\" { input = var.used }");
    let phrase = "-var phrase=a-passphrase-for-this-test";
    desk.stack.write("encryption.tf", encryption.replace("plan { method = method.aes_gcm.it }", ""));
    desk.try_plan("--send-decrypted", phrase).await.fails().saying("may hold the key");
    desk.stack.write("encryption.tf", encryption);
    desk.try_plan("", phrase).await.fails().saying("--send-decrypted");
    assert_eq!(desk.team.server.database.count("plans").await, 0);

    let review: Value = desk.try_plan("--send-decrypted", phrase).await.succeeds().stdout.parse().unwrap();
    assert_eq!(review["changes"][0]["address"], "terraform_data.a");
    let sent = desk.team.writer.look(&format!("w/plans/{}/json", review["id"].as_str().unwrap())).await.expect(200);
    assert!(!sent.text().contains("a-passphrase") && sent.json()["variables"]["used"]["value"] == "one");
    let apply = format!("plan apply acme/w {} -- tofu {phrase}", desk.approve(&review).await);
    statehouse(&desk.stack, &desk.team.writer, &apply).await.succeeds().saying("is applied").saying("was not compared");
    assert_eq!(desk.team.writer.look("w/versions").await.each("format"), json!(["encrypted"]));
    desk.try_plan("", phrase).await.fails().saying("--send-decrypted");
}
