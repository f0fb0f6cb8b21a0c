//! A cluster's folder, which also holds its socket.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, PermissionsExt, fchown, lchown},
    },
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    sys::signal::{Signal, kill},
    unistd::{Pid, User, geteuid},
};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::{
    process::Command,
    time::{Instant, sleep},
};

pub(super) const USER: &str = "statehouse";
pub(super) const PORT: u16 = 5432;
pub(super) const POLL: Duration = Duration::from_millis(50);
const DATABASE: &str = "postgres";

/// Held open by a handle that PostgreSQL's programs inherit.
pub(super) struct Folder {
    pub path: PathBuf,
    handle: File,
}

impl Folder {
    pub fn open(path: PathBuf) -> Result<Self> {
        let handle = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self { path, handle })
    }

    /// Locks it, until all processes with the handle are gone. Stops a cluster that a killed server left running.
    pub async fn claim(path: PathBuf) -> Result<Self> {
        let folder = Self::open(path)?;
        let deadline = Instant::now() + Duration::from_secs(120);
        while folder.handle.try_lock().is_err() {
            ensure!(Instant::now() < deadline, "an earlier PostgreSQL is still using {}", folder.path.display());
            if let Some(pid) = folder.postmaster() {
                let _ = kill(pid, Signal::SIGINT);
            }
            sleep(POLL).await;
        }
        // PostgreSQL would trust these if a zombie or a newer process has the dead one's ID.
        if folder.postmaster().is_none() {
            for stale in ["postmaster.pid".to_owned(), format!(".s.PGSQL.{PORT}.lock")] {
                let _ = fs::remove_file(folder.path.join(stale));
            }
        }
        folder.make_private().with_context(|| format!("cannot hand {} to PostgreSQL", folder.path.display()))?;
        Ok(folder)
    }

    /// PostgreSQL refuses to run as root, so a folder that root made or copied goes to an ordinary account.
    fn make_private(&self) -> Result<()> {
        self.handle.set_permissions(Permissions::from_mode(0o700))?;
        if !geteuid().is_root() || self.handle.metadata()?.uid() != 0 {
            return Ok(());
        }
        let account = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let account = account.context("it cannot run as root, and there is no account postgres or nobody")?;
        // The folder itself goes last, so that an interrupted handover is done again.
        hand_over_contents(&self.path, &account)?;
        Ok(fchown(&self.handle, Some(account.uid.as_raw()), Some(account.gid.as_raw()))?)
    }

    /// The PostgreSQL that is running in this folder. A copy's `postmaster.pid` may name the original's.
    fn postmaster(&self) -> Option<Pid> {
        let recorded = fs::read_to_string(self.path.join("postmaster.pid")).ok()?;
        let pid = Pid::from_raw(recorded.lines().next()?.parse().ok().filter(|pid| *pid > 1)?);
        kill(pid, None).ok()?;
        if !cfg!(target_os = "linux") {
            return Some(pid);
        }
        let is_postgres =
            String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cmdline")).ok()?).contains("postgres\0");
        let here = self.handle.metadata().ok()?;
        let works_elsewhere = fs::metadata(format!("/proc/{pid}/cwd"))
            .is_ok_and(|there| (there.dev(), there.ino()) != (here.dev(), here.ino()));
        (is_postgres && !works_elsewhere).then_some(pid)
    }

    /// On Linux, a path through the handle. It fits a socket's 107 bytes, and works for an account that may not
    /// enter the folders above, such as root's home.
    pub fn reach(&self) -> PathBuf {
        if cfg!(target_os = "linux") {
            format!("/proc/self/fd/{}/.", self.handle.as_raw_fd()).into()
        } else {
            self.path.clone()
        }
    }

    pub fn options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass().socket(self.reach()).port(PORT);
        options.username(USER).database(DATABASE).ssl_mode(PgSslMode::Disable)
    }

    /// For `initdb` and `postgres`, which root runs as the folder's owner.
    pub fn owner_command(&self, program: &Path) -> Result<Command> {
        let mut command = plain_command(program);
        // Its own process group: Ctrl-C must reach the server first, which still has writes to finish.
        command.process_group(0);
        if geteuid().is_root() {
            let owner = self.handle.metadata()?;
            command.uid(owner.uid()).gid(owner.gid());
        }
        command.arg("-D").arg(self.reach());
        Ok(command)
    }

    /// For `pg_dump` and `pg_restore`, which connect to the running cluster.
    pub fn client_command(&self, program: &Path) -> Command {
        let mut command = plain_command(program);
        command.arg("--host").arg(self.reach());
        command.args(["--port", &PORT.to_string(), "--username", USER, "--dbname", DATABASE]).kill_on_drop(true);
        command
    }
}

fn plain_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("LC_ALL", "C").current_dir("/").stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn hand_over_contents(folder: &Path, account: &User) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            hand_over_contents(&entry.path(), account)?;
        }
        lchown(entry.path(), Some(account.uid.as_raw()), Some(account.gid.as_raw()))?;
    }
    Ok(())
}
