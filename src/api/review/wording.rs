//! A plan in words, for a terminal, a page or a comment.

use super::{plan::StoredPlan, run::PlanRun};
use crate::{
    api::{
        long_values::Extent,
        phrasing::{Line, attribute, value_lines},
    },
    domain::{
        review::PlanStatus,
        text::{excerpt, moment, printable},
    },
    tfstate::{
        attributes::ValueDiff,
        changes::Action,
        keys::visible,
        review::planned::{PlanSummary, PlannedAction, PlannedChange, Provisioner},
    },
};

pub const DESTROYED: &str = "Destroyed or replaced";
pub const OUTPUTS: &str = "Outputs";
pub const DRIFT: &str = "Changed outside of the configuration";
pub const PROVISIONERS: &str = "Commands that the apply may run";
const UNKNOWN: &str = "(known after apply)";

pub fn counts(it: &PlanSummary) -> String {
    let parts = [
        (it.delete, "to destroy"),
        (it.replace, "to replace"),
        (it.forget, "to forget"),
        (it.create, "to create"),
        (it.update, "to update"),
        (it.import, "to import"),
        (it.moves, "to move"),
        (it.outputs, if it.outputs == 1 { "output to change" } else { "outputs to change" }),
        (it.drifted, "changed outside"),
    ];
    let said: Vec<_> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    match (said.is_empty(), it.is_empty) {
        (true, true) => "No changes.".to_owned(),
        (true, false) => "Only commands to run.".to_owned(),
        (false, _) => format!("{}.", said.join(", ")),
    }
}

fn outcome(run: &PlanRun, status: PlanStatus) -> String {
    let by = run.runner();
    let unchecked =
        if run.compared { "" } else { " The state cannot be looked into, so it was not compared with the plan." };
    match status {
        PlanStatus::Applying if run.succeeded.is_some() => {
            format!("The client of {by} has ended without releasing the lock. `statehouse unlock` ends the run.")
        }
        PlanStatus::Applying => format!("{by} has been applying it since {}.", moment(run.started_at)),
        PlanStatus::Applied => format!("{by} applied it.{unchecked}"),
        PlanStatus::Deviated => {
            format!(
                "{by} applied it, and the state changed in ways that were not planned. Addresses: {}.",
                run.unplanned_count
            )
        }
        _ => {
            let how = match (run.was_forced, run.succeeded) {
                (true, _) => "was cut off by a forced unlock",
                (_, Some(false)) => "failed",
                _ => "may not have finished",
            };
            let lacking = match run.missing_count {
                0 => unchecked.to_owned(),
                count => format!(
                    " Planned changes that did not reach the state: {count}. They may have been made all the same."
                ),
            };
            format!("The apply by {by} {how}.{lacking} Make a new plan for what is left.")
        }
    }
}

/// Why it has its status, and what can be done next.
pub fn standing(plan: &StoredPlan) -> String {
    if let Some(run) = &plan.run {
        return outcome(run, plan.status);
    }
    if let Some(rejection) = &plan.rejection {
        return format!("{} rejected it. Make a new plan.", rejection.by());
    }
    let given = plan.counting_approvals().count();
    match plan.status {
        PlanStatus::Stale if plan.has_file => {
            format!(
                "The state has changed since version {}, from which it was made. Make a new plan.",
                plan.base_version
            )
        }
        PlanStatus::Stale => "It has expired, or its file was removed. Make a new plan.".to_owned(),
        PlanStatus::Pending if !plan.is_judged => {
            "The protections or policies have just changed. `statehouse plan show` judges it again.".to_owned()
        }
        PlanStatus::Pending => {
            let void = if given < plan.approvals.len() {
                " An approver has lost the right, so that approval does not count."
            } else {
                ""
            };
            format!("It has {given} of the {} approvals that it needs.{void}", plan.approvals_needed)
        }
        PlanStatus::Denied if plan.protected => {
            "A policy or a protection denies it, and no approval changes that.".to_owned()
        }
        PlanStatus::Denied => {
            "A policy denies it. The workspace is not protected, so nothing stops an ordinary apply.".to_owned()
        }
        _ if !plan.protected => "The workspace is not protected, so it needs no approval.".to_owned(),
        _ => format!("It can be applied until {}, unless the state changes.", moment(plan.expires_at)),
    }
}

fn reason(code: &str) -> Option<&'static str> {
    Some(match code {
        "replace_because_tainted" => "it is tainted",
        "replace_by_request" => "-replace asks for it",
        "replace_by_triggers" => "replace_triggered_by asks for it",
        "delete_because_no_resource_config" => "its block has left the configuration",
        "delete_because_no_module" => "its module has left the configuration",
        "delete_because_wrong_repetition" => "its block has changed between count, for_each and neither",
        "delete_because_count_index" => "its index is beyond count",
        "delete_because_each_key" => "its key has left for_each",
        "delete_because_no_move_target" => "it is moved to an address that has no block",
        _ => return None,
    })
}

/// What happens to it and why. It holds no value.
pub fn why(change: &PlannedChange) -> String {
    let cause = change.reason.as_deref().and_then(reason);
    let main = match change.action {
        PlannedAction::Replace if !change.forced_by.is_empty() => {
            let paths: Vec<_> = change.forced_by.iter().map(|path| attribute(path)).collect();
            Some(format!("replaced, forced by {}", paths.join(", ")))
        }
        PlannedAction::Replace => Some(cause.map_or("replaced".into(), |cause| format!("replaced, since {cause}"))),
        PlannedAction::Delete => Some(cause.map_or("destroyed".into(), |cause| format!("destroyed, since {cause}"))),
        PlannedAction::Forget => Some("taken out of the state, and left standing".into()),
        PlannedAction::Read => Some("read during the apply".into()),
        _ => None,
    };
    let notes = [
        main,
        change.creates_first.then(|| "the new one is created first".into()),
        change.deposed.as_ref().map(|key| format!("deposed object {key}")),
        change.imports.then(|| "imported".into()),
        change.previous_address.as_ref().map(|address| format!("moved from {address}")),
        change.cut.then(|| "not all of its changes are shown".into()),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// A change, with a line for each attribute.
pub struct ChangeText {
    pub action: PlannedAction,
    pub symbol: &'static str,
    pub address: String,
    pub why: String,
    pub lines: Vec<Line>,
    /// How many lines were left out.
    pub more_lines: usize,
}

/// A text of several lines that comes or goes, such as a script, is shown as its lines.
fn whole_value(value: &ValueDiff, owner: Action) -> Box<dyn Iterator<Item = Line>> {
    let (action, lone) = match (value.before.is_null(), value.after.is_null()) {
        (true, _) => (Action::Create, value.after.json().string()),
        (_, true) => (Action::Delete, value.before.json().string()),
        _ => (Action::Update, None),
    };
    let Some(text) = lone.filter(|text| text.contains('\n')) else {
        return Box::new(value_lines(value, owner, Extent::Whole).into_iter());
    };
    let lines: Vec<_> = text.split_terminator('\n').map(str::to_owned).collect();
    let quoted = lines.into_iter().map(|line| format!("  | {}", visible(&printable(&line))));
    Box::new([format!("{} =", attribute(&value.path))].into_iter().chain(quoted).map(move |text| Line { action, text }))
}

fn attribute_lines(change: &PlannedChange) -> impl Iterator<Item = Line> {
    let owner = match change.action {
        PlannedAction::Create | PlannedAction::Read => Action::Create,
        PlannedAction::Delete => Action::Delete,
        _ => Action::Update,
    };
    let is_unknown = |path: &String| change.unknown.contains(path);
    let named = change.paths.iter().filter(move |path| change.values.is_empty() && !is_unknown(path));
    let named = named.map(|path| Line { action: Action::Update, text: attribute(path) });
    let valued =
        change.values.iter().filter(move |it| !is_unknown(&it.path)).flat_map(move |it| whole_value(it, owner));
    let unknown = change.unknown.iter().map(move |path| {
        let old = change.values.iter().find(|it| it.path == *path && !it.before.is_null());
        let old = old.map(|it| format!("{} -> ", excerpt(it.before.json().0, 200)));
        Line { action: owner, text: format!("{} = {}{UNKNOWN}", attribute(path), old.unwrap_or_default()) }
    });
    // The attributes of a forgotten object do not go away.
    named.chain(valued).chain(unknown).take_while(|_| change.action != PlannedAction::Forget)
}

impl ChangeText {
    pub fn of(change: &PlannedChange, max_lines: usize) -> Self {
        let mut lines = attribute_lines(change);
        Self {
            action: change.action,
            symbol: change.symbol(),
            address: printable(&change.address),
            why: printable(&why(change)),
            lines: lines.by_ref().take(max_lines).collect(),
            more_lines: lines.count(),
        }
    }
}

/// Its command, or why that is not shown.
pub fn command(it: &Provisioner) -> String {
    match &it.command {
        Some(command) => command.clone(),
        None if it.is_constant => "(Its command is shown with the values, unless it holds a secret.)".into(),
        None if it.references.is_empty() => "(Read the configuration for what it runs.)".into(),
        None => format!("(Its command is not in the plan. It is made from {}.)", it.references.join(", ")),
    }
}

/// The heading under which a review lists an instance's change.
pub fn heading(change: &PlannedChange) -> &str {
    if change.action.destroys() { DESTROYED } else { change.module.as_deref().unwrap_or("Root module") }
}
