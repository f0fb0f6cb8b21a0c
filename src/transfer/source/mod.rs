//! The places that states are imported from. A source is only ever read.

mod fetching;
mod folder;
mod http;
mod listing;
mod pg;
mod s3;

pub use folder::Folder;
pub use http::Http;
pub use listing::{FoundState, ImportSource, Listing, Revision};
pub use pg::Pg;
pub use s3::{S3, S3Options};
