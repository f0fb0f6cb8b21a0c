//! Checks of an installation. None of them changes a project's data.

pub mod check;
pub mod proxy;

use chrono::{Duration, Utc};

use self::check::{Check, Grade};
use super::keys;
use crate::{authz::ServerPermit, domain::error::Result, service::App, store::DatabaseFacts};

const MAX_CLOCK_SKEW: Duration = Duration::seconds(10);

/// The database, the clock, the keys and the issuers.
pub async fn examine(app: &App, permit: &ServerPermit) -> Result<Vec<Check>> {
    let before = Utc::now();
    let facts = app.store.database_facts(permit).await?;
    // The query's own duration is not skew.
    let skew = (before - facts.now).max(facts.now - Utc::now());
    let mut checks = vec![
        crash_safety("fsync", facts.fsync),
        crash_safety("full_page_writes", facts.full_page_writes),
        commits(&facts),
        clock(skew),
        master_keys(&keys::status(app, permit).await?),
    ];
    for issuer in app.authenticator.issuers.iter() {
        let name = format!("issuer {}", issuer.config.name);
        checks.push(match issuer.keys.fetch().await {
            Ok(keys) => Grade::Ok.on(&name, format!("signing keys: {}", keys.len())),
            Err(error) => Grade::Failed.on(&name, format!("{error:#}")),
        });
    }
    Ok(checks)
}

fn crash_safety(setting: &str, is_on: bool) -> Check {
    if is_on {
        Grade::Ok.on(setting, "on")
    } else {
        Grade::Failed.on(setting, "off: a power cut can corrupt the database; turn it on in PostgreSQL")
    }
}

fn commits(facts: &DatabaseFacts) -> Check {
    let (verdict, meaning) = match (facts.synchronous_commit.as_str(), facts.has_synchronous_standby) {
        ("off", _) => (Grade::Warning, "Statehouse turns it on for its own changes, but it should be on"),
        ("local", true) => (Grade::Failed, "commits do not wait for the standby, so a failover can lose them"),
        (_, true) => (Grade::Ok, "commits wait for a standby"),
        (_, false) => (Grade::Ok, "no standby is synchronous, so a failover to one could lose writes"),
    };
    verdict.on("synchronous_commit", format!("{}: {meaning}", facts.synchronous_commit))
}

fn clock(skew: Duration) -> Check {
    if skew > MAX_CLOCK_SKEW {
        let seconds = skew.num_seconds();
        return Grade::Failed.on("clock", format!("{seconds} s from the database's; tokens will expire out of time"));
    }
    Grade::Ok.on("clock", "agrees with the database's")
}

fn master_keys(keys: &[keys::KeyStatus]) -> Check {
    match keys.iter().find(|key| !key.current && key.data_keys > 0) {
        Some(old) => Grade::Warning.on("keys", format!("{} is still in use; run `statehouse keys rotate`", old.id)),
        None => Grade::Ok.on("keys", "the current master key works, and no other is in use"),
    }
}
