//! A plan's review, for a terminal.

use crate::{
    api::review::{
        finding::{PlanFinding, finding_lines},
        plan::{PlanDecision, PlanReview, StoredPlan},
        wording::{ChangeText, DRIFT, OUTPUTS, PROVISIONERS, command, counts, heading, standing},
    },
    cli::output::facts,
    domain::{
        review::PlanStatus,
        text::{moment, printable, shell_word},
    },
    tfstate::review::planned::PlannedChange,
};

/// After the client has printed the whole plan.
const DESTROYS_IN_BRIEF: usize = 50;

fn decision(it: &PlanDecision) -> String {
    let void = if it.counts { "" } else { " (no longer counts)" };
    let comment = it.comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
    format!("{} at {}{void}{comment}", it.by(), moment(it.at))
}

/// `PROJECT/WORKSPACE ID`, as the commands take it.
fn named(plan: &StoredPlan) -> String {
    format!("{} {}", shell_word(&format!("{}/{}", plan.project, plan.workspace)), plan.id)
}

fn list(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: String = lines.map(|line| format!("\n  {}", printable(&line))).collect();
    (!lines.is_empty()).then(|| format!("{title}:{lines}"))
}

pub fn findings(findings: &[PlanFinding]) -> Option<String> {
    list("Findings", finding_lines(findings).into_iter().map(|(severity, text)| format!("{severity}: {text}")))
}

/// Its status, why, and the command that comes next.
pub fn status(plan: &StoredPlan) -> String {
    let said = printable(&format!("Plan {} is {}. {}", plan.id, plan.status.words(), standing(plan)));
    let next = match plan.status {
        PlanStatus::Pending => Some(format!("An approver can run: statehouse plan approve {}", named(plan))),
        PlanStatus::Approved => {
            Some(format!("To apply it: statehouse plan apply {} -- tofu (or terraform)", named(plan)))
        }
        _ => None,
    };
    let departures = plan.run.iter().filter(|run| run.ended_at.is_some()).flat_map(|run| {
        [
            ("Not planned", &run.unplanned, run.unplanned_count),
            ("Not in the state when it ended", &run.missing, run.missing_count),
        ]
    });
    let departures = departures.filter_map(|(title, listed, count)| {
        list(
            title,
            listed.iter().cloned().chain((count > listed.len()).then(|| format!("and {} more", count - listed.len()))),
        )
    });
    [said].into_iter().chain(next).chain(departures).collect::<Vec<_>>().join("\n")
}

fn head(plan: &StoredPlan, server_url: &str) -> String {
    let mut rows = vec![
        ("workspace", format!("{}/{}", plan.project, plan.workspace)),
        ("changes", counts(&plan.summary)),
        ("author", format!("{} at {}", plan.by(), moment(plan.created_at))),
        ("base version", plan.base_version.to_string()),
    ];
    rows.extend(plan.commit.clone().map(|commit| ("commit", format!("{commit}, by the author's word"))));
    if let Some(ci) = &plan.ci {
        rows.extend(ci.commit.clone().map(|commit| ("CI commit", commit)));
        rows.extend(ci.run.clone().map(|run| ("CI run", run)));
    }
    rows.extend(plan.approvals.iter().map(|it| ("approved by", decision(it))));
    rows.extend(plan.rejection.iter().map(|it| ("rejected by", decision(it))));
    rows.push(("review", format!("{server_url}{}", plan.page())));
    facts(rows)
}

fn section(title: &str, changes: &[PlannedChange], max_lines: usize) -> Option<String> {
    let block = |change| {
        let ChangeText { symbol, address, why, lines, .. } = ChangeText::of(change, max_lines);
        let why = if why.is_empty() { why } else { format!(" ({why})") };
        let lines: String =
            lines.iter().map(|line| format!("\n      {} {}", line.action.symbol(), line.text)).collect();
        format!("\n{symbol:>3} {address}{why}{lines}")
    };
    (!changes.is_empty()).then(|| format!("{}:{}", printable(title), changes.iter().map(block).collect::<String>()))
}

/// Unless `is_whole`, it lists only the first destroys of all the changes.
pub fn review(it: &PlanReview, server_url: &str, is_whole: bool) -> String {
    let mut parts = vec![Some(head(&it.plan, server_url)), findings(&it.findings)];
    let destroys = it.changes.iter().take_while(|change| change.action.destroys()).count();
    let listed = if is_whole { it.changes.len() } else { destroys.min(DESTROYS_IN_BRIEF) };
    let max_lines = if is_whole { usize::MAX } else { 0 };
    let groups = it.changes[..listed].chunk_by(|a, b| heading(a) == heading(b));
    parts.extend(groups.map(|group| section(heading(&group[0]), group, max_lines)));
    parts.push(
        (listed < destroys).then(|| format!("`statehouse plan show` lists {} more of those.", destroys - listed)),
    );
    if is_whole {
        parts.extend([section(OUTPUTS, &it.outputs, max_lines), section(DRIFT, &it.drift, max_lines)]);
    }
    let commands = it.provisioners.iter().map(|it| format!("{}: {}: {}", it.address, it.kind, command(it)));
    parts.push(list(PROVISIONERS, commands));
    parts.extend(it.notes.iter().map(|note| Some(printable(note))));
    parts.push(Some(status(&it.plan)));
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
