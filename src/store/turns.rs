//! Keeps requests that wait for a workspace's row from using up the connections.
//!
//! On one server they queue here, so only the first asks the database. And only a quarter of the connections may
//! wait for rows at all, however many workspaces are held by other sessions.

use std::collections::BTreeSet;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Lines, lines::Turn};
use crate::domain::names::Target;

pub struct Turns {
    lines: Lines<Target>,
    waiting_connections: Semaphore,
}

impl Turns {
    pub fn new(connections: u32) -> Self {
        Self { lines: Lines::default(), waiting_connections: Semaphore::new((connections as usize / 4).max(1)) }
    }

    /// The right to ask for these rows. In the order of their names, so that two requests never wait for each other.
    pub async fn take(&self, targets: &BTreeSet<&Target>) -> Vec<Turn> {
        let mut turns = Vec::new();
        for target in targets {
            turns.push(self.lines.turn(target).await);
        }
        turns
    }

    /// The right to let one connection wait for a row.
    pub async fn leave_to_wait(&self) -> SemaphorePermit<'_> {
        self.waiting_connections.acquire().await.expect("it is never closed")
    }
}
