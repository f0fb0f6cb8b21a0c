//! The two contestants: a real server, and a table with one plain row for each version.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use md5::{Digest, Md5};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::process::{Child, Command};

const ADMIN_TOKEN: &str = "bench-admin-token-0123456789abcdefghij";
const MASTER_KEY: &str = "c3RhdGVob3VzZS1iZW5jaC1tYXN0ZXIta2V5LTMyYnk=";

#[derive(Clone)]
pub struct Database(pub String);

impl Database {
    pub async fn create() -> Result<Self> {
        let cluster = Self(std::env::var("BENCH_DATABASE_URL").context("run the benchmark with scripts/bench")?);
        let name = format!("bench_{}", uuid::Uuid::new_v4().simple());
        cluster.execute(&format!("CREATE DATABASE {name}")).await?;
        // So that no section pays for the writes of the one before.
        cluster.execute("CHECKPOINT").await?;
        let mut url = url::Url::parse(&cluster.0)?;
        url.set_path(&name);
        Ok(Self(url.into()))
    }

    pub async fn execute(&self, sql: &str) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut PgConnection::connect(&self.0).await?).await?;
        Ok(())
    }

    pub async fn numbers(&self, sql: &'static str) -> Result<Vec<f64>> {
        Ok(sqlx::query_scalar(sql).fetch_all(&mut PgConnection::connect(&self.0).await?).await?)
    }

    pub async fn size(&self) -> Result<f64> {
        Ok(self.numbers("SELECT pg_database_size(current_database())::float8").await?[0])
    }
}

pub struct Plain(PgConnection);

impl Plain {
    pub async fn create() -> Result<Database> {
        let database = Database::create().await?;
        let states = "CREATE TABLE states (workspace text, version bigint GENERATED ALWAYS AS IDENTITY, state text, PRIMARY KEY (workspace, version))";
        database.execute(&format!("{states}; CREATE TABLE locks (workspace text PRIMARY KEY, body text)")).await?;
        Ok(database)
    }

    pub async fn connect(database: &Database) -> Result<Self> {
        Ok(Self(PgConnection::connect(&database.0).await?))
    }

    pub async fn write(&mut self, workspace: &str, state: &State) -> Result<()> {
        let insert = sqlx::query("INSERT INTO states (workspace, state) VALUES ($1, $2)");
        insert.bind(workspace).bind(&*state.text).execute(&mut self.0).await?;
        Ok(())
    }

    pub async fn read(&mut self, workspace: &str) -> Result<()> {
        let select = sqlx::query("SELECT state FROM states WHERE workspace = $1 ORDER BY version DESC LIMIT 1");
        select.bind(workspace).fetch_optional(&mut self.0).await?;
        Ok(())
    }

    pub async fn cycle(&mut self, workspace: &str, state: &State) -> Result<()> {
        sqlx::query("INSERT INTO locks VALUES ($1, $2)")
            .bind(workspace)
            .bind(state.lock.to_string())
            .execute(&mut self.0)
            .await?;
        self.read(workspace).await?;
        self.write(workspace, state).await?;
        sqlx::query("DELETE FROM locks WHERE workspace = $1").bind(workspace).execute(&mut self.0).await?;
        Ok(())
    }
}

/// A version, with what its client computes before it sends anything.
#[derive(Clone)]
pub struct State {
    pub text: bytestring::ByteString,
    md5: String,
    lock: Value,
}

impl State {
    pub fn new(bytes: Bytes) -> Self {
        let lock = json!({
            "ID": uuid::Uuid::new_v4(), "Operation": "OperationTypeApply", "Info": "", "Who": "user@host", "Version": "1.11.4",
            "Created": "2026-01-31T09:30:00.123456789Z", "Path": "",
        });
        Self { md5: BASE64_STANDARD.encode(Md5::digest(&bytes)), text: bytes.try_into().expect("it is JSON"), lock }
    }
}

/// With default settings, and a writer's token, so that every request is authenticated against the database.
pub struct Server {
    pub url: String,
    pub token: String,
    pub database: Database,
    http: reqwest::Client,
    process: Child,
}

impl Server {
    pub async fn start() -> Result<Self> {
        let mut server = Self::on(Database::create().await?, ADMIN_TOKEN, &[]).await?;
        server.send(server.request("POST", "/api/v1/projects").json(&json!({ "name": "bench" }))).await?;
        server.renew_token().await?;
        Ok(server)
    }

    pub async fn renew_token(&mut self) -> Result<()> {
        let issue = self.admin_request("POST", "/api/v1/projects/bench/tokens");
        let issued: Value = issue.json(&json!({ "name": "ci", "role": "writer" })).send().await?.json().await?;
        self.token = issued["token"].as_str().context("no token")?.to_owned();
        Ok(())
    }

    /// A replica that caches nothing.
    pub async fn cold(&self) -> Result<Self> {
        Self::on(self.database.clone(), &self.token, &["--cache-size=0"]).await
    }

    pub async fn on(database: Database, token: &str, flags: &[&str]) -> Result<Self> {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_statehouse"));
        command.args(["serve", "--listen", &address.to_string()]).args(flags).stderr(Stdio::null()).kill_on_drop(true);
        command.envs([
            ("STATEHOUSE_DATABASE_URL", &*database.0),
            ("STATEHOUSE_MASTER_KEY", MASTER_KEY),
            ("STATEHOUSE_ADMIN_TOKEN", ADMIN_TOKEN),
        ]);
        let http =
            statehouse::outbound::client().no_proxy().pool_idle_timeout(std::time::Duration::from_secs(10)).build()?;
        let mut server = Self {
            url: format!("http://{address}"),
            token: token.to_owned(),
            database,
            http,
            process: command.spawn()?,
        };
        while server.get("/readyz").await.is_err() {
            ensure!(server.process.try_wait()?.is_none(), "the server did not start");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        Ok(server)
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.request_with(&self.token, method, path)
    }

    pub fn admin_request(&self, method: &str, path: &str) -> RequestBuilder {
        self.request_with(ADMIN_TOKEN, method, path)
    }

    fn request_with(&self, token: &str, method: &str, path: &str) -> RequestBuilder {
        let method = Method::from_bytes(method.as_bytes()).expect("a valid method");
        self.http.request(method, format!("{}{path}", self.url)).basic_auth("bench", Some(token))
    }

    /// Receives the whole answer, and returns its size.
    pub async fn send(&self, request: RequestBuilder) -> Result<usize> {
        let (mut response, mut size) = (request.send().await?.error_for_status()?, 0);
        while let Some(chunk) = response.chunk().await? {
            size += chunk.len();
        }
        Ok(size)
    }

    pub async fn get(&self, path: &str) -> Result<usize> {
        self.send(self.request("GET", path)).await
    }

    pub async fn read(&self, workspace: &str, encoding: &str) -> Result<usize> {
        self.send(self.request("GET", &format!("/state/bench/{workspace}")).header("accept-encoding", encoding)).await
    }

    /// `verb` is `LOCK` or `UNLOCK`.
    pub async fn lock(&self, verb: &str, workspace: &str, state: &State) -> Result<usize> {
        self.send(self.request(verb, &format!("/state/bench/{workspace}")).json(&state.lock)).await
    }

    pub async fn write(&self, workspace: &str, state: &State, locked: bool) -> Result<usize> {
        let id = state.lock["ID"].as_str().filter(|_| locked).unwrap_or_default();
        let request =
            self.request("POST", &format!("/state/bench/{workspace}?ID={id}")).header("content-md5", &state.md5);
        self.send(request.body(state.text.as_bytes().clone())).await
    }

    pub async fn cycle(&self, workspace: &str, state: &State, encoding: &str) -> Result<()> {
        self.lock("LOCK", workspace, state).await?;
        self.read(workspace, encoding).await?;
        self.write(workspace, state, true).await?;
        self.lock("UNLOCK", workspace, state).await.map(drop)
    }

    /// The most resident memory that the process has had, in bytes.
    pub fn peak_memory(&self) -> Result<usize> {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id().context("the server died")?))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
        Ok(line.trim_end_matches("kB").trim().parse::<usize>()? * 1024)
    }
}
