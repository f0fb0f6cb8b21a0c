//! Taking in a state.

pub use crate::engine::{Arrival, Checksum, Envelope, Md5Sum, Upload, check_md5};
use crate::{
    authz::{MayWrite, Permit},
    domain::error::Result,
    service::App,
};

pub fn begin<'a, A: MayWrite>(app: &'a App, permit: &Permit<A>, envelope: Envelope) -> Result<Arrival<'a>> {
    app.engine.receive(permit, envelope)
}
