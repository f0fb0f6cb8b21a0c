//! What the real `random` and `local` providers mark as sensitive is shown nowhere.

use crate::support::{Cli, Client, Server, Stack, programs, stack::statehouse, visitor::Visitor, with_each_client};

with_each_client!(no_page_command_or_search_shows_a_providers_secret);

const CONFIGURATION: &str = r#"
terraform {
  required_providers {
    local  = { source = "registry.terraform.io/hashicorp/local" }
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
resource "random_password" "db" {
  length  = LENGTH
  special = false
}
resource "local_sensitive_file" "key" {
  filename = "key.txt"
  content  = "a-private-key-LENGTH"
}
resource "local_file" "url" {
  filename = "url.txt"
  content  = "postgres://app:${random_password.db.result}@db"
}
"#;

async fn no_page_command_or_search_shows_a_providers_secret(client: &Client) {
    let plugins = std::env::var("TEST_PLUGIN_DIR").unwrap();
    if !std::path::Path::new(&plugins).exists() {
        return programs::skip("the providers are not installed");
    }
    let server = Server::start().await;
    let stack = Stack::new(client).address(&format!("{}/state/acme/w", server.url)).token(&server.admin.token);
    stack
        .configure(&CONFIGURATION.replace("LENGTH", "20"))
        .run(&format!("init -plugin-dir={plugins}"))
        .await
        .succeeds();
    let mut secrets = Vec::new();
    for length in ["20", "24"] {
        stack.configure(&CONFIGURATION.replace("LENGTH", length)).apply().await;
        let state = server.admin.read("w").await.json();
        let password = &state["resources"][2]["instances"][0]["attributes"];
        secrets.extend(["result", "bcrypt_hash"].map(|name| password[name].as_str().unwrap().to_owned()));
        secrets.push(format!("a-private-key-{length}"));
    }
    stack.write("key.txt", "edited");
    stack.write("url.txt", "edited");
    let check = statehouse(&stack, &server.admin, &format!("drift check acme/w -- {}", client.name)).await;
    let mut shown = vec![check.saying("local_sensitive_file.key").saying("local_file.url").stdout];

    let (visitor, cli) = (Visitor::sign_in(&server.admin).await, Cli::of(&server.admin));
    for (page, words) in [
        ("diff?from=0&values=true", "length = 24"),
        ("diff?from=1&values=true", "result = (sensitive"),
        ("resources?values=true", "random_password.db"),
        ("drift", "local_sensitive_file.key (it no longer exists"),
    ] {
        shown.push(visitor.get(&format!("/ui/projects/acme/workspaces/w/{page}")).await.shows(words).words());
    }
    shown.push(cli.run(&["diff", "acme/w", "--from=1", "--values"]).await.saying("(sensitive").stdout);
    shown.push(server.database.dump());
    for secret in &secrets {
        assert!(!shown.iter().any(|text| text.contains(secret)), "{secret} is shown");
    }

    let search =
        async |kind: &str, condition: String| cli.run(&["search", "--type", kind, "--where", &condition]).await;
    search("random_password", "length=24".into()).await.saying("random_password.db");
    let url = format!("content=postgres://app:{}@db", secrets[3]);
    for (kind, right) in [("random_password", format!("result={}", secrets[3])), ("local_file", url)] {
        search(kind, right).await.saying("Nothing matches").saying("masked");
    }
}
