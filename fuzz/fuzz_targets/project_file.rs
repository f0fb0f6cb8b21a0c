//! An accepted project file can be checked, and what is exported from it reads back as the same definition.
#![no_main]

use serde_json::json;
use statehouse_fuzz::api::{
    definition::Definition,
    project_file::{PolicyEntry, ProjectFile, as_toml},
    review::rules::NewPolicy,
};

/// With its claims as the server keeps them. It reads neither files nor variables.
fn definition(file: ProjectFile) -> Option<Definition> {
    let ProjectFile { settings, mut retention, mut grants, protections, policies, .. } = file;
    retention.iter_mut().try_for_each(|retention| retention.check()).ok()?;
    for grant in &mut grants {
        grant.claims = grant.claims.clone().checked().ok()?;
    }
    let policy = |it: PolicyEntry| NewPolicy {
        name: it.name,
        rego: it.rego.unwrap_or_default(),
        modules: it.modules,
        workspaces: it.workspaces,
    };
    let policies = policies.into_iter().map(policy).collect();
    Some(Definition { settings, retention, grants, protections, policies, webhooks: Vec::new() })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(file) = toml::from_str::<ProjectFile>(text) else { return };
    let (Ok(project), Some(read)) = (file.project.parse(), definition(file)) else { return };
    let expected = json!(read);
    let exported = toml::from_str(&as_toml(&project, read)).expect("an export can be read");
    assert_eq!(json!(definition(exported).expect("an export is valid")), expected);
});
