//! A three-way merge of the current state and a refused write, against the version that both were made from.
//!
//! What is taken from one side or the other is an output, or an instance with its deposed objects. Attributes are never
//! mixed, since a provider may not accept the mixture.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use super::differences::MergeSide;
use super::{
    differences::{Difference, Entry, differences, mark_moved_objects, mark_redacted_keys},
    draft::{Draft, blank},
    selection::{covering, parse_address},
};
use crate::{
    domain::{
        error::{Code, Error, Result},
        text::{excerpt, some_of},
    },
    tfstate::{Document, address::Address},
};

/// An address at which the two sides disagree.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MergeConflict {
    pub address: String,
    /// What each side did, in a sentence.
    pub detail: String,
    /// Null until a choice settles it.
    pub kept: Option<MergeSide>,
}

pub fn check_all_are_settled(conflicts: &[MergeConflict]) -> Result<()> {
    let open: Vec<_> = conflicts.iter().filter(|it| it.kept.is_none()).map(|it| &it.address).collect();
    if open.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "Nothing was merged, since the two sides disagree at: {}. Settle each with --keep-current ADDRESS or \
         --keep-refused ADDRESS.",
        some_of(open)
    );
    Err(Error::new(Code::MergeConflict, detail))
}

/// Addresses that settle the conflicts at and inside them. The narrowest counts.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub keep_current: Vec<String>,
    pub keep_refused: Vec<String>,
}

pub struct Outcome {
    /// It is as the current state wherever a conflict is not settled.
    pub merged: Document,
    pub conflicts: Vec<MergeConflict>,
    /// Where a choice drops an object that only the refused write knows.
    pub abandoned: Vec<String>,
    pub warnings: Vec<String>,
}

/// Applies the choices, and keeps the list of conflicts.
struct Referee {
    choices: HashMap<Address, MergeSide>,
    used: HashSet<Address>,
    conflicts: Vec<MergeConflict>,
}

impl Referee {
    fn new(choices: &Choices) -> Result<Self> {
        let mut all = HashMap::default();
        for (texts, side) in [(&choices.keep_current, MergeSide::Current), (&choices.keep_refused, MergeSide::Refused)]
        {
            for text in texts {
                if all.insert(parse_address(text)?, side).is_some_and(|other| other != side) {
                    return Err(Error::invalid(format!("{} is to be kept from both sides.", excerpt(text, 200))));
                }
            }
        }
        Ok(Self { choices: all, used: HashSet::default(), conflicts: Vec::new() })
    }

    fn settle(&mut self, address: &Address, detail: String) -> Option<MergeSide> {
        let choice = covering(address).into_iter().find(|it| self.choices.contains_key(it));
        let kept = choice.as_ref().map(|it| self.choices[it]);
        self.used.extend(choice);
        self.conflicts.push(MergeConflict { address: address.to_string(), detail, kept });
        kept
    }

    fn finish(self) -> Result<Vec<MergeConflict>> {
        let idle: BTreeSet<_> =
            self.choices.keys().filter(|it| !self.used.contains(it)).map(Address::to_string).collect();
        if idle.is_empty() {
            return Ok(self.conflicts);
        }
        let rest = match self.conflicts.len() {
            0 => "This merge has no conflicts.".to_owned(),
            _ => format!("The conflicts are at {}.", some_of(self.conflicts.into_iter().map(|it| it.address))),
        };
        Err(Error::invalid(format!("There is no conflict to settle at {}. {rest}", some_of(idle))))
    }
}

/// Puts into `merged` what the refused write has at the addresses that are `taken` from it.
fn take<'a>(merged: &mut Draft<'a>, refused: &Draft<'a>, taken: &[Address], referee: &mut Referee) {
    // All go before any comes, so that a resource whose instances are all replaced also gets the new provider.
    for address in taken {
        match address {
            Address::Resource(name, key) => merged.remove(name, key),
            Address::Output(name) => _ = merged.outputs.remove(name),
            Address::Module(_) => {}
        }
    }
    let mut disputed = BTreeMap::new();
    for address in taken {
        match address {
            Address::Resource(name, key) => {
                let Some(theirs) = refused.block(name) else { continue };
                let Some(objects) = theirs.instances.get(key) else { continue };
                let block = merged.edit(name, || theirs.emptied_as(name.clone(), theirs.provider.clone()));
                block.instances.insert(key.clone(), objects.clone());
                if block.provider != theirs.provider {
                    disputed.insert(name.to_string(), theirs);
                }
            }
            Address::Output(name) => {
                merged.outputs.extend(refused.outputs.get(name).map(|text| (name.clone(), text.clone())));
            }
            Address::Module(_) => {}
        }
    }
    for theirs in disputed.into_values() {
        let why = "The two sides give its instances different providers, and a resource has only one.";
        if referee.settle(&theirs.address_of(&None), why.to_owned()) == Some(MergeSide::Refused) {
            merged.edit(&theirs.name, || unreachable!("it has instances")).provider = theirs.provider.clone();
        }
    }
}

/// Such as `check_results` and the client's version. The next run rewrites them, so they never conflict.
fn take_other_fields(merged: &mut Draft, base: &Draft, refused: &Draft) {
    let other_fields = |draft: &Draft| -> BTreeMap<_, _> {
        let others = draft.top.iter().filter(|it| !matches!(&*it.name, "serial" | "lineage" | "resources" | "outputs"));
        others.map(|it| (it.name.clone(), it.value.0.to_owned())).collect()
    };
    let [ours, old, theirs] = [other_fields(merged), other_fields(base), other_fields(refused)];
    for name in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        if ours.get(name) == old.get(name) && ours.get(name) != theirs.get(name) {
            merged.settings.push((name.clone(), theirs.get(name).cloned()));
        }
    }
}

/// None is the empty state.
pub fn merge(
    base: Option<&Document>,
    current: Option<&Document>,
    refused: &Document,
    choices: &Choices,
) -> Result<Outcome> {
    let mut referee = Referee::new(choices)?;
    let empty = blank(refused, &refused.lineage)?;
    let ours = Draft::of(current.unwrap_or(&empty), "The current state")?;
    let theirs = Draft::of(refused, "The refused write")?;
    let base = Draft::of(base.unwrap_or(&empty), "The base version")?;

    let mut differences = differences([&base, &ours, &theirs]);
    let rivals = mark_moved_objects(&mut differences);
    mark_redacted_keys(&mut differences);
    let decide = |it: &Difference| it.verdict.clone().map_or_else(|why| referee.settle(&it.address, why), Some);
    let sides: Vec<_> = differences.iter().map(decide).collect();
    let decided = || differences.iter().zip(&sides);

    let kept = decided().map(|(it, side)| if *side == Some(MergeSide::Refused) { it.refused } else { it.current });
    let known: HashSet<_> = kept.chain(differences.iter().map(|it| it.base)).flat_map(Entry::identities).collect();
    let overruled = decided().filter(|(it, side)| it.verdict.is_err() && **side == Some(MergeSide::Current));
    let is_abandoned = |it: &Difference| it.refused.identities().any(|identity| !known.contains(&identity));
    let abandoned = overruled.filter(|(it, _)| is_abandoned(it)).map(|(it, _)| it.address.to_string()).collect();

    let doubled =
        rivals.iter().filter(|(a, b)| (sides[*a], sides[*b]) == (Some(MergeSide::Current), Some(MergeSide::Refused)));
    let warnings = doubled.map(|(a, b)| {
        let [a, b] = [a, b].map(|at| excerpt(&differences[*at].address.to_string(), 200));
        format!("{a} and {b} have the same ID. If they are one object, destroying either destroys both.")
    });
    let warnings = warnings.collect();

    let taken = decided().filter(|(_, side)| **side == Some(MergeSide::Refused)).map(|(it, _)| it.address.clone());
    let taken: Vec<_> = taken.collect();
    drop(differences);
    let mut merged = ours;
    take_other_fields(&mut merged, &base, &theirs);
    take(&mut merged, &theirs, &taken, &mut referee);
    Ok(Outcome { conflicts: referee.finish()?, merged: merged.finish()?, abandoned, warnings })
}
