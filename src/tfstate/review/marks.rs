//! The paths that a plan names beside its values. A path ends where a value is sensitive, since keys may be too.

use super::document::{Sides, json};
use crate::tfstate::{
    attributes::member_path,
    json::{Fields, Json, MAX_DESCENT},
    secrets::Secrets,
};

pub const MAX_PATHS: usize = 50;
const MAX_PATH_BYTES: usize = 1000;

/// A place in an instance's attributes, with the marks of both sides at that place.
struct Place<'a> {
    path: String,
    marks: [Option<Json<'a>>; 2],
    depth: usize,
}

impl<'a> Place<'a> {
    fn root(name: &str, sides: &Sides<'a>) -> Self {
        Self { path: name.to_owned(), marks: [json(sides.before_sensitive), json(sides.after_sensitive)], depth: 0 }
    }

    fn is_end(&self) -> bool {
        let is_sensitive = self.marks.iter().flatten().any(|mark| mark.0 == "true");
        is_sensitive || self.depth == MAX_DESCENT || self.path.len() > MAX_PATH_BYTES
    }

    fn marked_fields(&self) -> [Fields<'a>; 2] {
        self.marks.map(|marks| marks.and_then(Json::fields).unwrap_or_default())
    }

    fn field(&self, key: &str, marked: &[Fields<'a>; 2], secrets: &Secrets) -> Self {
        let is_hidden = !self.path.is_empty() && (key.len() > MAX_PATH_BYTES || secrets.taints(key));
        let path = if is_hidden { format!("{}[(sensitive)]", self.path) } else { member_path(&self.path, key) };
        Self { path, marks: marked.each_ref().map(|it| it.get(key).copied()), depth: self.depth + 1 }
    }

    fn item(&self, at: usize) -> Self {
        let marks = self.marks.map(|marks| marks?.items()?.get(at).copied());
        Self { path: format!("{}[{at}]", self.path), marks, depth: self.depth + 1 }
    }

    fn collect_unknown(self, unknown: Json, secrets: &Secrets, found: &mut Vec<String>) {
        let holds_unknown = |value: &Json| value.scalars().any(|scalar| scalar.0 == "true");
        if !unknown.is_container() || self.is_end() {
            return found.extend(holds_unknown(&unknown).then_some(self.path));
        }
        let marked = self.marked_fields();
        let fields = unknown.fields().unwrap_or_default().into_iter().filter(|(_, value)| holds_unknown(value));
        let fields = fields.map(|(key, value)| (self.field(&key, &marked, secrets), value));
        let items = unknown.items().unwrap_or_default().into_iter().enumerate().filter(|(_, it)| holds_unknown(it));
        for (place, value) in fields.chain(items.map(|(at, value)| (self.item(at), value))) {
            if found.len() > MAX_PATHS {
                return;
            }
            place.collect_unknown(value, secrets, found);
        }
    }
}

/// Where the new value is known only after the apply. It gives one more than [`MAX_PATHS`] at most.
pub fn unknown_paths(root: &str, sides: &Sides, secrets: &Secrets) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(unknown) = json(sides.after_unknown) {
        Place::root(root, sides).collect_unknown(unknown, secrets, &mut found);
    }
    found
}

/// The attributes that force a replacement.
pub fn forcing_paths(sides: &Sides, secrets: &Secrets) -> Vec<String> {
    let follow = |steps: Json| {
        let mut place = Place::root("", sides);
        for step in steps.items().unwrap_or_default() {
            place = match (step.string(), step.0.parse()) {
                _ if place.is_end() => break,
                (Some(key), _) => place.field(&key, &place.marked_fields(), secrets),
                (None, Ok(at)) => place.item(at),
                // A member of a set is named by its value.
                (None, Err(_)) => break,
            };
        }
        place.path
    };
    let listed = json(sides.replace_paths).and_then(Json::items).unwrap_or_default();
    let mut paths: Vec<_> = listed.into_iter().take(MAX_PATHS).map(follow).collect();
    paths.sort_unstable();
    paths.dedup();
    paths
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}
