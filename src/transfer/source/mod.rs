//! The places that states are imported from. A source is only ever read.

mod azure;
mod bucket;
mod cloud_credentials;
mod fetching;
mod folder;
mod gcs;
mod gitlab;
mod hcp;
mod http;
mod listing;
mod pg;
mod pulled;
mod s3;

pub use azure::Azure;
pub use bucket::BucketOptions;
pub use folder::Folder;
pub use gcs::Gcs;
pub use gitlab::GitLab;
pub use hcp::Hcp;
pub use http::Http;
pub use listing::{ENCRYPTED_ANEW, FoundState, ImportSource, Listing, Revision, Unreadable};
pub use pg::Pg;
pub use pulled::Pulled;
pub use s3::S3;
