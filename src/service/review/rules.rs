//! Adding and removing protections and policies.

use uuid::Uuid;

use super::{judging::run_policy, standing::check_all_servers_review};
use crate::{
    api::review::rules::{
        APPROVALS, AddedPolicy, AddedProtection, MAX_DESTROY, NewPolicy, NewProtection, Policy, Protection, Rules,
        keep_covers,
    },
    authz::{Administer, ProjectPermit},
    domain::{
        error::{Code, Error, Pointing, Result},
        glob::{pattern_warning, workspace_pattern},
        names::ProjectName,
        text::{check_line, check_range, printable},
    },
    policy::Source,
    service::App,
    tfstate::address::as_clients_spell,
};

const MAX_KEEP: usize = 100;
/// With more instances than this, a `keep` is not checked for mistakes.
const ADDRESSES_SEARCHED: usize = 20_000;

type Admin = ProjectPermit<Administer>;

pub async fn all(app: &App, permit: &Admin) -> Result<Rules> {
    app.store.rules(permit).await
}

fn checked_keep(given: &[String]) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for pattern in given.iter().map(|pattern| pattern.trim()) {
        check_line(Code::InvalidRequest, "An address in keep", pattern, 300)?;
        // A key may hold anything. Outside of one, a comma or a space joins two addresses, and would match neither.
        if pattern.is_empty() || pattern.split('"').step_by(2).any(|part| part.contains([',', ' '])) {
            return Err(Error::invalid(
                "Give each address in keep by itself, like module.db.*, with no comma or space.",
            ));
        }
        patterns.push(as_clients_spell(pattern));
    }
    patterns.sort_unstable();
    patterns.dedup();
    if patterns.len() > MAX_KEEP {
        return Err(Error::invalid(format!("keep may have {MAX_KEEP} addresses at most. A * stands for any text.")));
    }
    Ok(patterns)
}

/// A mistyped glob would cover nothing, and no one would notice.
fn matches_none(glob: &str) -> String {
    format!("No workspace matches {glob} yet.")
}

async fn protection_warnings(app: &App, permit: &Admin, added: &Protection) -> Result<Vec<String>> {
    let mut warnings = Vec::from_iter(pattern_warning(permit.project(), Some(&added.workspaces)));
    let most = if added.keep.is_empty() { 0 } else { ADDRESSES_SEARCHED };
    let (workspaces, addresses) = app.store.covered_by(permit, &added.workspaces, most as i64).await?;
    if workspaces == 0 {
        warnings.push(matches_none(&added.workspaces));
    } else if addresses.len() < most {
        let keep = added.keep.clone();
        let is_unused = move |pattern: &String| !addresses.iter().any(|address| keep_covers(pattern, address));
        let search = move || Ok(keep.into_iter().filter(is_unused).collect::<Vec<_>>());
        let unused = app.engine.reservation(permit.actor()).inspect(search).await?;
        warnings.extend(
            unused.iter().map(|pattern| format!("No instance in those workspaces is known to match {pattern} yet.")),
        );
    }
    for other in app.store.rules(permit).await?.protections {
        if other.workspaces == added.workspaces && other.id != added.id {
            warnings.push(format!("Protection {} covers the same workspaces, and still holds too.", other.id));
        }
    }
    Ok(warnings)
}

/// It leaves the protection as it would be stored.
pub async fn check_protection(app: &App, new: &mut NewProtection) -> Result<()> {
    new.workspaces = workspace_pattern(&new.workspaces).at("workspaces")?;
    new.keep = checked_keep(&new.keep).at("keep")?;
    check_range("approvals", Some(new.approvals), APPROVALS)?;
    check_range("max_destroy", new.max_destroy, MAX_DESTROY)?;
    check_all_servers_review(app).await
}

pub async fn add_protection(app: &App, permit: &Admin, mut new: NewProtection) -> Result<AddedProtection> {
    check_protection(app, &mut new).await?;
    let mut edit = app.store.edit_project(permit).await?;
    let (protection, existed) = edit.insert_protection(&new).await?;
    edit.commit().await?;
    Ok(AddedProtection { existed, warnings: protection_warnings(app, permit, &protection).await?, protection })
}

pub async fn remove_protection(app: &App, permit: &Admin, id: Uuid) -> Result<Protection> {
    let mut edit = app.store.edit_project(permit).await?;
    let change = edit.delete_protection(id).await;
    edit.finish(change).await
}

pub(super) async fn check_compiles(app: &App, project: &ProjectName, source: &Source) -> Result<()> {
    source.modules.keys().try_for_each(|name| check_line(Code::InvalidRequest, "A module's name", name, 255))?;
    let answer = run_policy(app, project, source.clone(), b"").await?;
    answer.map(drop).map_err(|why| Error::invalid(format!("The policy cannot be used. {}", printable(&why))))
}

/// It leaves the policy as it would be stored.
pub async fn check_policy(app: &App, project: &ProjectName, new: &mut NewPolicy) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if new.name.len() > 63
        || !new.name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !new.name.chars().all(is_plain)
    {
        return Err(Error::invalid(
            "name must be 1 to 63 letters, digits, '.', '_' and '-', and start with a letter or digit.",
        ))
        .at("name");
    }
    new.workspaces = new.workspaces.as_deref().map(workspace_pattern).transpose().at("workspaces")?;
    check_compiles(app, project, &Source { rego: new.rego.clone(), modules: new.modules.clone() }).await.at("rego")
}

pub async fn add_policy(app: &App, permit: &Admin, mut new: NewPolicy) -> Result<AddedPolicy> {
    check_policy(app, permit.project(), &mut new).await?;
    let mut edit = app.store.edit_project(permit).await?;
    let (policy, earlier) = edit.put_policy(&new).await?;
    edit.commit().await?;

    let mut warnings = Vec::from_iter(pattern_warning(permit.project(), new.workspaces.as_deref()));
    if let Some(glob) = &new.workspaces
        && app.store.covered_by(permit, glob, 0).await?.0 == 0
    {
        warnings.push(matches_none(glob));
    }
    let scope = |it: &Policy| it.workspaces.clone().unwrap_or("all workspaces".into());
    if let Some(earlier) = earlier.as_ref().filter(|it| it.workspaces != policy.workspaces) {
        warnings.push(format!("It covered {}, and now covers {}.", scope(earlier), scope(&policy)));
    }
    if app.store.rules(permit).await?.protections.is_empty() {
        warnings
            .push("The project has no protection, so this judges stored plans, and stops no ordinary apply.".into());
    }
    Ok(AddedPolicy { replaced: earlier.is_some(), warnings, policy })
}

/// `seen` is the ID that it had when the caller looked.
pub async fn remove_policy(app: &App, permit: &Admin, name: &str, seen: Option<Uuid>) -> Result<Policy> {
    let mut edit = app.store.edit_project(permit).await?;
    let change = edit.delete_policy(name, seen).await;
    edit.finish(change).await
}
