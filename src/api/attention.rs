//! What needs someone's attention.

use super::{estate::Dependency, page::Page, review::plan::StoredPlan, webhook::Webhook, workspace::WorkspaceInfo};
use crate::domain::word_enum;

word_enum! {
    /// The worst first: what may be lost, then what stops runs, and last what is routine.
    pub enum Concern {
        RefusedWrite,
        StuckLock,
        SharedObject,
        BrokenDependency,
        FailingWebhook,
        WaitingPlan,
        Freeze,
        Drift,
        UncheckedDrift,
    }
}

pub enum Matter {
    Workspace(Box<WorkspaceInfo>),
    Dependency(Dependency),
    Webhook(Webhook),
    Plan(Box<StoredPlan>),
}

pub struct Concerns {
    pub kind: Concern,
    pub count: usize,
    /// There are more than were counted.
    pub has_more: bool,
    pub page: Page<Matter>,
}
