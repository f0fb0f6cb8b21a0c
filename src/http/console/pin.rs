//! Ties a confirmation to its preview.

use super::fields::FormFields;
use crate::{
    codec::sha256,
    domain::{error::Result, stamp::Expectations},
};

const DIGEST: &str = "_preview";
const STAMPS: &str = "_stamps";

/// A preview's page carries it both in its form and on its response. A post is checked against the page made anew, and
/// the stamps close the gap between that check and the change.
#[derive(Clone)]
pub struct Pin {
    pub digest: String,
    pub stamps: Expectations,
}

impl Pin {
    /// `shown` is all that the preview says. It must not change merely because time passes.
    pub fn new(shown: &serde_json::Value, stamps: Expectations) -> Self {
        Self { digest: hex::encode(sha256(shown.to_string().as_bytes())), stamps }
    }

    pub fn take_from(fields: &mut FormFields) -> Result<Option<Self>> {
        let stamps = fields.take(STAMPS).unwrap_or_default().parse()?;
        Ok(fields.take(DIGEST).map(|digest| Self { digest, stamps }))
    }

    pub fn fields(&self) -> [(&'static str, String); 2] {
        [(DIGEST, self.digest.clone()), (STAMPS, self.stamps.to_string())]
    }
}
