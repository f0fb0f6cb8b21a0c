//! `login` and `logout`.

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use url::Url;

use crate::{
    api::{cloud::AUTHORIZE_PATH, identity::Whoami, oauth::LoginIssuer},
    cli::context::Context,
    client::{Client, Credential, CredentialOrigin, DirectLogin, Login, LoginFile, browser},
    domain::{backend::encoded, login::LoginClient, text::printable},
    outbound::oidc::Provider,
};

#[derive(clap::Args)]
pub struct Args {
    /// Sign in with this issuer. Unless its client has a secret, this implies --direct
    #[arg(long)]
    issuer: Option<String>,
    /// Sign in at the issuer itself, and not through the console. Such a login can create tokens and grants
    #[arg(long)]
    direct: bool,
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
    let (login, origin) = match direct_issuer(&client, &args).await? {
        Some(issuer) => (at_issuer(&client, issuer, &args).await?, CredentialOrigin::NewLogin),
        None => {
            let token = through_console(&client, &args).await?;
            (Login::Issued { server: client.url().to_owned(), token }, CredentialOrigin::Login)
        }
    };

    // A token that the server refuses must not replace a login that works.
    let me: Whoami = client.with_credential(Credential::new(origin, login.token())).get("/whoami").await?;
    // The login that this replaces is not revoked: an apply may be running under it.
    file.save(&login).await?;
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

/// None for a login through the console.
async fn direct_issuer(client: &Client, args: &Args) -> Result<Option<LoginIssuer>> {
    let must_be_direct = args.direct || !client.issues_logins().await?;
    if !must_be_direct && args.issuer.is_none() {
        return Ok(None);
    }
    let issuer = choose(client.login_issuers().await?, args.issuer.as_deref())?;
    Ok((must_be_direct || !issuer.has_secret).then_some(issuer))
}

fn send_to(url: &Url, args: &Args) {
    eprintln!("Sign in with a browser on this machine, or start again with --device.\nOpen {url}");
    if !args.no_browser {
        browser::open(url);
    }
}

fn ask_to_enter(code: &str, address: &str) {
    eprintln!("Open {}\nand enter the code {}", printable(address), printable(code));
}

async fn through_console(client: &Client, args: &Args) -> Result<String> {
    if args.device {
        let login = client.begin_device_login().await?;
        ask_to_enter(&login.user_code, &login.verification_uri);
        return client.await_device_login(&login).await;
    }
    let page: Url = format!("{}{AUTHORIZE_PATH}", client.url()).parse()?;
    let sign_in_page = args.issuer.as_ref().map(|name| format!("{}/ui/login/{}", client.url(), encoded(name)).parse());
    let sign_in_page: Option<Url> = sign_in_page.transpose()?;
    let (attempt, callback) = browser::sign_in(|attempt| {
        let asking = attempt.address(page, LoginClient::Statehouse.id());
        let Some(mut first) = sign_in_page else { return send_to(&asking, args) };
        first.query_pairs_mut().append_pair("next", &asking[url::Position::BeforePath..]);
        send_to(&first, args);
    })
    .await?;
    ensure!(callback.error.is_none(), "the login was denied in the console");
    client.redeem_login(&attempt.proof(&callback)?).await
}

async fn at_issuer(client: &Client, issuer: LoginIssuer, args: &Args) -> Result<Login> {
    if issuer.has_secret {
        eprintln!("warning: the server has a secret for this issuer. If the issuer refuses, leave out --direct");
    }
    let provider = Provider::discover(client.tls.issuer_client()?, issuer.clone(), None).await?;
    let tokens = if args.device {
        let code = provider.request_device_code().await?;
        ask_to_enter(&code.user_code, code.verification_uri.as_str());
        provider.await_device(&code).await?
    } else {
        let (attempt, callback) =
            browser::sign_in(|attempt| send_to(&provider.authorization_url(attempt), args)).await?;
        provider.redeem(&attempt, callback).await?
    };
    if tokens.refresh_token.is_none() {
        eprintln!("warning: the issuer gave no refresh token, so this login ends with its first token");
    }
    Ok(Login::Direct(DirectLogin { server: client.url().to_owned(), issuer, tokens }))
}

/// A failure is only a warning, since the login is no longer saved.
async fn revoke(client: &Client, login: &Login) {
    let revoked = match login {
        Login::Issued { .. } => client
            .revoke_exchanged(&login.token())
            .await
            .context("the server did not revoke the login, which `statehouse logins` can do later"),
        Login::Direct(login) => {
            let Some(token) = &login.tokens.refresh_token else { return };
            let revoked = async { login.provider(&client.tls).await?.revoke(token).await };
            revoked.await.context("the issuer did not revoke the refresh token")
        }
    };
    if let Err(error) = revoked {
        eprintln!("warning: {error:#}");
    }
}

pub async fn logout(context: &Context) -> Result<()> {
    let client = context.client()?;
    let url = client.url();
    let file = LoginFile::of(url)?;
    let was_saved = file.path.exists();
    if was_saved && let Some(login) = file.remove().await? {
        revoke(&client, &login).await;
    }
    context.print(&json!({ "server": url, "removed": was_saved }), |_| {
        if was_saved { format!("Signed out of {url}.") } else { format!("There is no saved login for {url}.") }
    })
}
