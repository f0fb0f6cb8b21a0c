//! What a permit allows, as types. Each action needs one role and includes the actions above it.

use crate::domain::role::Role;

pub trait Ability: Send + Sync + 'static {
    const ROLE: Role;
}

pub trait MayRead: Ability {}
pub trait MayLock: MayRead {}
pub trait MayWrite: MayLock {}

/// Change a project's set-up.
pub trait MaySetUp: Ability {}

macro_rules! action {
    ($(#[$doc:meta])* $name:ident needs $role:ident $(, $may:ident)*) => {
        $(#[$doc])*
        pub enum $name {}
        impl Ability for $name {
            const ROLE: Role = Role::$role;
        }
        $(impl $may for $name {})*
    };
}

action!(
    /// Know that a workspace exists, with its ID and tags.
    Locate needs Outputs
);
action!(
    /// See names, history and addresses, but no value.
    Browse needs Viewer
);
action!(
    /// See values.
    Read needs Reader, MayRead
);
action!(
    /// Take a plan's lock, and release one's own lock.
    Plan needs Planner, MayRead, MayLock
);
action!(
    /// Take any lock, and write.
    Write needs Writer, MayRead, MayLock, MayWrite
);
action!(
    /// Repair and destroy.
    Administer needs Admin, MayRead, MayLock, MayWrite, MaySetUp
);
action!(
    /// Approve and reject plans. An approver gets this below the role, from `Principal::permit_to_approve`.
    Approve needs Admin, MayRead, MayLock
);
action!(
    /// Create tokens, grants and webhooks, which outlast the credential that creates them.
    Delegate needs Admin, MaySetUp
);

/// See outputs alone. It is no [`Ability`], since a viewer may not, although the role below it may.
pub enum SeeOutputs {}

/// Compare a project's set-up with a definition. It is no [`Ability`], since an auditor may, whatever its role.
pub enum Inspect {}
