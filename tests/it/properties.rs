//! Seeded property tests against the real server and database.

use std::collections::{HashMap, HashSet};

use proptest::{
    collection::vec,
    option,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use tokio::runtime::Runtime;

use crate::support::{Caller, Server, states::*};

/// Runs `check` on generated cases, each in a workspace of its own.
fn for_all<S: Strategy>(runtime: &Runtime, cases: u32, strategy: S, check: impl AsyncFn(&str, S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        runtime.block_on(check(&uuid::Uuid::new_v4().to_string(), case));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[derive(Clone, Debug)]
enum Edit {
    Splice { at: usize, cut: usize, seed: u64, add: usize },
    Rewrite { seed: u64, size: usize },
    Envelope,
    Delete,
}

#[test]
fn any_sequence_of_versions_reads_back_byte_for_byte() {
    let runtime = Runtime::new().unwrap();
    let server = runtime.block_on(Server::start());
    let cold = runtime.block_on(Server::on(server.database.clone(), Server::config(&["--cache-size=0"])));
    let edit = prop_oneof![
        40 => (any::<usize>(), 0..300usize, any::<u64>(), 0..600usize).prop_map(|(at, cut, seed, add)| Edit::Splice { at, cut, seed, add }),
        3 => (any::<u64>(), prop_oneof![0..50usize, 0..300_000usize]).prop_map(|(seed, size)| Edit::Rewrite { seed, size }),
        1 => Just(Edit::Envelope),
        1 => Just(Edit::Delete),
    ];
    for_all(&runtime, 12, vec((edit, any::<bool>()), 1..60), async |name, edits| {
        let (mut value, mut history) = (filler(0, 40_000), Vec::new());
        for (serial, (edit, warm)) in (1..).zip(edits) {
            match edit {
                Edit::Splice { at, cut, seed, add } => {
                    let at = at % (value.len() + 1);
                    value.replace_range(at..value.len().min(at + cut), &filler(seed, add));
                }
                Edit::Rewrite { seed, size } => value = filler(seed, size),
                Edit::Delete => _ = server.admin.delete(name).await.expect(200),
                Edit::Envelope => {}
            }
            let text = match edit {
                Edit::Envelope => format!(
                    r#"{{"serial":{serial},"lineage":"main","encrypted_data":"A{value}","encryption_version":"v0"}}"#
                ),
                _ => state(serial, &value),
            };
            if warm { &server } else { &cold }.admin.write(name, &text).await.expect(200);
            server.admin.read(name).await.serves(&text);
            history.push(text);
        }
        for (version, text) in (1..).zip(history) {
            server.database.execute(&format!("UPDATE workspaces SET head = {version} WHERE name = '{name}'")).await;
            cold.admin.read(name).await.serves(text);
        }
    });
}

const OPERATIONS: [&str; 3] = ["OperationTypeApply", "OperationTypePlan", "state-push"];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Doc {
    lineage: u8,
    serial: u64,
    /// Zero is the empty state.
    content: u8,
}

#[derive(Clone, Debug)]
enum Step {
    Read,
    Lock {
        id: u8,
        operation: usize,
    },
    ForceUnlock,
    Write {
        id: Option<u8>,
        doc: Doc,
    },
    /// The caller's previous write, again.
    Resend,
    /// A forced unlock, a push's lock, and a write under it.
    Push(Doc),
}

/// The rules of docs/protocol.md, with nothing shared with the server's code.
#[derive(Default)]
struct Model {
    head: Option<(Doc, usize, Option<u8>)>,
    lock: Option<(usize, u8, usize)>,
    read_the_head: HashSet<usize>,
    refused: HashSet<usize>,
    stored: Vec<Doc>,
    kept: Vec<Doc>,
}

impl Model {
    /// Whether a push is an earlier state again. The documents have one object, which is there or not, with an input.
    fn undoes_a_change(&self, doc: Doc, head: Doc) -> bool {
        for earlier in self.stored.iter().rev().filter(|it| it.lineage == doc.lineage && head.lineage == doc.lineage) {
            match (earlier.content, head.content, doc.content) {
                (earlier, head, _) if earlier == head => {}
                (0, _, file) => return file == 0,
                (_, 0, file) => return file != 0,
                (earlier, _, file) if earlier == file => return true,
                _ => {}
            }
        }
        false
    }

    /// A push that repeats a refused write is judged by that write's base, which tests/it/stale.rs covers. For such a
    /// push, `was_stale` is the server's verdict.
    fn write(&mut self, who: usize, id: Option<u8>, doc: Doc, was_stale: bool) -> &'static str {
        if self.head == Some((doc, who, id)) && (id.is_some() || !self.read_the_head.contains(&who)) {
            return "retry";
        }
        let own_unlocked_head = matches!(self.head, Some((_, writer, None)) if writer == who);
        let outcome = match (self.lock, self.head) {
            (Some((holder, held, _)), _) if holder != who || id != Some(held) => "locked",
            (Some((_, _, 1)), _) => "plan_lock",
            (None, _) if id.is_some() => "lock_gone",
            (None, _) if self.refused.contains(&who) && !own_unlocked_head => "stale_writer",
            (_, None) => "stored",
            (_, Some((head, ..))) if head.lineage == doc.lineage && doc.serial > head.serial => "stored",
            (Some((_, _, 2)), Some((head, ..))) if head.content == 0 => "stored",
            (_, Some((head, ..))) if head.lineage == doc.lineage => "serial_conflict",
            _ => "lineage_conflict",
        };
        let repeats_a_refusal = self.kept.iter().any(|it| (it.lineage, it.content) == (doc.lineage, doc.content));
        let is_stale = match (self.lock, self.head) {
            (Some((_, _, 2)), Some((head, ..))) if repeats_a_refusal && head.lineage == doc.lineage => was_stale,
            (Some((_, _, 2)), Some((head, ..))) => self.undoes_a_change(doc, head),
            _ => false,
        };
        let outcome = if outcome == "stored" && is_stale { "stale_state" } else { outcome };
        if outcome == "stored" {
            self.head = Some((doc, who, id));
            self.stored.push(doc);
            self.read_the_head.clear();
        } else {
            self.refused.insert(who);
            self.kept.push(doc);
        }
        outcome
    }
}

fn text(doc: Doc) -> String {
    match doc.content {
        0 => document(&doc.lineage.to_string(), doc.serial, Vec::new()),
        content => state_in(&doc.lineage.to_string(), doc.serial, &content.to_string()),
    }
}

#[test]
fn the_write_rule_matches_a_small_model() {
    let runtime = Runtime::new().unwrap();
    let server = runtime.block_on(Server::start());
    let callers: [Caller; 2] = [(); 2].map(|()| runtime.block_on(server.caller("writer")));
    let doc = (prop_oneof![4 => Just(0), 1 => Just(1)], 0..8u64, 0..3u8).prop_map(|(lineage, serial, content)| Doc {
        lineage,
        serial,
        content,
    });
    let id = || prop_oneof![5 => Just(0u8), 1 => Just(1)];
    let step = prop_oneof![
        2 => Just(Step::Read),
        2 => (id(), 0..3usize).prop_map(|(id, operation)| Step::Lock { id, operation }),
        2 => Just(Step::ForceUnlock),
        3 => doc.clone().prop_map(Step::Push),
        6 => (option::of(id()), doc).prop_map(|(id, doc)| Step::Write { id, doc }),
        2 => Just(Step::Resend),
    ];
    let seen = std::sync::Mutex::new(HashSet::new());
    for_all(&runtime, 80, vec((prop_oneof![3 => Just(0usize), 1 => Just(1)], step), 1..30), async |name, steps| {
        let (mut model, mut last_write) = (Model::default(), HashMap::new());
        let spelled_out = |(who, step)| match step {
            Step::Push(doc) => {
                [Step::ForceUnlock, Step::Lock { id: 0, operation: 2 }, Step::Write { id: Some(0), doc }]
                    .map(|step| (who, step))
                    .to_vec()
            }
            step => vec![(who, step)],
        };
        for (who, step) in steps.into_iter().flat_map(spelled_out) {
            let caller = &callers[who];
            match step {
                Step::Push(_) => unreachable!("it is spelled out"),
                Step::Read => {
                    match model.head {
                        Some((doc, ..)) => caller.read(name).await.serves(text(doc)),
                        None => _ = caller.read(name).await.expect(404),
                    }
                    model.read_the_head.insert(who);
                    model.refused.remove(&who);
                }
                Step::Lock { id, .. } if model.lock.is_some_and(|(holder, held, _)| (holder, held) == (who, id)) => {}
                Step::Lock { id, operation } => {
                    caller
                        .lock_for(name, &id.to_string(), OPERATIONS[operation])
                        .await
                        .expect(if model.lock.is_some() { 423 } else { 200 });
                    model.lock.get_or_insert((who, id, operation));
                }
                Step::ForceUnlock => {
                    server.admin.force_unlock(name).await.expect(200);
                    model.lock = None;
                }
                Step::Write { .. } | Step::Resend => {
                    if let Step::Write { id, doc } = step {
                        last_write.insert(who, (id, doc));
                    }
                    let Some(&(id, doc)) = last_write.get(&who) else { continue };
                    let reply =
                        caller.write(&id.map_or(name.to_owned(), |id| format!("{name}?ID={id}")), text(doc)).await;
                    let outcome = model.write(who, id, doc, reply.text().contains("stale_state"));
                    seen.lock().unwrap().insert(outcome);
                    match outcome {
                        "stored" | "retry" => reply.expect(200),
                        "locked" | "plan_lock" => reply.refused(423, outcome),
                        _ => reply.refused(409, outcome),
                    };
                }
            }
        }
        let stored = format!("versions JOIN workspaces w ON w.id = workspace_id WHERE name = '{name}'");
        assert_eq!(server.database.count(&stored).await, model.stored.len() as i64);
    });
    let seen = seen.into_inner().unwrap();
    assert_eq!(seen.len(), 9, "the cases must reach every outcome: {seen:?}");
}
