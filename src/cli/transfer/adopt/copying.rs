//! Brings the states that the server lacks, and makes sure that the new block finds those and no others.

use anyhow::{Result, bail, ensure};
use reqwest::Method;

use super::{report::Adopted, survey::Survey};
use crate::{
    api::workspace::{NewWorkspace, TagChange, WorkspaceFilter, WorkspaceInfo},
    client::{Client, workspace_path},
    domain::{names::Target, tags::Tags, text::printable},
    transfer::{
        adoption::destination::{Destination, Transfer},
        import::Import,
        layout::SET_ASIDE,
        report::Outcome,
        source::Pulled,
    },
};

const IF_ADOPTED: &str =
    "If someone has adopted this stack, take their backend block, remove .terraform/, and run `init`.";

pub async fn check_places(client: &Client, survey: &Survey, destination: &Destination, allow_copy: bool) -> Result<()> {
    let aside = survey.stack.folder.join(SET_ASIDE);
    ensure!(survey.local_states().is_empty() || !aside.exists(), "{} is in the way; move it", aside.display());
    let project = &destination.moves[0].target.project;
    let filter = WorkspaceFilter { project: Some(project.to_string()), ..WorkspaceFilter::default() };
    let all = client.list::<WorkspaceInfo>("/workspaces", &filter, None).await?.items;
    let is_ours = |it: &&WorkspaceInfo| destination.moves.iter().any(|own| *own.target.workspace == it.name);
    let (ours, others): (Vec<_>, Vec<_>) = all.iter().partition(is_ours);
    if let Some(tag) = &destination.tag
        && let Some(other) = others.iter().find(|it| it.tags.contains_key(tag))
    {
        bail!("{project}/{} has the tag {tag} too, so the new block would take it for one of its own", other.name);
    }
    if let Some(prefix) = &destination.prefix
        && let Some(other) = others.iter().find(|it| it.name.starts_with(prefix))
    {
        bail!(
            "{project}/{} is below {prefix} too, so a remote block would take it for one of this stack's CLI workspaces. \
             Pass --type cloud, which selects by a tag, or choose another name",
            other.name
        );
    }
    for Transfer { from, target, .. } in &destination.moves {
        let has_state = ours.iter().any(|it| it.name == *target.workspace && it.version.is_some());
        let Some(state) = survey.state_of(from) else {
            ensure!(!has_state, "{target} holds a state, and this stack has none for it; nothing was changed");
            continue;
        };
        let twin = others.iter().find(|it| it.lineage.as_ref() == Some(&state.lineage));
        if let Some(twin) = twin.filter(|_| !has_state && !allow_copy) {
            bail!(
                "{project}/{} already holds the lineage of the CLI workspace {from}, and {target} would be a second \
                 copy. Adopt it under that name, or rename that workspace. If they are two stacks, pass --allow-copy",
                twin.name
            );
        }
    }
    Ok(())
}

pub async fn copy(
    client: &Client,
    survey: &Survey,
    destination: &Destination,
    dry_run: bool,
    adopted: &mut Adopted,
) -> Result<()> {
    let source = Pulled { stack: &survey.stack, encrypts: survey.is_encrypted };
    let import = Import::new(&source, client, dry_run, false);
    for (Transfer { from, target, .. }, shown) in destination.moves.iter().zip(&mut adopted.workspaces) {
        shown.outcome = match survey.state_of(from) {
            None => Outcome::Skipped,
            Some(_) => {
                let report = import.report_on(Pulled::state_of(from), target.clone()).await;
                let detail = printable(report.detail.unwrap_or_default().trim_end_matches('.')) + ".";
                match report.outcome {
                    Outcome::Imported | Outcome::Unchanged => report.outcome,
                    Outcome::Ahead => bail!("{target}: {detail} {IF_ADOPTED} The folder was not changed"),
                    _ => bail!("{target}: {detail} The folder was not changed"),
                }
            }
        };
        if !dry_run {
            make_findable(client, destination, target).await?;
        }
    }
    Ok(())
}

/// A block with workspaces lists only those that exist, and have its tag.
async fn make_findable(client: &Client, destination: &Destination, target: &Target) -> Result<()> {
    let path = workspace_path(target);
    let known = client.find::<WorkspaceInfo>(&path).await?;
    if known.is_none_or(|it| it.version.is_none() && !it.declared) {
        client.call::<WorkspaceInfo>(Method::PUT, &path, &NewWorkspace::default()).await?;
    }
    if let Some(tag) = &destination.tag {
        let change = TagChange { add: Tags::of([(tag.clone(), String::new())])?, ..TagChange::default() };
        client.call::<WorkspaceInfo>(Method::PATCH, &format!("{path}/tags"), &change).await?;
    }
    Ok(())
}
