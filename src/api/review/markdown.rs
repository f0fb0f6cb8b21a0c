//! A review as a comment on a pull request. It holds no value, and no policy's message.
//!
//! Other people's text stands only in fenced blocks, behind a sign of ours, where it can be neither markup nor a
//! mention, and cannot close the fence.

use super::{
    finding::{PlanFinding, finding_lines},
    plan::PlanReview,
    wording::{DESTROYED, DRIFT, OUTPUTS, PROVISIONERS, counts, standing, why},
};
use crate::{
    domain::text::excerpt,
    tfstate::review::planned::{PlannedAction, PlannedChange},
};

/// GitHub takes 65,536 characters. The rest is left for the headings, and for what a pipeline adds.
const MAX_LISTED_BYTES: usize = 56_000;
const MAX_LINE_CHARS: usize = 600;
/// Each later section keeps this much, however long the earlier ones are.
const LEAST_SECTION_BYTES: usize = 4000;

struct Section {
    title: &'static str,
    is_folded: bool,
    lines: Vec<String>,
}

/// The first sign is one that GitHub and GitLab colour in a diff.
fn change_line(change: &PlannedChange) -> String {
    let sign = match change.action {
        PlannedAction::Update => "!",
        PlannedAction::Delete | PlannedAction::Replace | PlannedAction::Create => change.symbol(),
        _ => "#",
    };
    let why = Some(why(change)).filter(|it| !it.is_empty()).map(|it| format!(" ({it})")).unwrap_or_default();
    format!("{sign} {}{why}", change.address)
}

fn sections(review: &PlanReview) -> Vec<Section> {
    let findings: Vec<_> = review.findings.iter().map(PlanFinding::without_message).collect();
    let findings = finding_lines(&findings).into_iter().map(|(severity, text)| format!("# {severity}: {text}"));
    let changes = |destroys| review.changes.iter().filter(move |it| it.action.destroys() == destroys).map(change_line);
    let commands = review.provisioners.iter().map(|it| format!("! {}: {}", it.address, it.kind));
    let all = [
        ("Findings", false, findings.collect()),
        (DESTROYED, false, changes(true).collect()),
        (PROVISIONERS, false, commands.collect()),
        ("Other changes", true, changes(false).collect()),
        (OUTPUTS, true, review.outputs.iter().map(change_line).collect()),
        (DRIFT, true, review.drift.iter().map(|it| format!("! {}", it.address)).collect::<Vec<_>>()),
    ];
    let filled = all.into_iter().filter(|(.., lines)| !lines.is_empty());
    filled.map(|(title, is_folded, lines)| Section { title, is_folded, lines }).collect()
}

impl Section {
    fn render(&self, max_bytes: usize) -> String {
        let mut listed = String::new();
        let mut left_out = self.lines.len();
        for line in self.lines.iter().map(|line| excerpt(line, MAX_LINE_CHARS)) {
            if listed.len() + line.len() >= max_bytes {
                break;
            }
            listed += &(line + "\n");
            left_out -= 1;
        }
        let more = if left_out > 0 { format!("\n{left_out} more are in the full review.\n") } else { String::new() };
        let block = format!("```diff\n{listed}```\n{more}");
        let title = format!("{} ({})", self.title, self.lines.len());
        if self.is_folded {
            format!("\n<details><summary>{title}</summary>\n\n{block}\n</details>\n")
        } else {
            format!("\n**{title}**\n\n{block}")
        }
    }
}

pub fn markdown(review: &PlanReview, server_url: &str) -> String {
    let plan = &review.plan;
    let facts = [
        Some(format!("Plan {} by {}", plan.id, plan.by())),
        plan.any_commit().map(|commit| format!("Commit {commit}")),
        Some(format!("Status: {}", standing(plan))),
    ];
    let facts: String = facts.iter().flatten().map(|line| excerpt(line, MAX_LINE_CHARS) + "\n").collect();
    // A workspace's name holds no backtick.
    let mut text = format!(
        "### Plan for `{}/{}`: {}\n\n{} [Open the review]({server_url}{})\n\n```text\n{facts}```\n",
        plan.project,
        plan.workspace,
        plan.status.words(),
        counts(&plan.summary),
        plan.page(),
    );
    let sections = sections(review);
    for (at, section) in sections.iter().enumerate() {
        let for_later = LEAST_SECTION_BYTES * (sections.len() - at - 1);
        text += &section.render(MAX_LISTED_BYTES.saturating_sub(text.len() + for_later));
    }
    text
}
