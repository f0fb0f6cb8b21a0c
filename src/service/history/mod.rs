//! Reading a workspace's history, and pruning it.

mod blame;
mod contents;
mod diffs;
pub mod prune;
mod sight;
mod versions;

pub use blame::blame;
pub use contents::{outputs, refused_state, resources, state};
pub use diffs::{diff, refused_diff};
pub use sight::Sight;
pub use versions::{
    last_touches, latest, measures, numbered_versions, refused_write, refused_writes, timeline, version, versions,
};
