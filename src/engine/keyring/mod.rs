//! The master keys that this server has: one that wraps, and any others that only unwrap.

mod recent;
mod vault;

use anyhow::Context;
use secrecy::ExposeSecret;
use uuid::Uuid;

use self::vault::TransitKey;
use crate::{
    codec::keys::{MasterKey, PlainKey, WrappedKey},
    config::{SecretSettings, VaultSettings},
    domain::error::{Code, Error, Result},
};

enum Key {
    Local(Box<MasterKey>),
    Vault(Box<TransitKey>),
}

impl Key {
    fn parse(text: &str, vault: &VaultSettings) -> anyhow::Result<Self> {
        Ok(match text.trim().strip_prefix("vault:") {
            Some(path) => Self::Vault(TransitKey::new(path, vault)?.into()),
            None => Self::Local(MasterKey::from_base64(text)?.into()),
        })
    }

    fn id(&self) -> &str {
        match self {
            Self::Local(key) => key.id(),
            Self::Vault(key) => &key.id,
        }
    }
}

/// The first key is the one that wraps.
pub struct Keyring(Vec<Key>);

impl Keyring {
    pub fn new(secrets: &SecretSettings, vault: &VaultSettings) -> anyhow::Result<Self> {
        let current = secrets.master_key.as_ref();
        let current = current
            .context("STATEHOUSE_MASTER_KEY is not set; for a new database, `statehouse keys generate` makes one")?;
        let mut keys = vec![Key::parse(current.expose_secret(), vault)?];
        let others = secrets.other_master_keys.as_ref().map_or("", |keys| keys.expose_secret());
        for text in others.split(|c: char| c == ',' || c.is_whitespace()).filter(|text| !text.is_empty()) {
            keys.push(Key::parse(text, vault).context("STATEHOUSE_OTHER_MASTER_KEYS")?);
        }
        Ok(Self(keys))
    }

    pub fn current(&self) -> &str {
        self.0[0].id()
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Key::id)
    }

    pub fn has(&self, id: &str) -> bool {
        self.ids().any(|ours| ours == id)
    }

    pub async fn new_key(&self, owner: Uuid) -> Result<WrappedKey> {
        self.wrap(owner, &PlainKey::generate()).await
    }

    /// Unwraps the result too: a Vault policy may allow encrypting and not decrypting.
    pub async fn wrap(&self, owner: Uuid, plain: &PlainKey) -> Result<WrappedKey> {
        let wrapped = match &self.0[0] {
            Key::Local(key) => key.wrap(owner, plain),
            Key::Vault(key) => key.wrap(owner, plain).await?,
        };
        let key = WrappedKey { wrapped_by: self.current().to_owned(), wrapped };
        if self.unwrap(owner, &key).await? != *plain {
            return Err(Error::internal(format!("{} gave back another key than it wrapped", key.wrapped_by)));
        }
        Ok(key)
    }

    pub async fn unwrap(&self, owner: Uuid, key: &WrappedKey) -> Result<PlainKey> {
        let WrappedKey { wrapped_by, wrapped } = key;
        let plain = match self.0.iter().find(|master| master.id() == wrapped_by) {
            Some(Key::Local(master)) => master.unwrap(owner, wrapped),
            Some(Key::Vault(master)) => master.unwrap(owner, wrapped).await?,
            // Not damage: this replica was left behind by a rotation, and another can answer.
            None => {
                return Err(Error::new(
                    Code::KeyUnavailable,
                    format!("This server lacks the master key {wrapped_by}."),
                ));
            }
        };
        plain.ok_or_else(|| {
            Error::new(Code::Damaged, "The data key cannot be unwrapped: it is damaged, or the master key is another.")
                .because(format!("key {owner} was wrapped by {wrapped_by}"))
        })
    }
}
