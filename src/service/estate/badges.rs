//! The mark `shared` on a search's results. It says that two IDs are equal, so a masked ID neither gets nor gives one.

use std::collections::{BTreeMap, BTreeSet};

use super::looking::look_into;
use crate::{
    api::estate::{Found, Owner},
    authz::{Principal, Read},
    domain::{
        error::{Code, Result},
        names::Target,
    },
    service::App,
    tfstate::conditions::Verdict,
};

/// Tells which owners show their ID. It opens each state once at most.
struct Identifiers<'a> {
    app: &'a App,
    principal: &'a Principal,
    /// The addresses that may be asked about, in the states that are not opened yet.
    unopened: BTreeMap<Target, BTreeSet<String>>,
    shown: BTreeSet<(Target, String)>,
}

impl Identifiers<'_> {
    async fn is_shown(&mut self, owner: &Owner) -> Result<bool> {
        let target = owner.target()?;
        if let Some(addresses) = self.unopened.remove(&target) {
            let permit = self.principal.permit(&target)?;
            let wanted = addresses.iter().map(|address| (address.clone(), None)).collect();
            // Any value would do: whether an attribute is masked does not depend on it.
            let verdicts = match look_into(self.app, &permit, wanted, None, vec!["id=".parse()?]).await {
                Err(error) if matches!(error.code, Code::OpaqueState | Code::Damaged) => Vec::new(),
                outcome => outcome?,
            };
            let shown = addresses.into_iter().zip(verdicts);
            let shown = shown.filter(|(_, it)| it.as_ref().is_some_and(|it| it.conditions != [Verdict::Masked]));
            self.shown.extend(shown.map(|(address, _)| (target.clone(), address)));
        }
        Ok(self.shown.contains(&(target, owner.address.clone())))
    }
}

pub(super) async fn mark_shared(app: &App, principal: &Principal, found: &mut [Found]) -> Result<()> {
    let places: Vec<_> = found.iter().map(|it| (&*it.project, &*it.workspace, Some(&*it.address))).collect();
    let shared = app.store.shared_among(&principal.visibility::<Read>()?, &places).await?;
    let mut identifiers = Identifiers { app, principal, unopened: BTreeMap::new(), shown: BTreeSet::new() };
    for owner in shared.iter().flat_map(|(owner, others)| others.iter().chain([owner])) {
        identifiers.unopened.entry(owner.target()?).or_default().insert(owner.address.clone());
    }
    for (owner, others) in &shared {
        for other in others {
            if identifiers.is_shown(owner).await? && identifiers.is_shown(other).await? {
                let is_owner = |it: &&mut Found| (&it.project, &it.workspace, &it.address) == owner.instance();
                found.iter_mut().filter(is_owner).for_each(|it| it.shared = true);
                break;
            }
        }
    }
    Ok(())
}
