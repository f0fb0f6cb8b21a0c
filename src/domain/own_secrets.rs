//! How the secrets that this server issues begin, so that they can be recognised wherever they turn up.

pub const TOKEN_PREFIX: &str = "sth_";
/// No other token starts so, since `x` is not a hex digit.
pub const EXCHANGED_PREFIX: &str = "sth_x";
pub const WEBHOOK_SECRET_PREFIX: &str = "whsec_";

/// Fewer characters than follow any of the prefixes in a secret, and more than follow one in a name.
const MIN_RANDOM_BYTES: usize = 32;

pub fn holds_own_secret(text: &str) -> bool {
    let is_random = |rest: &[u8]| {
        rest.first_chunk::<MIN_RANDOM_BYTES>()
            .is_some_and(|start| start.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)))
    };
    [TOKEN_PREFIX, WEBHOOK_SECRET_PREFIX]
        .iter()
        .any(|prefix| text.match_indices(prefix).any(|(at, _)| is_random(&text.as_bytes()[at + prefix.len()..])))
}
