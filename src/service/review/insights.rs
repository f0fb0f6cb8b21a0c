//! What only this server knows about a plan. It is looked up for each reviewer, within what that reviewer may see.

use super::judging::listed;
use crate::{
    api::{
        estate::Affected,
        review::finding::{FindingKind, PlanFinding, Severity},
    },
    authz::{Browse, Principal},
    domain::{error::Result, names::Target},
    service::{App, estate},
    tfstate::review::{outline::Outline, planned::PlannedAction},
};

pub(super) const COVERAGE: &str = "Other owners of its objects are looked for only where you are a reader, and readers of \
                                   its outputs only where you are a viewer.";

pub(super) fn forgotten_moves(outline: &Outline) -> Vec<PlanFinding> {
    let text = |(from, to): &(String, String)| {
        format!("{from} is destroyed, and {to} is created much like it. If it has only moved, add a moved block.")
    };
    listed(Severity::Warn, FindingKind::Moved, outline.likely_moves.iter().map(text))
}

pub(super) async fn other_owners(
    app: &App,
    principal: &Principal,
    target: &Target,
    outline: &Outline,
) -> Result<Vec<PlanFinding>> {
    let owners = estate::other_owners(app, principal, target, &outline.objects).await?;
    let texts = owners.iter().map(|(object, owner)| {
        let verb = if object.is_imported { "imports" } else { "destroys" };
        format!(
            "The plan {verb} {}, which {}/{} owns as {}.",
            object.address, owner.project, owner.workspace, owner.address
        )
    });
    Ok(listed(Severity::Warn, FindingKind::SharedObject, texts))
}

pub(super) async fn consumers(
    app: &App,
    principal: &Principal,
    target: &Target,
    outline: &Outline,
) -> Result<Vec<PlanFinding>> {
    if outline.outputs.is_empty() {
        return Ok(Vec::new());
    }
    let readers = estate::consumers(app, &principal.visibility::<Browse>()?, target).await?;
    let texts = readers.into_iter().filter_map(|reader| {
        let [loses, changes] = [PlannedAction::Delete, PlannedAction::Update].map(|action| {
            let changed = outline.outputs.iter().filter(|it| it.action == action);
            let names = changed.filter_map(|it| it.address.strip_prefix("output."));
            names.filter(|name| reader.outputs.iter().any(|read| read == name)).map(str::to_owned).collect::<Vec<_>>()
        });
        let is_affected = !loses.is_empty() || !changes.is_empty();
        let it = Affected { consumer: reader.consumer, address: reader.address, loses, changes };
        is_affected.then(|| format!("{} reads this workspace's outputs, and {}.", it.consumer, it.effect()))
    });
    Ok(listed(Severity::Warn, FindingKind::Consumer, texts))
}
