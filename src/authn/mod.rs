//! Turns a credential into a [`Principal`]. The database is asked on every request, so a revocation holds at once.

mod certificate;
mod credential;
mod grants;
mod issuer;
mod key_set;
mod recall;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use chrono::{DateTime, Utc};
pub use credential::{Credential, exec_mark, from_authorization, is_mark_alone, new_exchanged_token, new_token};
use secrecy::{ExposeSecret, SecretString};

use self::{
    credential::unauthenticated,
    grants::KnownGrants,
    issuer::{Issuer, Verified},
    key_set::KeySet,
    recall::Memory,
};
use crate::{
    authz::{Principal, Recalled},
    codec::sha256,
    config::IssuerConfig,
    domain::{
        Sha256,
        actor::{Actor, Grounds, Source},
        claims::{CERTIFICATE_ISSUER, Claims, principal_prefix},
        error::{Code, Error, Result},
        login::OwnToken,
        own_secrets::{EXCHANGED_PREFIX, TOKEN_PREFIX},
        review::Basis,
        right::Right,
        text::moment,
    },
    store::{Presented, Store},
};

pub struct Authenticator {
    store: Store,
    admin_token: Option<Sha256>,
    pub issuers: Vec<Issuer>,
    pub grants: KnownGrants,
    memory: Memory,
}

fn unknown_token() -> Error {
    unauthenticated("This server did not issue the token, or has forgotten it. Was it copied whole?")
}

fn lapse(expired: bool, expires_at: DateTime<Utc>, revoked_at: Option<DateTime<Utc>>) -> Option<Error> {
    match revoked_at {
        Some(at) => Some(Error::new(Code::CredentialRevoked, format!("The token was revoked at {}.", moment(at)))),
        None => expired
            .then(|| Error::new(Code::CredentialExpired, format!("The credential expired at {}.", moment(expires_at)))),
    }
}

fn holder_of(token: Presented, credential: Sha256, source: Source) -> Principal {
    let right = Right {
        project: token.project,
        role: token.role,
        workspaces: token.workspaces,
        sensitive_outputs: token.sensitive_outputs,
        auditor: token.auditor,
        approver: token.approver,
    };
    let grounds = Grounds { tokens: vec![credential], grants: None };
    Principal {
        rights: vec![right],
        own_token: Some(OwnToken::Project(credential)),
        expires_at: Some(token.expires_at),
        lapse: lapse(token.expired, token.expires_at, token.revoked_at),
        ..Principal::new(Actor { grounds, ..Actor::new(token.principal, credential, source) })
    }
}

impl Authenticator {
    pub fn new(store: Store, admin_token: Option<&SecretString>, issuers: Vec<IssuerConfig>) -> anyhow::Result<Self> {
        let issuer = |config: IssuerConfig| anyhow::Ok(Issuer { keys: KeySet::new(&config)?.into(), config });
        let admin_token = admin_token.map(|token| sha256(token.expose_secret().as_bytes()));
        let issuers = issuers.into_iter().map(issuer).collect::<Result<_, _>>()?;
        Ok(Self { store, admin_token, issuers, grants: KnownGrants::default(), memory: Memory::new() })
    }

    pub fn issuer(&self, name: &str) -> Option<&Issuer> {
        self.issuers.iter().find(|issuer| issuer.config.name == name)
    }

    pub async fn authenticate(&self, credential: Option<Credential<'_>>, source: Source) -> Result<Principal> {
        self.look_up(credential, source).await.inspect(|principal| self.memory.note(principal))
    }

    /// It does not ask the database. A JWT is verified again, since its issuer may have retired the key.
    pub async fn recall(&self, credential: Credential<'_>, source: Source) -> Option<Recalled> {
        let secret = match &credential {
            Credential::Certificate(der) => return self.memory.recall(&sha256(der), source),
            Credential::Secret(secret) => secret.expose_secret(),
        };
        let recalled = self.memory.recall(&sha256(secret.as_bytes()), source)?;
        let is_genuine =
            self.own_token(secret).is_some() || issuer::verify(&self.issuers, secret).await.is_ok_and(|it| !it.expired);
        is_genuine.then_some(recalled)
    }

    async fn look_up(&self, credential: Option<Credential<'_>>, source: Source) -> Result<Principal> {
        let secret = match credential {
            Some(Credential::Secret(secret)) => secret,
            Some(Credential::Certificate(der)) => {
                return self.by_claims(certificate::claims(der)?, sha256(der), source).await;
            }
            None => {
                return Err(unauthenticated(
                    "No credential was sent. Set TF_HTTP_PASSWORD to a token, and TF_HTTP_USERNAME to anything: \
                     without a user name, clients send no password.",
                ));
            }
        };
        let secret = secret.expose_secret();
        match self.own_token(secret) {
            Some(token) => self.by_own_token(token, source).await,
            None => {
                self.by_claims(issuer::verify(&self.issuers, secret).await?, sha256(secret.as_bytes()), source).await
            }
        }
    }

    fn is_admin_token(&self, hash: &Sha256) -> bool {
        self.admin_token.is_some_and(|admin| verify_slices_are_equal(&admin, hash).is_ok())
    }

    /// None for what can only be an issuer's JWT.
    pub fn own_token(&self, secret: &str) -> Option<OwnToken> {
        match sha256(secret.as_bytes()) {
            hash if self.is_admin_token(&hash) => Some(OwnToken::Admin(hash)),
            hash if secret.starts_with(EXCHANGED_PREFIX) => Some(OwnToken::Exchanged(hash)),
            hash => secret.starts_with(TOKEN_PREFIX).then_some(OwnToken::Project(hash)),
        }
    }

    pub async fn by_own_token(&self, token: OwnToken, source: Source) -> Result<Principal> {
        match token {
            OwnToken::Admin(credential) if self.is_admin_token(&credential) => {
                let actor = Actor::new("admin".into(), credential, source);
                Ok(Principal { server_admin: true, own_token: Some(token), ..Principal::new(actor) })
            }
            OwnToken::Admin(_) => Err(unknown_token()),
            OwnToken::Exchanged(credential) => self.by_exchanged_token(credential, source).await,
            OwnToken::Project(credential) => self.by_token(credential, source).await,
        }
    }

    /// The rights that a basis gives today. None if it is revoked, or no longer trusted. An expiry does not count.
    pub async fn by_basis(&self, basis: Basis, source: Source) -> Result<Option<Principal>> {
        let found = match basis {
            // Past `by_token`, which would note a use of it.
            Basis::Token(OwnToken::Project(hash)) => {
                let token = self.store.patiently(|| self.store.token_by_hash(&hash, false)).await?;
                token.map(|token| holder_of(token, hash, source)).ok_or_else(unknown_token)
            }
            Basis::Token(token) => self.by_own_token(token, source).await,
            Basis::Claims(claims) if claims.issuer != CERTIFICATE_ISSUER && self.issuer(&claims.issuer).is_none() => {
                return Ok(None);
            }
            Basis::Claims(claims) => {
                self.by_claims(Verified { claims, expires_at: Utc::now(), expired: true }, [0; 32], source).await
            }
        };
        match found {
            Err(error) if error.code == Code::Unauthenticated => Ok(None),
            found => {
                Ok(Some(found?)
                    .filter(|it| it.lapse.as_ref().is_none_or(|lapse| lapse.code == Code::CredentialExpired)))
            }
        }
    }

    async fn by_token(&self, credential: Sha256, source: Source) -> Result<Principal> {
        let token =
            self.store.patiently(|| self.store.token_by_hash(&credential, true)).await?.ok_or_else(unknown_token)?;
        Ok(holder_of(token, credential, source))
    }

    async fn by_exchanged_token(&self, credential: Sha256, source: Source) -> Result<Principal> {
        let token =
            self.store.patiently(|| self.store.present_exchanged(&credential)).await?.ok_or_else(unknown_token)?;
        let mut principal = match token.parent {
            Some(parent) => Box::pin(self.by_own_token(parent.0, source)).await?,
            None => {
                let values = serde_json::from_str(&token.claims).map_err(Error::internal)?;
                let claims = Claims { issuer: token.issuer, values };
                let issuer = self
                    .issuer(&claims.issuer)
                    .ok_or_else(|| unauthenticated("The token's issuer is no longer trusted."))?;
                issuer.check_is_meant_for_us(&claims)?;
                let verified = Verified { claims, expires_at: token.expires_at, expired: token.expired };
                self.by_claims(verified, credential, source).await?
            }
        };
        principal.rights.retain(|right| !token.revoked_in.contains(&right.project));
        // A revocation comes first, since lock grace excuses an expiry.
        let lapses = [lapse(token.expired, token.expires_at, token.revoked_at), principal.lapse.take()];
        let mut actor = Actor { credential, ..Actor::clone(&principal.actor) };
        actor.grounds.tokens.push(credential);
        Ok(Principal {
            actor: Arc::new(actor),
            is_exchanged: true,
            is_login: token.is_login,
            expires_at: Some(token.expires_at),
            lapse: lapses.into_iter().flatten().min_by_key(|lapse| lapse.code == Code::CredentialExpired),
            ..principal
        })
    }

    async fn by_claims(&self, verified: Verified, credential: Sha256, source: Source) -> Result<Principal> {
        let Verified { claims, expires_at, expired } = verified;
        let grants = self.store.patiently(|| self.grants.of(&self.store, &claims.issuer)).await?;
        let admin_claims = self.issuer(&claims.issuer).and_then(|issuer| issuer.config.admin_claims.as_ref());
        let subject = claims.values["sub"].as_str().unwrap_or_default();
        let principal = principal_prefix(&claims.issuer) + subject;
        Ok(Principal {
            actor: Arc::new(Actor {
                name: claims.person(),
                ci: claims.ci(),
                grounds: Grounds { tokens: Vec::new(), grants: Some(grants.stamp) },
                ..Actor::new(principal, credential, source)
            }),
            server_admin: admin_claims.is_some_and(|conditions| conditions.admit(&claims)),
            rights: grants.rights_of(&claims),
            claims: Some(Arc::new(claims)),
            own_token: None,
            is_exchanged: false,
            is_login: false,
            expires_at: Some(expires_at),
            lapse: lapse(expired, expires_at, None),
        })
    }
}
