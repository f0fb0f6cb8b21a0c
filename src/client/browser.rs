//! Signing in through a browser, which returns to a port on loopback (RFC 8252).

use std::time::Duration;

use anyhow::{Context, Result};
use axum::{Router, extract::Query, http::StatusCode, routing::get};
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::outbound::oidc::{Callback, SignInAttempt};

const PATIENCE: Duration = Duration::from_secs(600);

/// `send_away` gives the person the address at which they sign in.
pub async fn sign_in(send_away: impl FnOnce(&SignInAttempt)) -> Result<(SignInAttempt, Callback)> {
    let listener = TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback; try --device")?;
    let attempt = SignInAttempt::new(format!("http://{}/callback", listener.local_addr()?));
    let (state, (sender, mut callbacks)) = (attempt.state.clone(), mpsc::channel(1));
    // Any page or local user can reach this port, so a request without the state must not end the wait.
    let receive = async move |Query(callback): Query<Callback>| {
        if callback.state != Some(state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that statehouse is waiting for.");
        }
        let _ = sender.try_send(callback);
        (StatusCode::OK, "You can close this tab, and return to the terminal.")
    };
    let stop = CancellationToken::new();
    let server = axum::serve(listener, Router::new().route("/callback", get(receive)));
    let serving = tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());

    send_away(&attempt);
    let callback = tokio::time::timeout(PATIENCE, callbacks.recv()).await.ok().flatten();
    stop.cancel();
    // Lets the page out, without waiting for the idle connections that browsers open.
    let _ = tokio::time::timeout(Duration::from_secs(1), serving).await;
    Ok((attempt, callback.context("the browser did not return within 10 minutes; try --device")?))
}

/// Failure is no error: the address has been printed too.
pub fn open(url: &Url) {
    let url = url.to_string();
    // A text browser does not return until it is closed, and the sign-in must be answered before that.
    std::thread::spawn(move || webbrowser::open(&url));
}
