//! The table of Terraform's `pg` backend: one row for each CLI workspace, and no history.

use anyhow::{Context, Result};
use bytes::Bytes;
use secrecy::ExposeSecret;
use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::PgConnectOptions};
use tokio::sync::Mutex;

use super::listing::{FoundState, ImportSource, Listing, Revision};
use crate::{config::secret_from_env, transfer::layout::StateName};

pub struct Pg {
    connection: Mutex<PgConnection>,
    /// Quoted for SQL.
    table: String,
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

impl Pg {
    /// An empty `schema` is the backend's default.
    pub async fn connect(schema: &str, table: &str) -> Result<Self> {
        let url = secret_from_env("PG_CONN_STR")?.context("set PG_CONN_STR to the backend's conn_str")?;
        let url = Some(url.expose_secret()).filter(|url| url.starts_with("postgres"));
        let options: PgConnectOptions = url
            .and_then(|url| url.parse().ok())
            .context("PG_CONN_STR must look like postgres://USER:PASSWORD@HOST/DATABASE")?;
        // PgBouncer refuses a client that sends this setting.
        let options = options.extra_float_digits(None);
        let connection = PgConnection::connect_with(&options).await.context("cannot connect to PG_CONN_STR")?;
        let schema = if schema.is_empty() { "terraform_remote_state" } else { schema };
        Ok(Self { connection: connection.into(), table: format!("{}.{}", quoted(schema), quoted(table)) })
    }
}

impl ImportSource for Pg {
    type Location = String;

    async fn list(&self, _with_history: bool) -> Result<Listing<String>> {
        let names = sqlx::query_scalar(AssertSqlSafe(format!("SELECT name FROM {}", self.table)));
        let names: Vec<String> = names
            .fetch_all(&mut *self.connection.lock().await)
            .await
            .with_context(|| format!("cannot read the table {}", self.table))?;
        let found = |row: String| {
            let current = Revision { label: row.clone(), written_at: None, place: row.clone() };
            FoundState::new(row.clone(), StateName::of_cli_workspace(&row), Some(current))
        };
        Ok(Listing::of(names.into_iter().map(found).collect()))
    }

    async fn fetch(&self, row: &String) -> Result<Option<Bytes>> {
        let sql = format!("SELECT coalesce(data, '') FROM {} WHERE name = $1", self.table);
        let data = sqlx::query_scalar::<_, String>(AssertSqlSafe(sql)).bind(row);
        Ok(data.fetch_optional(&mut *self.connection.lock().await).await?.map(Bytes::from))
    }
}
