//! One client connection, with the timeouts that hyper leaves off.

use std::{
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Router, extract::Request};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::{Instant, sleep, timeout},
};
use tokio_util::{io::InspectWriter, sync::CancellationToken};
use tower::ServiceExt;

use super::{Tls, pace::Pace};
use crate::{config::Limits, http::middleware::standing::Peer};

/// What every connection shares.
pub struct Site {
    pub router: Router,
    pub limits: Limits,
    pub tls: Option<Arc<Tls>>,
    pub stopping: CancellationToken,
}

/// A connection is quiet when no request is being handled and nothing is being sent.
struct Activity(Mutex<(usize, Instant)>);

struct Handling(Arc<Activity>);

impl Activity {
    fn note(&self, requests: isize) {
        let mut state = self.0.lock().expect("no panic holds this lock");
        *state = (state.0.saturating_add_signed(requests), Instant::now());
    }

    async fn quiet_for(&self, span: Duration) {
        let mut wait = span;
        while !wait.is_zero() {
            sleep(wait).await;
            let (requests, since) = *self.0.lock().expect("no panic holds this lock");
            wait = if requests > 0 { span } else { span.saturating_sub(since.elapsed()) };
        }
    }
}

impl Drop for Handling {
    fn drop(&mut self) {
        self.0.note(-1);
    }
}

impl Site {
    pub async fn serve(&self, stream: TcpStream, address: SocketAddr) {
        // Headers and body are separate writes, and Nagle's delay between them costs 40 ms.
        let _ = stream.set_nodelay(true);
        let mut peer = Peer { address: address.ip().to_canonical(), certificate: None };
        let Some(tls) = &self.tls else { return self.speak(stream, peer, false).await };
        let handshake = timeout(self.limits.client_timeout, tls.acceptor().accept(stream));
        match self.stopping.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => {
                let (_, tls) = stream.get_ref();
                peer.certificate = tls.peer_certificates().and_then(<[_]>::first).map(|leaf| leaf.to_vec().into());
                let is_http2 = tls.alpn_protocol() == Some(b"h2");
                self.speak(stream, peer, is_http2).await;
            }
            Some(Ok(Err(error))) => tracing::debug!(%error, "a TLS handshake failed"),
            _ => {}
        }
    }

    async fn speak(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: Peer, is_http2: bool) {
        let activity = Arc::new(Activity(Mutex::new((0, Instant::now()))));
        let on_write = activity.clone();
        let on_request = activity.clone();
        let router = self.router.clone();
        let pace = Pace::new(&self.limits);
        let earning = pace.clone();
        let sending = pace.clone();
        let stream = InspectWriter::new(stream, move |written| {
            on_write.note(0);
            earning.earn(written.len());
        });
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer.clone());
            on_request.note(1);
            let handling = Handling(on_request.clone());
            let answer = router.clone().oneshot(request);
            let pace = sending.clone();
            async move {
                let _handling = handling;
                answer.await.map(|response| response.map(|body| pace.watch(body)))
            }
        });

        let builder = Builder::new(TokioExecutor::new());
        let mut builder = if is_http2 { builder.http2_only() } else { builder.http1_only() };
        // Room beyond max_header_size, so that its refusal can name it.
        let headers = self.limits.max_header_size * 2;
        let patience = self.limits.client_timeout;
        builder.http1().timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(headers.max(512 << 10));
        builder.http2().timer(TokioTimer::new()).max_header_list_size(headers.try_into().unwrap_or(u32::MAX));

        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = connection.as_mut() => return,
            () = pace.fallen_behind() => return,
            () = self.stopping.cancelled() => {}
            () = activity.quiet_for(patience) => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = pace.fallen_behind() => {}
            () = activity.quiet_for(patience) => {}
        }
    }
}
