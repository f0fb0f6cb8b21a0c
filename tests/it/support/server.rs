//! The real server, inside the test's process.

use std::sync::Arc;

use clap::Parser;
use serde_json::{Value, json};
use statehouse::{
    config::{Config, ConfigFile, SecretSettings, Settings},
    server,
    service::App,
};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{ADMIN_TOKEN, Caller, Database, MASTER_KEY, process::PROGRAM};

pub struct Server {
    pub url: String,
    pub database: Database,
    pub app: Arc<App>,
    pub admin: Caller,
    _running: DropGuard,
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    settings: Settings,
}

impl Server {
    /// On a new database, with the project `acme`.
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    pub async fn start_with(flags: &[&str]) -> Self {
        Self::start_from(Self::config(flags)).await
    }

    pub async fn start_from(config: Config) -> Self {
        let server = Self::on(Database::migrated().await, config).await;
        server.create_project("acme").await;
        server
    }

    /// Another server on the same database, with nothing in its cache.
    pub async fn replica(&self) -> Self {
        Self::on(self.database.clone(), Self::config(&[])).await
    }

    pub fn config(flags: &[&str]) -> Config {
        Self::config_with_file(flags, "")
    }

    /// `toml` holds `[[oidc]]` tables.
    pub fn config_with_file(flags: &[&str], toml: &str) -> Config {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, toml).unwrap();
        let settings = Flags::parse_from([&["serve"], flags].concat()).settings;
        let settings = Settings { policy_program: Some(PROGRAM.into()), ..settings };
        let secrets = SecretSettings {
            master_key: Some(MASTER_KEY.into()),
            admin_token: Some(ADMIN_TOKEN.into()),
            ..SecretSettings::default()
        };
        Config { secrets, ..Config::new(settings, &ConfigFile::read(file.path()).unwrap()).unwrap() }
    }

    pub async fn on(database: Database, config: Config) -> Self {
        let (tls, chain) = (server::Tls::load(&config.settings).unwrap(), config.settings.tls_cert.clone());
        let app = statehouse::service::ops::database::prepare(config, database.address()).await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let stop = CancellationToken::new();
        tokio::spawn(server::serve(app.clone(), listener, tls, stop.clone().cancelled_owned()));
        let admin = Caller::new(&url, ADMIN_TOKEN);
        // The tests' certificate files end with their authority.
        let admin = chain.map_or(admin.clone(), |chain| admin.over_tls(&chain, None));
        Self { admin, url, database, app, _running: stop.drop_guard() }
    }

    /// Grants `role` on all of `acme`, and returns the grant's path.
    pub async fn grant(&self, issuer: &str, claims: Value, role: &str) -> String {
        let grants = "/api/v1/projects/acme/grants";
        let grant = self.admin.call("POST", grants, json!({ "issuer": issuer, "claims": claims, "role": role })).await;
        format!("{grants}/{}", grant.expect(201).json()["id"].as_str().unwrap())
    }

    pub async fn create_project(&self, name: &str) {
        self.admin.call("POST", "/api/v1/projects", json!({ "name": name })).await.expect(201);
    }

    /// A new principal with `role` on all of `acme`.
    pub async fn caller(&self, role: &str) -> Caller {
        self.caller_with("acme", json!({ "name": role, "role": role })).await
    }

    pub async fn caller_with(&self, project: &str, token: Value) -> Caller {
        let issued =
            self.admin.call("POST", &format!("/api/v1/projects/{project}/tokens"), token).await.expect(201).json();
        self.admin.with_token(issued["token"].as_str().unwrap())
    }

    pub async fn configure(&self, settings: Value) {
        self.admin.call("PATCH", "/api/v1/projects/acme", settings).await.expect(200);
    }
}
