//! AES-256-GCM, framed as `format byte, nonce, ciphertext, tag`. The format byte is authenticated too.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::random;

pub const KEY_LEN: usize = 32;

pub struct Cipher(LessSafeKey);

impl Cipher {
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("the key has the right length")))
    }

    pub fn seal(&self, format: u8, context: &[u8], plain: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_LEN>();
        let mut sealed = Vec::with_capacity(1 + NONCE_LEN + plain.len() + AES_256_GCM.tag_len());
        sealed.push(format);
        sealed.extend(nonce);
        sealed.extend(plain);
        let aad = Aad::from([&[format], context].concat());
        let tag =
            self.0.seal_in_place_separate_tag(Nonce::assume_unique_for_key(nonce), aad, &mut sealed[1 + NONCE_LEN..]);
        sealed.extend(tag.expect("the input is within GCM's limit").as_ref());
        sealed
    }

    /// Decrypts in place. None if the key, the format, the context or any byte is not what was sealed.
    pub fn open<'a>(&self, format: u8, context: &[u8], sealed: &'a mut [u8]) -> Option<&'a [u8]> {
        let (_, rest) = sealed.split_first_mut().filter(|(first, _)| **first == format)?;
        let (nonce, body) = rest.split_first_chunk_mut::<NONCE_LEN>()?;
        let aad = Aad::from([&[format], context].concat());
        Some(self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), aad, body).ok()?)
    }
}
