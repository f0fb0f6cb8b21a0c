//! Keeps requests that wait for a workspace's row from using up the connections.
//!
//! On one server they queue here, so only the first asks the database. And only a quarter of the connections may
//! wait for rows at all, however many workspaces are held by other sessions.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::{OwnedMutexGuard, Semaphore, SemaphorePermit};

use crate::domain::names::Target;

type Queue = tokio::sync::Mutex<()>;

/// The right to ask for one workspace's row, until it is dropped.
pub type Turn = OwnedMutexGuard<()>;

pub struct Turns {
    queues: Mutex<HashMap<Target, Weak<Queue>>>,
    waiting_connections: Semaphore,
}

impl Turns {
    pub fn new(connections: u32) -> Self {
        Self { queues: Mutex::default(), waiting_connections: Semaphore::new((connections as usize / 4).max(1)) }
    }

    fn queue_of(&self, target: &Target) -> Arc<Queue> {
        let mut queues = self.queues.lock().expect("no panic holds this lock");
        if let Some(queue) = queues.get(target).and_then(Weak::upgrade) {
            return queue;
        }
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = Arc::default();
        queues.insert(target.clone(), Arc::downgrade(&queue));
        queue
    }

    /// In the order of their names, so that two requests never wait for each other.
    pub async fn take(&self, targets: &BTreeSet<&Target>) -> Vec<Turn> {
        let mut turns = Vec::new();
        for target in targets {
            turns.push(self.queue_of(target).lock_owned().await);
        }
        turns
    }

    /// The right to let one connection wait for a row.
    pub async fn leave_to_wait(&self) -> SemaphorePermit<'_> {
        self.waiting_connections.acquire().await.expect("it is never closed")
    }
}
