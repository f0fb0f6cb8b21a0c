//! `serve`.

use std::net::SocketAddr;

use anyhow::{Context, Result, anyhow};
use tokio::net::TcpListener;

use super::signals::stop_signal;
use crate::{
    authz::ServerPermit,
    cli::output::say,
    config::Config,
    domain::text::shell_word,
    embedded::{Embedded, IfLost},
    server,
    service::{estate::projects::create_first_project, ops::database},
    telemetry::start_logging,
};

pub async fn serve(mut config: Config) -> Result<()> {
    start_logging(config.settings.log_format, config.settings.log_level);
    config.settings.check_transport()?;
    if config.settings.public_url.as_ref().is_some_and(|url| url.matches('/').count() > 2) {
        tracing::warn!("public_url has a path, below which the console does not work; it needs the root of a host");
    }
    let tls = server::Tls::load(&config.settings)?;
    // With TLS, a hangup is how renewal hooks ask for a reload, which happens by itself.
    let mut stop = Box::pin(stop_signal(tls.is_some())?);
    let listen = config.settings.listen;
    let listener = TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen} (--listen)"))?;
    let address = listener.local_addr()?;

    if let Some(database) = config.database()? {
        let app = tokio::select! {
            app = database::prepare(config, database) => app?,
            () = &mut stop => return Ok(()),
        };
        tracing::info!(%address, "listening");
        server::serve(app, listener, tls, stop).await;
        return Ok(());
    }

    let mut embedded = Embedded::start(&mut config, IfLost::Refuse).await?;
    let outcome = async {
        let app = database::prepare(config, embedded.cluster.address()).await?;
        create_first_project(&app, &ServerPermit::system()).await.map_err(|error| anyhow!(error.report()))?;
        tracing::info!(%address, "listening");
        say(&first_steps(
            app.settings.public_url.clone().unwrap_or_else(|| local_url(address, tls.is_some())),
            &embedded,
        )?)?;
        tokio::select! {
            () = server::serve(app, listener, tls, stop) => Ok(()),
            error = embedded.cluster.exit() => Err(error),
        }
    };
    let outcome = outcome.await;
    embedded.cluster.stop().await;
    outcome
}

fn local_url(address: SocketAddr, is_tls: bool) -> String {
    let host =
        if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
    format!("{}://{host}", if is_tls { "https" } else { "http" })
}

fn first_steps(url: String, embedded: &Embedded) -> Result<String> {
    let program = std::env::current_exe()?;
    let folder = shell_word(&program.parent().unwrap_or(&program).to_string_lossy());
    let token = match &embedded.admin_token_file {
        Some(path) => format!("$(cat {})", shell_word(&path.to_string_lossy())),
        None => "$STATEHOUSE_ADMIN_TOKEN".to_owned(),
    };
    let console = format!("{url}/ui");
    let url = shell_word(&url);
    Ok(format!(
        r#"
Statehouse is ready. The console is at {console}, and takes the token below.
For a first apply, paste this into another terminal:

  export PATH={folder}:"$PATH" STATEHOUSE_URL={url} STATEHOUSE_TOKEN="{token}"
  cd "$(mktemp -d)"
  statehouse backend-config default/demo > backend.tf
  echo 'resource "terraform_data" "hello" {{}}' > main.tf
  export TF_HTTP_USERNAME=statehouse TF_HTTP_PASSWORD="$STATEHOUSE_TOKEN"
  tf=$(command -v tofu || command -v terraform); "$tf" init && "$tf" apply -auto-approve
"#
    ))
}
