//! One client connection, with the timeouts that hyper leaves off.

use std::{net::SocketAddr, pin::pin, sync::Arc};

use axum::{Router, extract::Request};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use tokio::net::TcpStream;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::{http::Peer, service::App};

pub async fn serve(stream: TcpStream, peer: SocketAddr, router: Router, app: Arc<App>, stopping: CancellationToken) {
    let limits = app.limits();
    // Headers and body are separate writes, and Nagle's delay between them costs 40 ms.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(limits.client_timeout));

    let peer = Peer { address: peer.ip().to_canonical() };
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer.clone());
        router.clone().oneshot(request)
    });
    let mut builder = Builder::new(TokioExecutor::new()).http1_only();
    // Room beyond max_header_size, so that its refusal can name it.
    let buffer = (limits.max_header_size * 2).max(512 << 10);
    builder.http1().timer(TokioTimer::new()).header_read_timeout(limits.client_timeout).max_buf_size(buffer);

    let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service));
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
