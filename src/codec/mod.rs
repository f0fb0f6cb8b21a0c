//! The stored format: compression, sealing and keys. docs/architecture.md defines every byte.

pub mod chain;
mod compress;
pub mod keys;
pub mod object;
mod seal;

use aws_lc_rs::digest;

use crate::domain::Sha256;

pub fn sha256(bytes: &[u8]) -> Sha256 {
    digest::digest(&digest::SHA256, bytes).as_ref().try_into().expect("SHA-256 is 32 bytes")
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a random source");
    bytes
}
