//! All SQL, and the private pool. Whatever touches a project's data takes a permit.
//!
//! Queries are checked at build time against `.sqlx`; after changing one, run `scripts/prepare-sql`.

mod audit;
mod catalog;
mod errors;
mod exchanged;
mod grants;
mod history;
mod housekeeping;
mod inspection;
mod keys;
mod lifecycle;
mod locks;
mod objects;
mod pool;
mod projects;
mod pruning;
mod refused;
mod schema;
mod tokens;
mod versions;
mod visits;
mod workspace;

pub use audit::Scope;
pub use inspection::DatabaseFacts;
pub use keys::KeyUse;
pub use objects::SealedLink;
pub use pool::Store;
pub use refused::NewRefusedWrite;
pub use tokens::TokenDraft;
pub use versions::{NewVersion, Provenance};
pub use workspace::{Edit, Mode, Status, View, Workspace};
