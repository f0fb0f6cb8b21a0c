//! Sets aside what two lists have in common, unopened.

use std::hash::Hash;

use foldhash::HashMap;

use super::json::Json;

/// Removes what both lists hold, once for each time that they both hold it.
pub(super) fn drop_shared<T: Hash + Eq>(before: Vec<T>, mut after: Vec<T>) -> (Vec<T>, Vec<T>) {
    if before.is_empty() {
        return (before, after);
    }
    let mut unmatched: HashMap<&T, usize> = HashMap::default();
    for item in &before {
        *unmatched.entry(item).or_default() += 1;
    }
    let mut take = |item: &T| match unmatched.get_mut(item) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    };
    after.retain(|item| !take(item));
    // The counts that are left are those of the items that only `before` holds.
    let is_unmatched: Vec<bool> = before.iter().map(take).collect();
    let before = before.into_iter().zip(is_unmatched).filter_map(|(item, keep)| keep.then_some(item)).collect();
    (before, after)
}

/// Like [`drop_shared`], for two states' resources. They mostly stand in the same order, and comparing them in step
/// reads them once, where hashing would three times.
pub(super) fn differing_resources<'a>(
    mut before: &[Json<'a>],
    mut after: &[Json<'a>],
) -> (Vec<Json<'a>>, Vec<Json<'a>>) {
    const LOOKAHEAD: usize = 4;
    let (mut old, mut new) = (Vec::new(), Vec::new());
    while let ([next_before, ..], [next_after, ..]) = (before, after) {
        let in_before = || Some((before.iter().take(LOOKAHEAD).position(|it| it == next_after)?, 0));
        let in_after = || Some((0, after.iter().take(LOOKAHEAD).position(|it| it == next_before)?));
        let pair = in_before().or_else(in_after);
        let (removed, added) = pair.unwrap_or((1, 1));
        old.extend(&before[..removed]);
        new.extend(&after[..added]);
        let shared = usize::from(pair.is_some());
        (before, after) = (&before[removed + shared..], &after[added + shared..]);
    }
    drop_shared([&old, before].concat(), [&new, after].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparing_in_step_sets_aside_what_hashing_would() {
        let random = &mut fastrand::Rng::with_seed(1);
        let sorted = |(old, new): (Vec<Json<'static>>, Vec<Json<'static>>)| {
            [old, new].map(|mut side| {
                side.sort_by_key(|it| it.0);
                side
            })
        };
        for _ in 0..1000 {
            let mut list = || Vec::from_iter((0..random.usize(..12)).map(|_| Json(&"abcdef"[random.usize(..6)..])));
            let (before, after) = (list(), list());
            assert_eq!(sorted(differing_resources(&before, &after)), sorted(drop_shared(before, after)));
        }
    }
}
