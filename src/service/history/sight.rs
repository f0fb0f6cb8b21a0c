//! Whether an answer shows values.

use crate::{
    authz::{Browse, Permit, Read},
    domain::{error::Result, event::Event},
    store::{View, Workspace},
};

/// A request that shows values only if a reader asks for them.
pub enum Sight {
    Shapes(Permit<Browse>),
    Values(Permit<Read>),
}

impl Sight {
    pub fn shows_values(&self) -> bool {
        matches!(self, Self::Values(_))
    }

    pub fn browse(&self) -> Permit<Browse> {
        match self {
            Self::Shapes(permit) => permit.to_browse(),
            Self::Values(permit) => permit.to_browse(),
        }
    }

    pub(in crate::service) async fn audit(
        &self,
        workspace: &mut Workspace<'_, Browse, View>,
        event: Event,
    ) -> Result<()> {
        if self.shows_values() { workspace.audit(event).await } else { Ok(()) }
    }
}
