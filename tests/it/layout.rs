//! The direction of imports, as docs/architecture.md gives it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde_json::Value;
use syn::visit::{self, Visit};

/// A module imports only from those before it.
const ORDER: &str = "domain tfstate api authz codec config telemetry outbound policy store authn engine embedded \
                     service http jobs server client transfer cli";

/// A path from the crate's root, without `crate`.
type Name = Vec<String>;

/// The paths into this crate that one file writes, in its `use` lines and elsewhere.
#[derive(Default)]
struct Source {
    text: String,
    module: Name,
    /// The file's module, or an inline one inside it.
    scope: Name,
    children: BTreeSet<String>,
    paths: BTreeSet<Name>,
    /// By the name that it has here, under which other files may import it in turn.
    imported: BTreeMap<String, Name>,
}

fn leaves(tree: &syn::UseTree, mut path: Name) -> Vec<Name> {
    let last = match tree {
        syn::UseTree::Group(group) => return group.items.iter().flat_map(|it| leaves(it, path.clone())).collect(),
        syn::UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return leaves(&step.tree, path);
        }
        syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => Some(ident),
        syn::UseTree::Glob(_) => None,
    };
    path.extend(last.filter(|ident| *ident != "self").map(ToString::to_string));
    vec![path]
}

impl Source {
    /// None for a path into another crate, or to a name that a `use` line has brought in.
    fn absolute(&self, written: &[String]) -> Option<Name> {
        let supers = written.iter().take_while(|step| *step == "super").count();
        match written[0].as_str() {
            "crate" => Some(written[1..].to_vec()),
            "self" => Some([&self.scope, &written[1..]].concat()),
            "super" => Some([&self.scope[..self.scope.len() - supers], &written[supers..]].concat()),
            child if self.children.contains(child) && written.len() > 1 => Some([&self.module, written].concat()),
            _ => None,
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.content.is_none() {
            self.children.insert(module.ident.to_string());
        }
        self.scope.push(module.ident.to_string());
        visit::visit_item_mod(self, module);
        self.scope.pop();
    }

    fn visit_item_use(&mut self, line: &syn::ItemUse) {
        for written in leaves(&line.tree, Vec::new()) {
            let Some(path) = self.absolute(&written) else { continue };
            if self.scope == self.module {
                self.imported.insert(written[written.len() - 1].clone(), path.clone());
            }
            self.paths.insert(path);
        }
    }

    /// `pub(in crate::service)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let written: Name = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.paths.extend(self.absolute(&written));
        visit::visit_path(self, path);
    }
}

fn read_folder(folder: &Path, module: &Name, all: &mut BTreeMap<Name, Source>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let module = if stem == "mod" { module.clone() } else { [&module[..], &[stem.to_owned()]].concat() };
        if path.is_dir() {
            read_folder(&path, &module, all);
        } else if module != ["lib"] && module != ["main"] {
            let text = fs::read_to_string(&path).unwrap();
            let file = syn::parse_file(&text).unwrap();
            let mut source = Source { text, module: module.clone(), scope: module.clone(), ..Source::default() };
            source.visit_file(&file);
            all.insert(module, source);
        }
    }
}

fn sources() -> BTreeMap<Name, Source> {
    let mut all = BTreeMap::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut all);
    assert!(all.len() > 200);
    all
}

/// The file that defines what `path` names.
fn home_of<'a>(path: &[String], all: &'a BTreeMap<Name, Source>) -> &'a Name {
    let (module, source) = (1..=path.len()).rev().find_map(|length| all.get_key_value(&path[..length])).unwrap();
    match path.get(module.len()).and_then(|item| source.imported.get(item)) {
        Some(original) if original != path => home_of(original, all),
        _ => module,
    }
}

#[test]
fn modules_import_in_one_direction() {
    let rank = |module: &str| ORDER.split_whitespace().position(|it| it == module).expect("add the module to ORDER");
    let mut wrong = Vec::new();
    for (module, source) in sources() {
        for path in &source.paths {
            let is_behind_service = ["store", "engine"].contains(&&*path[0]) && rank(&module[0]) > rank("service");
            if rank(&path[0]) > rank(&module[0]) || is_behind_service {
                wrong.push(format!("{} imports {}", module.join("::"), path.join("::")));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let all = sources();
    let homes = |source: &Source| source.paths.iter().map(|path| home_of(path, &all)).collect::<BTreeSet<_>>();
    let imports: BTreeMap<_, _> = all.iter().map(|(module, source)| (module, homes(source))).collect();
    assert!(imports.values().map(BTreeSet::len).sum::<usize>() > 1000);

    let leads_to = |start, goal| {
        let mut seen = BTreeSet::new();
        let mut pending = vec![start];
        while let Some(module) = pending.pop() {
            pending.extend(imports[module].iter().copied().filter(|home| seen.insert(*home)));
        }
        seen.contains(goal)
    };
    let mut in_circles = Vec::new();
    for (&module, homes) in &imports {
        let circling = homes.iter().filter(|home| **home != module && leads_to(**home, module));
        in_circles.extend(circling.map(|home| format!("{} -> {}", module.join("::"), home.join("::"))));
    }
    assert_eq!(in_circles, [""; 0]);
}

#[test]
fn the_rules_and_the_documents_do_no_io() {
    for (module, source) in sources().iter().filter(|(module, _)| ["domain", "tfstate"].contains(&&*module[0])) {
        for word in ["clap", "axum", "tokio", "reqwest", "sqlx::query", "fs::", "async fn"] {
            assert!(!source.text.contains(word), "{} uses {word}", module.join("::"));
        }
    }
}

/// Of two types with one name, the description would show only one, in the place of both.
#[test]
fn each_schema_of_the_api_is_one_type() {
    let document: Value = yaml_serde::from_str(include_str!("../../openapi.yaml")).unwrap();
    let schemas = document["components"]["schemas"].as_object().unwrap();
    let mut homes = BTreeMap::new();
    for (module, source) in sources() {
        // By words, since syn does not see the types inside a macro such as `word_enum!`.
        let words: Vec<_> = source.text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        for found in words.windows(3) {
            if let ["pub", "struct" | "enum", name] = found
                && schemas.contains_key(*name)
                && let Some(other) = homes.insert(name.to_string(), module.clone())
            {
                panic!("both {} and {} define {name}", other.join("::"), module.join("::"));
            }
        }
    }
    assert!(homes.len() > 100);
}
