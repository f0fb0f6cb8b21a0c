//! Turns a credential into a [`Principal`].

mod credential;

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
pub use credential::{from_authorization, new_token};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    authz::Principal,
    codec::sha256,
    domain::{
        Sha256,
        access::Right,
        actor::{Actor, Source},
        error::{Code, Error, Result},
        text::moment,
        token::TOKEN_PREFIX,
    },
    store::Store,
};

pub struct Authenticator {
    store: Store,
    admin_token: Option<Sha256>,
}

fn unauthenticated(detail: impl Into<String>) -> Error {
    Error::new(Code::Unauthenticated, detail)
}

impl Authenticator {
    pub fn new(store: Store, admin_token: Option<&SecretString>) -> Self {
        Self { store, admin_token: admin_token.map(|token| sha256(token.expose_secret().as_bytes())) }
    }

    pub async fn authenticate(&self, secret: Option<&SecretString>, source: Source) -> Result<Principal> {
        let secret = secret.map(ExposeSecret::expose_secret).ok_or_else(|| {
            unauthenticated(
                "No credential was sent. Set TF_HTTP_PASSWORD to a token, and TF_HTTP_USERNAME to anything: \
                 without a user name, clients send no password.",
            )
        })?;
        let credential = sha256(secret.as_bytes());
        let actor = |principal| Arc::new(Actor { principal, ci: None, credential, source });

        if self.admin_token.is_some_and(|admin| verify_slices_are_equal(&admin, &credential).is_ok()) {
            let actor = actor("admin".into());
            return Ok(Principal { actor, server_admin: true, rights: Vec::new(), expires_at: None, lapse: None });
        }
        if !secret.starts_with(TOKEN_PREFIX) {
            return Err(unauthenticated(format!("The credential is not a token: those start with {TOKEN_PREFIX}.")));
        }
        let token = self.store.patiently(|| self.store.present_token(&credential)).await?;
        let token =
            token.ok_or_else(|| unauthenticated("This server did not issue the token. Was it copied whole?"))?;
        let lapse = match token.revoked_at {
            Some(at) => Some(Error::new(Code::CredentialRevoked, format!("The token was revoked at {}.", moment(at)))),
            None => token.expired.then(|| {
                Error::new(Code::CredentialExpired, format!("The token expired at {}.", moment(token.expires_at)))
            }),
        };
        let right = Right {
            project: token.project,
            role: token.role,
            workspaces: token.workspaces,
            sensitive_outputs: token.sensitive_outputs,
        };
        let (actor, expires_at) = (actor(token.principal), Some(token.expires_at));
        Ok(Principal { actor, server_admin: false, rights: vec![right], expires_at, lapse })
    }
}
