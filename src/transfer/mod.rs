//! Moving states in from other backends, and out to plain files.

pub mod adoption;
pub mod configuration;
pub mod encrypting;
pub mod export;
pub mod fingerprint;
pub mod import;
pub mod layout;
pub mod naming;
pub mod report;
pub mod source;
pub mod stack;
pub mod template;

/// How many workspaces move at once.
pub const AT_ONCE: usize = 4;

fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}
