//! The credential that a request came with, and whether it still holds.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::{Extensions, HeaderMap, HeaderValue, header::AUTHORIZATION};

use crate::{
    authn::{Credential, from_authorization, is_mark_alone},
    authz::{Principal, Recalled},
    domain::{
        actor::Source,
        error::{Code, Error, Result},
    },
    service::{App, identity::throttle},
};

/// A body that took longer than this is not acted on until its sender's rights have been looked up again.
const RECHECK_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Presented {
    pub header: Option<HeaderValue>,
    pub peer: Option<Peer>,
    pub source: Source,
}

impl Presented {
    pub fn with(headers: &HeaderMap, extensions: &Extensions, source: Source) -> Self {
        Self { header: headers.get(AUTHORIZATION).cloned(), peer: extensions.get().cloned(), source }
    }

    fn credential(&self) -> Result<Option<Credential<'_>>> {
        let certificate = self.peer.as_ref().and_then(|peer| peer.certificate.as_deref());
        Ok(match &self.header {
            Some(header) if certificate.is_none() || !is_mark_alone(header.as_bytes()) => {
                Some(Credential::Secret(from_authorization(header.as_bytes())?))
            }
            _ => certificate.map(Credential::Certificate),
        })
    }

    pub async fn authenticate(&self, app: &App) -> Result<Principal> {
        throttle::authenticate(app, self.credential()?, self.source).await
    }

    pub async fn recall(&self, app: &App) -> Option<Recalled> {
        app.authenticator.recall(self.credential().ok()??, self.source).await
    }
}

/// The rights that a request began with. A slow body could otherwise carry them past their revocation.
#[derive(Clone)]
pub struct Standing {
    presented: Presented,
    principal: Principal,
    since: Instant,
}

impl Standing {
    pub fn new(presented: Presented, principal: Principal) -> Self {
        Self { presented, principal, since: Instant::now() }
    }

    /// Expiry during an upload is no reason to refuse it.
    pub async fn confirm(standing: Option<Self>, app: &App) -> Result<()> {
        Self::check(standing, app, true).await
    }

    /// For what an expired credential must not begin.
    pub async fn confirm_unexpired(standing: Option<Self>, app: &App) -> Result<()> {
        Self::check(standing, app, false).await
    }

    async fn check(standing: Option<Self>, app: &App, may_have_expired: bool) -> Result<()> {
        let Some(Self { presented, principal: then, .. }) = standing.filter(|it| it.since.elapsed() > RECHECK_AFTER)
        else {
            return Ok(());
        };
        let now = presented.authenticate(app).await?;
        match now.lapse {
            Some(lapse) if lapse.code != Code::CredentialExpired || !may_have_expired => Err(lapse),
            _ if now.server_admin
                || (!then.server_admin && then.rights.iter().all(|right| now.rights.contains(right))) =>
            {
                Ok(())
            }
            // Answered as 503, which clients retry: the repeat is judged by the rights that are left.
            _ => Err(Error::new(Code::Busy, "Your roles changed during this request. Send it again.")),
        }
    }
}

/// The other end of a connection.
#[derive(Clone, Debug)]
pub struct Peer {
    pub address: IpAddr,
    /// Its verified client certificate, in DER.
    pub certificate: Option<Arc<[u8]>>,
}
