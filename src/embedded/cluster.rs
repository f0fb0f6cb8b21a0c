//! Creates, starts and stops the private cluster. It listens only on a socket inside its own 0700 folder.

use std::{
    fs::{self, DirBuilder, File},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::signal::{Signal, kill},
    unistd::{Pid, User, geteuid},
};
use sqlx::{
    ConnectOptions, Connection,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep},
};

use super::programs;
use crate::config::Settings;

const USER: &str = "statehouse";
const PORT: u16 = 5432;
const POLL: Duration = Duration::from_millis(50);

pub struct Cluster {
    postgres: Child,
    folder: Folder,
    log: PathBuf,
}

/// A cluster's folder, held open and locked. PostgreSQL's processes inherit the handle, so the lock is free only
/// when all of them are gone.
struct Folder {
    path: PathBuf,
    handle: File,
}

impl Folder {
    /// Stops a cluster that a killed server left running.
    async fn claim(path: PathBuf) -> Result<Self> {
        let handle = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        let deadline = Instant::now() + Duration::from_secs(120);
        while handle.try_lock().is_err() {
            ensure!(Instant::now() < deadline, "an earlier PostgreSQL is still using {}", path.display());
            if let Some(pid) = running_postmaster(&path) {
                let _ = kill(pid, Signal::SIGINT);
            }
            sleep(POLL).await;
        }
        // PostgreSQL would trust these if a zombie or a newer process has the dead one's ID.
        if running_postmaster(&path).is_none() {
            for stale in ["postmaster.pid".to_owned(), format!(".s.PGSQL.{PORT}.lock")] {
                let _ = fs::remove_file(path.join(stale));
            }
        }
        fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self { path, handle })
    }

    /// On Linux, a path through the handle. It fits a socket's 107 bytes, and works for an account that may not
    /// enter the folders above, such as root's home.
    fn reach(&self) -> PathBuf {
        if cfg!(target_os = "linux") {
            format!("/proc/self/fd/{}/.", self.handle.as_raw_fd()).into()
        } else {
            self.path.clone()
        }
    }

    /// PostgreSQL refuses to run as root, so root runs it as the folder's owner.
    fn command(&self, program: &Path) -> Result<Command> {
        let mut command = Command::new(program);
        // Its own process group: Ctrl-C must reach the server first, which still has writes to finish.
        command.env_clear().env("LC_ALL", "C").current_dir("/").stdin(Stdio::null()).process_group(0);
        if geteuid().is_root() {
            let owner = self.handle.metadata()?;
            command.uid(owner.uid()).gid(owner.gid());
        }
        command.arg("-D").arg(self.reach());
        Ok(command)
    }
}

fn cannot_run(program: &Path) -> String {
    let account = if geteuid().is_root() { " under an ordinary account, which must be able to reach it" } else { "" };
    format!("cannot run {}{account}", program.display())
}

fn running_postmaster(folder: &Path) -> Option<Pid> {
    let pid = Pid::from_raw(
        fs::read_to_string(folder.join("postmaster.pid")).ok()?.lines().next()?.parse().ok().filter(|pid| *pid > 1)?,
    );
    let is_postgres = || {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| String::from_utf8_lossy(&line).contains("postgres\0"))
    };
    (kill(pid, None).is_ok() && (!cfg!(target_os = "linux") || is_postgres())).then_some(pid)
}

/// Made under another name and then renamed, so that an interrupted start leaves no half-made cluster.
async fn create(path: &Path, programs: &Path) -> Result<()> {
    let draft = path.with_extension("new");
    if draft.exists() {
        fs::remove_dir_all(&Folder::claim(draft.clone()).await?.path)?;
    }
    DirBuilder::new().mode(0o700).create(&draft)?;
    if geteuid().is_root() {
        let account = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let account = account.context("PostgreSQL cannot run as root, and there is no account postgres or nobody")?;
        std::os::unix::fs::chown(&draft, Some(account.uid.as_raw()), Some(account.gid.as_raw()))?;
    }
    let folder = Folder::claim(draft).await?;
    let initdb = programs.join("initdb");
    let flags = ["--username", USER, "--auth=trust", "--encoding=UTF8", "--locale=C", "--data-checksums"];
    let output = folder.command(&initdb)?.args(flags).output().await.with_context(|| cannot_run(&initdb))?;
    ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    fs::rename(&folder.path, path)?;
    Ok(File::open(path.join(".."))?.sync_all()?)
}

impl Cluster {
    pub fn exists_in(data_dir: &Path) -> bool {
        data_dir.join("postgres").exists()
    }

    pub async fn start(data_dir: &Path, settings: &Settings) -> Result<Self> {
        let path = data_dir.join("postgres");
        let log = data_dir.join("postgres.log");
        let version = fs::read_to_string(path.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let programs = programs::find(settings.postgres_bin.as_deref(), version)?;
        if !Self::exists_in(data_dir) {
            create(&path, &programs).await?;
        }
        let folder = Folder::claim(path).await?;
        let output = File::options().create(true).append(true).mode(0o600).open(&log)?;
        let program = programs.join("postgres");
        let mut command = folder.command(&program)?;
        for setting in [
            "listen_addresses=".to_owned(),
            "fsync=on".to_owned(),
            format!("port={PORT}"),
            format!("unix_socket_directories=\"{}\"", folder.reach().display()),
            format!("max_connections={}", settings.limits.database_connections + 20),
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
            match cluster.options().connect().await {
                Ok(connection) => return Ok(connection.close().await.map(|()| cluster)?),
                Err(sqlx::Error::Database(error)) if error.code().as_deref() != Some("57P03") => {
                    bail!("the embedded PostgreSQL refused a connection: {error}")
                }
                Err(_) => sleep(POLL).await,
            }
        }
    }

    pub fn options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass().socket(self.folder.reach()).port(PORT);
        options.username(USER).database("postgres").ssl_mode(PgSslMode::Disable)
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
