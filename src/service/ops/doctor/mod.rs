//! Checks of an installation. None of them changes a project's data.

pub mod check;
pub mod proxy;

use chrono::{Duration, Utc};

use self::check::{Check, Grade};
use super::{
    database::{Schema, own_schema},
    keys,
};
use crate::{
    authz::ServerPermit,
    domain::{error::Result, pitfalls::pitfalls},
    service::App,
    store::DatabaseFacts,
};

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
        let conditions = [("bound_claims", &issuer.config.bound_claims), ("admin_claims", &issuer.config.admin_claims)];
        for (setting, conditions) in conditions {
            let warnings = conditions.iter().flat_map(pitfalls);
            checks.extend(warnings.map(|warning| Grade::Warning.on(&format!("{name} {setting}"), warning)));
        }
    }
    Ok(checks)
}

pub fn upgrade(Schema { schema, oldest_release }: Schema) -> Check {
    let own = own_schema();
    let (verdict, meaning) = if schema < own {
        (Grade::Warning, format!("this release migrates it to {own} when it serves, or with `statehouse migrate`"))
    } else if schema > own {
        (Grade::Warning, format!("a newer release has migrated it. This one has schema {own}, and can still serve it"))
    } else if oldest_release < own {
        let advice = "When you no longer need them, run `statehouse migrate --finish`";
        (Grade::Warning, format!("releases from schema {oldest_release} on can still serve it. {advice}"))
    } else {
        (Grade::Ok, "no upgrade is unfinished".to_owned())
    };
    verdict.on("schema", format!("{schema}: {meaning}"))
}

fn crash_safety(setting: &str, is_on: bool) -> Check {
    if is_on {
        Grade::Ok.on(setting, "on")
    } else {
        let detail = "off: a power cut can corrupt the database. Turn it on, unless a hosted service with storage of \
                      its own has turned it off by design";
        Grade::Warning.on(setting, detail)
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
