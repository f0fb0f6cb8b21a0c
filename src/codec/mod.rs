//! The stored format: compression, sealing and keys. docs/architecture.md defines every byte.

pub mod chain;
mod compress;
pub mod keys;
pub mod object;
mod seal;

use aws_lc_rs::digest;

use crate::domain::Sha256;

/// The hash of bytes that come in pieces.
pub struct RunningSha256(digest::Context);

impl Default for RunningSha256 {
    fn default() -> Self {
        Self(digest::Context::new(&digest::SHA256))
    }
}

impl RunningSha256 {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Sha256 {
        self.0.finish().as_ref().try_into().expect("SHA-256 is 32 bytes")
    }
}

pub fn sha256(bytes: &[u8]) -> Sha256 {
    let mut hash = RunningSha256::default();
    hash.update(bytes);
    hash.finish()
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a random source");
    bytes
}
