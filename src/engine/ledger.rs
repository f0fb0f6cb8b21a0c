//! The accounts of one lane of the memory budget, and the rule for who may have more.
//!
//! Requests grow while they hold memory, so they could end up waiting for each other. Two rules prevent that. A
//! request gets its next step only if all that it is aiming for would fit, so one of them can always finish. And a
//! request that turns out to need more than it aimed for may overdraw, once everyone else who holds memory is waiting.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortage {
    /// The principal's other requests use its half of the lane.
    Share,
    Lane,
}

/// One request's part of a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Holding {
    pub bytes: usize,
    /// What it was aiming for when it got those.
    pub aim: usize,
    /// Why it is waiting for more.
    pub lacks: Option<Shortage>,
}

/// Sums of holdings, in bytes.
#[derive(Clone, Copy, Default)]
struct Usage {
    reserved: usize,
    waiting: usize,
    waiting_for_lane: usize,
}

pub struct Ledger {
    pub size: usize,
    all: Usage,
    by_principal: HashMap<String, Usage>,
}

impl Usage {
    fn of(holding: Holding) -> Self {
        let Holding { bytes, lacks, .. } = holding;
        Self {
            reserved: bytes,
            waiting: if lacks.is_some() { bytes } else { 0 },
            waiting_for_lane: if lacks == Some(Shortage::Lane) { bytes } else { 0 },
        }
    }

    fn replacing(self, old: Holding, new: Holding) -> Self {
        let [old, new] = [old, new].map(Self::of);
        Self {
            reserved: self.reserved - old.reserved + new.reserved,
            waiting: self.waiting - old.waiting + new.waiting,
            waiting_for_lane: self.waiting_for_lane - old.waiting_for_lane + new.waiting_for_lane,
        }
    }

    /// An aim above the limit fits when no one else is there, so such a request runs alone.
    fn has_room(self, own: Holding, aim: usize, limit: usize) -> bool {
        let others = self.replacing(own, Holding::default());
        let would_deadlock = own.bytes > 0 && aim > own.aim && others.waiting == others.reserved;
        others.reserved == 0 || others.reserved.saturating_add(aim) <= limit || would_deadlock
    }
}

impl Ledger {
    pub fn new(size: usize) -> Self {
        Self { size, all: Usage::default(), by_principal: HashMap::new() }
    }

    pub fn reserved(&self) -> usize {
        self.all.reserved
    }

    fn usage_of(&self, principal: &str) -> Usage {
        self.by_principal.get(principal).copied().unwrap_or_default()
    }

    /// What keeps a request that holds `own` from going on towards `aim` bytes.
    pub fn shortage(&self, principal: &str, own: Holding, aim: usize) -> Option<Shortage> {
        // Those who have begun go first, or a large upload would never finish amid smaller requests.
        let is_new = own.bytes == 0;
        let share = self.usage_of(principal);
        if (is_new && share.waiting > 0) || !share.has_room(own, aim, self.size / 2) {
            Some(Shortage::Share)
        } else if (is_new && self.all.waiting_for_lane > 0) || !self.all.has_room(own, aim, self.size) {
            Some(Shortage::Lane)
        } else {
            None
        }
    }

    /// The limit that is exceeded already, if any.
    pub fn overdraft(&self, principal: &str) -> Option<Shortage> {
        if self.usage_of(principal).reserved > self.size / 2 {
            Some(Shortage::Share)
        } else {
            (self.all.reserved > self.size).then_some(Shortage::Lane)
        }
    }

    /// What `own` becomes when it asks for `bytes` on its way to `aim`.
    pub fn answer(&self, principal: &str, own: Holding, bytes: usize, aim: usize) -> Holding {
        match self.shortage(principal, own, aim) {
            None => Holding { bytes: bytes.min(self.size), aim, lacks: None },
            lacks => Holding { lacks, ..own },
        }
    }

    pub fn replace(&mut self, principal: &str, old: Holding, new: Holding) {
        self.all = self.all.replacing(old, new);
        let usage = self.usage_of(principal).replacing(old, new);
        if usage.reserved == 0 {
            self.by_principal.remove(principal);
        } else {
            self.by_principal.insert(principal.to_owned(), usage);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Request {
        principal: String,
        holding: Holding,
        needs: usize,
        knows_its_aim: bool,
    }

    /// Requests take steps in a random order. Returns the most that was reserved at once.
    fn run_all(random: &mut fastrand::Rng, aims_are_known: bool) -> usize {
        let mut ledger = Ledger::new(100);
        let request = |_| Request {
            principal: random.u8(..4).to_string(),
            holding: Holding::default(),
            needs: random.usize(1..=100),
            knows_its_aim: aims_are_known || random.bool(),
        };
        let mut requests: Vec<_> = (0..12).map(request).collect();
        let mut peak = 0;
        for _ in 0..100_000 {
            if requests.is_empty() {
                assert_eq!((ledger.reserved(), ledger.by_principal.len()), (0, 0));
                return peak;
            }
            let at = random.usize(..requests.len());
            let it = &mut requests[at];
            if it.holding.bytes == it.needs {
                ledger.replace(&it.principal, it.holding, Holding::default());
                requests.swap_remove(at);
                continue;
            }
            let step = (it.holding.bytes * 2).clamp(1, it.needs);
            let aim = if it.knows_its_aim { it.needs } else { step };
            let next = ledger.answer(&it.principal, it.holding, step, aim);
            ledger.replace(&it.principal, it.holding, next);
            it.holding = next;
            peak = peak.max(ledger.reserved());
        }
        panic!("the requests are waiting for each other");
    }

    #[test]
    fn growing_requests_all_finish_and_at_most_one_overdraws() {
        for seed in 0..1000 {
            let mut random = fastrand::Rng::with_seed(seed);
            assert!(run_all(&mut random, true) <= 100, "seed {seed}");
            assert!(run_all(&mut random, false) <= 200, "seed {seed}");
        }
    }

    #[test]
    fn a_principal_gets_half_of_a_lane_unless_it_has_one_request() {
        let (mut ledger, nothing) = (Ledger::new(100), Holding::default());
        assert_eq!(ledger.shortage("a", nothing, 500), None);
        ledger.replace("a", nothing, Holding { bytes: 40, ..nothing });
        let answers = [("a", 10), ("a", 11), ("b", 60), ("b", 61)].map(|(who, aim)| ledger.shortage(who, nothing, aim));
        assert_eq!(answers, [None, Some(Shortage::Share), None, Some(Shortage::Lane)]);
    }

    #[test]
    fn new_requests_give_way_to_one_that_has_begun_and_answers_do_not() {
        let (mut ledger, nothing) = (Ledger::new(100), Holding::default());
        let begun = Holding { bytes: 10, aim: 60, lacks: Some(Shortage::Share) };
        ledger.replace("a", nothing, begun);
        assert_eq!(["a", "b"].map(|who| ledger.shortage(who, nothing, 1)), [Some(Shortage::Share), None]);
        ledger.replace("a", begun, Holding { lacks: Some(Shortage::Lane), ..begun });
        assert_eq!((ledger.shortage("b", nothing, 1), ledger.overdraft("b")), (Some(Shortage::Lane), None));
    }
}
