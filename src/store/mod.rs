//! All SQL, and the private pool. Whatever touches a project's data takes a permit.
//!
//! Queries are checked at build time against `.sqlx`; after changing one, run `scripts/prepare-sql`.

mod ancestry;
mod audit;
mod catalog;
mod drift;
mod edit;
mod errors;
mod estate;
mod exchanged;
mod fitness;
mod grants;
mod history;
mod housekeeping;
mod index;
mod inspection;
mod keys;
mod ledger;
mod lifecycle;
mod lines;
mod locks;
mod objects;
mod outbox;
mod patience;
mod pool;
mod primary;
mod projects;
mod pruning;
mod queue;
mod refused;
mod schema;
mod sign_ins;
mod standby;
mod tokens;
mod trail;
mod trail_retention;
mod turns;
mod versions;
mod visits;
mod webhooks;
mod workspace;

pub use edit::{Audited, Edit};
pub use inspection::DatabaseFacts;
pub use keys::KeyUse;
pub use ledger::{FIRST_RELEASED_SCHEMA, Schema, own_schema};
pub use lines::Lines;
pub use objects::SealedLink;
pub use outbox::Outgoing;
pub use patience::Patience;
pub use pool::Store;
pub use queue::Presence;
pub use refused::NewRefusedWrite;
pub use tokens::TokenDraft;
pub use versions::{NewVersion, Provenance};
pub use workspace::{Mode, Status, View, Workspace};
