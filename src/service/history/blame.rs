//! The versions that touched an address, also in the workspaces that it was moved from.

use std::collections::{BTreeSet, HashSet, VecDeque};

use crate::{
    api::{
        page::{Page, Paging},
        version::Blame,
    },
    authz::{Browse, Permit, Principal},
    domain::{
        error::{Error, Result},
        names::Target,
        text::excerpt,
        version::Surgery,
    },
    service::{App, naming::Known},
    tfstate::{
        address::{as_clients_spell, rest_after},
        surgery::moving::Relocation,
    },
};

/// How often one page may look into another workspace.
const MAX_HOPS: usize = 20;
const VERSIONS_IN_A_HOP: u32 = 100;

/// Where an address was until a move.
struct Hop {
    workspace: Target,
    address: String,
    /// The source's version of the move.
    before: i64,
}

struct Trail<'a> {
    app: &'a App,
    principal: &'a Principal,
    /// An object may have been moved away and back.
    visited: HashSet<(String, String)>,
    notes: BTreeSet<String>,
}

pub async fn blame(
    app: &App,
    principal: &Principal,
    permit: &Permit<Browse>,
    address: &str,
    paging: &Paging,
) -> Result<Page<Blame>> {
    if address.is_empty() {
        return Err(Error::invalid("address is empty. Name a resource, an instance, a module or output.NAME."));
    }
    let mut workspace = app.store.view(permit).await.known()?;
    let mut page = workspace.blame(address, i64::MAX, paging).await?;
    for it in page.items.iter().filter(|it| it.omitted > 0) {
        let Blame { version, omitted, .. } = it;
        page.notes
            .push(format!("Version {version} has {omitted} more changes than are listed. Name a narrower address."));
    }
    match workspace.unrecorded_versions().await? {
        0 => {}
        count => page.notes.push(format!(
            "The number of versions whose changes are unknown, because they or the one before are too costly to look into, \
             encrypted or in format 3: {count}."
        )),
    }
    drop(workspace);

    let address = as_clients_spell(address);
    let visited = HashSet::from([(permit.target().to_string(), address.clone())]);
    let mut trail = Trail { app, principal, visited, notes: BTreeSet::new() };
    for it in &mut page.items {
        let hops = trail.name_other_side(permit, it, &address).await?;
        it.earlier = trail.follow(hops).await?;
    }
    page.notes.extend(trail.notes);
    Ok(page)
}

/// The addresses in the source that became `address`, or a part of it.
fn former_addresses(address: &str, renames: &[Relocation]) -> BTreeSet<String> {
    let former = |it: &Relocation| match rest_after(address, &it.to) {
        Some(rest) => Some(format!("{}{rest}", it.from)),
        None => rest_after(&it.to, address).map(|_| it.from.clone()),
    };
    renames.iter().filter_map(former).collect()
}

impl Trail<'_> {
    /// If the version is a move, and the caller may see its other side. Returns where the history goes on.
    async fn name_other_side(&mut self, permit: &Permit<Browse>, it: &mut Blame, address: &str) -> Result<Vec<Hop>> {
        if !matches!(it.surgery, Some(Surgery::MoveIn | Surgery::MoveOut)) {
            return Ok(Vec::new());
        }
        let other = self.app.store.view(permit).await?.counterpart(it.version).await?;
        let other = other.filter(|other| self.principal.permit::<Browse>(&other.workspace).is_ok());
        it.other_workspace = other.as_ref().map(|other| other.workspace.to_string());
        if it.surgery == Some(Surgery::MoveOut) {
            return Ok(Vec::new());
        }
        let Some(other) = other else {
            let note = "Its history before a move is in a workspace that you may not see, or that is purged.";
            self.notes.insert(note.into());
            return Ok(Vec::new());
        };
        let hop = |address| Hop { workspace: other.workspace.clone(), address, before: other.version };
        Ok(former_addresses(address, &other.renames).into_iter().map(hop).collect())
    }

    /// Newest first.
    async fn follow(&mut self, hops: Vec<Hop>) -> Result<Vec<Blame>> {
        let mut earlier = Vec::new();
        let mut hops = VecDeque::from(hops);
        while let Some(Hop { workspace, address, before }) = hops.pop_front() {
            if self.visited.len() > MAX_HOPS {
                self.notes
                    .insert("Not all of its history in other workspaces is listed. Name a narrower address.".into());
                break;
            }
            if !self.visited.insert((workspace.to_string(), address.clone())) {
                continue;
            }
            let permit = self.principal.permit(&workspace)?;
            let paging = Paging::first(VERSIONS_IN_A_HOP);
            let page = self.app.store.view(&permit).await?.blame(&address, before, &paging).await?;
            if page.next_cursor.is_some() || page.items.iter().any(|it| it.omitted > 0) {
                self.notes.insert(format!("{workspace} has more of its history, under {}.", excerpt(&address, 200)));
            }
            for mut it in page.items {
                hops.extend(self.name_other_side(&permit, &mut it, &address).await?);
                earlier.push(Blame { workspace: Some(workspace.to_string()), ..it });
            }
        }
        earlier.sort_by_key(|it| std::cmp::Reverse(it.created_at));
        Ok(earlier)
    }
}
