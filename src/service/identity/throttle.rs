//! Slows an address that keeps sending credentials which are not genuine. A genuine one is never held up, so that no
//! one can lock out those who share their address.

use std::{net::IpAddr, time::Duration};

use ipnet::IpNet;

use crate::{
    authn::Credential,
    authz::Principal,
    domain::{
        actor::Source,
        error::{Code, Error, Result},
    },
    service::App,
};

const DELAY: Duration = Duration::from_secs(1);

/// One machine commonly has a whole /64.
pub(super) fn origin(address: IpAddr) -> IpNet {
    let address = address.to_canonical();
    IpNet::new_assert(address, if address.is_ipv4() { 32 } else { 64 }).trunc()
}

pub async fn authenticate(app: &App, credential: Option<Credential<'_>>, source: Source) -> Result<Principal> {
    // A request without a credential guesses nothing.
    let guesser = source.address.filter(|_| credential.is_some()).map(origin);
    let failure = match app.authenticator.authenticate(credential, source).await {
        Err(failure) if failure.code == Code::Unauthenticated => failure,
        outcome => return outcome,
    };
    if guesser.is_none_or(|origin| app.failed_sign_ins.count(origin) <= app.limits().max_failed_sign_ins) {
        return Err(failure);
    }
    tokio::time::sleep(DELAY).await;
    let detail = format!(
        "{} This answer was delayed, because many sign-ins from this address have failed (max_failed_sign_ins).",
        failure.detail
    );
    // Not 429: Terraform and OpenTofu would repeat the request, and then no longer say that the credential is wrong.
    Err(Error { detail, ..failure })
}
