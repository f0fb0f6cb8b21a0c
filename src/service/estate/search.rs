//! Finding instances. A search that confirms a value covers only where the caller is a reader, and is audited. It opens
//! the states that the index names, so that it never confirms a masked value.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::Instant;

use super::{badges, coverage, looking::look_into};
use crate::{
    api::{
        changes::Whereabouts,
        estate::{Found, Inventory, Search},
        page::{Page, Paging},
    },
    authz::{Administer, Browse, Permit, Principal, Read, Visibility},
    domain::{
        error::{Code, Error, Pointing, Result},
        event::Event,
        names::Target,
        text::some_of,
    },
    service::{App, naming::Known},
    store::SearchPosition,
    tfstate::{
        conditions::{Condition, Verdict, Verdicts},
        index::{IndexChange, spellings_of_id},
    },
};

const MAX_CONDITIONS: usize = 20;
/// How many of the index's instances are read at a time.
const CANDIDATES: i64 = 5000;
/// A page of a search by attribute ends after this, however few it has found.
const PAGE_TIME: Duration = Duration::from_secs(10);

pub async fn search(app: &App, principal: &Principal, search: &Search, paging: &Paging) -> Result<Page<Found>> {
    search.check()?;
    let opens_states = search.id.is_some() || !search.conditions.is_empty();
    let readable = principal.visibility::<Read>()?;
    let browsable = principal.visibility::<Browse>()?;
    let mut page = if opens_states {
        confirming_search(app, principal, &readable, search, paging).await?
    } else {
        let mut position = SearchPosition::of(paging)?;
        let found = app.store.search(&browsable, search, &[], &position, paging.rows()?).await?;
        found.iter().take(paging.size()).for_each(|it| position.pass(it));
        paging.page(found, |_| position.to_string())
    };

    badges::mark_shared(app, principal, &mut page.items).await?;
    let place = search.place();
    if page.items.is_empty() {
        page.notes.extend(coverage::of_place(app, principal, &place).await?);
    }
    let unsearchable = app.store.unsearchable(if opens_states { &readable } else { &browsable }, &place).await?;
    page.notes.push(format!("States that could not be looked into: {unsearchable}. {}", coverage::OF_INDEX));
    Ok(page)
}

/// What a search came across besides its matches.
#[derive(Default)]
struct Gaps {
    masked_instances: usize,
    masked_in: BTreeSet<Target>,
    /// Where the ID was met. A note can tell of that, even if no instance is listed.
    with_id: BTreeSet<Target>,
    unopened: BTreeSet<String>,
    /// The conditions whose attribute some instance has, by their place. None until an instance is looked at.
    known_attributes: Option<BTreeSet<usize>>,
}

impl Gaps {
    /// Whether the instance matches.
    fn weigh(&mut self, workspace: &Target, verdicts: &Verdicts) -> bool {
        // Anything said of this instance would tell that its masked ID was guessed.
        if !verdicts.has_id {
            return false;
        }
        let present = verdicts.conditions.iter().zip(0..).filter(|(verdict, _)| **verdict != Verdict::Absent);
        self.known_attributes.get_or_insert_default().extend(present.map(|(_, at)| at));
        let worst = verdicts.conditions.iter().min();
        if worst == Some(&Verdict::Masked) {
            self.masked_instances += 1;
            self.masked_in.insert(workspace.clone());
        }
        worst.is_none_or(|verdict| *verdict == Verdict::Matches)
    }

    fn notes(&self, conditions: &[Condition], is_whole: bool) -> Vec<String> {
        let mut notes = Vec::new();
        if self.masked_instances > 0 {
            notes.push(format!(
                "Instances whose value is masked, and so was not compared: {}, in {}.",
                self.masked_instances,
                some_of(self.masked_in.iter().map(Target::to_string))
            ));
        }
        if !self.unopened.is_empty() {
            notes.push(format!(
                "States that could not be opened: {} ({}).",
                self.unopened.len(),
                some_of(&self.unopened)
            ));
        }
        if let Some(known) = self.known_attributes.as_ref().filter(|_| is_whole) {
            let unknown = conditions.iter().zip(0..).filter(|(_, at)| !known.contains(at));
            notes.extend(
                unknown.map(|(it, _)| format!("No instance that was looked at has the attribute {}.", it.path)),
            );
        }
        notes
    }
}

async fn confirming_search(
    app: &App,
    principal: &Principal,
    visibility: &Visibility,
    search: &Search,
    paging: &Paging,
) -> Result<Page<Found>> {
    if search.conditions.len() > MAX_CONDITIONS {
        return Err(Error::invalid(format!("A search takes {MAX_CONDITIONS} conditions at most."))).at("where");
    }
    let conditions = search.conditions.iter().map(|it| it.parse()).collect::<Result<Vec<Condition>>>().at("where")?;
    let spellings = search.id.as_deref().map(spellings_of_id).unwrap_or_default();
    let ids: Vec<_> = spellings.iter().map(|id| app.engine.hash_key.fingerprint(&[id])).collect();
    paging.rows()?;
    let end = Instant::now() + PAGE_TIME;

    let mut position = SearchPosition::of(paging)?;
    let mut found = Vec::new();
    let mut gaps = Gaps::default();
    // Where the next page starts, if there is one. It is never at an instance whose masked ID was guessed.
    let mut after_last_found = position.to_string();
    let rest = 'pages: loop {
        let candidates = app.store.search(visibility, search, &ids, &position, CANDIDATES).await?;
        for group in candidates.chunk_by(|a, b| (&a.project, &a.workspace) == (&b.project, &b.workspace)) {
            if ids.is_empty() && Instant::now() > end {
                break 'pages Some(position.to_string());
            }
            let permit = principal.permit(&Target::new(&group[0].project, &group[0].workspace)?)?;
            let wanted = group.iter().map(|it| (it.address.clone(), it.deposed.clone())).collect();
            let verdicts = match look_into(app, &permit, wanted, search.id.clone(), conditions.clone()).await {
                Err(error) if matches!(error.code, Code::OpaqueState | Code::Damaged) => {
                    gaps.unopened.insert(permit.target().to_string());
                    Vec::new()
                }
                outcome => outcome?,
            };
            for (at, candidate) in group.iter().enumerate() {
                position.pass(candidate);
                let Some(Some(verdicts)) = verdicts.get(at) else { continue };
                gaps.with_id.extend((search.id.is_some() && verdicts.has_id).then(|| permit.target().clone()));
                if gaps.weigh(permit.target(), verdicts) {
                    if found.len() == paging.size() {
                        break 'pages Some(after_last_found);
                    }
                    found.push(candidate.clone());
                    after_last_found = position.to_string();
                }
            }
        }
        if candidates.len() < CANDIDATES as usize {
            break None;
        }
    };

    if !visibility.is_empty() {
        let noted = gaps.masked_in.iter().chain(&gaps.with_id).map(|it| (it.project.as_str(), it.workspace.as_str()));
        let places = found.iter().map(|it| (&*it.project, &*it.workspace)).chain(noted).collect();
        app.store.audit_each(&principal.actor, places, Event::EstateSearch {}).await?;
    }
    let mut notes = gaps.notes(&conditions, paging.cursor.is_none() && rest.is_none());
    notes.extend(coverage::of_role(principal)?);
    notes.extend(search.id.as_ref().map(|_| coverage::OF_SEARCH_BY_ID.to_owned()));
    Ok(Page { items: found, next_cursor: rest.map(Paging::cursor), notes })
}

pub async fn inventory(app: &App, principal: &Principal, project: Option<&str>) -> Result<Inventory> {
    let place = Whereabouts::of(project);
    let visibility = principal.visibility::<Browse>()?;
    let mut inventory = app.store.inventory(&visibility, &place).await?;
    inventory.unsearchable = app.store.unsearchable(&visibility, &place).await?;
    inventory.notes.extend(coverage::of_place(app, principal, &place).await?);
    Ok(inventory)
}

/// Builds a workspace's part of the index anew, and returns how many instances it holds.
pub async fn reindex(app: &App, permit: &Permit<Administer>) -> Result<usize> {
    let mut room = app.engine.reservation(permit.actor());
    let mut workspace = app.engine.edit(permit, &mut room).await.known()?;
    let Some(content) = workspace.load_head().await? else { return Ok(0) };
    let fingerprint = app.engine.fingerprinter();
    let whole = workspace.inspect(move || Ok(IndexChange::whole(content.document()?, &fingerprint))).await?;
    let instances = whole.added.len();
    workspace.replace_index(whole).await?;
    let version = workspace.status.head_version();
    workspace.commit(Event::WorkspaceReindex { version, instances }).await?;
    Ok(instances)
}
