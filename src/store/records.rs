//! **Records** are what the server keeps about states in clear. They hold no values, but their addresses and paths hold
//! keys, and a key may be a secret.
//!
//! They are searched here and not by the database, so that the secret reaches none of its logs.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{Edit, Mode, Store, Workspace, audit, ledger::own_schema};
use crate::{
    authz::{Administer, ProjectPermit},
    domain::{error::Result, event::Event},
    tfstate::leak::{Needle, Reach, redact_record},
};

/// A column that may hold keys.
struct Column {
    /// What people are told.
    title: &'static str,
    table: &'static str,
    name: &'static str,
    /// Tells the rows of one owner apart.
    key: &'static str,
    form: Form,
    reach: Reach,
    /// The rows of the workspace or the project `$1`.
    rows: &'static str,
}

#[derive(Clone, Copy)]
enum Form {
    Jsonb,
    JsonText,
    Text,
}

const OWN: &str = "workspace_id = $1::text::uuid";

const fn own(title: &'static str, [table, name, key]: [&'static str; 3], form: Form, reach: Reach) -> Column {
    Column { title, table, name, key, form, reach, rows: OWN }
}

const OF_WORKSPACE: [Column; 9] = [
    own("blame", ["versions", "touched", "version"], Form::Jsonb, Reach::Keys),
    own("blame", ["moves", "renames", "version"], Form::Jsonb, Reach::Keys),
    own("drift reports", ["drift_reports", "changes", "id"], Form::Jsonb, Reach::Everything),
    own("reasons for refusals", ["refused_writes", "detail", "id"], Form::Text, Reach::Keys),
    own("reasons for refusals", ["refused_writes", "resent_detail", "id"], Form::Text, Reach::Keys),
    own("reviews", ["plans", "outline", "id"], Form::JsonText, Reach::Everything),
    own("reviews", ["plans", "expectation", "id"], Form::JsonText, Reach::Keys),
    own("reviews", ["plans", "findings", "id"], Form::Jsonb, Reach::Keys),
    own("reviews", ["plans", "run", "id"], Form::Jsonb, Reach::Keys),
];

const OF_PROJECT: [Column; 2] = [
    Column {
        rows: "project = $1 AND refusal IS NOT NULL",
        ..own("refusals in the audit trail", ["audit", "details", "id"], Form::Jsonb, Reach::Keys)
    },
    Column {
        rows: "webhook_id IN (SELECT id FROM webhooks WHERE project = $1)",
        ..own("messages for webhooks", ["deliveries", "data", "id"], Form::Jsonb, Reach::Keys)
    },
];

impl Column {
    fn as_json(&self) -> String {
        match self.form {
            Form::Jsonb | Form::JsonText => format!("{}::text", self.name),
            Form::Text => format!("to_json({})::text", self.name),
        }
    }

    /// The keys of the rows that a redaction would change.
    async fn holders(&self, db: &mut PgConnection, owner: &str, needle: &Needle) -> Result<Vec<String>> {
        let Self { table, key, rows, .. } = self;
        let json = self.as_json();
        // Most records have no key at all, and need not be fetched.
        let opener = if self.reach == Reach::Keys { r#"[\""# } else { "" };
        let select = format!("SELECT {key}::text, {json} FROM {table} WHERE {rows} AND strpos({json}, $2) > 0");
        let mut found = sqlx::query_as::<_, (String, String)>(AssertSqlSafe(select)).bind(owner).bind(opener).fetch(db);
        let mut keys = Vec::new();
        while let Some((key, json)) = found.try_next().await? {
            if redact_record(&json, needle, self.reach).is_some() {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    async fn redact(&self, db: &mut PgConnection, owner: &str, row: &str, needle: &Needle) -> Result<()> {
        let Self { table, name, key, rows, .. } = self;
        let key_type = if row.parse::<i64>().is_ok() { "bigint" } else { "uuid" };
        let this_row = format!("{rows} AND {key} = $2::text::{key_type}");
        let select = format!("SELECT {} FROM {table} WHERE {this_row} FOR NO KEY UPDATE", self.as_json());
        let old = sqlx::query_scalar::<_, String>(AssertSqlSafe(select)).bind(owner).bind(row);
        let Some(new) = old.fetch_optional(&mut *db).await?.and_then(|old| redact_record(&old, needle, self.reach))
        else {
            return Ok(());
        };
        let value = match self.form {
            Form::Jsonb => "$3::text::jsonb",
            Form::JsonText => "$3::text",
            Form::Text => "$3::text::json #>> '{}'",
        };
        // The trail refuses a row that seems to come from an older server.
        let stamp = if *table == "audit" { format!(", server_schema = {}", own_schema()) } else { String::new() };
        let update = format!("UPDATE {table} SET {name} = {value}{stamp} WHERE {this_row}");
        sqlx::query(AssertSqlSafe(update)).bind(owner).bind(row).bind(new).execute(db).await?;
        Ok(())
    }
}

/// One row's column that holds the secret.
pub struct LeakyRecord {
    column: &'static Column,
    row: String,
}

impl LeakyRecord {
    pub fn title(&self) -> &'static str {
        self.column.title
    }
}

async fn search(
    db: &mut PgConnection,
    columns: &'static [Column],
    owner: &str,
    needle: &Needle,
) -> Result<Vec<LeakyRecord>> {
    let mut found = Vec::new();
    for column in columns {
        found.extend(column.holders(db, owner, needle).await?.into_iter().map(|row| LeakyRecord { column, row }));
    }
    Ok(found)
}

impl<M: Mode> Workspace<'_, Administer, M> {
    pub async fn leaky_records(&mut self, needle: &Needle) -> Result<Vec<LeakyRecord>> {
        let id = self.status.id.to_string();
        search(self.db().await?, &OF_WORKSPACE, &id, needle).await
    }
}

impl Workspace<'_, Administer, Edit> {
    pub async fn redact_record(&mut self, record: &LeakyRecord, needle: &Needle) -> Result<()> {
        let id = self.status.id.to_string();
        record.column.redact(self.db().await?, &id, &record.row, needle).await
    }
}

impl Store {
    pub async fn leaky_records(&self, permit: &ProjectPermit<Administer>, needle: &Needle) -> Result<Vec<LeakyRecord>> {
        search(&mut *self.pool.acquire().await?, &OF_PROJECT, permit.project().as_str(), needle).await
    }

    pub async fn redact_records(
        &self,
        permit: &ProjectPermit<Administer>,
        records: &[LeakyRecord],
        needle: &Needle,
        event: Event,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        for record in records {
            record.column.redact(&mut tx, permit.project().as_str(), &record.row, needle).await?;
        }
        audit::commit(tx, permit, event).await
    }
}
