//! The real clients judge moves and merges.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{
    Cli, Client, Server, Stack,
    native::Native,
    process::PROGRAM,
    stack::{GATE, data, statehouse},
    states::with_outputs,
    with_each_client,
};

with_each_client!(
    both_sides_plan_clean_after_a_split_and_a_join,
    random_moves_equal_those_of_state_mv,
    two_applies_at_once_plan_clean_after_a_merge,
    two_first_runs_lose_nothing,
);

const KEYED: &str = r#"
resource "terraform_data" "keyed" {
  for_each = toset(["a.b", "q\"]", "$${x}", "é 本", "0"])
  input    = sensitive("hidden-${each.key}")
  lifecycle {
    precondition {
      condition     = each.key != ""
      error_message = "empty"
    }
  }
}
"#;
const ALIASED: &str = r#"
provider "terraform" { alias = "other" }
resource "terraform_data" "aliased" { provider = terraform.other }
"#;

fn counted(name: &str, count: usize) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  count = {count}\n}}\n")
}

fn module(name: &str, source: &str, repetition: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n  {repetition}\n}}\n")
}

fn write_modules(stack: &Stack) {
    let needs_inner = "resource \"terraform_data\" \"top\" { depends_on = [module.inner] }\n";
    stack.write("outer/main.tf", module("inner", "../inner", "count = 2") + needs_inner);
    stack.write("inner/main.tf", counted("leaf", 2));
}

async fn reconfigure(stack: &Stack, hcl: &str) {
    stack.configure(hcl).run("get").await.succeeds();
}

/// A replacement whose provisioner fails leaves the new object tainted, and the old one deposed.
fn troubled(generation: u8, command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"troubled\" {{\n  triggers_replace = {generation}\n  \
         provisioner \"local-exec\" {{ command = \"{command}\" }}\n  lifecycle {{ create_before_destroy = true }}\n}}\n"
    )
}

async fn both_sides_plan_clean_after_a_split_and_a_join(client: &Client) {
    let server = Server::start().await;
    let (writer, cli) = (server.caller("writer").await, Cli::of(&server.caller("admin").await));
    let (old, new) = (Stack::on(client, &writer, "old").await, Stack::on(client, &writer, "new").await);
    let moved = async |args: &[&str]| cli.run(&[&["move", "--yes"], args].concat()).await.success();
    old.write("other.tfstate", with_outputs(1, json!({ "vpc": "v" }), Vec::new()));
    let source = format!(
        "data \"terraform_remote_state\" \"other\" {{\n  backend = \"local\"\n  config = {{ path = {:?} }}\n}}\n",
        old.path("other.tfstate")
    );
    let output = "output \"size\" { value = length(terraform_data.keyed) }\n";
    let travelling = [KEYED, ALIASED, &source, output].concat();
    let modules = |name| module(name, "./outer", r#"for_each = toset(["x.y", "z"])"#);
    let needy = "resource \"terraform_data\" \"stays\" { depends_on = [terraform_data.aliased] }\n";
    let before = travelling.clone() + &modules("net") + &counted("pool", 3) + needy;
    [&old, &new].into_iter().for_each(write_modules);
    reconfigure(&old, &(before.clone() + &troubled(1, "true"))).await;
    old.apply().await;
    old.configure(&(before + &troubled(2, "false"))).run("apply -auto-approve").await.fails();

    let named = ["keyed", "aliased", "troubled"].map(|name| format!("terraform_data.{name}"));
    let named = [&*named[0], &named[1], &named[2], "data.terraform_remote_state.other", "output.size"];
    let preview = moved(&[&["acme/old", "acme/new", "--freeze"], &named[..]].concat()).await.stderr;
    assert!(preview.contains("terraform_data.stays on terraform_data.aliased"), "{preview}");
    moved(&["acme/old", "acme/new", "module.net", "--as", "module.network"]).await;
    moved(&["acme/old", "acme/new", "terraform_data.pool[2]", "--as", "terraform_data.single"]).await;
    old.run("apply -auto-approve").await.fails().saying("the code must follow");

    let staying = counted("pool", 2) + "resource \"terraform_data\" \"stays\" {}\n";
    old.configure(&staying).expect_clean_plan().await;
    let arrived =
        travelling + &modules("network") + &troubled(2, "true") + "resource \"terraform_data\" \"single\" {}\n";
    reconfigure(&new, &arrived).await;
    let plan = new.run("plan").await.succeeds().saying("is tainted").saying("deposed object");
    plan.saying("1 to add, 0 to change, 2 to destroy");
    for workspace in ["acme/old", "acme/new"] {
        cli.run(&["unfreeze", workspace, "--yes"]).await.success();
    }
    let shown = new.run("show").await.succeeds().saying("(sensitive value)").stdout;
    assert!(!shown.contains("input  = \"hidden"), "{shown}");
    new.apply().await;
    new.expect_clean_plan().await;

    // The first state joins the second as a module, and all of that goes back.
    moved(&["acme/old", "acme/new", "--all", "--under", "module.joined"]).await;
    let everything = arrived + &module("joined", "./joined", "");
    for (stack, other, [from, to]) in [(&new, &old, ["acme/new", "acme/old"]), (&old, &new, ["acme/old", "acme/new"])] {
        stack.write("joined/main.tf", &staying);
        reconfigure(stack, &everything).await;
        stack.expect_clean_plan().await;
        other.configure("").expect_clean_plan().await;
        moved(&[from, to, "--all"]).await;
    }
}

/// By address. A client leaves `dependencies` dangling, or empties them, where the server mends them.
fn objects(state: &Value) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for resource in state["resources"].as_array().unwrap() {
        for mut object in resource["instances"].as_array().unwrap().iter().cloned() {
            object.as_object_mut().unwrap().remove("dependencies");
            let place = ["module", "mode", "type", "name", "provider"].map(|field| &resource[field]);
            assert!(all.insert(json!([place, object["index_key"]]).to_string(), object).is_none());
        }
    }
    all
}

/// An instance, its resource or a module around it, and an address for it in the other state.
fn random_move(random: &mut fastrand::Rng, instance: &str, fresh: &str) -> (String, String) {
    let (modules, resource) = instance.rsplit_once("terraform_data.").unwrap();
    let ends: Vec<_> =
        modules.match_indices(".module.").map(|(at, _)| at).chain(modules.len().checked_sub(1)).collect();
    let key = ["", "[1]", "[\"k.\\\"\"]"][random.usize(..3)];
    let home = ["", modules, "module.home[3]."][random.usize(..3)];
    let (from, to) = match random.u8(..3) {
        0 if !ends.is_empty() => {
            (modules[..ends[random.usize(..ends.len())]].to_owned(), format!("module.{fresh}{key}"))
        }
        1 => {
            let name = resource.split('[').next().unwrap();
            (format!("{modules}terraform_data.{name}"), format!("{home}terraform_data.{fresh}"))
        }
        _ => (instance.to_owned(), format!("{home}terraform_data.{fresh}{key}")),
    };
    let to = if random.bool() { from.clone() } else { to };
    (from, to)
}

async fn random_moves_equal_those_of_state_mv(client: &Client) {
    let server = Server::start().await;
    let local = Stack::empty(client);
    let mut compared = 0;
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut names = [format!("a{seed}"), format!("b{seed}")];
        let stack = Stack::on(client, &server.admin, &names[0]).await;
        let block = |at: usize| {
            let repetition = ["", "count = 2", r#"for_each = toset(["a.b", "é", "]"])"#][random.usize(..3)];
            match random.u8(..3) {
                0 => module(&format!("m{at}"), ["./outer", "./inner"][random.usize(..2)], repetition),
                _ => {
                    format!("resource \"terraform_data\" \"r{at}\" {{\n  input = sensitive({at})\n  {repetition}\n}}\n")
                }
            }
        };
        write_modules(&stack);
        reconfigure(&stack, &(0..7).map(block).collect::<String>()).await;
        stack.apply().await;
        local.write(&names[0], server.admin.read(&names[0]).await.body);

        for step in 0..10 {
            let listed = local.run(&format!("state list -state={}", names[0])).await.succeeds().stdout;
            let Some(instance) = random.choice(listed.lines().collect::<Vec<_>>()) else { break };
            let (from, to) = random_move(&mut random, instance, &format!("n{step}"));
            let [source, target] = &names;
            if !local.run(&format!("state mv -state={source} -state-out={target} {from} {to}")).await.status.success() {
                continue;
            }
            let request = json!({ "to": format!("acme/{target}"), "addresses": [from], "as": to });
            server.admin.rest("POST", &format!("{source}/move"), request).await.expect(200);
            for name in &names {
                let ours = server.admin.read(name).await.json();
                assert_eq!(objects(&ours), objects(&local.read_json(name)), "seed {seed}: {from} to {to}");
            }
            compared += 1;
            if random.u8(..4) == 0 {
                names.reverse();
            }
        }
    }
    assert!(compared >= 18, "the client refused all but {compared} moves");
}

async fn two_applies_at_once_plan_clean_after_a_merge(client: &Client) {
    let server = Server::start().await;
    let (writer, cli) = (server.caller("writer").await, Cli::of(&server.caller("admin").await));
    let (slow, quick) = (Stack::on(client, &writer, "w").await, Stack::on(client, &writer, "w").await);
    let output = |name: &str| format!("output \"{name}\" {{ value = terraform_data.{name}.id }}\n");
    let base = |a: &str, b: &str| data("a", a) + &data("b", b);
    slow.configure(&(base("1", "1") + &counted("pool", 1) + &data("doomed", "1"))).apply().await;

    let of_slow = data("slow", "s") + &output("slow") + GATE;
    let of_quick = data("quick", "q") + &output("quick");
    let run = slow.configure(&(base("2", "1") + &counted("pool", 3) + &of_slow)).apply_until_gate().await;
    server.admin.force_unlock("w").await.expect(200);
    // Limited, since it cannot know how far the other run has come.
    quick.configure(&(base("1", "2") + &of_quick));
    quick.run("apply -auto-approve -target=terraform_data.b -target=terraform_data.quick").await.succeeds();
    slow.open_gate();
    run.finish().await.fails().saying("Failed to persist state to backend");

    cli.run(&["refused", "merge", "acme/w", "--yes"]).await.saying("is current");
    assert_eq!(server.admin.look("w").await.json()["refused_writes"], 0);
    quick.configure(&(base("2", "2") + &counted("pool", 3) + &of_slow + &of_quick)).expect_clean_plan().await;
    slow.run("state push errored.tfstate").await.fails();
    quick.expect_clean_plan().await;
}

/// The slower client sends the other run's state in place of its own.
async fn two_first_runs_lose_nothing(client: &Client) {
    let server = Server::start().await;
    let (writer, cli) = (server.caller("writer").await, Cli::of(&server.admin));
    for (name, is_cloud, has_exec) in [("a", false, false), ("b", false, true), ("c", true, false), ("d", true, true)] {
        let target = format!("acme/{name}");
        let stack = async || match is_cloud {
            true => Native { client: client.clone(), is_cloud }.on(&writer, name).await,
            false => Stack::on(client, &writer, name).await,
        };
        let (mut slow, quick) = (stack().await, stack().await);
        let operator = slow.clone();
        if has_exec {
            slow = slow.env("STATEHOUSE_URL", &server.url).env("STATEHOUSE_TOKEN", &writer.token);
            slow = slow.prefix(&[PROGRAM, "exec", &target, "--"]);
        }
        let run = slow.configure(&(data("slow", "s") + GATE)).apply_until_gate().await;
        server.admin.force_unlock(name).await.expect(200);
        quick.configure(&data("quick", "q")).apply().await;
        slow.open_gate();
        run.finish().await.fails();

        let merge = ["refused", "merge", &target, "--yes"];
        if has_exec {
            cli.run(&merge).await.success();
            assert_eq!(server.admin.look(name).await.json()["refused_writes"], 0);
        } else {
            cli.run(&merge).await.failure("Only errored.tfstate has what this run created");
            slow.run("state push errored.tfstate").await.fails();
            server.admin.force_unlock(name).await;
            statehouse(&operator, &writer, &format!("push {target} errored.tfstate")).await.fails().saying("kept");
            cli.run(&[&merge[..], &["--base", "0"]].concat()).await.success();
        }
        quick.configure(&(data("slow", "s") + GATE + &data("quick", "q"))).expect_clean_plan().await;
    }
}
