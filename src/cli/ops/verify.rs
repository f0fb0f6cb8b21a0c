//! `verify`: checks everything that is stored.

use anyhow::{Result, ensure};

use super::offline::{with_app, with_cause};
use crate::{
    authz::ServerPermit,
    cli::{context::Context, output::table, progress::progress_bar},
    config::Config,
    domain::error,
    service::{
        App,
        ops::{
            database::OlderSchema,
            verify::{self, Damage, Findings},
        },
    },
};

pub async fn run(context: &Context, config: Config) -> Result<()> {
    let findings = with_app(config, OlderSchema::Leave, async |app| check_all(app).await.map_err(with_cause)).await?;
    context.print(&findings, |Findings { versions, refused_writes, plans, damaged }| {
        let checked =
            format!("Versions checked: {versions}. Refused writes checked: {refused_writes}. Plans checked: {plans}.");
        if damaged.is_empty() {
            return format!("{checked} Nothing is damaged.");
        }
        format!("{}\n\n{checked}", table(["WORKSPACE", "DAMAGED", "WHY"], damaged.iter().map(row)))
    })?;
    ensure!(findings.damaged.is_empty(), "found damage; roll back to a sound version, or restore from a backup");
    Ok(())
}

async fn check_all(app: &App) -> error::Result<Findings> {
    let permit = ServerPermit::system();
    let ids = verify::workspace_ids(app, &permit).await?;
    let bar = progress_bar(ids.len());
    let mut all = Findings::default();
    for id in ids {
        let found = verify::workspace(app, &permit, id).await?;
        all.versions += found.versions;
        all.refused_writes += found.refused_writes;
        all.plans += found.plans;
        all.damaged.extend(found.damaged);
        bar.inc(1);
    }
    bar.finish_and_clear();
    Ok(all)
}

fn row(damage: &Damage) -> [String; 3] {
    let what = match (damage.version, damage.refused_write) {
        (Some(version), _) if damage.is_current => format!("version {version} (current)"),
        (Some(version), _) => format!("version {version}"),
        (None, Some(id)) => format!("refused write {id}"),
        (None, None) => damage.plan.map_or("the workspace".to_owned(), |id| format!("plan {id}")),
    };
    [damage.workspace.clone(), what, damage.detail.clone()]
}
