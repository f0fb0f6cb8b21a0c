//! Two server processes on a replicated database, and the faults that can befall them.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::time::sleep;

use super::{dice::Dice, postgres::Pair};
use crate::support::{ADMIN_TOKEN, Caller, Database, Launch, Proxy, eventually, process::Process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillServer,
    CrashDatabase,
    CutLink,
    StallLink,
    DropCommitReply,
    DropHttpReply,
    FailOver,
    SwitchOver,
}

impl Fault {
    /// The quick faults come twice.
    pub const ROUND: [Self; 13] = [
        Self::KillServer,
        Self::KillServer,
        Self::CutLink,
        Self::CutLink,
        Self::StallLink,
        Self::StallLink,
        Self::DropCommitReply,
        Self::DropCommitReply,
        Self::DropHttpReply,
        Self::DropHttpReply,
        Self::CrashDatabase,
        Self::FailOver,
        Self::SwitchOver,
    ];

    /// Shuffled rounds, so that even a short run has every kind.
    pub fn schedule(dice: &mut Dice, count: usize) -> Vec<Self> {
        let mut left = Vec::new();
        let draw = || {
            if left.is_empty() {
                left.extend(Self::ROUND);
            }
            left.swap_remove(dice.below(left.len()))
        };
        std::iter::repeat_with(draw).take(count).collect()
    }
}

/// A server, with a proxy on either side.
struct Replica {
    process: Process,
    url: String,
    front: Proxy,
    link: Proxy,
}

impl Replica {
    async fn start(database: &Database) -> Self {
        let (link, database) = Proxy::to_database(database).await;
        let process = Launch::on(&database).flags(&["--database-connections", "10"]).start().await;
        let (front, url) = Proxy::to_server(&process.url).await;
        Self { process, url, front, link }
    }
}

pub struct Rig {
    /// Where clients find the servers. A restart changes an address.
    pub urls: Arc<Mutex<[String; 2]>>,
    replicas: [Replica; 2],
    pub postgres: Pair,
}

impl Rig {
    /// With the project `acme`.
    pub async fn start() -> Self {
        let postgres = Pair::start().await;
        let replicas = [Replica::start(&postgres.database()).await, Replica::start(&postgres.database()).await];
        let urls = Arc::new(Mutex::new(replicas.each_ref().map(|replica| replica.url.clone())));
        let rig = Self { urls, replicas, postgres };
        rig.admin().call("POST", "/api/v1/projects", json!({ "name": "acme" })).await.expect(201);
        rig
    }

    pub fn admin(&self) -> Caller {
        Caller::new(&self.replicas[0].process.url, ADMIN_TOKEN)
    }

    /// The new process has nothing in its cache.
    pub async fn kill_and_restart(&mut self, index: usize) {
        self.replicas[index].process.kill().await;
        self.replicas[index].front.cut();
        let replica = Replica::start(&self.postgres.database()).await;
        self.urls.lock().unwrap()[index] = replica.url.clone();
        self.replicas[index] = replica;
    }

    /// Returns once the fault has struck and is mended.
    pub async fn inflict(&mut self, fault: Fault, dice: &mut Dice) {
        let (index, outage) = (dice.below(2), dice.outage());
        let Replica { front, link, .. } = &self.replicas[index];
        match fault {
            Fault::KillServer => self.kill_and_restart(index).await,
            Fault::CrashDatabase => {
                self.postgres.primary.crash().await;
                self.postgres.primary.start().await;
                self.postgres.until_in_step().await;
            }
            Fault::CutLink | Fault::StallLink => {
                if fault == Fault::CutLink {
                    link.cut()
                } else {
                    link.stall()
                }
                sleep(outage).await;
                link.mend();
            }
            Fault::DropCommitReply => {
                for marker in crate::support::COMMITTED.chunks(1) {
                    drop_replies(link, marker).await;
                }
            }
            // Only the answers to a lock, a write and an unlock have no body.
            Fault::DropHttpReply => drop_replies(front, &["content-length: 0\r\n"]).await,
            Fault::FailOver => self.postgres.fail_over().await,
            Fault::SwitchOver => self.postgres.switch_over(outage).await,
        }
    }
}

async fn drop_replies(proxy: &Proxy, markers: &'static [&'static str]) {
    for _ in 0..3 {
        proxy.drop_reply_with(markers);
        eventually("a reply is dropped", async || proxy.has_dropped_reply()).await;
    }
}
