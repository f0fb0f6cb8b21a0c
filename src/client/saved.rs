//! The saved login: one private file for each server.

use std::{
    env,
    fs::{self, DirBuilder, File},
    io::ErrorKind,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use anyhow::{Context, Result};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{
    TlsFiles,
    expiry::{expires_soon, expires_within},
};
use crate::{
    api::oauth::LoginIssuer,
    codec::sha256,
    config::write_secret_file,
    outbound::oidc::{Provider, Tokens},
};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Login {
    Direct(DirectLogin),
    /// The server's own, which someone agreed to in the console.
    Issued {
        server: String,
        token: String,
    },
}

/// The issuer's tokens, which can be renewed, and can create tokens and grants.
#[derive(Serialize, Deserialize)]
pub struct DirectLogin {
    pub server: String,
    pub issuer: LoginIssuer,
    #[serde(flatten)]
    pub tokens: Tokens,
}

pub struct LoginFile {
    folder: PathBuf,
    pub path: PathBuf,
}

impl Login {
    pub fn token(&self) -> SecretString {
        match self {
            Self::Direct(login) => login.tokens.id_token.as_str().into(),
            Self::Issued { token, .. } => token.as_str().into(),
        }
    }
}

impl DirectLogin {
    pub async fn provider(&self, tls: &TlsFiles) -> Result<Provider> {
        Provider::discover(tls.issuer_client()?, self.issuer.clone(), None).await
    }

    async fn refreshed(&self, tls: &TlsFiles) -> Result<Tokens> {
        let refresh_token = self.tokens.refresh_token.as_ref().context("the issuer gave no refresh token")?;
        self.provider(tls).await?.refresh(refresh_token).await
    }
}

impl LoginFile {
    pub fn of(url: &str) -> Result<Self> {
        let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let config = absolute("XDG_CONFIG_HOME").or_else(|| Some(absolute("HOME")?.join(".config")));
        let folder =
            config.context("set HOME or XDG_CONFIG_HOME, under which a login is saved")?.join("statehouse/logins");
        Ok(Self { path: folder.join(format!("{}.json", hex::encode(&sha256(url.as_bytes())[..16]))), folder })
    }

    pub fn read(&self) -> Result<Option<Login>> {
        let path = self.path.display();
        match fs::read(&self.path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            bytes => {
                let login = serde_json::from_slice(&bytes.with_context(|| format!("cannot read {path}"))?);
                login.ok().with_context(|| format!("{path} is damaged; run `statehouse login`"))
            }
        }
    }

    pub async fn save(&self, login: &Login) -> Result<()> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        created.with_context(|| format!("cannot create {}", self.folder.display()))?;
        let _turn = self.take_turn().await?;
        self.write(login)
    }

    /// Returns what the file held, unless it was damaged.
    pub async fn remove(&self) -> Result<Option<Login>> {
        let _turn = self.take_turn().await?;
        let login = self.read().ok().flatten();
        fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", self.path.display()))?;
        Ok(login)
    }

    /// An ID token is refreshed first if it is about to expire.
    pub(super) async fn current_token(&self, tls: &TlsFiles) -> Result<Option<SecretString>> {
        match self.read()? {
            Some(Login::Direct(login)) if expires_soon(&login.tokens.id_token) => self.refresh(tls).await,
            login => Ok(login.map(|login| login.token())),
        }
    }

    async fn refresh(&self, tls: &TlsFiles) -> Result<Option<SecretString>> {
        let _turn = self.take_turn().await?;
        let Some(mut saved) = self.read()? else { return Ok(None) };
        if let Login::Direct(login) = &mut saved
            && expires_soon(&login.tokens.id_token)
        {
            match login.refreshed(tls).await {
                Ok(tokens) => {
                    login.tokens = tokens;
                    self.write(&saved)?;
                }
                Err(_) if !expires_within(&login.tokens.id_token, 0.0) => {}
                Err(error) => return Err(error.context("the saved login has expired; run `statehouse login`")),
            }
        }
        Ok(Some(saved.token()))
    }

    fn write(&self, login: &Login) -> Result<()> {
        write_secret_file(&self.path, serde_json::to_vec_pretty(login)?)
    }

    /// Commands take turns, because an issuer that sees one refresh token twice may end the whole session.
    async fn take_turn(&self) -> Result<File> {
        let path = self.folder.join("lock");
        let lock = tokio::task::spawn_blocking(|| File::create(path).and_then(|file| file.lock().map(|()| file)));
        lock.await?.with_context(|| format!("cannot lock {}", self.folder.display()))
    }
}
