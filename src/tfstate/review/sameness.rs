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

/// Unlike [`Json::same`], it tells a null member from an absent one, as a policy does.
fn are_identical(a: Json, b: Json, depth: usize) -> bool {
    if a == b {
        return true;
    }
    if !a.is_container() || !b.is_container() {
        return a.same(b);
    }
    if depth < MAX_DESCENT {
        if let (Some(a), Some(b)) = (a.fields(), b.fields()) {
            return a.keys().eq(b.keys())
                && a.iter().all(|(key, value)| are_identical_members(key, *value, b[key], depth));
        }
        if let (Some(a), Some(b)) = (a.items(), b.items()) {
            return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_identical(*a, b, depth + 1));
        }
    }
    a.tokens().eq(b.tokens())
}

fn are_identical_members(key: &str, a: Json, b: Json, depth: usize) -> bool {
    let as_set = |list: Json| Some(list.items()?.into_iter().map(on_one_line).collect::<BTreeSet<_>>());
    are_identical(a, b, depth + 1) || (UNORDERED.contains(&key) && as_set(a).is_some_and(|a| Some(a) == as_set(b)))
}

/// The names of the top-level members that differ.
pub fn differing_parts(reviewed: &[u8], derived: &[u8]) -> Result<Vec<String>> {
    let reviewed = top_level(reviewed)?;
    let derived = top_level(derived)?;
    let names: BTreeSet<_> = reviewed.keys().chain(derived.keys()).collect();
    let differs = |name: &&String| match (reviewed.get(*name), derived.get(*name)) {
        (Some(a), Some(b)) => !are_identical_members(name, *a, *b, 0),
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
    }
}
