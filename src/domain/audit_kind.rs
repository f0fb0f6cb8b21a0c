//! Every action that the audit trail records, by kind. docs/events.md says what each means.

use strum::VariantArray;

use super::word_enum;

word_enum! {
    /// `read` is every way in which a state's values leave the server.
    pub enum AuditKind { Read, Change, Access, Refusal }
}

const READS: &[&str] = &[
    "state.read",
    "version.state",
    "version.diff",
    "version.resources",
    "refused.state",
    "refused.diff",
    "outputs.read",
    "outputs.list",
    "estate.search",
    "estate.shared_objects",
];

const CHANGES: &[&str] = &[
    "state.write",
    "state.delete",
    "version.upload",
    "version.purge",
    "refused.promote",
    "refused.discard",
    "lock.acquire",
    "lock.release",
    "lock.force_release",
    "lock.expire",
    "lock.displace",
    "lock.stale",
    "workspace.rollback",
    "workspace.freeze",
    "workspace.unfreeze",
    "workspace.rename",
    "workspace.free_name",
    "workspace.restore",
    "workspace.purge",
    "workspace.reindex",
    "drift.submit",
    "retention.run",
    "project.create",
    "project.update",
    "project.delete",
];

const ACCESS: &[&str] = &[
    "token.create",
    "token.revoke",
    "token.revoke_by_creator",
    "token.revoke_everywhere",
    "token.revoke_exchanged",
    "grant.create",
    "grant.delete",
    "webhook.create",
    "webhook.delete",
    "webhook.test",
    "oauth.exchange",
    "oauth.revoke",
    "console.sign_in",
    "console.sign_out",
    "key.rewrap",
    "key.retire",
];

impl AuditKind {
    /// None for refusals, which are recorded under whatever was asked for.
    pub fn actions(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Read => Some(READS),
            Self::Change => Some(CHANGES),
            Self::Access => Some(ACCESS),
            Self::Refusal => None,
        }
    }
}

pub fn all_actions() -> impl Iterator<Item = &'static str> {
    AuditKind::VARIANTS.iter().filter_map(|kind| kind.actions()).flatten().copied()
}
