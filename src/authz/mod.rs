//! Decides what a principal may do, and proves it with a permit.
//!
//! The store takes a permit wherever it touches a project's data, and only this module can make one, so a
//! forgotten check does not compile. `principal.permit::<Write>(target)?` yields a `Permit<Write>` that carries
//! its target and opens that workspace alone.

mod actions;
mod permit;
mod principal;

pub use actions::{
    Ability, Administer, Approve, Browse, Delegate, Inspect, Locate, MayLock, MayRead, MaySetUp, MayWrite, Plan, Read,
    SeeOutputs, Write,
};
pub use permit::{AuditPermit, OutputsPermit, Permit, ProjectPermit, ServerPermit, Visibility};
pub use principal::{Principal, Recalled};
