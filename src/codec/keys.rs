//! The master key, and the data keys that it wraps.

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use super::{
    random,
    seal::{Cipher, KEY_LEN},
    sha256,
};
use crate::domain::error::{Code, Error, Result};

const WRAPPED_KEY: u8 = 3;

/// Owns the server's own key, whose unwrapping at start proves that the master key is the right one.
pub const SERVER_KEY_ID: Uuid = Uuid::nil();

pub struct MasterKey {
    id: String,
    cipher: Cipher,
}

pub struct DataKey(pub(super) Cipher);

#[derive(Clone, Debug)]
pub struct WrappedKey {
    /// The master key's ID.
    pub wrapped_by: String,
    pub wrapped: Vec<u8>,
}

impl MasterKey {
    pub fn generate() -> String {
        BASE64_STANDARD.encode(random::<KEY_LEN>())
    }

    pub fn from_base64(text: &str) -> Result<Self> {
        let bytes = Zeroizing::new(BASE64_STANDARD.decode(text.trim()).unwrap_or_default());
        let key: &[u8; KEY_LEN] = bytes.as_slice().try_into().map_err(|_| {
            Error::invalid("The master key must be 32 bytes in base64. `statehouse keys generate` makes one.")
        })?;
        let fingerprint = sha256(&Zeroizing::new([b"statehouse master key id".as_slice(), key].concat()));
        Ok(Self { id: format!("local:{}", hex::encode(&fingerprint[..8])), cipher: Cipher::new(key) })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn new_data_key(&self, owner: Uuid) -> WrappedKey {
        let key = Zeroizing::new(random::<KEY_LEN>());
        WrappedKey { wrapped_by: self.id.clone(), wrapped: self.cipher.seal(WRAPPED_KEY, owner.as_bytes(), &*key) }
    }

    pub fn unwrap(&self, owner: Uuid, key: &WrappedKey) -> Result<DataKey> {
        let mut buffer = Zeroizing::new(key.wrapped.clone());
        let plain = self.cipher.open(WRAPPED_KEY, owner.as_bytes(), &mut buffer).and_then(|key| key.try_into().ok());
        plain.map(|key| DataKey(Cipher::new(key))).ok_or_else(|| {
            Error::new(Code::Damaged, "The data key cannot be unwrapped: it is damaged, or the master key is another.")
                .because(format!("key {owner} was wrapped by {}; this server has {}", key.wrapped_by, self.id))
        })
    }
}
