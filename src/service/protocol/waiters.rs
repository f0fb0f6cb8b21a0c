//! This server's requests that wait for a lock, and how each is woken.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use tokio::sync::Notify;
use uuid::Uuid;

#[derive(Default)]
pub(in crate::service) struct Waiters {
    by_request: Mutex<HashMap<Uuid, Arc<Notify>>>,
    pub arrival: Notify,
}

impl Waiters {
    pub fn all(&self) -> MutexGuard<'_, HashMap<Uuid, Arc<Notify>>> {
        self.by_request.lock().expect("no panic holds this lock")
    }
}
