//! Everything that happens, each with one name, one kind and one shape.
//!
//! An event becomes an audit entry, and for some a webhook's message. A test holds the table in docs/events.md to the
//! names and comments here. An event holds names and counts, never a state's value or a credential.

use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;
use uuid::Uuid;

use super::{
    error::Code,
    facts::{Appended, LockFacts, MoveFacts, PlanFacts, Record, RedactionFacts, RefusalFacts},
    lock::{Ending, Liveness},
    lock_body::LockBody,
    review::PlanStatus,
    tags::Tags,
    topic::Topic,
    word_enum,
};

word_enum! {
    /// `read` is every way in which a state's values leave the server.
    pub enum AuditKind { Read, Change, Access, Refusal }
}

/// Declares [`Event`], and [`AuditAction`], which names an event without its details.
macro_rules! events {
    ($($kind:ident { $(#[doc = $meaning:literal] $name:literal => $variant:ident $details:tt,)* })*) => {
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Event {
            $($(#[doc = $meaning] $variant $details,)*)*
            Refusal(RefusalFacts),
        }

        #[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
        pub enum AuditAction {
            $($($variant,)*)*
        }

        impl Event {
            pub fn action(&self) -> &str {
                match self {
                    $($(Self::$variant { .. } => $name,)*)*
                    Self::Refusal(refusal) => &refusal.action,
                }
            }
        }

        impl AuditAction {
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            pub fn kind(self) -> AuditKind {
                match self { $($(Self::$variant => AuditKind::$kind,)*)* }
            }

            /// When it is recorded.
            pub fn meaning(self) -> &'static str {
                match self { $($(Self::$variant => $meaning.trim(),)*)* }
            }
        }
    };
}

events! {
    Read {
        /// a client, or a `terraform_remote_state`, reads the current state
        "state.read" => StateRead { version: i64 },
        /// a version's bytes are read: by `pull`, `export`, `drift submit`, the preview of a `push`, or a download
        "version.state" => VersionState { version: i64 },
        /// two versions are compared with values
        "version.diff" => VersionDiff { from: i64, to: i64 },
        /// a version's instances are listed with their IDs
        "version.resources" => VersionResources { version: i64 },
        /// a refused write is pulled
        "refused.state" => RefusedState { id: Uuid },
        /// a refused write is compared with values
        "refused.diff" => RefusedDiff { id: Uuid },
        /// outputs are read at `/outputs`
        "outputs.read" => OutputsRead { version: i64, sensitive: bool },
        /// outputs are listed with values
        "outputs.list" => OutputsList { version: i64 },
        /// a plan is shown with its values or its policies' messages, or a policy is tried on it
        "plan.read" => PlanRead { plan: Uuid },
        /// a plan's file or its JSON is downloaded
        "plan.download" => PlanDownload { plan: Uuid, part: String },
        /// a search by ID or by attribute names the workspace
        "estate.search" => EstateSearch {},
        /// the list of shared objects, the review of a plan or the preview of a repair names the workspace
        "estate.shared_objects" => EstateSharedObjects {},
        /// a part of a project is searched for a secret
        "secret.find" => SecretFind { found: usize },
    }
    Change {
        /// a client's write is stored
        "state.write" => StateWrite { #[serde(flatten)] appended: Appended },
        /// a workspace is deleted
        "state.delete" => StateDelete {
            version: i64,
            purge_scheduled: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
        },
        /// a file is pushed or imported
        "version.upload" => VersionUpload {
            #[serde(flatten)]
            appended: Appended,
            force: bool,
            verbatim: bool,
            reason: Option<String>,
        },
        /// a version is removed for good
        "version.purge" => VersionPurge {
            #[serde(flatten)] purged: Record,
            #[serde(skip_serializing_if = "Option::is_none")] reason: Option<String>,
        },
        /// a refused write becomes the state
        "refused.promote" => RefusedPromote { #[serde(flatten)] appended: Appended, id: Uuid, reason: Option<String> },
        /// a refused write is merged into the state
        "refused.merge" => RefusedMerge {
            #[serde(flatten)]
            appended: Appended,
            id: Uuid,
            base_version: i64,
            conflicts: usize,
            reason: Option<String>,
        },
        /// a refused write is deleted
        "refused.discard" => RefusedDiscard {
            id: Uuid,
            serial: i64,
            sent_by: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
        },
        /// a run takes its lock. With `plans_block = false`, a plan's lock is marked `waived`, and has no release
        "lock.acquire" => LockAcquire {
            lock_id: String,
            operation: String,
            who: String,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            waived: bool,
        },
        /// a run releases its lock
        "lock.release" => LockRelease { #[serde(flatten)] lock: LockFacts },
        /// a lock is forced open
        "lock.force_release" => LockForceRelease { #[serde(flatten)] lock: LockFacts },
        /// a plan's lock runs out
        "lock.expire" => LockExpire { #[serde(flatten)] lock: LockFacts },
        /// a plan's lock gives way to a repair
        "lock.displace" => LockDisplace { #[serde(flatten)] lock: LockFacts },
        /// webhooks are told that a lock is older than `stale_lock_age`
        "lock.stale" => LockStale { #[serde(flatten)] lock: LockFacts, acquired_at: String, liveness: Liveness },
        /// a workspace is created without a state
        "workspace.create" => WorkspaceCreate { tags: Tags },
        /// a workspace's tags, or its `cloud` block's project, change
        "workspace.tag" => WorkspaceTag {
            tags: Tags,
            #[serde(skip_serializing_if = "Option::is_none")]
            cloud_project: Option<String>,
        },
        /// a workspace that holds no state is deleted
        "workspace.delete" => WorkspaceDelete {
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
        },
        /// an admin rolls back
        "workspace.rollback" => WorkspaceRollback {
            #[serde(flatten)]
            appended: Appended,
            source_version: i64,
            reason: Option<String>,
        },
        /// instances are moved to another workspace
        "workspace.move_out" => WorkspaceMoveOut { #[serde(flatten)] facts: MoveFacts },
        /// instances are moved in from another workspace
        "workspace.move_in" => WorkspaceMoveIn { #[serde(flatten)] facts: MoveFacts },
        /// a secret is replaced by its marker. One redaction makes many entries
        "secret.redact" => SecretRedact { #[serde(flatten)] facts: RedactionFacts },
        /// an admin freezes a workspace
        "workspace.freeze" => WorkspaceFreeze {
            reason: String,
            #[serde(skip_serializing_if = "std::ops::Not::not")] allow_plans: bool,
        },
        /// an admin ends a freeze
        "workspace.unfreeze" => WorkspaceUnfreeze {
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
        },
        /// a workspace is renamed
        "workspace.rename" => WorkspaceRename {
            to: String,
            #[serde(skip_serializing_if = "Option::is_none")] reason: Option<String>,
        },
        /// a renamed workspace's old name is freed
        "workspace.free_name" => WorkspaceFreeName {},
        /// a deleted workspace comes back
        "workspace.restore" => WorkspaceRestore {
            version: i64,
            #[serde(skip_serializing_if = "Option::is_none")]
            reason: Option<String>,
        },
        /// a deleted workspace is removed for good
        "workspace.purge" => WorkspacePurge {
            last_version: i64,
            #[serde(skip_serializing_if = "Option::is_none")] reason: Option<String>,
        },
        /// a workspace's part of the search index is rebuilt
        "workspace.reindex" => WorkspaceReindex { version: i64, instances: usize },
        /// the dependencies that a workspace declares change
        "workspace.dependencies" => WorkspaceDependencies { count: usize },
        /// an owner of a shared object calls the alarm false
        "shared_object.dismiss" => SharedDismiss { reason: String },
        /// an owner of a shared object raises a dismissed alarm again
        "shared_object.reinstate" => SharedReinstate {},
        /// a drift report arrives
        "drift.submit" => DriftSubmit {
            report: i64,
            version: i64,
            drifted: i32,
            #[serde(skip)]
            news: Option<Topic>,
            #[serde(skip)]
            addresses: Vec<String>,
        },
        /// a plan is stored
        "plan.create" => PlanCreate { #[serde(flatten)] plan: PlanFacts },
        /// a plan is judged again, because a protection or a policy has changed
        "plan.judge" => PlanJudge { #[serde(flatten)] plan: PlanFacts },
        /// someone approves a plan
        "plan.approve" => PlanApprove { #[serde(flatten)] plan: PlanFacts, comment: Option<String> },
        /// someone rejects a plan
        "plan.reject" => PlanReject { #[serde(flatten)] plan: PlanFacts, comment: Option<String> },
        /// a plan's file is found to match what was reviewed, and a run gets the pass to apply it
        "plan.verify" => PlanVerify { plan: Uuid, session: Uuid },
        /// a run takes the lock to apply a plan
        "plan.apply" => PlanApply { plan: Uuid, lock_id: String, approved_by: Vec<String> },
        /// a run is compared with its plan: when its lock ends, and when it reports how its client ended
        "plan.finish" => PlanFinish {
            plan: Uuid,
            status: PlanStatus,
            unplanned: usize,
            #[serde(skip)] addresses: Vec<String>,
            #[serde(skip)] is_news: bool,
        },
        /// an admin removes a plan's file and values before their time
        "plan.purge" => PlanPurge { plan: Uuid },
        /// an admin's `exec` gets the pass to lock without a plan
        "override.create" => OverrideCreate { session: Uuid, reason: String },
        /// an admin locks a protected workspace without a plan, or renames it out of its protection
        "override.use" => OverrideUse { operation: String, reason: String },
        /// retention removes versions
        "retention.run" => RetentionRun { versions: Vec<i64> },
        /// `audit_retention` removes entries
        "audit.prune" => AuditPrune { before: String, entries: i64 },
        /// a project is created
        "project.create" => ProjectCreate {},
        /// a project's settings change
        "project.update" => ProjectUpdate { #[serde(flatten)] settings: Record },
        /// a project is deleted
        "project.delete" => ProjectDelete {},
    }
    Access {
        /// a project's token is made
        "token.create" => TokenCreate { #[serde(flatten)] token: Record },
        /// a project's token is revoked
        "token.revoke" => TokenRevoke { id: Uuid, principal: String },
        /// a principal's tokens are revoked in one project
        "token.revoke_by_creator" => TokenRevokeByCreator { created_by: String, revoked: Vec<Uuid> },
        /// a principal's tokens are revoked in all projects
        "token.revoke_everywhere" => TokenRevokeEverywhere { created_by: String, revoked: Vec<Uuid> },
        /// a server admin revokes an exchanged token
        "token.revoke_exchanged" => TokenRevokeExchanged { id: Uuid, principal: String },
        /// a grant is added
        "grant.create" => GrantCreate { #[serde(flatten)] grant: Record },
        /// a grant is removed
        "grant.delete" => GrantDelete { #[serde(flatten)] grant: Record },
        /// a protection is added
        "protection.create" => ProtectionCreate { #[serde(flatten)] protection: Record },
        /// a protection is removed
        "protection.delete" => ProtectionDelete { #[serde(flatten)] protection: Record },
        /// a policy is added or replaced
        "policy.create" => PolicyCreate { id: Uuid, name: String, workspaces: Option<String> },
        /// a policy is removed
        "policy.delete" => PolicyDelete { id: Uuid, name: String },
        /// a webhook is added
        "webhook.create" => WebhookCreate { #[serde(flatten)] webhook: Record },
        /// a project's file changes a webhook
        "webhook.update" => WebhookUpdate { #[serde(flatten)] webhook: Record },
        /// a webhook is removed
        "webhook.delete" => WebhookDelete { #[serde(flatten)] webhook: Record },
        /// a webhook is tested
        "webhook.test" => WebhookTest { id: Uuid },
        /// a webhook is disabled, because its receiver answered 410
        "webhook.disable" => WebhookDisable { id: Uuid },
        /// a disabled webhook accepts a test, and gets events again
        "webhook.enable" => WebhookEnable { id: Uuid },
        /// a JWT is exchanged for a token
        "oauth.exchange" => OauthExchange { id: Uuid, expires_in: u64 },
        /// an exchanged token's holder revokes it
        "oauth.revoke" => OauthRevoke { id: Uuid },
        /// a program gets the login that someone agreed to
        "login.create" => LoginCreate { id: Uuid, client: &'static str, expires_in: u64 },
        /// someone revokes a login of their own
        "login.revoke" => LoginRevoke { id: Uuid },
        /// someone signs in to the console
        "console.sign_in" => ConsoleSignIn {},
        /// someone signs out of the console
        "console.sign_out" => ConsoleSignOut {},
        /// a data key is wrapped by another master key
        "key.rewrap" => KeyRewrap { owner: Uuid, from: String, to: String },
        /// a master key is retired
        "key.retire" => KeyRetire { key: String },
    }
}

impl Event {
    pub fn lock_acquired(body: &LockBody, waived: bool) -> Self {
        Self::LockAcquire { lock_id: body.id.clone(), operation: body.operation.clone(), who: body.who.clone(), waived }
    }

    pub fn lock_ended(lock: LockFacts, ending: Ending) -> Self {
        match ending {
            Ending::Released | Ending::Waived => Self::LockRelease { lock },
            Ending::Forced => Self::LockForceRelease { lock },
            Ending::Expired => Self::LockExpire { lock },
            Ending::Displaced => Self::LockDisplace { lock },
        }
    }

    pub fn refusal(&self) -> Option<Code> {
        if let Self::Refusal(refusal) = self { Some(refusal.code) } else { None }
    }

    /// As the audit trail keeps them.
    pub fn details(&self) -> Value {
        json!(self)
    }

    /// What webhooks are told of it, in order.
    pub fn announcements(&self) -> Vec<(Topic, Value)> {
        match self {
            Self::StateWrite { appended }
            | Self::VersionUpload { appended, .. }
            | Self::RefusedPromote { appended, .. }
            | Self::RefusedMerge { appended, .. } => appended.announcements(),
            Self::WorkspaceMoveOut { facts } | Self::WorkspaceMoveIn { facts } => facts.appended.announcements(),
            Self::WorkspaceRollback { appended, source_version, reason } => {
                let data = json!({ "version": appended.version, "source_version": source_version, "reason": reason });
                [appended.announcements(), vec![(Topic::RolledBack, data)]].concat()
            }
            Self::LockForceRelease { .. } => vec![(Topic::LockForced, self.details())],
            Self::LockStale { .. } => vec![(Topic::LockStale, self.details())],
            Self::PlanCreate { plan } | Self::PlanJudge { plan } | Self::PlanApprove { plan, .. } => {
                Vec::from_iter(plan.announcement())
            }
            Self::PlanFinish { status: PlanStatus::Deviated, is_news: true, addresses, .. } => {
                let mut data = self.details();
                data["addresses"] = json!(addresses);
                vec![(Topic::PlanDeviated, data)]
            }
            Self::OverrideUse { .. } => vec![(Topic::ProtectionOverridden, self.details())],
            Self::DriftSubmit { news: Some(topic), addresses, .. } => {
                let mut data = self.details();
                data["addresses"] = json!(addresses);
                vec![(*topic, data)]
            }
            Self::Refusal(RefusalFacts { refused_write: Some(id), new_serial: Some(serial), code, .. }) => {
                vec![(Topic::WriteRefused, json!({ "refused_write": id, "code": code, "serial": serial }))]
            }
            _ => Vec::new(),
        }
    }
}

impl AuditAction {
    /// The names of those that show a workspace to be in use. A backup's read, or the server's own upkeep, does not.
    pub fn signs_of_use() -> Vec<&'static str> {
        let is_use = |action: &&Self| match action {
            Self::StateRead | Self::OutputsRead => true,
            Self::RetentionRun | Self::WorkspaceReindex | Self::WorkspaceDependencies => false,
            _ => action.kind() == AuditKind::Change,
        };
        Self::VARIANTS.iter().filter(is_use).map(|action| action.name()).collect()
    }
}

impl AuditKind {
    /// None for refusals, which are recorded under whatever was asked for.
    pub fn actions(self) -> Option<Vec<&'static str>> {
        let own = AuditAction::VARIANTS.iter().filter(|action| action.kind() == self);
        (self != Self::Refusal).then(|| own.map(|action| action.name()).collect())
    }
}
