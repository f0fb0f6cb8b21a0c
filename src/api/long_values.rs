//! Shows the part of a long value that changed: by structure for JSON, by line for text, and otherwise by word.

use std::{
    collections::BTreeSet,
    hash::Hash,
    time::{Duration, Instant},
};

use serde_json::json;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use crate::tfstate::{
    attributes::member_path,
    changes::Action,
    json::{Json, MAX_DESCENT},
    shown::on_one_line,
};

/// Two values that are both this short are easier to read whole.
const SHORT_BYTES: usize = 80;
const MAX_SHOWN_CHARS: usize = 400;
const MAX_PARTS: usize = 200;
const CONTEXT_WORDS: usize = 8;
const CONTEXT_CHARS: usize = 40;
/// After this, what is left of a value counts as changed in one piece.
const MAX_SEARCH_TIME: Duration = Duration::from_millis(100);

/// How much of what changed is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Brief,
    /// For those who must answer for it.
    Whole,
}

impl Extent {
    /// If it is cut short, it says by how much.
    fn of(self, text: String) -> String {
        match text.char_indices().nth(MAX_SHOWN_CHARS).filter(|_| self == Self::Brief) {
            Some((end, _)) => format!("{}… ({} more characters)", &text[..end], text[end..].chars().count()),
            None => text,
        }
    }

    fn value(self, value: Json) -> String {
        self.of(on_one_line(value))
    }

    fn text(self, text: &str) -> String {
        self.of(json!(text).to_string())
    }
}

struct Parts {
    found: Vec<(Action, String)>,
    extent: Extent,
    deadline: Instant,
}

/// A line for each part of the value at `path` that changed. Null stands for absent.
pub fn changed_parts(path: &str, before: Json, after: Json, extent: Extent) -> Vec<(Action, String)> {
    let mut parts = Parts { found: Vec::new(), extent, deadline: Instant::now() + MAX_SEARCH_TIME };
    parts.of_value(path, before, after, 0);
    if parts.found.len() > MAX_PARTS && extent == Extent::Brief {
        let more = parts.found.split_off(MAX_PARTS).len();
        parts.found.push((Action::Update, format!("{path}: {more} more changed parts are not shown")));
    }
    parts.found
}

/// Each line repeats its path, so a very long one loses its middle.
pub fn shortened_path(path: &str) -> String {
    if path.len() <= MAX_SHOWN_CHARS {
        return path.to_owned();
    }
    let start = &path[..path.floor_char_boundary(MAX_SHOWN_CHARS / 2)];
    let end = &path[path.ceil_char_boundary(path.len() - MAX_SHOWN_CHARS / 2)..];
    format!("{start}…{end}")
}

/// The object or list that a text holds, as `jsonencode` writes one.
/// Two texts, less all but a little of what they share at either end.
fn without_shared_ends(before: &str, after: &str) -> [String; 2] {
    let [before, after] = [before, after].map(|text| text.chars().collect::<Vec<_>>());
    let start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [start, end] = [start, end].map(|shared| shared.saturating_sub(CONTEXT_CHARS));
    [before, after].map(|chars| chars[start..chars.len() - end].iter().collect())
}

impl Parts {
    fn edits<T: Hash + Ord>(&self, before: &[T], after: &[T]) -> Vec<DiffOp> {
        capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(self.deadline))
    }

    fn of_value(&mut self, path: &str, before: Json, after: Json, depth: usize) {
        let path = &shortened_path(path);
        let is_split = before.0.len().max(after.0.len()) > SHORT_BYTES && depth < MAX_DESCENT;
        if before.is_null() {
            self.found.push((Action::Create, format!("{path} = {}", self.extent.value(after))));
        } else if after.is_null() {
            self.found.push((Action::Delete, format!("{path} = {}", self.extent.value(before))));
        } else if is_split && let Some((before, after)) = before.string().zip(after.string()) {
            self.of_text(path, &before, &after, depth);
        } else if !((is_split || depth > 0) && self.of_members(path, before, after, depth)) {
            self.found.push((
                Action::Update,
                format!("{path} = {} -> {}", self.extent.value(before), self.extent.value(after)),
            ));
        }
    }

    /// False unless both are objects, or both lists, and a member differs.
    fn of_members(&mut self, path: &str, before: Json, after: Json, depth: usize) -> bool {
        let listed = self.found.len();
        if depth >= MAX_DESCENT {
            return false;
        }
        if let Some((before, after)) = before.fields().zip(after.fields()) {
            for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                match (before.get(key), after.get(key)) {
                    (Some(old), Some(new)) if old.same(*new) => {}
                    (Some(old), Some(new)) => self.of_value(&member_path(path, key), *old, *new, depth + 1),
                    (old, new) => self.of_lone_member(&member_path(path, key), old, new),
                }
            }
        } else if let Some((before, after)) = before.items().zip(after.items()) {
            self.of_items(path, &before, &after, depth);
        }
        self.found.len() > listed
    }

    /// In a document, such as a Helm chart's values, a null member may mean something else than none.
    fn of_lone_member(&mut self, path: &str, before: Option<&Json>, after: Option<&Json>) {
        self.found.extend(before.map(|value| (Action::Delete, format!("{path} = {}", self.extent.value(*value)))));
        self.found.extend(after.map(|value| (Action::Create, format!("{path} = {}", self.extent.value(*value)))));
    }

    /// Items are matched first, so that one inserted statement does not read as a change to all that follow it.
    fn of_items(&mut self, path: &str, before: &[Json], after: &[Json], depth: usize) {
        let [old, new] = [before, after].map(|items| items.iter().copied().map(on_one_line).collect::<Vec<_>>());
        for (tag, old, new) in self.edits(&old, &new).iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                continue;
            }
            let paired = old.len().min(new.len());
            for (old, new) in old.clone().zip(new.clone()).filter(|(old, new)| !before[*old].same(after[*new])) {
                self.of_value(&format!("{path}[{new}]"), before[old], after[new], depth + 1);
            }
            old.skip(paired).for_each(|at| self.of_lone_member(&format!("{path}[{at}]"), before.get(at), None));
            new.skip(paired).for_each(|at| self.of_lone_member(&format!("{path}[{at}]"), None, after.get(at)));
        }
    }

    fn of_text(&mut self, path: &str, before: &str, after: &str, depth: usize) {
        if let Some((old, new)) = Json::embedded_in(before).zip(Json::embedded_in(after)) {
            if on_one_line(old) == on_one_line(new) {
                return self.found.push((Action::Update, format!("{path}: the same JSON, laid out differently")));
            }
            if self.of_members(&format!("jsondecode({path})"), old, new, depth + 1) {
                return;
            }
        }
        if before.contains('\n') || after.contains('\n') {
            self.of_lines(path, before, after);
        } else {
            self.of_words(path, before, after);
        }
    }

    fn of_lines(&mut self, path: &str, before: &str, after: &str) {
        // Not `lines`, which would hide a change of line endings.
        let [before, after] = [before, after].map(|text| text.split('\n').collect::<Vec<_>>());
        let place = |at: usize| format!("{path}, line {}", at + 1);
        for (tag, old, new) in self.edits(&before, &after).iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                continue;
            }
            let paired = old.len().min(new.len());
            for (old, new) in old.clone().zip(new.clone()).filter(|(old, new)| before[*old] != after[*new]) {
                self.of_words(&place(new), before[old], after[new]);
            }
            for (action, lines, range) in [(Action::Delete, &before, old), (Action::Create, &after, new)] {
                self.found.extend(
                    range.skip(paired).map(|at| (action, format!("{} = {}", place(at), self.extent.text(lines[at])))),
                );
            }
        }
    }

    fn of_words(&mut self, path: &str, before: &str, after: &str) {
        if before.len().max(after.len()) <= MAX_SHOWN_CHARS / 2 {
            return self.found.push((
                Action::Update,
                format!("{path} = {} -> {}", self.extent.text(before), self.extent.text(after)),
            ));
        }
        let [old, new] =
            [before, after].map(|it| it.split_inclusive(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>());
        for group in group_diff_ops(self.edits(&old, &new), CONTEXT_WORDS) {
            let first = group[0];
            let last = group[group.len() - 1];
            let old = old[first.old_range().start..last.old_range().end].concat();
            let new = new[first.new_range().start..last.new_range().end].concat();
            let [old, new] = without_shared_ends(&old, &new).map(|part| self.extent.text(&part));
            self.found.push((Action::Update, format!("{path}, in part = {old} -> {new}")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(before: impl serde::Serialize, after: impl serde::Serialize) -> Vec<String> {
        let (before, after) = (json!(before).to_string(), json!(after).to_string());
        let found = changed_parts("v", Json(&before), Json(&after), Extent::Brief);
        found.into_iter().map(|(action, text)| format!("{} {text}", action.symbol())).collect()
    }

    #[test]
    fn json_is_compared_by_structure() {
        let allow = |n: usize| json!({ "Effect": "Allow", "Action": format!("s3:Get{n}") });
        let policy = |first: usize, effect: &str| {
            json!((first..20).map(allow).chain([json!({ "Effect": effect, "Action": "*" })]).collect::<Vec<_>>())
        };
        let expected = [
            r#"+ jsondecode(v)[0] = {"Action":"s3:Get0","Effect":"Allow"}"#,
            r#"~ jsondecode(v)[20].Effect = "Deny" -> "Allow""#,
        ];
        assert_eq!(parts(policy(1, "Deny").to_string(), policy(0, "Allow").to_string()), expected);
        let laid_out = parts(policy(0, "Deny").to_string(), format!("{:#}", policy(0, "Deny")));
        assert_eq!(laid_out, ["~ v: the same JSON, laid out differently"]);
    }

    #[test]
    fn text_is_compared_by_line() {
        let script: String = (1..=100).map(|n| format!("echo {n}\n")).collect();
        let edited = script.replace("echo 70\n", "echo 70\r\n").replace("echo 90\n", "") + "reboot\n";
        let expected = [
            r#"~ v, line 70 = "echo 70" -> "echo 70\r""#,
            r#"- v, line 90 = "echo 90""#,
            r#"+ v, line 100 = "reboot""#,
        ];
        assert_eq!(parts(&script, edited), expected);
    }

    #[test]
    fn each_change_in_one_long_line_is_shown() {
        let list: String = (0..900).map(|n| format!("host{n},")).collect();
        let found = parts(&list, list.replace("host300,", "evil,").replace("host800,", "worse,"));
        assert!(
            matches!(&found[..], [a, b] if a.contains("evil") && b.contains("worse") && a.len() < 250),
            "{found:?}"
        );

        let blob = |middle: &str| format!("{0}{middle}{0}", "é".repeat(5000));
        let context = "é".repeat(CONTEXT_CHARS);
        assert_eq!(
            parts(blob("A"), blob("B")),
            [format!(r#"~ v, in part = "{context}A{context}" -> "{context}B{context}""#)]
        );
    }

    #[test]
    fn what_is_left_out_is_counted() {
        assert!(parts((), "x".repeat(1000))[0].ends_with("… (602 more characters)"));
        let found = parts("a\n".repeat(300), "b\n".repeat(300));
        assert_eq!(found[MAX_PARTS..], ["~ v: 100 more changed parts are not shown"]);
    }
}
