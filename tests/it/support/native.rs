//! `cloud` and `remote` blocks: stacks that use them, and their requests made by hand.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use statehouse::{api::backend_block::host_block, domain::cloud::token_variable};

use super::{Caller, Client, Reply, Stack, pki::Pki, process::PROGRAM};

pub const HOSTNAME: &str = "statehouse.localhost";

/// Declares four tests for each `async fn NAME(native: &Native)`: each client with each block.
macro_rules! with_each_block {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            $crate::support::native::with_each_block!(@test $scenario terraform_cloud "terraform" true);
            $crate::support::native::with_each_block!(@test $scenario terraform_remote "terraform" false);
            $crate::support::native::with_each_block!(@test $scenario tofu_cloud "tofu" true);
            $crate::support::native::with_each_block!(@test $scenario tofu_remote "tofu" false);
        }
    )+};
    (@test $scenario:ident $name:ident $program:literal $is_cloud:literal) => {
        #[tokio::test]
        async fn $name() {
            let Some(client) = $crate::support::Client::find($program) else { return };
            super::$scenario(&$crate::support::native::Native { client, is_cloud: $is_cloud }).await;
        }
    };
}
pub(crate) use with_each_block;

/// A client, and the kind of block that it is given.
pub struct Native {
    pub client: Client,
    pub is_cloud: bool,
}

impl Native {
    /// Those whose client is there.
    pub fn all() -> Vec<Self> {
        let clients = ["terraform", "tofu"].into_iter().filter_map(Client::find);
        clients.flat_map(|client| [true, false].map(|is_cloud| Self { client: client.clone(), is_cloud })).collect()
    }

    /// `workspaces` is the content of that block.
    pub fn block(&self, hostname: &str, workspaces: &str) -> String {
        let kind = if self.is_cloud { "cloud" } else { "backend \"remote\"" };
        format!(
            "terraform {{\n{kind} {{\nhostname = \"{hostname}\"\norganization = \"acme\"\nworkspaces {{\n{workspaces}\n}}\n}}\n}}\n"
        )
    }

    /// Not initialised. It reaches the caller's server through a `host` block.
    pub fn stack(&self, caller: &Caller, workspaces: &str) -> Stack {
        let stack = Stack::empty(&self.client).used_by(caller);
        stack.write("backend.tf", self.block(HOSTNAME, workspaces));
        stack
    }

    /// Initialised, on the workspace that a block calls `name`.
    pub async fn on(&self, caller: &Caller, name: &str) -> Stack {
        let stack = self.stack(caller, &format!("name = \"{name}\""));
        stack.init().await;
        stack
    }

    /// The same, with discovery in place of the `host` block.
    pub async fn over_tls(&self, caller: &Caller, pki: &Pki, name: &str) -> Stack {
        let hostname = caller.url.trim_start_matches("https://");
        let stack = Stack::empty(&self.client)
            .env("SSL_CERT_FILE", pki.path("ca.pem").to_str().unwrap())
            .env(&token_variable(hostname), &caller.token);
        stack.write("backend.tf", self.block(hostname, &format!("name = \"{name}\"")));
        stack.init().await;
        stack
    }
}

impl Stack {
    /// With a `host` block for the caller's server, and the caller's token if it has one.
    pub fn used_by(self, caller: &Caller) -> Self {
        self.write(".terraform.d/statehouse.tfrc", host_block(&caller.url, HOSTNAME));
        if caller.token.is_empty() { self } else { self.env(&token_variable(HOSTNAME), &caller.token) }
    }

    /// The same stack, under `statehouse exec` with these arguments, and with no token but the one that it lends.
    pub fn under_exec(&self, caller: &Caller, arguments: &str) -> Self {
        let words: Vec<_> = [PROGRAM, "exec"].into_iter().chain(arguments.split_whitespace()).chain(["--"]).collect();
        let stack = self.clone().env("STATEHOUSE_URL", &caller.url).env("STATEHOUSE_TOKEN", &caller.token);
        stack.env(&token_variable(HOSTNAME), "stale").env("TF_TOKEN_Statehouse.Localhost", "stale").prefix(&words)
    }
}

/// What a client posts to write `state`.
pub fn upload(state: &str) -> Value {
    json!({ "data": { "type": "state-versions", "attributes": { "state": BASE64_STANDARD.encode(state) } } })
}

impl Caller {
    /// A call below `/api/v2/`.
    pub async fn cloud(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.with_token("").request(method, &format!("/api/v2/{path}")).bearer_auth(&self.token);
        Reply::to(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub async fn cloud_get(&self, path: &str) -> Reply {
        self.cloud("GET", path, Value::Null).await
    }

    /// `workspaces/ID`, for a workspace of `acme`.
    pub async fn cloud_path(&self, name: &str) -> String {
        let found = self.cloud_get(&format!("organizations/acme/workspaces/{name}")).await.expect(200).json();
        format!("workspaces/{}", found["data"]["id"].as_str().unwrap())
    }

    /// `action` is `lock`, `unlock` or `force-unlock`.
    pub async fn cloud_action(&self, workspace: &str, action: &str) -> Reply {
        self.cloud("POST", &format!("{workspace}/actions/{action}"), Value::Null).await
    }

    pub async fn cloud_write(&self, workspace: &str, state: &str) -> Reply {
        self.cloud("POST", &format!("{workspace}/state-versions"), upload(state)).await
    }
}

impl Reply {
    /// An error in the form that these clients can show.
    #[track_caller]
    pub fn cloud_error(self, status: u16, words: &str) -> Self {
        let reply = self.expect(status);
        let error = &reply.json()["errors"][0];
        assert_eq!(error["status"], status.to_string());
        assert!(error["detail"].as_str().unwrap().contains(words), "no {words:?} in {error}");
        reply
    }
}
