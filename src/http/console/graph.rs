//! Lays out dependencies in columns, each workspace to the right of all that it reads.

use std::collections::BTreeMap;

use askama::Template;

use super::show::Text;
use crate::api::estate::Dependency;

const BOX_WIDTH: usize = 216;
const BOX_HEIGHT: usize = 44;
const COLUMN: usize = BOX_WIDTH + 72;
const ROW: usize = BOX_HEIGHT + 20;
const MARGIN: usize = 16;
const LABEL_CHARS: usize = 24;

#[derive(Template)]
#[template(path = "parts/graph.html")]
pub struct Graph<'a> {
    width: usize,
    height: usize,
    nodes: Vec<Node<'a>>,
    /// Each path, and whether its producer is gone.
    edges: Vec<(String, bool)>,
}

struct Node<'a> {
    name: &'a str,
    project: String,
    label: String,
    x: usize,
    y: usize,
    is_gone: bool,
    is_centre: bool,
}

/// A name's end tells more than its start.
fn shortened(name: &str) -> String {
    match name.chars().count().checked_sub(LABEL_CHARS + 1) {
        Some(excess) => format!("…{}", name.chars().skip(excess + 2).collect::<String>()),
        None => name.to_owned(),
    }
}

/// A workspace that is met again on its own path is in a cycle, and that edge then points back.
fn column_of<'a>(
    name: &'a str,
    edges: &[&'a Dependency],
    columns: &mut BTreeMap<&'a str, Option<usize>>,
) -> Option<usize> {
    if let Some(known) = columns.get(name) {
        return *known;
    }
    columns.insert(name, None);
    let producers = edges.iter().filter(|edge| edge.consumer == name);
    let column =
        producers.filter_map(|edge| column_of(&edge.producer, edges, columns)).max().map_or(0, |last| last + 1);
    columns.insert(name, Some(column));
    Some(column)
}

impl<'a> Graph<'a> {
    pub fn new(dependencies: &[&'a Dependency], centre: Option<&str>) -> Self {
        let mut columns = BTreeMap::new();
        dependencies.iter().for_each(|edge| _ = column_of(&edge.consumer, dependencies, &mut columns));
        let mut places: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for column in 0..columns.len() {
            // Level with its producers, so that few edges cross.
            let wanted_row = |name: &str| {
                let producers = dependencies.iter().filter(|edge| edge.consumer == name);
                let rows: Vec<_> =
                    producers.filter_map(|edge| places.get(&*edge.producer)).map(|(_, row)| *row).collect();
                rows.iter().sum::<usize>() / rows.len().max(1)
            };
            let mut members: Vec<_> = columns
                .iter()
                .filter(|(_, at)| **at == Some(column))
                .map(|(name, _)| (wanted_row(name), *name))
                .collect();
            members.sort_unstable();
            let mut free = 0;
            for (wanted, name) in members {
                places.insert(name, (column, wanted.max(free)));
                free = wanted.max(free) + 1;
            }
        }
        let corner = |name: &str| (MARGIN + places[name].0 * COLUMN, MARGIN + places[name].1 * ROW);
        let node = |name: &&'a str| {
            let ((x, y), (project, workspace)) = (corner(name), name.split_once('/').unwrap_or_default());
            let is_gone = dependencies.iter().any(|edge| edge.broken && edge.producer == *name);
            Node {
                name,
                project: shortened(project),
                label: shortened(workspace),
                x,
                y,
                is_gone,
                is_centre: centre == Some(*name),
            }
        };
        let edge = |it: &&Dependency| {
            let ((from_x, from_y), (to_x, to_y)) = (corner(&it.producer), corner(&it.consumer));
            let [from_x, from_y, to_x, to_y] =
                [from_x + BOX_WIDTH, from_y + BOX_HEIGHT / 2, to_x, to_y + BOX_HEIGHT / 2].map(|it| it as isize);
            let bend = |(x, y): (isize, isize), (to_x, to_y): (isize, isize)| {
                format!("C{} {y} {} {to_y} {to_x} {to_y}", x + 30, to_x - 30)
            };
            let start = (from_x, from_y);
            let end = (to_x, to_y);
            let gap = (COLUMN - BOX_WIDTH) as isize;
            // An edge that skips a column, or points back, runs between two rows so that no box hides it.
            let lane = from_y + ROW as isize / 2;
            let path = match to_x - from_x {
                length if length == gap => bend(start, end),
                length if length > gap => {
                    format!("{}H{}{}", bend(start, (from_x + gap, lane)), to_x - gap, bend((to_x - gap, lane), end))
                }
                _ => format!("h12V{lane}H{}V{to_y}h12", to_x - 12),
            };
            (format!("M{from_x} {from_y}{path}"), it.broken)
        };
        let nodes: Vec<_> = places.keys().map(node).collect();
        Self {
            width: nodes.iter().map(|it| it.x + BOX_WIDTH + MARGIN).max().unwrap_or(0),
            height: nodes.iter().map(|it| it.y + BOX_HEIGHT + MARGIN).max().unwrap_or(0),
            edges: dependencies.iter().map(edge).collect(),
            nodes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consumers_stand_right_of_their_producers_and_a_cycle_ends() {
        let reads = |(consumer, producer): (&str, &str)| Dependency {
            consumer: consumer.into(),
            producer: producer.into(),
            address: String::new(),
            outputs: Vec::new(),
            broken: false,
            declared: false,
        };
        let edges =
            [("p/app", "p/db"), ("p/app", "p/net"), ("p/db", "p/net"), ("p/x", "p/y"), ("p/y", "p/x"), ("p/z", "p/z")]
                .map(reads);
        let graph = Graph::new(&edges.each_ref(), None);
        let columns: Vec<_> = graph.nodes.iter().map(|it| (it.name, it.x / COLUMN)).collect();
        assert_eq!(columns, [("p/app", 2), ("p/db", 1), ("p/net", 0), ("p/x", 1), ("p/y", 0), ("p/z", 0)]);
        assert_eq!(graph.nodes.iter().map(|it| (it.x, it.y)).collect::<std::collections::BTreeSet<_>>().len(), 6);
    }
}
