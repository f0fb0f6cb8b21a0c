//! Merging, moving and redacting.

mod clients;
mod console;
mod merging;
mod moving;
mod properties;
mod secrets;

use serde_json::{Value, json};

use crate::support::{Caller, Database, states::*};

/// `box.NAME`, with the object's ID and one value.
fn boxed(name: &str, id: &str, value: &str) -> Value {
    resource("box", name, json!({ "id": id, "value": value }))
}

/// Each instance of a state as `NAME=VALUE`, sorted.
fn boxes(state: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{}={}", it["name"], it["instances"][0]["attributes"]["value"]).replace('"', "");
    let mut all: Vec<_> = state["resources"].as_array().unwrap().iter().map(line).collect();
    all.sort();
    all
}

async fn boxes_in(caller: &Caller, workspace: &str) -> Vec<String> {
    boxes(&caller.read(workspace).await.expect(200).json())
}

/// A run reads `base`, loses its lock to one that writes `current`, and is refused. Returns the refused write's path.
async fn race(admin: &Caller, workspace: &str, [base, current, refused]: [String; 3]) -> String {
    admin.write(workspace, base).await.expect(200);
    admin.lock(workspace, "slow").await.expect(200);
    admin.force_unlock(workspace).await.expect(200);
    admin.write(workspace, current).await.expect(200);
    admin.write(&format!("{workspace}?ID=slow"), refused).await.refused(409, "lock_gone");
    let id = admin.look(&format!("{workspace}/refused-writes")).await.each("id")[0].take();
    format!("{workspace}/refused-writes/{}", id.as_str().unwrap())
}

/// Ends the server's connection at a chosen statement, which is all that the database sees of a server's death.
struct Guillotine<'a>(&'a Database);

impl<'a> Guillotine<'a> {
    async fn install(database: &'a Database) -> Self {
        let mut sql = "CREATE SEQUENCE countdown INCREMENT -1 MAXVALUE 1000 START -1 MINVALUE -1000000;
            CREATE FUNCTION fall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF nextval('countdown') = 0 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); END IF;
                RETURN NULL;
            END $$;"
            .to_owned();
        for table in ["workspaces", "versions", "objects", "instances", "moves", "refused_writes", "audit"] {
            sql += &format!(
                "CREATE TRIGGER fall AFTER INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION fall();"
            );
        }
        database.execute(&sql).await;
        Self(database)
    }

    /// Counts the changes to tables from now on.
    async fn fall_at(&self, change: usize) {
        self.0.number(&format!("SELECT setval('countdown', {change})")).await;
    }

    /// Returns whether it fell.
    async fn disarm(&self) -> bool {
        let left = self.0.number("SELECT last_value FROM countdown").await;
        self.0.number("SELECT setval('countdown', -1)").await;
        left <= 0
    }
}
