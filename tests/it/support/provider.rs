//! A real OpenID provider (tests/provider), and a person who signs in at it. Everyone is in the group `platform`.

use std::{collections::BTreeMap, path::Path, process::Stdio};

use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use url::Url;

use super::{Caller, Reply, Server, programs};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/provider");

/// Lines for [`Provider::toml`]: the public client, which returns to any loopback port.
pub const CLI_CLIENT: &str = "client_id = 'cli'";
/// The confidential client, which returns to the address given to [`Provider::allow_redirect`].
pub const CONSOLE_CLIENT: &str = "client_id = 'console'\nclient_secret = 'console-secret'";

pub struct Provider {
    pub url: String,
    caller: Caller,
    _process: Child,
}

impl Provider {
    /// `None` means that the test is skipped, as with `programs::find`.
    pub async fn start() -> Option<Self> {
        let node = programs::find("node")?;
        if !Path::new(FOLDER).join("node_modules/oidc-provider").exists() {
            programs::skip("oidc-provider is not installed in tests/provider");
            return None;
        }
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new(node);
        command.arg("provider.js").current_dir(FOLDER).env_clear().kill_on_drop(true);
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            if let Some(url) = line.strip_prefix("listening on ") {
                return Some(Self { url: url.to_owned(), caller: Caller::new(url, ""), _process: process });
            }
        }
        panic!("the provider did not start:\n{}", std::fs::read_to_string(log).unwrap());
    }

    /// Its table, under the name `corp`, with `extra` lines.
    pub fn toml(&self, extra: &str) -> String {
        format!(
            "[[oidc]]\nname = 'corp'\nissuer = '{}'\naudiences = ['statehouse', 'cli', 'console']\n\
             leeway_seconds = 0\nkey_refetch_seconds = 0\n{extra}\n",
            self.url
        )
    }

    /// A server at which everyone of this provider has `role` on `acme`.
    pub async fn server(&self, role: &str) -> Server {
        let server = Server::start_from(Server::config_with_file(&[], &self.toml(CLI_CLIENT))).await;
        server.grant("corp", json!({ "groups": "platform" }), role).await;
        server
    }

    async fn control(&self, change: Value) {
        self.caller.call("POST", "/control", change).await.expect(200);
    }

    pub async fn set_lifetime(&self, seconds: u32) {
        self.control(json!({ "lifetime": seconds })).await;
    }

    pub async fn allow_redirect(&self, uri: &str) {
        self.control(json!({ "redirectUri": uri })).await;
    }

    /// Signs with a new key from now on, and still publishes the old ones.
    pub async fn rotate_keys(&self) {
        self.control(json!({ "keys": "rotate" })).await;
    }

    pub async fn retire_old_keys(&self) {
        self.control(json!({ "keys": "retire" })).await;
    }

    pub async fn token_endpoint(&self, form: &[(&str, &str)]) -> Reply {
        Reply::to(self.caller.request("POST", "/token").form(form)).await
    }

    /// A JWT for the subject `robot`, by client credentials.
    pub async fn robot_token(&self) -> String {
        let request = self.caller.request("POST", "/token").basic_auth("robot", Some("robot-secret"));
        let reply = Reply::to(request.form(&[("grant_type", "client_credentials")])).await;
        reply.expect(200).json()["access_token"].as_str().unwrap().to_owned()
    }

    /// Signs in from an authorization URL, and returns the address that the browser is sent back to.
    pub async fn authorize(&self, url: &str, user: &str) -> Url {
        self.visit(url, &[("login", user), ("password", "any")]).await.expect("the browser was not sent back")
    }

    pub async fn enter_device_code(&self, url: &str, code: &str, user: &str) {
        let left_for = self.visit(url, &[("user_code", code), ("login", user), ("password", "any")]).await;
        assert_eq!(left_for, None);
    }

    /// Submits each page's form, typing `answers`, until a page has none or a redirect leaves the provider.
    async fn visit(&self, url: &str, answers: &[(&str, &str)]) -> Option<Url> {
        let (mut url, mut form, mut cookies) = (Url::parse(url).unwrap(), None, BTreeMap::<String, String>::new());
        for _ in 0..20 {
            let Some(path) = url.as_str().strip_prefix(&self.url).filter(|path| path.starts_with('/')) else {
                return Some(url);
            };
            let request = match form.take() {
                Some(fields) => self.caller.request("POST", path).form::<Vec<_>>(&fields),
                None => self.caller.request("GET", path),
            };
            let jar: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let reply = Reply::to(request.header(COOKIE, jar.join("; "))).await;
            for cookie in reply.headers.get_all(SET_COOKIE) {
                let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
                cookies.insert(name.to_owned(), value.to_owned());
            }
            if let Some(location) = reply.headers.get(LOCATION) {
                url = url.join(location.to_str().unwrap()).unwrap();
                continue;
            }
            let page = reply.expect(200).text();
            let (_, markup) = page.split_once("<form")?;
            url = url.join(attribute(markup, "action").unwrap()).unwrap();
            let field = |input: &str| {
                let name = attribute(input, "name")?;
                let typed = answers.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
                Some((name.to_owned(), typed.or(attribute(input, "value"))?.to_owned()))
            };
            form = Some(markup.split("<input").skip(1).filter_map(field).collect());
        }
        panic!("the sign-in goes round in circles at {url}");
    }
}

/// From the tag that `markup` starts inside.
fn attribute<'a>(markup: &'a str, name: &str) -> Option<&'a str> {
    markup.split('>').next()?.split_once(&format!(" {name}=\""))?.1.split('"').next()
}
