//! Moving states in from other backends, and out to plain files.

pub mod export;
pub mod import;
mod layout;
pub mod naming;
pub mod report;
pub mod source;

/// How many workspaces move at once.
const AT_ONCE: usize = 4;

fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}
