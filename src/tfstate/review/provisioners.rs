//! The commands that an apply may run.

use std::collections::BTreeSet;

use super::{
    document::{PlanDocument, member},
    planned::{PlannedAction, Provisioner},
};
use crate::{
    domain::{
        error::{Error, Result},
        text::{excerpt, printable},
    },
    tfstate::{
        address::without_keys,
        json::{Json, MAX_DESCENT},
        secrets::Secrets,
    },
};

fn items(value: Option<Json>) -> Vec<Json> {
    value.and_then(Json::items).unwrap_or_default()
}

fn text(value: Json, keys: &[&str]) -> Option<String> {
    member(Some(value), keys)?.string()
}

/// Those of the blocks of which an instance is created or destroyed. The plan does not say when each runs.
/// `secrets` are given if commands may be shown.
pub fn provisioners(plan: &PlanDocument, secrets: Option<&Secrets>) -> Result<Vec<Provisioner>> {
    let may_provision = |action: PlannedAction| action.destroys() || action == PlannedAction::Create;
    let provisioned = plan.changes.iter().filter(|it| it.action.is_some_and(may_provision));
    let blocks: BTreeSet<_> = provisioned.map(|it| without_keys(&it.address)).collect();

    let mut found = Vec::new();
    // Each repeats its address, so without a limit the list could be thousands of times larger than the plan.
    let mut bytes_left = 2 * plan.size;
    let mut pending = Vec::from_iter(plan.root_configuration().map(|root| (root, String::new(), 0)));
    while let Some((module, prefix, depth)) = pending.pop() {
        let module = module.fields().unwrap_or_default();
        for resource in items(module.get("resources").copied()) {
            let Some(listed) = member(Some(resource), &["provisioners"]) else { continue };
            let address = format!("{prefix}{}", text(resource, &["address"]).unwrap_or_default());
            for it in items(blocks.contains(&address).then_some(listed)) {
                bytes_left = bytes_left
                    .checked_sub(address.len() + 40)
                    .ok_or_else(|| Error::invalid("The plan has too many provisioners."))?;
                let command = text(it, &["expressions", "command", "constant_value"]);
                let is_constant = command.is_some();
                let references = items(member(Some(it), &["expressions", "command", "references"]));
                let command = command.filter(|command| secrets.is_some_and(|secrets| !secrets.taints(command)));
                found.push(Provisioner {
                    address: address.clone(),
                    kind: excerpt(&text(it, &["type"]).unwrap_or_default(), 40),
                    command: command.map(|command| printable(&command)),
                    is_constant,
                    references: references
                        .iter()
                        .take(10)
                        .filter_map(|it| it.string())
                        .map(|it| excerpt(&it, 200))
                        .collect(),
                });
            }
        }
        let calls = module.get("module_calls").and_then(|it| it.fields()).filter(|_| depth < MAX_DESCENT);
        for (name, call) in calls.unwrap_or_default() {
            let prefix = format!("{prefix}module.{name}.");
            if blocks.range(prefix.clone()..).next().is_some_and(|block| block.starts_with(&prefix)) {
                pending.extend(member(Some(call), &["module"]).map(|inner| (inner, prefix, depth + 1)));
            }
        }
    }
    found.sort_by(|a, b| a.address.cmp(&b.address));
    let actions =
        items(plan.top.get("action_invocations").copied()).into_iter().filter_map(|it| text(it, &["address"]));
    found.extend(actions.map(|it| Provisioner {
        address: excerpt(&it, 1000),
        kind: "action".into(),
        command: None,
        is_constant: false,
        references: Vec::new(),
    }));
    Ok(found)
}
