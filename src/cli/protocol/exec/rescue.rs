//! Saves the `errored.tfstate` of a first run whose client has sent another run's state in place of its own. That file
//! is then the only record of the run, and may be about to vanish with its CI runner.

use std::{ffi::OsString, time::SystemTime};

use anyhow::{Context as _, Result, bail, ensure};

use super::run::working_folder;
use crate::{
    api::{audit::AuditEntry, version::RefusedWrite},
    client::{Client, Refusal},
    domain::{error::Code, names::Target},
    tfstate::Document,
};

/// Sends the file under the lock that the run has lost, so the server keeps it and cannot store it.
pub async fn send_errored_state(
    client: &Client,
    echo: &AuditEntry,
    arguments: &[OsString],
    since: SystemTime,
) -> Result<()> {
    let target: Target = echo.place().parse()?;
    let kept = client.refused_writes(&target).await?;
    let echo = kept.items.into_iter().find(|it| echo.details["refused_write"] == it.id.to_string());
    let RefusedWrite { lock_id, lineage, .. } = echo.context("the refused write is gone")?;

    let path = working_folder(arguments).join("errored.tfstate");
    let file = Document::parse_stored(std::fs::read(&path)?.into())?;
    ensure!(path.metadata()?.modified()? >= since && file.lineage == lineage, "the file is another run's");
    match client.write_state(&target, &lock_id.context("it had no lock")?, file.bytes().clone()).await {
        Err(error) if error.downcast_ref::<Refusal>().is_some_and(|it| it.0.code == Code::LockGone.to_string()) => {
            Ok(())
        }
        Err(error) => Err(error),
        Ok(()) => bail!("the file is the current state"),
    }
}
