//! A loopback TCP proxy that breaks the link on demand, in front of a server or of its database.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream, UnixStream},
    sync::watch,
};
use tokio_util::task::AbortOnDropHandle;

use super::Database;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    Cut,
    Stalled,
}

type Markers = &'static [&'static str];

/// PostgreSQL's answer to a COMMIT, and to an INSERT that commits by itself.
pub const COMMITTED: Markers = &["COMMIT\0", "INSERT 0 1\x003\0\0\0\x04Z\0\0\0\x05I"];

/// The message with which a client runs a prepared statement.
const EXECUTE: &[u8] = b"E\0\0\0\x09\0\0\0\0";

pub struct Proxy {
    pub port: u16,
    link: watch::Sender<Link>,
    trap: Arc<Mutex<Option<Markers>>>,
    statements: Arc<AtomicUsize>,
    _accepting: AbortOnDropHandle<()>,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl Proxy {
    /// The proxy, and its URL.
    pub async fn to_server(url: &str) -> (Self, String) {
        let proxy = Self::to(url.trim_start_matches("http://").to_owned()).await;
        let url = format!("http://127.0.0.1:{}", proxy.port);
        (proxy, url)
    }

    /// The proxy, and the database as it is reached through it.
    pub async fn to_database(database: &Database) -> (Self, Database) {
        let options = database.options();
        let proxy =
            Self::to(format!("{}/.s.PGSQL.{}", options.get_socket().unwrap().display(), options.get_port())).await;
        let url = format!("postgres://postgres@127.0.0.1:{}/{}", proxy.port, options.get_database().unwrap());
        (proxy, Database { url })
    }

    /// `upstream` is a socket's path, or a loopback address.
    async fn to(upstream: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (link, trap) = (watch::Sender::new(Link::Up), Arc::new(Mutex::new(None)));
        let statements = Arc::new(AtomicUsize::new(0));
        let (states, traps, count) = (link.subscribe(), trap.clone(), statements.clone());
        let accepting = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, upstream.clone(), states.clone(), traps.clone(), count.clone()));
            }
        });
        Self { port, link, trap, statements, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.link.send_replace(Link::Cut);
    }

    /// Passes nothing on, and closes nothing.
    pub fn stall(&self) {
        self.link.send_replace(Link::Stalled);
    }

    pub fn mend(&self) {
        self.link.send_replace(Link::Up);
    }

    /// Closes the connection in place of the next reply that holds one of `markers`.
    pub fn drop_reply_with(&self, markers: Markers) {
        *self.trap.lock().unwrap() = Some(markers);
    }

    /// The prepared statements that were run since the last call.
    pub fn count_statements(&self) -> usize {
        self.statements.swap(0, Ordering::SeqCst)
    }

    pub fn has_dropped_reply(&self) -> bool {
        self.trap.lock().unwrap().is_none()
    }
}

async fn relay(
    mut client: TcpStream,
    upstream: String,
    mut link: watch::Receiver<Link>,
    trap: Arc<Mutex<Option<Markers>>>,
    statements: Arc<AtomicUsize>,
) -> Option<()> {
    client.set_nodelay(true).ok()?;
    let mut server: Box<dyn Stream> = match upstream.starts_with('/') {
        true => Box::new(UnixStream::connect(upstream).await.ok()?),
        false => Box::new(TcpStream::connect(upstream).await.ok()?),
    };
    let (mut request, mut reply) = (vec![0; 65536], vec![0; 65536]);
    loop {
        let state = *link.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if state == Link::Cut => return None,
            changed = link.changed() => changed.ok()?,
            size = client.read(&mut request), if state == Link::Up => {
                let request = &request[..size.ok().filter(|size| *size > 0)?];
                statements.fetch_add(memchr::memmem::find_iter(request, EXECUTE).count(), Ordering::SeqCst);
                server.write_all(request).await.ok()?;
            }
            size = server.read(&mut reply), if state == Link::Up => {
                let reply = &reply[..size.ok().filter(|size| *size > 0)?];
                let holds = |marker: &&str| memchr::memmem::find(reply, marker.as_bytes()).is_some();
                if trap.lock().unwrap().take_if(|markers| markers.iter().any(holds)).is_some() {
                    return None;
                }
                client.write_all(reply).await.ok()?;
            }
        }
    }
}
