//! What must hold of a plan file, and of its workspace, before the file is stored or applied.

use std::io::{Cursor, Read};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use crate::{
    api::workspace::WorkspaceInfo,
    cli::protocol::exec::{
        runner::Runner,
        saved_backend::{HttpSettings, SavedBackend},
    },
    client::workspace_path,
    domain::{backend::state_address, text::printable},
    tfstate::{Document, review::is_readable_plan_file},
};

/// None if it has never been used. The client would wait out its whole lock timeout on a freeze, so that fails here.
pub async fn unfrozen_workspace(runner: &Runner<'_>, is_plan: bool) -> Result<Option<WorkspaceInfo>> {
    let workspace = runner.session.client.find::<WorkspaceInfo>(&workspace_path(runner.target)).await?;
    match workspace.as_ref().and_then(|it| it.freeze.as_ref()).filter(|freeze| !(is_plan && freeze.allow_plans)) {
        Some(freeze) => bail!("{}", printable(&freeze.refusal().detail)),
        None => Ok(workspace),
    }
}

fn check_http(runner: &Runner, http: &HttpSettings) -> Result<()> {
    let target = runner.target;
    let is_ours = |address: &str| {
        let address = address.split('?').next().unwrap_or_default().trim_end_matches('/');
        let state = address.strip_suffix("/lock").unwrap_or(address);
        let state = percent_encoding::percent_decode_str(state).decode_utf8_lossy();
        runner.session.urls.iter().any(|url| state == format!("{url}/state/{target}"))
    };
    ensure!(
        [&http.address, &http.lock_address, &http.unlock_address].into_iter().flatten().all(|it| is_ours(it)),
        "it has an address other than {}",
        state_address(runner.session.client.url(), target),
    );
    ensure!(http.username.is_none() && http.password.is_none(), "it has a user name or a password of its own");
    Ok(())
}

/// A plan carries its backend's settings, which beat the environment. With any but ours, its apply would pass the gate
/// by, or send the applier's credential elsewhere. Those of an encrypted plan are out of sight, so the folder's count.
pub fn check_backend(runner: &Runner, path: &str, file: &[u8]) -> Result<()> {
    let saved = if is_readable_plan_file(file) {
        SavedBackend::of_plan(path.into())
    } else {
        SavedBackend::of_folder(runner.chdir)
    };
    let checked = match saved.map(|it| (it.http, it.native)) {
        Some((Some(http), _)) => check_http(runner, &http),
        Some((_, Some(native))) => match native.other_than(runner.target, &runner.session.hosts) {
            Some(other) => Err(anyhow!("it names {}", printable(&other))),
            None if native.token.is_some() => Err(anyhow!("it has a token of its own")),
            None => Ok(()),
        },
        _ => Err(anyhow!("it is no http, cloud or remote backend")),
    };
    checked.with_context(|| {
        format!(
            "the plan's backend does not lead to {} under this run's credential. Use an empty `backend \"http\" {{}}`, \
             or a cloud or remote block without a token, remove .terraform, and make a new plan. What is wrong",
            runner.target
        )
    })
}

/// The lineage and the serial of the state that it was made from. None for an encrypted plan.
pub fn base_state(file: &[u8]) -> Option<(String, i64)> {
    let mut state = Vec::new();
    zip::ZipArchive::new(Cursor::new(file)).ok()?.by_name("tfstate").ok()?.read_to_end(&mut state).ok()?;
    Document::parse_stored(state.into()).ok().map(|it| (it.lineage, it.serial))
}
