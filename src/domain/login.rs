//! The rules for logins, for which this server is the OAuth authorization server.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    Sha256,
    error::{Error, Result},
    text::excerpt,
};

/// How long a person has to agree, and a program to fetch its token.
pub const REQUEST_LIFETIME: Duration = Duration::from_mins(10);
/// Consonants, which spell no word and are not mistaken for digits.
const USER_CODE_LETTERS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
pub const USER_CODE_LENGTH: usize = 8;

/// A token that is this server's own, by its hash.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum OwnToken {
    Admin(Sha256),
    Project(Sha256),
    Exchanged(Sha256),
}

/// The sign-in of whoever agreed to a login.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Consent {
    pub token: OwnToken,
    /// Someone who has just been at their issuer gets a login that outlasts the sign-in.
    pub is_from_issuer: bool,
}

/// The programs that may ask for a login. None has a secret, so the name proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum LoginClient {
    #[strum(serialize = "terraform-cli")]
    Terraform,
    #[strum(serialize = "statehouse")]
    Statehouse,
}

impl LoginClient {
    pub fn of(client_id: &str) -> Result<Self> {
        client_id.parse().map_err(|_| Error::invalid(format!("There is no client_id \"{}\".", excerpt(client_id, 80))))
    }

    pub fn id(self) -> &'static str {
        self.into()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform or OpenTofu",
            Self::Statehouse => "The statehouse command",
        }
    }
}

/// What a program asks for in the address that it opens in a browser.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthorizationQuery {
    client_id: String,
    response_type: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    state: String,
}

/// An [`AuthorizationQuery`] that has been checked.
pub struct Authorization {
    pub client: LoginClient,
    pub challenge: String,
    /// As it was given, which is how the program repeats it.
    pub redirect_uri: String,
    redirect: Url,
    state: String,
}

impl AuthorizationQuery {
    pub fn checked(self) -> Result<Authorization> {
        let client = LoginClient::of(&self.client_id)?;
        if self.response_type != "code" {
            return Err(Error::invalid("response_type must be code."));
        }
        let is_hash = self.code_challenge.len() == 43
            && self.code_challenge.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if self.code_challenge_method != "S256" || !is_hash {
            return Err(Error::invalid("A login needs PKCE: a code_challenge, with the code_challenge_method S256."));
        }
        let is_loopback = |url: &Url| {
            url.scheme() == "http"
                && matches!(url.host_str(), Some("localhost" | "127.0.0.1"))
                && (url.username(), url.password(), url.fragment()) == ("", None, None)
        };
        let redirect = Url::parse(&self.redirect_uri).ok().filter(|url| is_loopback(url) && url.as_str().len() <= 500);
        let redirect = redirect.ok_or_else(|| {
            Error::invalid(
                "redirect_uri must be an http address on localhost or 127.0.0.1: a login stays on your machine.",
            )
        })?;
        Ok(Authorization {
            client,
            challenge: self.code_challenge,
            redirect_uri: self.redirect_uri,
            redirect,
            state: self.state,
        })
    }
}

impl Authorization {
    pub fn origin(&self) -> String {
        self.redirect.origin().ascii_serialization()
    }

    /// Where the browser takes the answer, which is a `code` or an `error`.
    pub fn answer(&self, name: &str, value: &str) -> Url {
        let mut url = self.redirect.clone();
        url.query_pairs_mut().append_pair(name, value).append_pair("state", &self.state);
        url
    }
}

/// The code that a person types for a login from another machine, like `BCDF-GHJK`.
pub fn new_user_code(random: [u8; USER_CODE_LENGTH]) -> String {
    let letters = random.map(|byte| char::from(USER_CODE_LETTERS[usize::from(byte) % USER_CODE_LETTERS.len()]));
    user_code(&String::from_iter(letters))
}

/// The code that was meant, whatever its case and spacing.
pub fn user_code(typed: &str) -> String {
    let letters: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
    let (first, second) = letters.split_at(letters.len() / 2);
    format!("{first}-{second}").to_ascii_uppercase()
}
