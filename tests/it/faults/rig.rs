//! Two servers on a replicated database, one of them behind a pooler, and the faults that can befall them.

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;

use super::{dice::Dice, pooler::Pooler, postgres::Pair, servers::Servers};
use crate::support::{ADMIN_TOKEN, Caller, issuer::Issuer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServerFault {
    Kill,
    CutLink,
    StallLink,
    DropCommitReply,
    DropHttpReply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DatabaseFault {
    Crash,
    FailOver,
    SwitchOver,
    OldPrimaryReturns,
    KillPooler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Server(ServerFault),
    Database(DatabaseFault),
    RotateKey,
}

impl Fault {
    /// A server's faults come twice, once for each on average.
    pub fn round() -> Vec<Self> {
        use {DatabaseFault::*, ServerFault::*};
        let servers = [Kill, CutLink, StallLink, DropCommitReply, DropHttpReply].map(Self::Server);
        let database = [Crash, FailOver, SwitchOver, OldPrimaryReturns, KillPooler].map(Self::Database);
        [&servers[..], &servers, &database, &[Self::RotateKey]].concat()
    }

    /// Shuffled rounds, so that even a short run has every kind, in groups of up to three that strike together.
    pub fn schedule(dice: &mut Dice, count: usize) -> Vec<Vec<Self>> {
        let (mut left, mut groups) = (Vec::new(), Vec::<Vec<Self>>::new());
        for _ in 0..count {
            if left.is_empty() {
                left = Self::round();
            }
            let fault = left.swap_remove(dice.below(left.len()));
            match groups.last_mut().filter(|group| fault.can_join(group) && dice.below(3) > 0) {
                Some(group) => group.push(fault),
                None => groups.push(vec![fault]),
            }
        }
        groups
    }

    /// Each server, and the database, has one fault at a time.
    fn can_join(self, group: &[Self]) -> bool {
        let needs = |fault: &Self| match fault {
            Self::Server(_) => (1, 0),
            Self::RotateKey => (2, 0),
            Self::Database(_) => (0, 1),
        };
        let (servers, databases): (Vec<u8>, Vec<u8>) = group.iter().chain([&self]).map(needs).unzip();
        servers.iter().sum::<u8>() <= 2 && databases.iter().sum::<u8>() <= 1
    }
}

/// Where clients find the servers. A restart changes an address.
#[derive(Clone, Default)]
pub struct Urls(pub [Arc<Mutex<String>>; 2]);

impl Urls {
    pub fn get(&self, index: usize) -> String {
        self.0[index].lock().unwrap().clone()
    }
}

pub struct Rig {
    pub servers: Servers,
    pub issuer: Arc<Issuer>,
    pooler: Pooler,
    pub postgres: Pair,
}

impl Rig {
    /// `None` means that the test is skipped.
    pub async fn start() -> Option<Self> {
        let (postgres, issuer) = (Pair::start().await, Arc::new(Issuer::start().await));
        let pooler = Pooler::before(&postgres.database()).await?;
        let servers = Servers::start([postgres.database(), pooler.database()], &issuer.toml("")).await;
        Some(Self { servers, issuer, pooler, postgres })
    }

    pub fn admin(&self) -> Caller {
        Caller::new(&self.servers.replicas[0].process.url, ADMIN_TOKEN)
    }

    /// Returns once all have struck and are mended.
    pub async fn inflict(&mut self, group: &[Fault], dice: &mut Dice) {
        let Self { servers, pooler, postgres, .. } = self;
        let (lag, head_start) = (dice.outage(), dice.outage() / 3);
        let on_database = async {
            for fault in group {
                let Fault::Database(fault) = fault else { continue };
                tokio::time::sleep(head_start).await;
                match fault {
                    DatabaseFault::Crash => postgres.crash_and_recover().await,
                    DatabaseFault::FailOver => postgres.fail_over().await,
                    DatabaseFault::SwitchOver => postgres.switch_over(lag).await,
                    DatabaseFault::OldPrimaryReturns => postgres.fail_over_and_rejoin(lag).await,
                    DatabaseFault::KillPooler => {}
                }
                // After a switchover it would stay with the standby, so whoever moves the address must tell it.
                if matches!(fault, DatabaseFault::KillPooler | DatabaseFault::SwitchOver) {
                    pooler.kill_and_restart().await;
                }
            }
        };
        let on_servers = async {
            if group.contains(&Fault::RotateKey) {
                return servers.rotate_master_key().await;
            }
            let mut replicas = servers.replicas.each_mut();
            replicas.rotate_left(dice.below(2));
            let faults = group.iter().filter_map(|it| if let Fault::Server(fault) = it { Some(*fault) } else { None });
            join_all(replicas.into_iter().zip(faults).map(|(replica, fault)| replica.inflict(fault, dice.fork())))
                .await;
        };
        tokio::join!(on_database, on_servers);
    }
}
