//! The real binary as a client, with a home of its own and none of the machine's variables.

use std::{
    ffi::OsStr,
    fs::File,
    io::{Read, Write},
    path::Path,
    process::Stdio,
    sync::Arc,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{
    Caller, Database, MASTER_KEY,
    process::{PROGRAM, path_text},
};

#[derive(Clone)]
pub struct Cli {
    home: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Cli {
    /// With the caller's server and token.
    pub fn of(caller: &Caller) -> Self {
        let cli = Self { home: Arc::new(TempDir::new().unwrap()), variables: Vec::new() };
        let cli = cli.env("STATEHOUSE_URL", &caller.url);
        if caller.token.is_empty() { cli } else { cli.env("STATEHOUSE_TOKEN", &caller.token) }
    }

    /// For commands that open the database themselves, with the tests' master key.
    pub fn offline(database: &Database) -> Self {
        let cli = Self { home: Arc::new(TempDir::new().unwrap()), variables: Vec::new() };
        cli.env("STATEHOUSE_DATABASE_URL", &database.url).env("STATEHOUSE_MASTER_KEY", MASTER_KEY)
    }

    /// The same home, with one more variable.
    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut cli = self.clone();
        cli.variables.push((name.to_owned(), path_text(value)));
        cli
    }

    /// Also the working folder.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// For a test that feeds the command, or reads it as it runs.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(args).env_clear().env("HOME", self.home()).envs(self.variables.iter().cloned());
        command.current_dir(self.home()).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().await.unwrap().into()
    }

    /// Runs a `statehouse` command as a message printed it, with more flags.
    pub async fn follow(&self, advice: &str, flags: &[&str]) -> Output {
        self.run(&advice.split(' ').skip(1).chain(flags.iter().copied()).collect::<Vec<_>>()).await
    }

    /// With standard input and standard error on a terminal, whose other side is returned.
    fn start_at_terminal(&self, args: &[&str]) -> (Child, File) {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = self.command(args);
        command.stdin(terminal.slave.try_clone().unwrap()).stderr(terminal.slave).stdout(Stdio::piped());
        (command.spawn().unwrap(), File::from(terminal.master))
    }

    pub async fn run_at_terminal(&self, args: &[&str], typed: &str) -> Output {
        let (child, screen) = self.start_at_terminal(args);
        type_and_finish(child, screen, typed, Vec::new()).await
    }

    /// Waits for the command's question, lets `meanwhile` happen, and then says yes.
    pub async fn agree_after(&self, args: &str, meanwhile: impl Future<Output = ()>) -> Output {
        let (child, screen) = self.start_at_terminal(&args.split(' ').collect::<Vec<_>>());
        let mut reader = screen.try_clone().unwrap();
        let question = tokio::task::spawn_blocking(move || {
            let (mut shown, mut byte) = (Vec::new(), [0]);
            while !shown.ends_with(b"[y/N] ") {
                assert!(reader.read_exact(&mut byte).is_ok(), "no question: {}", String::from_utf8_lossy(&shown));
                shown.extend(byte);
            }
            shown
        });
        let shown = question.await.unwrap();
        meanwhile.await;
        type_and_finish(child, screen, "y\n", shown).await
    }
}

async fn type_and_finish(child: Child, mut screen: File, typed: &str, mut shown: Vec<u8>) -> Output {
    screen.write_all(typed.as_bytes()).unwrap();
    let reading = tokio::task::spawn_blocking(move || {
        // A terminal ends with an error, once its other side is closed.
        let _ = screen.read_to_end(&mut shown);
        shown
    });
    let output = child.wait_with_output().await.unwrap();
    std::process::Output { stderr: reading.await.unwrap(), ..output }.into()
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    /// An error or a usage error, never a panic, with `reason` on standard error.
    #[track_caller]
    pub fn failure(self, reason: &str) -> Self {
        assert!(matches!(self.code, Some(1 | 2)) && self.stderr.contains(reason), "no {reason:?} in {self:?}");
        self
    }

    /// Success, with `words` on standard output.
    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in {self:?}");
        self.success()
    }

    /// Success, with nothing but JSON on standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        let output = self.success();
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("not JSON: {output:?}"))
    }
}
