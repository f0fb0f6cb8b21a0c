//! Signals that ask a command to stop.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

/// Listens from the moment that it is called, so that a signal during the start is not fatal.
pub fn stop_signal(ignore_hangup: bool) -> Result<impl Future<Output = ()>> {
    let [interrupt, terminate, hangup] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
    let mut interrupt = interrupt?;
    let mut terminate = terminate?;
    let mut hangup = hangup?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv(), if !ignore_hangup => {}
        }
        tracing::info!("stopping");
    })
}

/// Drops `work` on a signal, which ends the programs that it has started and removes its temporary files.
pub async fn until_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // A hangup may be meant to be ignored, as under nohup.
    let stop = stop_signal(true)?;
    let mut quit = signal(SignalKind::quit())?;
    tokio::select! {
        outcome = work => outcome,
        () = stop => bail!("interrupted"),
        _ = quit.recv() => bail!("interrupted"),
    }
}
