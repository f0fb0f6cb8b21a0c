//! Finding a secret that has leaked into documents, and replacing it with a marker.

mod finder;
mod needle;
mod redaction;
mod tokens;

pub use finder::{Finder, Sighting, Sightings};
pub use needle::{Needle, Secret, holds_marker};
pub use redaction::{Reach, redact_record, redact_state};
