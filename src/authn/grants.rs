//! An issuer's grants, arranged so that a request is matched against few of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use uuid::Uuid;

use crate::{
    api::grant::Grant,
    domain::{claims::Claims, error::Result, glob::fixed_start, right::Right},
    store::{Lines, Store},
};

/// The grants of each issuer, as they were last loaded.
#[derive(Default)]
pub struct KnownGrants {
    by_issuer: Mutex<HashMap<String, Arc<GrantIndex>>>,
    /// After a change, the first request loads them for all.
    loads: Lines<String>,
}

/// Positions of grants, by how a claim must start, and first by the length of that start.
type ByStart = BTreeMap<usize, HashMap<String, Vec<usize>>>;

pub struct GrantIndex {
    pub stamp: Uuid,
    pub grants: Vec<Grant>,
    by_claim: HashMap<String, ByStart>,
}

impl KnownGrants {
    fn by_issuer(&self) -> MutexGuard<'_, HashMap<String, Arc<GrantIndex>>> {
        self.by_issuer.lock().expect("no panic holds this lock")
    }

    /// It always asks the database whether they have changed.
    pub async fn of(&self, store: &Store, issuer: &str) -> Result<Arc<GrantIndex>> {
        let stamp = store.grants_stamp().await?;
        let known = || self.by_issuer().get(issuer).filter(|known| known.stamp == stamp).cloned();
        if let Some(known) = known() {
            return Ok(known);
        }
        let _turn = self.loads.turn_within(&issuer.to_owned(), Duration::from_secs(1)).await;
        if let Some(known) = known() {
            return Ok(known);
        }
        let (stamp, grants) = store.grants_of_issuer(issuer).await?;
        let index = Arc::new(GrantIndex::new(stamp, grants));
        self.by_issuer().insert(issuer.to_owned(), index.clone());
        Ok(index)
    }
}

fn starts(grant: &Grant) -> impl Iterator<Item = (&String, &str)> {
    grant.claims.0.iter().map(|(pointer, pattern)| (pointer, fixed_start(pattern)))
}

impl GrantIndex {
    /// All of a grant's conditions must hold, so it is filed under the one that the fewest others share.
    fn new(stamp: Uuid, grants: Vec<Grant>) -> Self {
        let mut sharers = HashMap::<_, usize>::new();
        for start in grants.iter().flat_map(starts) {
            *sharers.entry(start).or_default() += 1;
        }
        let mut by_claim = HashMap::<_, ByStart>::new();
        for (position, grant) in grants.iter().enumerate() {
            if let Some((pointer, start)) = starts(grant).min_by_key(|start| sharers[start]) {
                let of_length = by_claim.entry(pointer.clone()).or_default().entry(start.len()).or_default();
                of_length.entry(start.to_owned()).or_default().push(position);
            }
        }
        Self { stamp, grants, by_claim }
    }

    pub fn rights_of(&self, claims: &Claims) -> Vec<Right> {
        let mut candidates = BTreeSet::<usize>::new();
        for (pointer, by_start) in &self.by_claim {
            for text in claims.texts(pointer) {
                let filed = by_start.iter().filter_map(|(length, starts)| starts.get(text.get(..*length)?));
                candidates.extend(filed.flatten());
            }
        }
        let candidates = candidates.into_iter().map(|position| &self.grants[position]);
        candidates.filter(|grant| grant.claims.admit(claims)).map(Right::from).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_index_finds_the_grants_that_trying_each_would() {
        let random = &mut fastrand::Rng::with_seed(1);
        let text = |random: &mut fastrand::Rng, pieces: &[&str]| -> String {
            (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        let grant = |number: usize| {
            let mut condition = |pointer| (pointer, text(random, &["a", "é", "/", "*", "**"]));
            let claims = BTreeMap::from_iter(["/sub", "/groups"].map(&mut condition).into_iter().take(1 + number % 2));
            let grant = json!({
                "id": Uuid::nil(), "project": number.to_string(), "issuer": "ci", "claims": claims, "role": "reader",
                "sensitive_outputs": false, "created_by": "admin", "created_at": "2026-01-31T09:30:00Z",
            });
            serde_json::from_value(grant).unwrap()
        };
        let index = GrantIndex::new(Uuid::nil(), (0..200).map(grant).collect());

        for _ in 0..200 {
            let [sub, one, other] = [(); 3].map(|()| text(random, &["a", "é", "/", "b"]));
            let claims = Claims { issuer: "ci".into(), values: json!({ "sub": sub, "groups": [one, other] }) };
            let admitting = index.grants.iter().filter(|grant| grant.claims.admit(&claims));
            let expected: Vec<_> = admitting.map(Right::from).collect();
            assert!(!expected.is_empty());
            assert_eq!(index.rights_of(&claims), expected, "{claims:?}");
        }
    }
}
