//! A line to wait in for each of any number of keys. A line exists only while someone is in it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::sync::OwnedMutexGuard;

type Line<T> = tokio::sync::Mutex<T>;

/// The place at the head of a line, until it is dropped. It holds what those ahead have left for those behind.
pub type Turn<T = ()> = OwnedMutexGuard<T>;

pub struct Lines<K, T = ()>(Mutex<HashMap<K, Weak<Line<T>>>>);

impl<K, T> Default for Lines<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, T: Default> Lines<K, T> {
    /// First come, first served.
    pub async fn turn(&self, key: &K) -> Turn<T> {
        self.line(key).lock_owned().await
    }

    /// For work that the one ahead may save the caller. None once waiting is no longer worth it: that one's connection
    /// may have stalled.
    pub async fn turn_within(&self, key: &K, wait: Duration) -> Option<Turn<T>> {
        tokio::time::timeout(wait, self.turn(key)).await.ok()
    }

    fn line(&self, key: &K) -> Arc<Line<T>> {
        let mut lines = self.0.lock().expect("no panic holds this lock");
        if let Some(line) = lines.get(key).and_then(Weak::upgrade) {
            return line;
        }
        lines.retain(|_, line| line.strong_count() > 0);
        let line = Arc::default();
        lines.insert(key.clone(), Arc::downgrade(&line));
        line
    }
}
