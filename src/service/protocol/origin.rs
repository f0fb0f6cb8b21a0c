//! Searches the history for an earlier version that a pushed file was made from.

use std::{collections::BTreeSet, sync::Arc};

use tokio::time::Instant;

use crate::{
    domain::{error::Result, version::Head},
    engine::{Content, Editing, unless_damaged},
    tfstate::{
        Format,
        ancestry::{Descent, Evidence},
        steps::{Basis, Outdated, Step, purged_base},
    },
};

const MAX_CHANGES: i64 = 100;

/// Of several versions that fit, it names the oldest: a merge over too late a base would drop what the file never saw.
pub async fn search<A>(
    workspace: &mut Editing<'_, A>,
    head: &Head,
    file: &Arc<Content>,
    end: Instant,
) -> Result<Option<Outdated>> {
    if file.document()?.format != Format::V4 || head.resources.is_none() {
        return Ok(None);
    }
    let Some(current) = unless_damaged(workspace.load(head.stored).await)? else {
        return Ok(None);
    };
    let steps = workspace.latest_steps(MAX_CHANGES).await?;
    let readable = readable_base(workspace, head, file, &current, &steps, end).await?;
    if !steps.iter().any(|step| step.follows_purged) {
        return Ok(readable);
    }

    let file = file.clone();
    let compare = move || Ok(purged_base(file.document()?, current.document()?, &steps).unwrap_or(None));
    Ok(match (readable, workspace.inspect(compare).await?) {
        (Some(readable), Some(purged)) if purged.base < readable.base => {
            let missed: BTreeSet<_> = purged.missed.into_iter().chain(readable.missed).collect();
            Some(Outdated { missed: missed.into_iter().collect(), ..purged })
        }
        (readable, purged) => readable.or(purged),
    })
}

/// The first verdict does not end the search, since a change can bring back what an older file has, as a rollback does.
async fn readable_base<A>(
    workspace: &mut Editing<'_, A>,
    head: &Head,
    file: &Arc<Content>,
    current: &Arc<Content>,
    steps: &[Step],
    end: Instant,
) -> Result<Option<Outdated>> {
    let mut steps = steps.iter().peekable();
    let (mut found, mut has_verdict, mut shared) = (None::<Outdated>, false, BTreeSet::new());
    let ancestors = workspace.ancestors(&head.lineage, MAX_CHANGES).await?;
    let mut is_cut_short = ancestors.len() as i64 == MAX_CHANGES;
    for ancestor in ancestors {
        let base = ancestor.stored.version;
        while let Some(step) = steps.next_if(|step| step.version > base) {
            step.touched.iter().for_each(|(address, _)| _ = shared.remove(address));
        }
        // The file has something that is newer than this version too, so there is no need to load it.
        if has_verdict && !shared.is_empty() {
            continue;
        }
        let Some(earlier) = unless_damaged(workspace.load(ancestor.stored).await)? else { continue };
        let (file, current) = (file.clone(), current.clone());
        let gather = move || Ok(Evidence::gather(file.document()?, current.document()?, earlier.document()?).ok());
        // A file that is too intricate to open is stored like an encrypted one.
        let Some(evidence) = workspace.inspect(gather).await? else { break };

        let history = ancestor.circumstances;
        let descent = if has_verdict { evidence.conclude_if_plain(history) } else { evidence.conclude(history) };
        has_verdict |= descent != Descent::Unclear;
        // An older version is the better base if it explains an edit that the later one does not.
        if let Descent::FromEarlier(missed) = descent
            && found.as_ref().is_none_or(|later| missed.iter().any(|it| later.missed.binary_search(it).is_err()))
        {
            found = Some(Outdated { base, missed, basis: Basis::Compared });
        }
        shared = evidence.shared;
        if Instant::now() > end {
            is_cut_short = true;
            break;
        }
    }
    if let Some(found) = found.as_mut().filter(|_| is_cut_short && shared.is_empty()) {
        found.basis = Basis::CutShort;
    }
    Ok(found)
}
