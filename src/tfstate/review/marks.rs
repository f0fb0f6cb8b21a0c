//! The paths that a plan names beside its values. A path ends where a value is sensitive, since keys may be too.

use super::document::{Sides, json};
use crate::tfstate::{
    address::rest_after,
    attributes::member_path,
    json::{Fields, Json, MAX_DESCENT},
    secrets::Secrets,
};

/// Of each kind, in one change.
const MAX_PATHS: usize = 50;
/// Marks are parsed again at each step of each path. This many times the plan is all that is parsed.
const WORK_FOR_EACH_BYTE: usize = 16;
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

    /// What opening its marks takes.
    fn marks_size(&self) -> usize {
        self.marks.iter().flatten().map(|marks| marks.0.len()).sum()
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
}

#[derive(Default)]
pub struct Paths {
    pub found: Vec<String>,
    /// There are more.
    pub is_cut: bool,
}

/// Finds the paths of all of a plan's changes, within one allowance of work.
pub struct PathFinder<'a> {
    secrets: &'a Secrets,
    work_left: usize,
}

fn holds_unknown(marks: &Json) -> bool {
    marks.scalars().any(|scalar| scalar.0 == "true")
}

impl<'a> PathFinder<'a> {
    pub fn new(secrets: &'a Secrets, plan_size: usize) -> Self {
        Self { secrets, work_left: WORK_FOR_EACH_BYTE * plan_size.max(1 << 18) }
    }

    /// False once `paths` must end.
    fn spend(&mut self, work: usize, paths: &mut Paths) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        paths.is_cut |= self.work_left == 0 || paths.found.len() == MAX_PATHS;
        !paths.is_cut
    }

    /// A path is kept, so all paths together may be only twice as large as the plan.
    fn add(&mut self, place: Place, paths: &mut Paths) {
        if self.spend(WORK_FOR_EACH_BYTE / 2 * place.path.len(), paths) {
            paths.found.push(place.path);
        }
    }

    fn collect_unknown(&mut self, place: Place, unknown: Json, paths: &mut Paths) {
        if !unknown.is_container() || place.is_end() {
            return self.add(place, paths);
        }
        if !self.spend(unknown.0.len() + place.marks_size(), paths) {
            return;
        }
        let marked = place.marked_fields();
        for (key, value) in unknown.fields().unwrap_or_default() {
            if !paths.is_cut && holds_unknown(&value) {
                self.collect_unknown(place.field(&key, &marked, self.secrets), value, paths);
            }
        }
        for (at, value) in unknown.items().unwrap_or_default().into_iter().enumerate() {
            if holds_unknown(&value) && self.spend(place.marks_size(), paths) {
                self.collect_unknown(place.item(at), value, paths);
            }
        }
    }

    /// Where the new value is known only after the apply.
    pub fn unknown(&mut self, root: &str, sides: &Sides) -> Paths {
        let mut paths = Paths::default();
        if let Some(unknown) = json(sides.after_unknown).filter(holds_unknown) {
            self.collect_unknown(Place::root(root, sides), unknown, &mut paths);
        }
        paths
    }

    /// The attributes that force a replacement.
    pub fn forcing(&mut self, sides: &Sides) -> Paths {
        let mut paths = Paths::default();
        for steps in json(sides.replace_paths).and_then(Json::items).unwrap_or_default() {
            let mut place = Place::root("", sides);
            for step in steps.items().unwrap_or_default() {
                place = match (step.string(), step.0.parse()) {
                    _ if place.is_end() || !self.spend(place.marks_size(), &mut paths) => break,
                    (Some(key), _) => place.field(&key, &place.marked_fields(), self.secrets),
                    (None, Ok(at)) => place.item(at),
                    // A member of a set is named by its value.
                    (None, Err(_)) => break,
                };
            }
            self.add(place, &mut paths);
        }
        paths.found.sort_unstable();
        paths.found.dedup();
        paths
    }
}

pub fn is_within(path: &str, outer: &str) -> bool {
    outer.is_empty() || rest_after(path, outer).is_some()
}
