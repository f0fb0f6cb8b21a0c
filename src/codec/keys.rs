//! The master key, and the data keys that it wraps.

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use super::{
    random,
    seal::{Cipher, KEY_LEN},
    sha256,
};
use crate::domain::{
    Sha256,
    error::{Error, Result},
};

const WRAPPED_KEY: u8 = 3;
const SEALED_SECRET: u8 = 4;

/// Owns the server's own key, whose unwrapping at start proves that the master key is the right one.
pub const SERVER_KEY_ID: Uuid = Uuid::nil();

pub struct MasterKey {
    id: String,
    cipher: Cipher,
}

/// A data key's bytes, between unwrapping and use.
#[derive(Clone, PartialEq)]
pub struct PlainKey(Zeroizing<[u8; KEY_LEN]>);

pub struct DataKey(pub(super) Cipher);

#[derive(Clone)]
pub struct HashKey(hmac::Key);

/// Seals the small secrets that the server must read again.
pub struct SecretsKey(Cipher);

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
            Error::invalid("The master key must be 32 bytes in base64. A database that has been used needs the key that it was used \
                 with. For a new one, `statehouse keys generate` makes a key.")
        })?;
        let fingerprint = sha256(&Zeroizing::new([b"statehouse master key id".as_slice(), key].concat()));
        Ok(Self { id: format!("local:{}", hex::encode(&fingerprint[..8])), cipher: Cipher::new(key) })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn wrap(&self, owner: Uuid, key: &PlainKey) -> Vec<u8> {
        self.cipher.seal(WRAPPED_KEY, owner.as_bytes(), &*key.0)
    }

    pub fn unwrap(&self, owner: Uuid, wrapped: &[u8]) -> Option<PlainKey> {
        let mut buffer = Zeroizing::new(wrapped.to_vec());
        self.cipher.open(WRAPPED_KEY, owner.as_bytes(), &mut buffer).and_then(PlainKey::from_slice)
    }
}

impl PlainKey {
    pub fn generate() -> Self {
        Self(Zeroizing::new(random()))
    }

    fn from_slice(bytes: &[u8]) -> Option<Self> {
        Some(Self(Zeroizing::new(bytes.try_into().ok()?)))
    }

    /// For a key service to wrap. With its owner inside, a wrapped key is of no use in another row.
    pub fn with_owner(&self, owner: Uuid) -> Zeroizing<Vec<u8>> {
        Zeroizing::new([owner.as_bytes().as_slice(), &*self.0].concat())
    }

    pub fn owned_by(owner: Uuid, bytes: &[u8]) -> Option<Self> {
        Self::from_slice(bytes.strip_prefix(owner.as_bytes())?)
    }

    pub fn data_key(&self) -> DataKey {
        DataKey(Cipher::new(&self.0))
    }

    fn derive(&self, purpose: &[u8]) -> Zeroizing<Sha256> {
        Zeroizing::new(HashKey(hmac::Key::new(hmac::HMAC_SHA256, &*self.0)).hash(purpose))
    }

    pub fn hash_key(&self) -> HashKey {
        HashKey(hmac::Key::new(hmac::HMAC_SHA256, &*self.derive(b"statehouse keyed hash")))
    }

    pub fn secrets_key(&self) -> SecretsKey {
        SecretsKey::new(&self.derive(b"statehouse secrets"))
    }
}

impl HashKey {
    pub fn hash(&self, bytes: &[u8]) -> Sha256 {
        hmac::sign(&self.0, bytes).as_ref().try_into().expect("SHA-256 is 32 bytes")
    }

    /// 64 bits keep the index small. Without the key no one can aim at a collision.
    pub fn fingerprint(&self, texts: &[&str]) -> i64 {
        let mut context = hmac::Context::with_key(&self.0);
        for text in texts {
            context.update(&(text.len() as u64).to_be_bytes());
            context.update(text.as_bytes());
        }
        i64::from_be_bytes(*context.sign().as_ref().first_chunk().expect("SHA-256 is 32 bytes"))
    }
}

impl SecretsKey {
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        Self(Cipher::new(key))
    }

    /// It opens only with the same `context`.
    pub fn seal(&self, context: &[u8], secret: &[u8]) -> Vec<u8> {
        self.0.seal(SEALED_SECRET, context, secret)
    }

    pub fn open(&self, context: &[u8], mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        self.0.open(SEALED_SECRET, context, &mut sealed).map(<[u8]>::to_vec)
    }
}
