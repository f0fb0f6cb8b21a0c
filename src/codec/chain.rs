//! Chooses the base of a new version. A reader follows `base` whatever it is, so this policy may change freely.
//!
//! ```text
//! keyframe ← anchor ← leaf, leaf, leaf …
//!          ← anchor ← leaf, leaf, leaf …
//! ```
//!
//! A leaf repeats only the changes since its anchor, and an anchor those since its keyframe.

use crate::domain::version::Stored;

pub const MAX_CHAIN: usize = 3;
const LEAVES_PER_ANCHOR: i64 = 16;

/// One object of a version's chain.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub stored: Stored,
    pub sealed_size: usize,
}

/// The base for the version after `chain`, which runs from a keyframe to the head. None asks for a keyframe.
pub fn next_base(chain: &[Link]) -> Option<Link> {
    let keyframe = chain.first()?;
    let head = chain.last()?;
    let Some(anchor) = chain.get(1) else { return Some(*keyframe) };
    let leaf_is_large = chain.len() == MAX_CHAIN && head.sealed_size > keyframe.sealed_size / 4;
    if head.stored.version - anchor.stored.version < LEAVES_PER_ANCHOR && !leaf_is_large {
        return Some(*anchor);
    }
    let drift = anchor.sealed_size + head.sealed_size;
    (drift < keyframe.sealed_size / 2).then_some(*keyframe)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base_after(chain: &[(i64, usize)]) -> Option<i64> {
        let link = |&(version, sealed_size)| Link { stored: Stored { version, size: 0, sha256: [0; 32] }, sealed_size };
        next_base(&chain.iter().map(link).collect::<Vec<_>>()).map(|link| link.stored.version)
    }

    #[test]
    fn starts_afresh_when_deltas_stop_paying() {
        assert_eq!(base_after(&[]), None);
        assert_eq!(base_after(&[(1, 1000)]), Some(1));
        assert_eq!(base_after(&[(1, 1000), (2, 10)]), Some(2));
        assert_eq!(base_after(&[(1, 1000), (2, 10), (17, 50)]), Some(2));
        assert_eq!(base_after(&[(1, 1000), (2, 10), (18, 50)]), Some(1));
        assert_eq!(base_after(&[(1, 1000), (2, 10), (3, 300)]), Some(1));
        assert_eq!(base_after(&[(1, 1000), (2, 480), (18, 50)]), None);
    }
}
