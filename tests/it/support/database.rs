//! A database of its own for each test, in the cluster that `scripts/test` starts.

use std::process::Command;

use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::PgConnectOptions};
use statehouse::config::DatabaseAddress;
use tokio::sync::OnceCell;
use url::Url;

#[derive(Clone)]
pub struct Database {
    pub url: String,
}

impl Database {
    pub async fn create() -> Self {
        Self::copy_of("template0").await
    }

    /// With the schema, and no key yet. Copying it is several times quicker than migrating.
    pub async fn migrated() -> Self {
        static TEMPLATE: OnceCell<Database> = OnceCell::const_new();
        let template = TEMPLATE.get_or_init(async || {
            let template = Self::create().await;
            let mut migrate = Command::new(env!("CARGO_BIN_EXE_statehouse"));
            let output =
                migrate.arg("migrate").env_clear().env("STATEHOUSE_DATABASE_URL", &template.url).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            template
        });
        Self::copy_of(template.await.options().get_database().unwrap()).await
    }

    async fn copy_of(template: &str) -> Self {
        let cluster = Self { url: std::env::var("TEST_DATABASE_URL").expect("run the tests with scripts/test") };
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        cluster.execute(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        let mut url = Url::parse(&cluster.url).unwrap();
        url.set_path(&name);
        Self { url: url.into() }
    }

    /// With schema 7, and what that release wrote.
    pub async fn of_first_release() -> Self {
        let database = Self::create().await;
        database.execute(include_str!("../../fixtures/0.1.0.sql")).await;
        database
    }

    pub fn options(&self) -> PgConnectOptions {
        self.url.parse().unwrap()
    }

    /// As the `pg` backend takes it.
    pub fn conn_str(&self) -> String {
        let options = self.options();
        let socket = options.get_socket().expect("scripts/test listens on a socket").display();
        format!("host={socket} user=postgres dbname={} sslmode=disable", options.get_database().unwrap())
    }

    pub fn address(&self) -> DatabaseAddress {
        DatabaseAddress::parse(&self.url).unwrap()
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    /// The one `bigint` that `sql` selects.
    pub async fn number(&self, sql: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// The rows of `from`, which may end in a WHERE clause.
    pub async fn count(&self, from: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {from}")).await
    }

    /// The one `text` column that `sql` selects.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut self.connect().await).await.unwrap()
    }

    pub fn dump(&self) -> String {
        self.dump_with(&[])
    }

    pub fn dump_with(&self, flags: &[&str]) -> String {
        let program = format!("{}/pg_dump", std::env::var("TEST_POSTGRES_BIN").unwrap());
        let output = Command::new(program).args(flags).args(["--no-owner", &self.url]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
