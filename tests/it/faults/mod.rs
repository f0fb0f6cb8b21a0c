//! Clients work through two real servers while things break, and their history is checked against a model.

mod broken_histories;
mod checker;
mod dice;
mod failover;
mod history;
mod postgres;
mod rig;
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
    let faults = Fault::schedule(&mut dice, setting("FAULTS_COUNT", Fault::ROUND.len()));
    println!("seed {seed}: {operations} operations, {} faults", faults.len());

    let (mut rig, began) = (Rig::start().await, Instant::now());
    let mut workload = Workload::start(&rig, &mut dice).await;
    // Some work between any two faults, so that each one meets a system that has recovered.
    let stride = operations.div_ceil(faults.len() + 1);
    let (seconds, mut struck) = (setting("FAULTS_SECONDS", usize::MAX) as u64, Vec::new());
    for (index, fault) in faults.iter().map(Some).chain([None]).enumerate() {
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
        if let Some(fault) = fault {
            println!("{:>6.1}s {:>7} {fault:?}", began.elapsed().as_secs_f32(), workload.progress());
            rig.inflict(*fault, &mut dice).await;
            struck.push(fault);
        }
    }

    let histories = workload.finish(&mut rig).await;
    let calls = tally(histories.values().flat_map(|history| &history.operations).map(|it| it.call.kind()));
    let versions: usize = histories.values().map(|history| history.versions.len()).sum();
    println!("{} operations, {versions} versions, {:.0?}", calls.values().sum::<usize>(), began.elapsed());
    println!("{calls:#?}\n{:#?}", tally(struck));
    for (workspace, history) in &histories {
        let violations = checker::check(history);
        assert!(violations.is_empty(), "seed {seed}, {workspace}: {:#?}", &violations[..violations.len().min(10)]);
    }
    for kind in ["lock granted", "read", "write stored", "write refused", "rollback done"] {
        assert!(calls.contains_key(kind), "the run was too short to hold any \"{kind}\"");
    }
    println!("no violation");
}
