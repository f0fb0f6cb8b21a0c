//! Which workspaces read which: each connected group by itself, or all that one workspace reads and feeds.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use askama::Template;
use axum::extract::State;

use super::{
    frame::{Frame, PageResult},
    graph::Graph,
    pager::Pager,
    show::Text,
};
use crate::{
    api::{
        estate::{Dependency, DependencyFilter},
        page::{MAX_LIMIT, Page, Paging},
    },
    domain::{
        cloud::with_slashes,
        error::{Pointing, Result},
        names::Target,
    },
    http::shared::Shared,
    service::{App, estate},
};

/// More than this in one picture cannot be followed by eye.
const EDGES_DRAWN: usize = 30;
const EDGES_LOADED: usize = 20_000;
const GROUPS_ON_A_PAGE: u32 = 10;
const HUBS_NAMED: usize = 8;

struct Group<'a> {
    edges: Vec<&'a Dependency>,
    workspaces: usize,
    graph: Option<Graph<'a>>,
    /// Those with the most edges.
    hubs: Vec<&'a str>,
}

impl<'a> Group<'a> {
    /// Around a centre, the nearest edges are drawn. Without one, a group that is too large has no picture.
    fn new(edges: Vec<&'a Dependency>, centre: Option<&'a str>) -> Self {
        let mut degrees = BTreeMap::<&str, usize>::new();
        edges
            .iter()
            .flat_map(|it| [&it.consumer, &it.producer])
            .for_each(|name| *degrees.entry(name).or_default() += 1);
        let mut hubs: Vec<_> = degrees.keys().copied().collect();
        hubs.sort_by_key(|name| std::cmp::Reverse(degrees[name]));
        hubs.truncate(HUBS_NAMED);
        let is_drawn = centre.is_some() || edges.len() <= EDGES_DRAWN;
        let graph = is_drawn.then(|| Graph::new(&edges[..edges.len().min(EDGES_DRAWN)], centre));
        Self { workspaces: degrees.len(), graph, hubs, edges }
    }
}

/// For each workspace, its edges by their place in the list, each with its other end.
type Neighbours<'a> = BTreeMap<&'a str, Vec<(usize, &'a str)>>;

fn neighbours<'a>(ends: impl Iterator<Item = (usize, (&'a str, &'a str))>) -> Neighbours<'a> {
    let mut all = Neighbours::new();
    ends.for_each(|(at, (from, to))| all.entry(from).or_default().push((at, to)));
    all
}

/// The edges that are reached from `start`, each after its distance.
fn reach<'a>(start: &'a str, neighbours: &Neighbours<'a>, seen: &mut BTreeSet<&'a str>) -> Vec<(usize, usize)> {
    let mut reached = Vec::new();
    let mut queue = VecDeque::from_iter(seen.insert(start).then_some((0, start)));
    while let Some((distance, name)) = queue.pop_front() {
        for (at, other) in neighbours.get(name).into_iter().flatten() {
            reached.push((distance, *at));
            queue.extend(seen.insert(other).then_some((distance + 1, *other)));
        }
    }
    reached
}

fn upstream(edges: &[Dependency]) -> impl Iterator<Item = (usize, (&str, &str))> {
    edges.iter().map(|it| (&*it.consumer, &*it.producer)).enumerate()
}

fn downstream(edges: &[Dependency]) -> impl Iterator<Item = (usize, (&str, &str))> {
    upstream(edges).map(|(at, (consumer, producer))| (at, (producer, consumer)))
}

/// Nearest first, and each once.
fn in_order(edges: &[Dependency], mut reached: Vec<(usize, usize)>) -> Vec<&Dependency> {
    reached.sort_by_key(|(distance, _)| *distance);
    let mut listed = BTreeSet::new();
    reached.into_iter().filter(|(_, at)| listed.insert(*at)).map(|(_, at)| &edges[at]).collect()
}

/// The largest first.
fn connected_groups(edges: &[Dependency]) -> Vec<Vec<&Dependency>> {
    let both_ways = neighbours(upstream(edges).chain(downstream(edges)));
    let mut seen = BTreeSet::new();
    let groups = both_ways.keys().map(|name| in_order(edges, reach(name, &both_ways, &mut seen)));
    let mut groups: Vec<_> = groups.filter(|group| !group.is_empty()).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

/// All that `centre` reads and all that reads it, also through others.
fn around<'a>(edges: &'a [Dependency], centre: &'a str) -> Vec<&'a Dependency> {
    let sides = [neighbours(upstream(edges)), neighbours(downstream(edges))];
    in_order(edges, sides.iter().flat_map(|side| reach(centre, side, &mut BTreeSet::new())).collect())
}

async fn load(app: &App, frame: &Frame, filter: &DependencyFilter) -> Result<Page<Dependency>> {
    let mut all = estate::dependencies(app, &frame.principal, filter, &Paging::first(MAX_LIMIT)).await?;
    while all.next_cursor.is_some() && all.items.len() < EDGES_LOADED {
        let paging = Paging { cursor: all.next_cursor, ..Paging::first(MAX_LIMIT) };
        let page = estate::dependencies(app, &frame.principal, filter, &paging).await?;
        all.items.extend(page.items);
        all.next_cursor = page.next_cursor;
    }
    all.notes
        .extend(all.next_cursor.as_ref().map(|_| format!("These are the first {EDGES_LOADED} edges. Name a project.")));
    Ok(all)
}

#[derive(Template)]
#[template(path = "dependencies.html")]
struct Dependencies<'a> {
    frame: &'a Frame,
    centre: Option<&'a str>,
    groups: Vec<Group<'a>>,
    pager: Pager,
}

pub async fn page(State(app): State<Shared>, frame: Frame) -> PageResult {
    let centre =
        frame.fields.optional("around").map(|name| with_slashes(name).parse::<Target>()).transpose().at("around")?;
    let centre = centre.map(|target| target.to_string());
    let project = frame.fields.optional("project").filter(|_| centre.is_none()).map(str::to_owned);
    let Page { items: edges, mut notes, .. } =
        load(&app, &frame, &DependencyFilter { project, ..Default::default() }).await?;
    let groups = match &centre {
        Some(centre) => Vec::from_iter(Some(around(&edges, centre)).filter(|edges| !edges.is_empty())),
        None => connected_groups(&edges),
    };
    notes.extend(estate::coverage::of_workspace_filter(&app, &frame.principal, centre.as_deref()).await?);
    let page = Page { notes, ..frame.paging(GROUPS_ON_A_PAGE).slice(groups)? };
    let pager = frame.pager(&page);
    let centre = centre.as_deref();
    let groups = page.items.into_iter().map(|edges| Group::new(edges, centre)).collect();
    frame.page("Dependencies", Dependencies { frame: &frame, centre, groups, pager })
}
