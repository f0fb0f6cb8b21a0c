//! What is read out of a plan's JSON in one pass.

use crate::{
    domain::error::Result,
    tfstate::{
        index::Fingerprint,
        review::{PlanDocument, outline::Outline},
        secrets::Secrets,
    },
};

pub(super) struct Analysis {
    pub outline: Outline,
    pub secrets: Secrets,
}

impl Analysis {
    pub fn of(plan: &PlanDocument, with_values: bool, fingerprint: &impl Fingerprint) -> Result<Self> {
        let secrets = plan.secrets()?;
        Ok(Self { outline: Outline::of(plan, &secrets, with_values, fingerprint)?, secrets })
    }
}
