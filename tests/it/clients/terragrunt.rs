//! A Terragrunt tree, whose folders name the workspaces.

use super::{HELD, contents, operations, stored};
use crate::support::{Client, Server, Stack, stack::data, with_each_client};

with_each_client!(a_tree_with_a_dependency);

const ROOT: &str = r#"
locals {
  address = "${get_env("STATEHOUSE_URL")}/state/acme/${path_relative_to_include()}"
}
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = local.address, lock_address = local.address, unlock_address = local.address }
}
"#;
const INCLUDE: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
"#;
const DEPENDENCY: &str = r#"
dependency "network" { config_path = "../../network" }
inputs = { network = dependency.network.outputs.name }
"#;

async fn a_tree_with_a_dependency(client: &Client) {
    let Some(terragrunt) = Client::find("terragrunt") else { return };
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let tree = Stack::empty(&terragrunt)
        .token(&writer.token)
        .env("STATEHOUSE_URL", &server.url)
        .env("TG_TF_PATH", client.path.to_str().unwrap());
    tree.write("root.hcl", ROOT);
    tree.write("prod/network/terragrunt.hcl", INCLUDE);
    tree.write("prod/network/main.tf", data("net", "main") + r#"output "name" { value = terraform_data.net.output }"#);
    tree.write("prod/eu-west-1/app/terragrunt.hcl", [INCLUDE, DEPENDENCY].concat());
    tree.write("prod/eu-west-1/app/main.tf", data("app", "in ${var.network}") + r#"variable "network" {}"#);

    tree.run("run --all --non-interactive apply").await.succeeds();
    assert_eq!(contents(&stored(&writer, "prod/network").await), ["net=main"]);
    assert_eq!(contents(&stored(&writer, "prod/eu-west-1/app").await), ["app=in main"]);
    assert_eq!(operations(&server).await, ["OperationTypeApply"; 2]);
    assert_eq!(server.database.count(HELD).await, 0);
}
