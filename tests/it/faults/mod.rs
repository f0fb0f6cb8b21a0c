//! Clients work through two real servers while things break, and their history is checked against a model.

mod broken_histories;
mod checker;
mod client;
mod dice;
mod failover;
mod history;
mod pooler;
mod postgres;
mod rig;
mod servers;
mod workload;

use std::{collections::BTreeMap, time::Instant};

use dice::Dice;
use rig::{Fault, Rig};
use workload::Workload;

use crate::support::eventually;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    items.into_iter().fold(BTreeMap::new(), |mut counts, item| {
        *counts.entry(item).or_default() += 1;
        counts
    })
}

/// `scripts/faults` sets the variables for a long run.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_model_holds_under_faults() {
    let (seed, operations) = (setting("FAULTS_SEED", 1), setting("FAULTS_OPERATIONS", 1500));
    let mut dice = Dice::new(seed as u64);
    let faults = setting("FAULTS_COUNT", Fault::round().len());
    let groups = Fault::schedule(&mut dice, faults);
    println!("seed {seed}: {operations} operations, {faults} faults in {} groups", groups.len());

    let (Some(mut rig), began) = (Rig::start().await, Instant::now()) else { return };
    let mut workload = Workload::start(&rig, &mut dice).await;
    // Some work between any two groups, so that each one meets a system that has recovered.
    let stride = operations.div_ceil(groups.len() + 1);
    let (seconds, mut struck) = (setting("FAULTS_SECONDS", usize::MAX) as u64, Vec::new());
    for (index, group) in groups.iter().map(Some).chain([None]).enumerate() {
        if began.elapsed().as_secs() >= seconds {
            println!("FAULTS_SECONDS have passed, so the run ends short of its goal");
            break;
        }
        let goal = (stride * (index + 1)).max(workload.progress() + 20);
        while let done = workload.progress()
            && done < goal
        {
            eventually("the clients make progress", async || workload.progress() > done).await;
        }
        if let Some(group) = group {
            println!("{:>6.1}s {:>7} {group:?}", began.elapsed().as_secs_f32(), workload.progress());
            rig.inflict(group, &mut dice).await;
            struck.push(group);
        }
    }

    let histories = workload.finish(&mut rig).await;
    let calls = tally(histories.values().flat_map(|history| &history.operations).filter_map(|it| it.call.kind()));
    let versions = Vec::from_iter(histories.values().flat_map(|history| &history.versions));
    let purged = versions.iter().filter(|it| it.state.is_none()).count();
    let redacted = versions.iter().filter(|it| it.is_redacted).count();
    println!("{} operations in {:.0?}: {calls:#?}", calls.values().sum::<usize>(), began.elapsed());
    println!("{} versions, of which {purged} were purged and {redacted} redacted", versions.len());
    println!("faults: {:#?}", tally(struck.iter().copied().flatten().map(|fault| format!("{fault:?}"))));
    println!("groups, by their size: {:?}", tally(struck.iter().map(|group| group.len())));
    let violations = checker::check(&histories).0;
    let first = &violations[..violations.len().min(10)];
    assert!(violations.is_empty(), "seed {seed}, {} violations: {first:#?}", violations.len());
    for kind in ["lock granted", "read", "write stored", "write refused"] {
        assert!(calls.contains_key(kind), "the run was too short to hold any \"{kind}\"");
    }
    println!("no violation");
}
