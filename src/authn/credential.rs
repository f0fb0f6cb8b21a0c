//! The forms that a secret takes.

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::SecretString;

use crate::{
    codec::random,
    domain::{
        error::{Code, Error, Result},
        exec_mark::ExecMark,
        own_secrets::{EXCHANGED_PREFIX, TOKEN_PREFIX},
    },
};

pub enum Credential<'a> {
    /// A token or a JWT.
    Secret(SecretString),
    /// In DER, as the TLS handshake verified it.
    Certificate(&'a [u8]),
}

pub fn new_exchanged_token() -> String {
    format!("{EXCHANGED_PREFIX}{}", hex::encode(random::<32>()))
}

pub fn new_token() -> String {
    format!("{TOKEN_PREFIX}{}", hex::encode(random::<32>()))
}

fn basic_pair(value: &str) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| (user.to_owned(), password.to_owned()))
}

fn basic_pair_in(header: &[u8]) -> Option<(String, String)> {
    basic_pair(str::from_utf8(header).ok()?.split_once(' ')?.1)
}

/// A Bearer value that begins with `exec`'s mark, as the mark and the token.
fn marked_token(value: &str) -> Option<(ExecMark, &str)> {
    let (mark, token) = value.trim().split_once(':')?;
    Some((ExecMark::of(mark)?, token))
}

/// What `exec` says in an `Authorization` header. It proves nothing, and only narrows what the credential may do.
pub fn exec_mark(header: &[u8]) -> Option<ExecMark> {
    match basic_pair_in(header) {
        Some((user, _)) => ExecMark::of(&user),
        None => Some(marked_token(str::from_utf8(header).ok()?.split_once(' ')?.1)?.0),
    }
}

/// Whether the header carries `exec`'s mark and no password, as it does beside a client certificate.
pub fn is_mark_alone(header: &[u8]) -> bool {
    basic_pair_in(header).is_some_and(|(user, password)| password.is_empty() && ExecMark::of(&user).is_some())
}

/// The Bearer token, or the Basic password, of an `Authorization` header.
pub fn from_authorization(header: &[u8]) -> Result<SecretString> {
    let malformed = || unauthenticated("The Authorization header is neither Basic nor Bearer.");
    let (scheme, value) = str::from_utf8(header).ok().and_then(|text| text.split_once(' ')).ok_or_else(malformed)?;
    let secret = if scheme.eq_ignore_ascii_case("bearer") {
        marked_token(value).map_or(value, |(_, token)| token).to_owned()
    } else if scheme.eq_ignore_ascii_case("basic") {
        basic_pair(value).ok_or_else(malformed)?.1
    } else {
        return Err(malformed());
    };
    match secret.trim() {
        "" => Err(unauthenticated("The password is empty. Set TF_HTTP_PASSWORD to a token.")),
        secret => Ok(secret.into()),
    }
}

pub(super) fn unauthenticated(detail: impl Into<String>) -> Error {
    Error::new(Code::Unauthenticated, detail)
}
