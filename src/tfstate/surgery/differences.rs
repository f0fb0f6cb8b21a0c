//! Where the three states of a merge differ, and which side's change counts there.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::draft::{Block, Draft, Objects};
use crate::{
    domain::{
        text::{excerpt, some_of},
        word_enum,
    },
    tfstate::{
        address::{Address, without_keys},
        changes::{changed_output_parts, is_unchanged},
        index::PLACEHOLDERS,
        instances::{Identity, Instance},
        json::Json,
        leak::holds_marker,
    },
};

word_enum! {
    pub enum MergeSide { Current, Refused }
}

/// What one state has at an address.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Absent,
    Instance(&'a Block<'a>, &'a Objects<'a>),
    Output(Json<'a>),
}

/// An address at which the three states do not all have the same bytes.
pub struct Difference<'a> {
    pub address: Address,
    pub base: Entry<'a>,
    pub current: Entry<'a>,
    pub refused: Entry<'a>,
    /// The side to take, or else why that is a conflict.
    pub verdict: Result<MergeSide, String>,
}

impl<'a> Entry<'a> {
    fn objects(self) -> Vec<Instance<'a>> {
        let Self::Instance(block, objects) = self else { return Vec::new() };
        let mut opened: Vec<_> = objects.iter().map(|object| block.open(object)).collect();
        opened.sort_by(|a, b| a.deposed.cmp(&b.deposed));
        opened
    }

    pub fn identities(self) -> impl Iterator<Item = Identity> {
        self.objects().into_iter().filter_map(|it| it.identity()).filter(|it| !PLACEHOLDERS.contains(&it.id.as_str()))
    }

    /// What each object is known by at another address: its ID or, if it has none, all its attributes.
    fn likenesses(self) -> HashSet<Identity> {
        let by_attributes = |it: Instance| {
            let attributes = it.attributes().filter(|_| !it.is_data())?.0.parse::<serde_json::Value>().ok()?;
            Some(Identity { kind: it.kind().to_owned(), id: attributes.to_string(), arn: None })
        };
        let identities: HashSet<_> = self.identities().collect();
        if identities.is_empty() { self.objects().into_iter().filter_map(by_attributes).collect() } else { identities }
    }

    fn has_bytes_of(self, other: Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) => true,
            (Self::Instance(a, these), Self::Instance(b, those)) => a.provider == b.provider && these == those,
            (Self::Output(a), Self::Output(b)) => a == b,
            _ => false,
        }
    }

    /// Whether a diff would show no change.
    fn is_like(self, other: Self) -> bool {
        match (self, other) {
            _ if self.has_bytes_of(other) => true,
            (Self::Instance(..), Self::Instance(..)) => {
                let (these, those) = (self.objects(), other.objects());
                these.len() == those.len()
                    && these.iter().zip(&those).all(|(a, b)| a.deposed == b.deposed && is_unchanged(a, b))
            }
            (Self::Output(a), Self::Output(b)) => changed_output_parts(a, b).is_empty(),
            _ => false,
        }
    }

    /// A clause to append, or nothing. Only their names, which the provider gives.
    fn differing_attributes(self, other: Self) -> String {
        let [these, those] = [self, other]
            .map(|entry| entry.objects().first().and_then(|object| object.attributes()?.fields()).unwrap_or_default());
        let differs = |name: &&String| !Json::same_or_null(these.get(*name).copied(), those.get(*name).copied());
        let names: BTreeSet<_> = these.keys().chain(those.keys()).filter(differs).collect();
        if names.is_empty() { String::new() } else { format!(" in: {}", some_of(names)) }
    }

    /// What a side that has this did to `base`.
    fn deed(self, base: Self) -> &'static str {
        match (base, self) {
            (Self::Absent, _) => "created",
            (_, Self::Absent) => "removed",
            _ if base.identities().next() != self.identities().next() => "replaced",
            _ => "changed",
        }
    }
}

fn verdict(base: Entry, current: Entry, refused: Entry) -> Result<MergeSide, String> {
    // Bytes first, so that a change which no diff shows is kept where it costs nothing.
    if refused.has_bytes_of(base) {
        Ok(MergeSide::Current)
    } else if current.has_bytes_of(base) {
        Ok(MergeSide::Refused)
    } else if refused.is_like(base) || refused.is_like(current) {
        Ok(MergeSide::Current)
    } else if current.is_like(base) {
        Ok(MergeSide::Refused)
    } else {
        Err(match (current.deed(base), refused.deed(base)) {
            (ours, theirs) if ours == theirs => {
                format!("Both {ours} it, with different results{}.", current.differing_attributes(refused))
            }
            (ours, theirs) => format!("The current state {ours} it, and the refused write {theirs} it."),
        })
    }
}

pub fn differences<'a>(drafts: [&'a Draft<'a>; 3]) -> Vec<Difference<'a>> {
    let mut entries: HashMap<Address, [Entry; 3]> = HashMap::default();
    for (side, draft) in drafts.into_iter().enumerate() {
        let instances = draft.blocks.iter().flat_map(|block| {
            block.instances.iter().map(move |(key, objects)| (block.address_of(key), Entry::Instance(block, objects)))
        });
        let outputs =
            draft.old_outputs().into_iter().map(|(name, it)| (Address::Output(name), Entry::Output(it.value)));
        for (address, entry) in instances.chain(outputs) {
            entries.entry(address).or_insert([Entry::Absent; 3])[side] = entry;
        }
    }
    let differing = entries.into_iter().filter(|(_, [a, b, c])| !(a.has_bytes_of(*b) && a.has_bytes_of(*c)));
    let mut all: Vec<_> = differing
        .map(|(address, [base, current, refused])| Difference {
            address,
            base,
            current,
            refused,
            verdict: verdict(base, current, refused),
        })
        .collect();
    all.sort_by_cached_key(|it| it.address.to_string());
    all
}

/// One side may have moved an object that the other changed, removed or moved elsewhere. Address by address, that looks
/// like no conflict, and would leave the object in the state twice, or there although it is destroyed.
///
/// Returns the two places of each object that the sides have at different addresses.
pub fn mark_moved_objects(differences: &mut [Difference]) -> Vec<(usize, usize)> {
    let mut places: HashMap<Identity, [Vec<usize>; 3]> = HashMap::default();
    for (at, it) in differences.iter().enumerate() {
        for (side, entry) in [it.base, it.current, it.refused].into_iter().enumerate() {
            for identity in entry.likenesses() {
                places.entry(identity).or_default()[side].push(at);
            }
        }
    }
    let mut rivals = Vec::new();
    // An ID that one state has at several addresses is a name or a hash, and tells no object from another.
    for sides in places.into_values().filter(|sides| sides.iter().all(|it| it.len() <= 1)) {
        let [base, current, refused] = sides.map(|it| it.first().copied());
        let has_touched = |place: Option<usize>, entry_of: for<'a> fn(&Difference<'a>) -> Entry<'a>| {
            place != base || base.is_some_and(|at| !entry_of(&differences[at]).is_like(differences[at].base))
        };
        let involved: BTreeSet<_> = [base, current, refused].into_iter().flatten().collect();
        let have_both = has_touched(current, |it| it.current) && has_touched(refused, |it| it.refused);
        if current == refused || involved.len() < 2 || !have_both {
            continue;
        }
        let has_it = |place: Option<usize>| match place {
            Some(at) => format!("has it at {}", excerpt(&differences[at].address.to_string(), 200)),
            None => "removed it".to_owned(),
        };
        let why = format!(
            "Both changed one object: the current state {}, and the refused write {}.",
            has_it(current),
            has_it(refused)
        );
        for it in involved {
            if !differences[it].current.is_like(differences[it].refused) {
                differences[it].verdict = Err(why.clone());
            }
        }
        rivals.extend(current.zip(refused));
    }
    rivals.sort_unstable();
    rivals
}

/// A key that is redacted in the base matches neither side. So an instance of that resource which only one side has
/// may be new there, or else destroyed on the other.
pub fn mark_redacted_keys(differences: &mut [Difference]) {
    let block_of = |it: &Difference| without_keys(&it.address.to_string());
    let is_unmatched = |it: &&Difference| {
        matches!((it.current, it.refused), (Entry::Absent, Entry::Absent)) && holds_marker(&it.address.to_string())
    };
    let blocks: HashSet<_> = differences.iter().filter(is_unmatched).map(block_of).collect();
    for it in differences.iter_mut().filter(|it| !blocks.is_empty() && blocks.contains(&block_of(it))) {
        let holder = match (it.base, it.current, it.refused) {
            (Entry::Absent, _, Entry::Absent) => "the current state",
            (Entry::Absent, Entry::Absent, _) => "the refused write",
            _ => continue,
        };
        it.verdict = Err(format!("Only {holder} has it, and the base is redacted: it may be new, or destroyed since."));
    }
}
