//! A line to wait in for each of any number of keys. A line exists only while someone is in it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::OwnedMutexGuard;

type Line = tokio::sync::Mutex<()>;

/// The place at the head of a line, until it is dropped.
pub type Turn = OwnedMutexGuard<()>;

pub struct Lines<K>(Mutex<HashMap<K, Weak<Line>>>);

impl<K> Default for Lines<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone> Lines<K> {
    /// First come, first served.
    pub async fn turn(&self, key: &K) -> Turn {
        self.line(key).lock_owned().await
    }

    fn line(&self, key: &K) -> Arc<Line> {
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
