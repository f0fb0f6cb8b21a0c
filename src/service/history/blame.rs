//! The versions that touched an address, also at the addresses and in the workspaces that it was moved from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use crate::{
    api::{
        page::{Page, Paging},
        version::Blame,
    },
    authz::{Browse, Permit, Principal},
    domain::{
        error::{Error, Result},
        names::Target,
        text::{excerpt, some_of},
        version::Surgery,
    },
    service::{App, naming::Known},
    tfstate::{
        address::{as_clients_spell, rest_after},
        changes::Action,
        surgery::moving::Relocation,
    },
};

/// How often one page may look at another address.
const MAX_HOPS: usize = 20;
const VERSIONS_IN_A_HOP: u32 = 100;

/// Where an address was until a move.
struct Hop {
    workspace: Target,
    address: String,
    /// The parts of `address` that moved.
    parts: BTreeSet<String>,
    /// The source's version of the move.
    before: i64,
}

struct Trail<'a> {
    app: &'a App,
    principal: &'a Principal,
    home: &'a Target,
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
    let deletions = workspace.deletions().await?;
    if !deletions.is_empty() {
        let versions = some_of(deletions.iter().map(i64::to_string));
        page.notes.push(format!("The whole state was deleted after these versions, which is not listed: {versions}."));
    }
    drop(workspace);

    let address = as_clients_spell(address);
    let visited = HashSet::from([(permit.target().to_string(), address.clone())]);
    let mut trail = Trail { app, principal, home: permit.target(), visited, notes: BTreeSet::new() };
    for it in &mut page.items {
        let hops = trail.origins(permit, it, &address).await?;
        it.earlier = trail.follow(hops).await?;
    }
    page.notes.extend(trail.notes);
    Ok(page)
}

/// Where the objects at or inside `address` came from. A resource or a module that moved as a whole is one hop.
fn hops_to(address: &str, renames: &[Relocation], workspace: &Target, before: i64) -> Vec<Hop> {
    let mut former = BTreeMap::<String, BTreeSet<String>>::new();
    for Relocation { from, to } in renames {
        let (whole, part) = match (rest_after(address, to), rest_after(to, address)) {
            (Some(rest), _) => (format!("{from}{rest}"), format!("{from}{rest}")),
            (_, Some(rest)) => (from.strip_suffix(rest).unwrap_or(from).to_owned(), from.clone()),
            _ => continue,
        };
        former.entry(whole).or_default().insert(part);
    }
    former.into_iter().map(|(address, parts)| Hop { workspace: workspace.clone(), address, parts, before }).collect()
}

impl Hop {
    fn covers(&self, address: &str) -> bool {
        let ends = address.match_indices(['.', '[']).map(|(at, _)| at).chain([address.len()]);
        ends.into_iter().any(|end| self.parts.contains(&address[..end]))
    }
}

impl Trail<'_> {
    /// Names the other end of each move that the version made. Returns where the history goes on.
    async fn origins(&mut self, permit: &Permit<Browse>, it: &mut Blame, address: &str) -> Result<Vec<Hop>> {
        let mut hops = self.name_other_side(permit, it, address).await?;
        if it.changes.iter().any(|change| change.action == Action::Move) {
            let mut moves = self.app.store.view(permit).await?.moves_within(it.version).await?;
            let sources: HashMap<_, _> = moves.iter().map(|it| (&it.to, &it.from)).collect();
            let targets: HashMap<_, _> = moves.iter().map(|it| (&it.from, &it.to)).collect();
            for change in it.changes.iter_mut().filter(|change| change.action == Action::Move) {
                change.moved_from = sources.get(&change.address).map(|it| it.to_string());
                change.moved_to = targets.get(&change.address).map(|it| it.to_string());
            }
            // What moved within the address is listed already.
            moves.retain(|it| rest_after(&it.from, address).is_none());
            hops.extend(hops_to(address, &moves, permit.target(), it.version));
        }
        Ok(hops)
    }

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
        Ok(hops_to(address, &other.renames, &other.workspace, other.version))
    }

    /// Newest first.
    async fn follow(&mut self, hops: Vec<Hop>) -> Result<Vec<Blame>> {
        let mut earlier = Vec::new();
        let mut hops = VecDeque::from(hops);
        while let Some(hop) = hops.pop_front() {
            let Hop { workspace, address, before, .. } = &hop;
            if self.visited.len() > MAX_HOPS {
                self.notes
                    .insert("Not all of its history from before its moves is listed. Name a narrower address.".into());
                break;
            }
            if !self.visited.insert((workspace.to_string(), address.clone())) {
                continue;
            }
            let permit = self.principal.permit(workspace)?;
            let paging = Paging::first(VERSIONS_IN_A_HOP);
            let page = self.app.store.view(&permit).await?.blame(address, *before, &paging).await?;
            if page.next_cursor.is_some() || page.items.iter().any(|it| it.omitted > 0) {
                self.notes.insert(format!("{workspace} has more of its history, under {}.", excerpt(address, 200)));
            }
            for mut it in page.items {
                it.changes.retain(|change| hop.covers(&change.address));
                if !it.changes.is_empty() {
                    hops.extend(self.origins(&permit, &mut it, address).await?);
                    earlier.push(Blame { workspace: (workspace != self.home).then(|| workspace.to_string()), ..it });
                }
            }
        }
        earlier.sort_by_key(|it| std::cmp::Reverse(it.created_at));
        Ok(earlier)
    }
}
