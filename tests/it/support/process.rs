//! The real binary as a server, for tests of signals, settings, logs and embedded mode.

use std::{
    ffi::OsStr,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, User},
};
use tempfile::{NamedTempFile, TempDir};

use super::{ADMIN_TOKEN, Caller, Database, MASTER_KEY, eventually};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_statehouse");

/// How to start a [`Process`]. It gets no variables but the ones set here.
#[derive(Clone)]
pub struct Launch {
    program: PathBuf,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    user: Option<User>,
    own_group: bool,
}

/// A running `statehouse serve`, killed when dropped.
pub struct Process {
    pub url: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// A place for embedded mode, below a folder of mode 0700. Dropping it stops any cluster that is left.
pub struct DataDir {
    pub path: PathBuf,
    pub parent: TempDir,
}

pub fn path_text(path: impl AsRef<OsStr>) -> String {
    path.as_ref().to_str().unwrap().to_owned()
}

impl Launch {
    fn new() -> Self {
        Self { program: PROGRAM.into(), flags: Vec::new(), variables: Vec::new(), user: None, own_group: false }
    }

    /// With the tests' master key and admin token.
    pub fn on(database: &Database) -> Self {
        Self::new()
            .env("STATEHOUSE_DATABASE_URL", &database.url)
            .env("STATEHOUSE_MASTER_KEY", MASTER_KEY)
            .env("STATEHOUSE_ADMIN_TOKEN", ADMIN_TOKEN)
    }

    pub fn embedded(dir: &DataDir) -> Self {
        let programs = std::env::var("TEST_POSTGRES_BIN").expect("run the tests with scripts/test");
        Self::new().env("STATEHOUSE_POSTGRES_BIN", programs).flags(&["--data-dir", &path_text(&dir.path)])
    }

    /// Without a `--listen` among them, it serves on a free loopback port.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.to_owned(), path_text(value)));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.variables.retain(|(other, _)| other != name);
        self
    }

    /// Hands `dir` to `user`, with a copy of the binary, since the build folder may be closed to them.
    pub fn run_by(self, user: User, dir: &DataDir) -> Self {
        std::os::unix::fs::chown(&dir.parent, Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
        let program = dir.parent.path().join("statehouse-copy");
        // Not fs::copy: another test's fork would hold the file open for writing, and it could not be run.
        assert!(Command::new("install").args(["-m", "755", PROGRAM]).arg(&program).status().unwrap().success());
        Self { program, user: Some(user), ..self }
    }

    /// As a shell starts a job, so that the whole group can be signalled.
    pub fn in_own_group(self) -> Self {
        Self { own_group: true, ..self }
    }

    /// Returns at once, with no `url` yet.
    pub fn spawn(&self) -> Process {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let mut command = Command::new(&self.program);
        command.arg("serve").args(&self.flags).env_clear().envs(self.variables.iter().cloned());
        if !self.flags.iter().any(|flag| flag == "--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        if self.own_group {
            command.process_group(0);
        }
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Process { url: String::new(), child: command.spawn().unwrap(), stdout, stderr }
    }

    pub async fn start(&self) -> Process {
        let mut process = self.spawn();
        assert!(process.comes_up().await, "the server did not start:\n{}", process.logs());
        process
    }

    /// Expects the server not to start, and to give `reason`. Returns all that it logged.
    pub async fn refused(&self, reason: &str) -> String {
        let mut process = self.spawn();
        assert!(!process.comes_up().await, "the server started, in spite of {reason:?}");
        let (status, logs) = (process.wait().await, process.logs());
        assert!(matches!(status.code(), Some(1 | 2)) && logs.contains(reason), "{status}, without {reason:?}:\n{logs}");
        logs
    }
}

impl Process {
    /// Waits until it listens, and sets `url`. False if it exits instead.
    pub async fn comes_up(&mut self) -> bool {
        eventually("the server listens or exits", async || !self.is_running() || self.address().is_some()).await;
        self.address().map(|address| self.url = format!("http://{address}")).is_some()
    }

    /// From the `listening` line, in either log format.
    fn address(&self) -> Option<String> {
        let logs = self.logs();
        let line = logs.split_inclusive('\n').find(|line| line.contains("listening") && line.ends_with('\n'))?;
        let address = line.split_once("address")?.1.trim_start_matches(['=', '"', ':']);
        address.split(['"', ' ', '\n']).next().map(str::to_owned)
    }

    /// Under the admin token that [`Launch::on`] sets.
    pub fn admin(&self) -> Caller {
        Caller::new(&self.url, ADMIN_TOKEN)
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        assert!(self.is_running(), "the server has exited:\n{}", self.logs());
        kill(self.pid(), signal).unwrap();
    }

    pub async fn wait(&mut self) -> ExitStatus {
        eventually("the server exits", async || !self.is_running()).await;
        self.child.wait().unwrap()
    }

    /// SIGTERM, and a clean exit.
    pub async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        let status = self.wait().await;
        assert!(status.success(), "{status}:\n{}", self.logs());
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.wait().await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl DataDir {
    /// The folder itself is left for the server to create.
    pub fn named(name: impl AsRef<Path>) -> Self {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let parent = tempfile::Builder::new().permissions(private).tempdir().unwrap();
        Self { path: parent.path().join(name), parent }
    }

    /// Under the admin token that embedded mode made.
    pub fn admin(&self, process: &Process) -> Caller {
        Caller::new(&process.url, fs::read_to_string(self.path.join("admin-token")).unwrap().trim())
    }

    pub fn postmaster(&self) -> Option<Pid> {
        let file = fs::read_to_string(self.path.join("postgres/postmaster.pid")).ok()?;
        file.lines().next()?.parse().ok().filter(|pid| *pid > 1).map(Pid::from_raw)
    }

    /// Each of the cluster's processes holds the lock on its folder.
    pub fn cluster_is_running(&self) -> bool {
        File::open(self.path.join("postgres")).is_ok_and(|folder| folder.try_lock().is_err())
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while self.cluster_is_running() && Instant::now() < deadline {
            let _ = self.postmaster().map(|pid| kill(pid, Signal::SIGQUIT));
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}
