//! Two server processes, each with a proxy on either side.

use std::sync::{Arc, Mutex};

use statehouse::codec::keys::MasterKey;
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::{
    dice::Dice,
    rig::{ServerFault, Urls},
};
use crate::support::{
    COMMITTED, Cli, Database, Launch, MASTER_KEY, Proxy, eventually,
    process::{Process, path_text},
};

#[derive(Clone)]
struct Settings {
    file: Arc<NamedTempFile>,
    master_key: String,
    other_key: String,
}

pub struct Replica {
    pub process: Process,
    front: Proxy,
    link: Proxy,
    database: Database,
    settings: Settings,
    url: Arc<Mutex<String>>,
}

pub struct Servers {
    pub urls: Urls,
    pub replicas: [Replica; 2],
}

impl Replica {
    /// As under a supervisor, since the database may go away while it starts.
    async fn start(database: Database, settings: Settings, url: Arc<Mutex<String>>) -> Self {
        let (link, linked) = Proxy::to_database(&database).await;
        let launch = Launch::on(&linked)
            .flags(&[
                "--database-connections=10",
                "--max-refused-writes=8",
                "--config",
                &path_text(settings.file.path()),
            ])
            .env("STATEHOUSE_MASTER_KEY", &settings.master_key)
            .env("STATEHOUSE_OTHER_MASTER_KEYS", &settings.other_key);
        let (mut process, mut starts) = (launch.spawn(), 1);
        while !process.comes_up().await {
            assert!(starts < 20, "the server does not start:\n{}", process.logs());
            (process, starts) = (launch.spawn(), starts + 1);
        }
        let (front, address) = Proxy::to_server(&process.url).await;
        *url.lock().unwrap() = address;
        Self { process, front, link, database, settings, url }
    }

    /// The new process has nothing in its cache.
    async fn kill_and_restart(&mut self) {
        self.process.kill().await;
        self.front.cut();
        *self = Self::start(self.database.clone(), self.settings.clone(), self.url.clone()).await;
    }

    /// Returns once the fault has struck and is mended.
    pub async fn inflict(&mut self, fault: ServerFault, mut dice: Dice) {
        match fault {
            ServerFault::Kill => self.kill_and_restart().await,
            ServerFault::CutLink => {
                self.link.cut();
                sleep(dice.outage()).await;
            }
            ServerFault::StallLink => {
                self.link.stall();
                sleep(dice.outage()).await;
            }
            ServerFault::DropCommitReply => {
                for marker in COMMITTED.chunks(1) {
                    drop_replies(&self.link, marker).await;
                }
            }
            // Only the answers to a lock, a write and an unlock have no body. The next are those to a repair.
            ServerFault::DropHttpReply => {
                drop_replies(&self.front, &["content-length: 0\r\n", "\"previous_version\""]).await
            }
        }
        self.link.mend();
    }
}

async fn drop_replies(proxy: &Proxy, markers: &'static [&'static str]) {
    for _ in 0..3 {
        proxy.drop_reply_with(markers);
        eventually("a reply is dropped", async || proxy.has_dropped_reply()).await;
    }
}

impl Servers {
    /// `config` is the text of their configuration file.
    pub async fn start(databases: [Database; 2], config: &str) -> Self {
        let file = Arc::new(NamedTempFile::new().unwrap());
        std::fs::write(file.path(), config).unwrap();
        let settings = Settings { file, master_key: MASTER_KEY.into(), other_key: String::new() };
        let (urls, [first, second]) = (Urls::default(), databases);
        let first = Replica::start(first, settings.clone(), urls.0[0].clone()).await;
        let second = Replica::start(second, settings, urls.0[1].clone()).await;
        Self { urls, replicas: [first, second] }
    }

    pub async fn restart_both(&mut self) {
        for replica in &mut self.replicas {
            replica.kill_and_restart().await;
        }
    }

    /// The command line, with the servers' settings.
    pub fn operator(&self) -> Cli {
        let Replica { database, settings, .. } = &self.replicas[0];
        Cli::offline(database)
            .env("STATEHOUSE_MASTER_KEY", &settings.master_key)
            .env("STATEHOUSE_OTHER_MASTER_KEYS", &settings.other_key)
    }

    /// By the manual's steps. The old key leaves the settings with each server's next start.
    pub async fn rotate_master_key(&mut self) {
        let (old, new) = (self.replicas[0].settings.master_key.clone(), MasterKey::generate());
        for (master, other) in [(&old, &new), (&new, &old)] {
            self.use_keys(master, other);
            self.restart_both().await;
        }
        let (operator, old_id) = (self.operator(), MasterKey::from_base64(&old).unwrap().id().to_owned());
        let is_done = async || {
            operator.run(&["keys", "rotate"]).await.code == Some(0)
                && operator.run(&["keys", "retire", &old_id]).await.code == Some(0)
        };
        eventually("the old key is retired", is_done).await;
        self.use_keys(&new, "");
    }

    fn use_keys(&mut self, master: &str, other: &str) {
        for Replica { settings, .. } in &mut self.replicas {
            (settings.master_key, settings.other_key) = (master.into(), other.into());
        }
    }
}
