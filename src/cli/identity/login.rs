//! `login` and `logout`.

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::{
    api::{identity::Whoami, oauth::LoginIssuer},
    cli::context::Context,
    client::{Credential, CredentialOrigin, Login, LoginFile, TlsFiles, browser},
    domain::text::printable,
    outbound::oidc::{Provider, Tokens},
};

#[derive(clap::Args)]
pub struct Args {
    /// The issuer's name, if the server has several
    #[arg(long)]
    issuer: Option<String>,
    /// Enter a code in a browser on any machine, as over SSH
    #[arg(long)]
    device: bool,
    /// Print the address without opening a browser
    #[arg(long)]
    no_browser: bool,
}

pub async fn login(context: &Context, args: Args) -> Result<()> {
    let client = context.client()?;
    let file = LoginFile::of(client.url())?;
    let issuer = choose(client.login_issuers().await?, args.issuer.as_deref())?;
    let provider = Provider::discover(client.tls.issuer_client()?, issuer.clone(), None).await?;
    let tokens = sign_in(&provider, &args).await?;

    // A token that the server refuses must not replace a login that works.
    let as_me = client.with_credential(Credential::new(CredentialOrigin::NewLogin, tokens.id_token.as_str().into()));
    let me: Whoami = as_me.get("/whoami").await?;
    if tokens.refresh_token.is_none() {
        eprintln!("warning: the issuer gave no refresh token, so this login ends with its first token");
    }
    file.save(&Login { server: client.url().to_owned(), issuer, tokens }).await?;
    if std::env::vars_os().any(|(name, _)| name == "STATEHOUSE_TOKEN" || name == "STATEHOUSE_TOKEN_FILE") {
        eprintln!(
            "warning: STATEHOUSE_TOKEN or its _FILE is set, and is used in place of this login until you unset it"
        );
    }
    context.print(&me, |me| {
        let greeting = format!("Signed in to {} as {}.", client.url(), me.principal);
        [&greeting].into_iter().chain(&me.notes).map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    })
}

fn choose(mut issuers: Vec<LoginIssuer>, name: Option<&str>) -> Result<LoginIssuer> {
    ensure!(
        !issuers.is_empty(),
        "the server has no issuer with a client_id to sign in with; set STATEHOUSE_TOKEN instead"
    );
    let names = printable(&issuers.iter().map(|issuer| &*issuer.name).collect::<Vec<_>>().join(", "));
    issuers.retain(|issuer| name.is_none_or(|name| name == issuer.name));
    match <[_; 1]>::try_from(issuers) {
        Ok([issuer]) => Ok(issuer),
        Err(_) => bail!("pass --issuer with one of: {names}"),
    }
}

async fn sign_in(provider: &Provider, args: &Args) -> Result<Tokens> {
    if args.device {
        let code = provider.request_device_code().await?;
        eprintln!("Open {}\nand enter the code {}", code.verification_uri, printable(&code.user_code));
        return provider.await_device(&code).await;
    }
    browser::sign_in(provider, |url| {
        eprintln!("Sign in with a browser on this machine, or start again with --device.\nOpen {url}");
        if !args.no_browser {
            browser::open(url);
        }
    })
    .await
}

pub async fn logout(context: &Context) -> Result<()> {
    let url = context.url()?;
    let file = LoginFile::of(&url)?;
    let was_saved = file.path.exists();
    if was_saved
        && let Some(login) = file.remove().await?
        && let Some(token) = &login.tokens.refresh_token
        && let Err(error) = async { login.provider(&TlsFiles::from_env()?).await?.revoke(token).await }.await
    {
        eprintln!("warning: the issuer did not revoke the refresh token: {error:#}");
    }
    context.print(&json!({ "server": url, "removed": was_saved }), |_| {
        if was_saved { format!("Signed out of {url}.") } else { format!("There is no saved login for {url}.") }
    })
}
