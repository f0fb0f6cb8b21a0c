//! Taking in a state.

use crate::{
    domain::error::Result,
    engine::{
        budget::Reservation,
        upload::{self, Received, Upload},
    },
    service::App,
};

pub async fn reserve(app: &App, size: usize) -> Result<Reservation> {
    app.engine.budget.reserve(size).await
}

pub async fn check(app: &App, received: Received, reservation: Reservation) -> Result<(Upload, Reservation)> {
    upload::check(&app.engine, received, reservation).await
}
