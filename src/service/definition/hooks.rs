//! Matches a definition's webhooks with the stored ones, whose addresses and secrets are sealed.

use std::collections::BTreeSet;

use url::Url;
use uuid::Uuid;

use super::wording::scope;
use crate::{
    api::{
        definition::DefinedWebhook,
        webhook::{NewWebhook, Webhook},
    },
    authz::Delegate,
    codec::random,
    domain::{
        error::{Error, Pointing, Result},
        topic::Topic,
    },
    service::{
        App,
        webhooks::{Secret, parse_secret, seal, unseal},
    },
    store::{ProjectEdit, SealedWebhook},
};

pub struct StoredHook<'a> {
    pub shown: &'a Webhook,
    /// None if it is damaged.
    opened: Option<(Secret, Url)>,
}

/// An entry of the definition, with the webhook that it stands for.
pub struct Pairing<'a> {
    /// Its place in the definition.
    at: usize,
    pub wanted: &'a DefinedWebhook,
    pub stored: Option<StoredHook<'a>>,
}

pub fn events(topics: &[Topic]) -> String {
    let names: BTreeSet<_> = topics.iter().map(Topic::to_string).collect();
    if names.is_empty() { "all events".to_owned() } else { Vec::from_iter(names).join(" ") }
}

pub fn describe(it: &Webhook) -> String {
    format!(
        "{} at {}: {} on {}, as {}",
        it.variable(),
        it.origin,
        events(&it.events),
        scope(it.workspaces.as_deref()),
        it.format
    )
}

/// By variable, and then by address, so that a variable can be renamed. The stored ones that are left come second.
pub fn pair<'a>(
    app: &App,
    stored: &'a [(Webhook, Vec<u8>)],
    wanted: &'a [DefinedWebhook],
) -> (Vec<Pairing<'a>>, Vec<StoredHook<'a>>) {
    let open =
        |(shown, sealed): &'a (Webhook, Vec<u8>)| StoredHook { shown, opened: unseal(app, shown.id, sealed.clone()) };
    let mut left: Vec<_> = stored.iter().map(open).collect();
    let mut pairings: Vec<_> =
        wanted.iter().enumerate().map(|(at, wanted)| Pairing { at, wanted, stored: None }).collect();
    let tests: [fn(&StoredHook, &DefinedWebhook) -> bool; 2] = [
        |stored, wanted| stored.shown.variable() == wanted.url_variable,
        |stored, wanted| wanted.url.is_some() && stored.url() == wanted.url.as_deref(),
    ];
    for is_match in tests {
        for pairing in pairings.iter_mut().filter(|it| it.stored.is_none()) {
            pairing.stored = left.iter().position(|it| is_match(it, pairing.wanted)).map(|at| left.remove(at));
        }
    }
    (pairings, left)
}

impl StoredHook<'_> {
    fn url(&self) -> Option<&str> {
        self.opened.as_ref().map(|(_, url)| url.as_str())
    }

    fn secret(&self) -> Option<Secret> {
        self.opened.as_ref().map(|(secret, _)| *secret)
    }
}

impl Pairing<'_> {
    fn secret(&self) -> Option<Secret> {
        parse_secret(self.wanted.secret.as_deref()?).ok()
    }

    pub fn describe(&self) -> String {
        let DefinedWebhook { url_variable, url, events: topics, workspaces, format, .. } = self.wanted;
        let url = url.as_deref().and_then(|url| Url::parse(url).ok());
        let place = url.map(|url| format!(" at {}", url.origin().ascii_serialization())).unwrap_or_default();
        format!("{url_variable}{place}: {} on {}, as {format}", events(topics), scope(workspaces.as_deref()))
    }

    /// How the entry differs from its webhook.
    pub fn changes(&self, stored: &StoredHook) -> Vec<String> {
        let (old, new) = (stored.shown, self.wanted);
        let shown = [
            (old.variable(), new.url_variable.clone()),
            (events(&old.events), events(&new.events)),
            (scope(old.workspaces.as_deref()).to_owned(), scope(new.workspaces.as_deref()).to_owned()),
            (old.format.to_string(), new.format.to_string()),
        ];
        let mut changes: Vec<_> =
            shown.iter().filter(|(old, new)| old != new).map(|(old, new)| format!("{old} -> {new}")).collect();
        if new.url.is_some() && new.url.as_deref() != stored.url() {
            changes.push("its address".to_owned());
        }
        if new.secret.is_some() && self.secret() != stored.secret() {
            changes.push("its signing secret".to_owned());
        }
        changes
    }

    pub async fn put(&self, app: &App, edit: &mut ProjectEdit<'_, Delegate>) -> Result<()> {
        let DefinedWebhook { url_variable, url, events, workspaces, format, .. } = self.wanted;
        let stored = self.stored.as_ref();
        let url = url.as_deref().or(stored.and_then(StoredHook::url)).and_then(|url| Url::parse(url).ok());
        let unset = || Error::invalid(format!("Set {url_variable} to the webhook's address."));
        let url = url.ok_or_else(unset).at("url_variable").at(self.at).at("webhooks").at("definition")?;
        let id = stored.map_or_else(Uuid::new_v4, |it| it.shown.id);
        let secret = self.secret().or(stored.and_then(StoredHook::secret)).unwrap_or_else(random);
        let new = NewWebhook {
            url: url.to_string(),
            events: events.clone(),
            workspaces: workspaces.clone(),
            format: *format,
        };
        let sealed = SealedWebhook { url_variable: Some(url_variable.clone()), ..seal(app, id, &secret, &url) };
        match stored {
            Some(stored) => edit.update_webhook(&new, &sealed, stored.url() != Some(url.as_str())).await,
            None => edit.insert_webhook(&new, &sealed).await.map(drop),
        }
    }
}
