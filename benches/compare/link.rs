//! A way to the database that takes as long as one across zones, and counts the statements that are sent over it.

use std::{
    io::{self, BufReader, BufWriter, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::rig::Database;

/// It is added once to each round trip.
const DELAY: Duration = Duration::from_millis(2);
/// The messages Execute and Query of PostgreSQL's protocol.
const STATEMENTS: [u8; 2] = *b"EQ";

pub struct Link {
    pub database: Database,
    statements: Arc<AtomicUsize>,
}

impl Link {
    /// On threads of its own, since the runtime's timers count whole milliseconds.
    pub fn to(database: &Database) -> Result<Self> {
        let options: sqlx::postgres::PgConnectOptions = database.0.parse()?;
        let socket = options.get_socket().context("no socket")?.join(".s.PGSQL.5432");
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (address, name) = (listener.local_addr()?, options.get_database().unwrap_or_default());
        let statements = Arc::new(AtomicUsize::new(0));
        let count = statements.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (socket, count) = (socket.clone(), count.clone());
                thread::spawn(move || relay(client, UnixStream::connect(socket)?, &count));
            }
        });
        Ok(Self { database: Database(format!("postgres://postgres@{address}/{name}?sslmode=disable")), statements })
    }

    /// Since the last call.
    pub fn statements(&self) -> usize {
        self.statements.swap(0, Ordering::Relaxed)
    }
}

fn relay(client: TcpStream, server: UnixStream, statements: &AtomicUsize) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (sent, under_way) = mpsc::channel();
    thread::scope(|threads| {
        threads.spawn(|| io::copy(&mut &server, &mut &client));
        threads.spawn(|| deliver(under_way, &server));
        let mut messages = BufReader::new(&client);
        // Only the first message has no byte for its type.
        let mut next = read_message(&mut messages, 0);
        while let Ok(message) = next {
            statements.fetch_add(usize::from(STATEMENTS.contains(&message[0])), Ordering::Relaxed);
            // Messages that came together go on together.
            _ = sent.send((Instant::now() + DELAY, message, messages.buffer().is_empty()));
            next = read_message(&mut messages, 1);
        }
        drop(sent);
    });
    Ok(())
}

fn read_message(from: &mut impl Read, type_bytes: usize) -> io::Result<Vec<u8>> {
    let mut message = vec![0; type_bytes + 4];
    from.read_exact(&mut message)?;
    let length = u32::from_be_bytes(message[type_bytes..].try_into().expect("four bytes"));
    message.resize(type_bytes + length as usize, 0);
    from.read_exact(&mut message[type_bytes + 4..])?;
    Ok(message)
}

fn deliver(under_way: mpsc::Receiver<(Instant, Vec<u8>, bool)>, server: &UnixStream) -> io::Result<()> {
    let mut out = BufWriter::new(server);
    for (due, message, is_last) in under_way {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        out.write_all(&message)?;
        if is_last {
            out.flush()?;
        }
    }
    server.shutdown(Shutdown::Both)
}
