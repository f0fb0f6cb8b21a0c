//! Verifies an issuer's JWTs. Each refusal names the check that failed, in terms of the token's own contents.

use std::sync::Arc;

use chrono::{DateTime, Duration, Utc};
use futures_util::future::join_all;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, dangerous::insecure_decode_claims, decode, decode_header};
use serde_json::Value;

use super::{
    credential::unauthenticated,
    key_set::{Key, KeySet},
};
use crate::{
    config::IssuerConfig,
    domain::{
        claims::Claims,
        error::{Code, Error, Result},
        text::{check_line, excerpt, moment},
    },
};

pub struct Issuer {
    pub config: IssuerConfig,
    pub keys: Arc<KeySet>,
}

/// A genuine token, which may have expired: lock grace decides what that means.
pub struct Verified {
    pub claims: Claims,
    pub expires_at: DateTime<Utc>,
    pub expired: bool,
}

pub async fn verify(issuers: &[Issuer], token: &str) -> Result<Verified> {
    let unverified: Value = insecure_decode_claims(token)
        .map_err(|_| unauthenticated("The credential is neither a token of this server (sth_…) nor a signed JWT."))?;
    let header =
        decode_header(token).ok().filter(|header| header.alg.family() != AlgorithmFamily::Hmac).ok_or_else(|| {
            unauthenticated("The JWT's algorithm is not accepted: it must be signed with RSA, ES256, ES384 or EdDSA.")
        })?;
    let iss = unverified["iss"].as_str().ok_or_else(|| unauthenticated("The JWT has no iss claim."))?;

    // Kubernetes clusters can share one `iss`, and differ only by their keys.
    let named: Vec<_> = issuers.iter().filter(|issuer| issuer.config.spellings().contains(&iss)).collect();
    let judge = |keys: Vec<Arc<Vec<Key>>>| {
        let verdicts = named
            .iter()
            .zip(keys)
            .map(|(issuer, keys)| signed_claims(token, &header, &keys).map(|values| issuer.check(values)));
        // The best verdict: accepted, then genuine but refused, then a 503, which clients retry.
        verdicts.min_by_key(|verdict| match verdict {
            Ok(checked) => u8::from(checked.is_err()),
            Err(error) => 2 + u8::from(error.code != Code::IssuerUnavailable),
        })
    };
    let verdict = match judge(named.iter().map(|issuer| issuer.keys.cached()).collect()) {
        Some(Err(_)) => judge(join_all(named.iter().map(|issuer| issuer.keys.after_miss())).await),
        verdict => verdict,
    };
    verdict.ok_or_else(|| {
        let iss = excerpt(iss, 200);
        unauthenticated(format!("The JWT's issuer, \"{iss}\", is not one that this server trusts. The comparison is exact, to a trailing slash."))
    })??
}

fn time(values: &Value, claim: &str) -> Result<Option<DateTime<Utc>>> {
    let parse = |value: &Value| DateTime::from_timestamp(value.as_f64()?.min(253_402_300_799.0) as i64, 0);
    let malformed = || unauthenticated(format!("The JWT's {claim} claim is not a time."));
    values.get(claim).map(|value| parse(value).ok_or_else(malformed)).transpose()
}

fn signed_claims(token: &str, header: &Header, keys: &[Key]) -> Result<Value> {
    // The library checks the signature alone. Its claim checks skip absent claims, and cannot tell why.
    let mut validation = Validation::new(header.alg);
    (validation.validate_exp, validation.validate_aud) = (false, false);
    validation.required_spec_claims.clear();
    let algorithm = format!("{:?}", header.alg);
    let is_named = |key: &&Key| header.kid.is_none() || key.id.is_none() || key.id == header.kid;
    let mut fitting =
        keys.iter().filter(is_named).filter(|key| key.algorithm.as_ref().is_none_or(|it| *it == algorithm));
    let verified = fitting.find_map(|key| decode::<Value>(token, &key.key, &validation).ok());
    verified.map(|data| data.claims).ok_or_else(|| match keys.iter().find(is_named) {
        Some(_) => unauthenticated("The JWT's signature does not verify with its issuer's key."),
        None if keys.is_empty() => Error::new(
            Code::IssuerUnavailable,
            "The server has not been able to fetch this issuer's signing keys. Its log says why.",
        ),
        None => unauthenticated("The JWT's signing key (kid) is not among those that its issuer publishes."),
    })
}

impl Issuer {
    fn check(&self, values: Value) -> Result<Verified> {
        let now = Utc::now();
        let leeway = Duration::seconds(self.config.leeway_seconds.into());
        let expires_at = time(&values, "exp")?.ok_or_else(|| unauthenticated("The JWT has no exp claim."))?;
        if let Some(start) = time(&values, "nbf")?.filter(|start| *start > now + leeway) {
            return Err(unauthenticated(format!(
                "The JWT is not valid before {} (nbf). Check the clocks.",
                moment(start)
            )));
        }
        let subject = values["sub"].as_str().filter(|sub| !sub.is_empty());
        check_line(
            Code::Unauthenticated,
            "The JWT's sub",
            subject.ok_or_else(|| unauthenticated("The JWT has no sub claim."))?,
            1024,
        )?;
        let claims = Claims { issuer: self.config.name.clone(), values };
        self.check_is_meant_for_us(&claims)?;
        Ok(Verified { claims, expires_at, expired: expires_at <= now - leeway })
    }

    /// Also asked of an exchanged token's claims, which today's configuration judges.
    pub fn check_is_meant_for_us(&self, claims: &Claims) -> Result<()> {
        if !claims.values["iss"].as_str().is_some_and(|iss| self.config.spellings().contains(&iss)) {
            return Err(unauthenticated("The token's issuer is no longer trusted."));
        }
        if claims.values["aud"].is_null() {
            return Err(unauthenticated("The JWT has no audience (aud claim)."));
        }
        if !self.config.audiences.iter().any(|ours| claims.has_audience(ours)) {
            let sent = excerpt(&claims.values["aud"].to_string(), 200);
            return Err(unauthenticated(format!(
                "The JWT's audience (aud), {sent}, is not one that this server accepts."
            )));
        }
        match self.config.bound_claims.as_ref().map(|bound| bound.unmet(claims)).unwrap_or_default()[..] {
            [] => Ok(()),
            ref unmet => {
                Err(unauthenticated(format!("The JWT fails the issuer's bound_claims on {}.", unmet.join(", "))))
            }
        }
    }
}
