//! When a JWT needs renewing.

use crate::outbound::oidc::unverified_claims;

/// Covers a slow request, and a clock that is a little behind the server's.
const RENEW_SECONDS_EARLY: f64 = 30.0;

/// False for anything but a JWT with an expiry.
pub(super) fn expires_within(token: &str, seconds: f64) -> bool {
    let expiry = unverified_claims(token).and_then(|claims| claims["exp"].as_f64());
    expiry.is_some_and(|expiry| expiry - seconds <= chrono::Utc::now().timestamp() as f64)
}

pub(super) fn expires_soon(token: &str) -> bool {
    expires_within(token, RENEW_SECONDS_EARLY)
}
