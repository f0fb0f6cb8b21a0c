//! Whether the JSON that is derived from a plan file is the JSON that was reviewed.
//!
//! Policies may read any part of a plan, so all of it is compared, and not only its changes.

use std::collections::BTreeSet;

use super::document::top_level;
use crate::{
    domain::{error::Result, text::excerpt},
    tfstate::{
        json::{Json, MAX_DESCENT},
        shown::on_one_line,
    },
};

/// Clients list these in an order that differs from run to run.
const UNORDERED: [&str; 3] = ["relevant_attributes", "replace_paths", "depends_on"];

/// Below these keys stand a user's own values, in which order matters whatever their names are.
const VALUES: [&str; 6] = ["before", "after", "values", "value", "default", "expressions"];

#[derive(Clone, Copy, Default)]
struct Level {
    depth: usize,
    is_in_value: bool,
}

/// Unlike [`Json::same`], it tells a null member from an absent one, as a policy does.
fn are_identical(a: Json, b: Json, level: Level) -> bool {
    if a == b {
        return true;
    }
    if !a.is_container() || !b.is_container() {
        return a.same(b);
    }
    if level.depth < MAX_DESCENT {
        let level = Level { depth: level.depth + 1, ..level };
        if let (Some(a), Some(b)) = (a.fields(), b.fields()) {
            return a.keys().eq(b.keys())
                && a.iter().all(|(key, value)| are_identical_members(key, *value, b[key], level));
        }
        if let (Some(a), Some(b)) = (a.items(), b.items()) {
            return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_identical(*a, b, level));
        }
    }
    a.tokens().eq(b.tokens())
}

fn sorted(list: Json) -> Option<Vec<String>> {
    let mut items: Vec<_> = list.items()?.into_iter().map(on_one_line).collect();
    items.sort_unstable();
    Some(items)
}

fn are_identical_members(key: &str, a: Json, b: Json, level: Level) -> bool {
    if !level.is_in_value
        && UNORDERED.contains(&key)
        && let (Some(a), Some(b)) = (sorted(a), sorted(b))
    {
        return a == b;
    }
    // A prior state's resources stand below a `values` too.
    let is_value = VALUES.contains(&key) && (key != "values" || level.depth > 1);
    are_identical(a, b, Level { is_in_value: level.is_in_value || is_value, ..level })
}

/// The names of the top-level members that differ.
pub fn differing_parts(reviewed: &[u8], derived: &[u8]) -> Result<Vec<String>> {
    let reviewed = top_level(reviewed)?;
    let derived = top_level(derived)?;
    let names: BTreeSet<_> = reviewed.keys().chain(derived.keys()).collect();
    let differs = |name: &&String| match (reviewed.get(*name), derived.get(*name)) {
        (Some(a), Some(b)) => !are_identical_members(name, *a, *b, Level::default()),
        _ => true,
    };
    Ok(names.into_iter().filter(differs).take(20).map(|name| excerpt(name, 40)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spelling_may_differ() {
        let plan = |changes: &str, relevant: &str| {
            format!(r#"{{"format_version":"1.2","resource_changes":{changes},"relevant_attributes":{relevant}}}"#)
        };
        let reviewed = plan(r#"[{"a":"\u003c","b":null,"n":1},2]"#, "[1,2]");
        for (changes, relevant, expected) in [
            (r#"[ {"n":1.0, "b":null, "a":"<"}, 2 ]"#, "[2,1]", ""),
            (r#"[{"a":"<","n":1},2]"#, "[1,2]", "resource_changes"),
            (r#"[2,{"a":"<","b":null,"n":1}]"#, "[1,3]", "relevant_attributes resource_changes"),
        ] {
            let found = differing_parts(reviewed.as_bytes(), plan(changes, relevant).as_bytes()).unwrap();
            assert_eq!(found.join(" "), expected, "{changes}");
        }
        let [one, other] =
            ["[1,2]", "[2,1]"].map(|list| plan(&format!(r#"[{{"after":{{"depends_on":{list}}}}}]"#), "[]"));
        assert_eq!(differing_parts(one.as_bytes(), other.as_bytes()).unwrap(), ["resource_changes"]);
    }
}
