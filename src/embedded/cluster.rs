//! Starts and stops the private cluster. It listens only on a socket inside its own 0700 folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{ConnectOptions, Connection};
use tokio::{process::Child, time::sleep};

use super::{
    data_dir::{DataDir, LOG},
    folder::{Folder, POLL, PORT},
    programs::cannot_run,
};
use crate::config::{DatabaseAddress, Limits};

pub struct Cluster {
    postgres: Child,
    pub(super) folder: Folder,
    log: PathBuf,
}

impl Cluster {
    pub(super) async fn start(dir: &DataDir, path: PathBuf, programs: &Path, limits: &Limits) -> Result<Self> {
        let log = dir.join(LOG);
        let folder = Folder::claim(path).await?;
        let output = dir.open_log()?;
        let program = programs.join("postgres");
        let mut command = folder.owner_command(&program)?;
        for setting in [
            "listen_addresses=".to_owned(),
            "fsync=on".to_owned(),
            format!("port={PORT}"),
            format!("unix_socket_directories=\"{}\"", folder.reach().display()),
            // With room for commands that run beside the server.
            format!("max_connections={}", limits.database_connections + 20),
        ] {
            command.arg("-c").arg(setting);
        }
        let postgres =
            command.stdout(output.try_clone()?).stderr(output).spawn().with_context(|| cannot_run(&program))?;
        let mut cluster = Self { postgres, folder, log };
        // No deadline: recovery after a crash takes as long as it takes.
        loop {
            if cluster.postgres.try_wait()?.is_some() {
                return Err(cluster.exit().await);
            }
            match cluster.folder.options().connect().await {
                Ok(connection) => return Ok(connection.close().await.map(|()| cluster)?),
                Err(sqlx::Error::Database(error)) if error.code().as_deref() != Some("57P03") => {
                    bail!("the embedded PostgreSQL refused a connection: {error}")
                }
                Err(_) => sleep(POLL).await,
            }
        }
    }

    pub fn address(&self) -> DatabaseAddress {
        self.folder.options().into()
    }

    /// Completes if PostgreSQL stops by itself.
    pub async fn exit(&mut self) -> anyhow::Error {
        let _ = self.postgres.wait().await;
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        anyhow!(
            "the embedded PostgreSQL stopped. {} ends:\n{}",
            self.log.display(),
            lines[lines.len().saturating_sub(5)..].join("\n")
        )
    }

    fn ask_to_stop(&self) {
        if let Some(pid) = self.postgres.id() {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGINT);
        }
    }

    pub async fn stop(&mut self) {
        self.ask_to_stop();
        let _ = self.postgres.wait().await;
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}
