//! A working directory in which a real client runs, with no environment but the one it is given.
//!
//! Configurations use only `terraform_data`, which is built in, so nothing is downloaded.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use tokio::process::{Child, Command};

use super::{Caller, eventually, process::PROGRAM, programs};

/// Declares the tests `NAME::terraform` and `NAME::tofu` for each `async fn NAME(client: &Client)`.
macro_rules! with_each_client {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            $crate::support::with_each_client!(@test $scenario terraform);
            $crate::support::with_each_client!(@test $scenario tofu);
        }
    )+};
    (@test $scenario:ident $program:ident) => {
        #[tokio::test]
        async fn $program() {
            let Some(client) = $crate::support::Client::find(stringify!($program)) else { return };
            super::$scenario(&client).await;
        }
    };
}
pub(crate) use with_each_client;

/// A resource whose creation holds the apply, and so its lock, until `Stack::open_gate` or the directory's removal.
pub const GATE: &str = r#"
resource "terraform_data" "gate" {
  provisioner "local-exec" {
    command = "touch gate.closed; while [ -e gate.closed ]; do sleep 0.05; done"
  }
}
"#;
const GATE_FILE: &str = "gate.closed";

/// The resource `terraform_data.NAME`, holding the text `input`.
pub fn data(name: &str, input: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  input = \"{input}\"\n}}\n")
}

/// Writes with the method `current`, and also reads what `previous` wrote.
pub fn encryption(current: &str, previous: &str) -> String {
    format!(
        r#"terraform {{
  encryption {{
    key_provider "pbkdf2" "key" {{
      passphrase = "a passphrase for this test"
      iterations = 200000
    }}
    method "aes_gcm" "it" {{ keys = key_provider.pbkdf2.key }}
    method "unencrypted" "it" {{}}
    state {{
      method = method.{current}.it
      fallback {{ method = method.{previous}.it }}
    }}
  }}
}}
"#
    )
}

#[derive(Clone)]
pub struct Client {
    pub name: &'static str,
    pub path: PathBuf,
}

impl Client {
    /// `None` means that the test is skipped, as with `programs::find`.
    pub fn find(name: &'static str) -> Option<Self> {
        Some(Self { name, path: programs::find(name)? })
    }
}

/// A clone shares the directory, so `stack.clone().env(…)` is the same stack under other settings.
#[derive(Clone)]
pub struct Stack {
    client: Client,
    dir: Arc<TempDir>,
    env: BTreeMap<String, String>,
    prefix: Vec<String>,
    typed: Option<String>,
}

impl Stack {
    /// With an empty `backend "http" {}` in backend.tf, for the environment to fill in.
    pub fn new(client: &Client) -> Self {
        let stack = Self::empty(client);
        stack.write("backend.tf", "terraform {\n  backend \"http\" {}\n}\n");
        stack
    }

    pub fn empty(client: &Client) -> Self {
        let dir = Arc::new(TempDir::new().unwrap());
        Self { client: client.clone(), dir, env: BTreeMap::new(), prefix: Vec::new(), typed: None }
    }

    /// Initialised, on a workspace of `acme`, under the caller's token.
    pub async fn on(client: &Client, caller: &Caller, workspace: &str) -> Self {
        let stack = Self::new(client).address(&format!("{}/state/acme/{workspace}", caller.url)).token(&caller.token);
        stack.init().await;
        stack
    }

    /// A state's URL, locked with the verbs LOCK and UNLOCK.
    pub fn address(self, url: &str) -> Self {
        self.env("TF_HTTP_ADDRESS", url).env("TF_HTTP_LOCK_ADDRESS", url).env("TF_HTTP_UNLOCK_ADDRESS", url)
    }

    pub fn token(self, token: &str) -> Self {
        self.env("TF_HTTP_USERNAME", "test").env("TF_HTTP_PASSWORD", token)
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Runs the client through a wrapper: these words come before its path.
    pub fn prefix(mut self, words: &[&str]) -> Self {
        self.prefix = words.iter().map(|&word| word.to_owned()).collect();
        self
    }

    /// The same stack, where each command finds `text` on its standard input.
    pub fn typing(&self, text: &str) -> Self {
        Self { typed: Some(text.to_owned()), ..self.clone() }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.path().join(file)
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    #[track_caller]
    pub fn read_json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(file)).expect(file)).expect(file)
    }

    /// Writes main.tf.
    pub fn configure(&self, hcl: &str) -> &Self {
        self.write("main.tf", hcl);
        self
    }

    /// Starts the client in the background. `args` is split at spaces.
    pub fn spawn(&self, args: &str) -> Run {
        let mut words = self.prefix.iter().map(String::as_str).chain(self.client.path.to_str());
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(args.split_whitespace());
        self.start(command, format!("{} {args}", self.client.name))
    }

    pub async fn run(&self, args: &str) -> Outcome {
        self.spawn(args).finish().await
    }

    /// Runs a shell script in the client's directory and environment.
    pub async fn shell(&self, script: &str) -> Outcome {
        let mut command = Command::new("sh");
        command.args(["-ec", script]);
        self.start(command, script.to_owned()).finish().await
    }

    pub async fn init(&self) {
        self.run("init").await.succeeds();
    }

    /// Applies, and expects success.
    pub async fn apply(&self) -> Outcome {
        self.run("apply -auto-approve").await.succeeds()
    }

    pub async fn expect_clean_plan(&self) {
        self.run("plan -detailed-exitcode").await.succeeds();
    }

    /// Starts an apply of a configuration with `GATE` in it, and returns once it waits there.
    pub async fn apply_until_gate(&self) -> Run {
        let mut run = self.spawn("apply -auto-approve");
        run.wait_until("the apply is at the gate", |_| self.is_at_gate()).await;
        run
    }

    pub fn is_at_gate(&self) -> bool {
        self.path(GATE_FILE).exists()
    }

    pub fn open_gate(&self) {
        fs::remove_file(self.path(GATE_FILE)).unwrap();
    }

    fn start(&self, mut command: Command, label: String) -> Run {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let stdin = self.typed.as_ref().map_or_else(Stdio::null, |text| {
            let file = NamedTempFile::new().unwrap();
            fs::write(&file, text).unwrap();
            file.reopen().unwrap().into()
        });
        let child = command
            .current_dir(self.dir.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.dir.path())
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_CLI_ARGS", "-no-color")])
            .envs(&self.env)
            .stdin(stdin)
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start `{label}`: {error}"));
        Run { label, child, stdout, stderr }
    }
}

/// A running command, which is killed when this is dropped.
pub struct Run {
    label: String,
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

fn printed(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

impl Run {
    pub fn output(&self) -> String {
        printed(&self.stdout) + &printed(&self.stderr)
    }

    pub fn interrupt(&self) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id().unwrap() as i32), nix::sys::signal::SIGINT)
            .unwrap();
    }

    /// Waits for a condition, which is given the output so far. Fails at once if the command ends first.
    pub async fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) {
        eventually(what, async || {
            let ended = self.child.try_wait().unwrap().is_some();
            let output = self.output();
            let held = holds(&output);
            assert!(held || !ended, "`{}` ended before {what}:\n{output}", self.label);
            held
        })
        .await;
    }

    pub async fn finish(mut self) -> Outcome {
        eventually(&format!("`{}` ends", self.label), async || self.child.try_wait().unwrap().is_some()).await;
        let status = self.child.wait().await.unwrap();
        Outcome { label: self.label, status, stdout: printed(&self.stdout), stderr: printed(&self.stderr) }
    }
}

pub struct Outcome {
    label: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.check(self.status.success(), "should succeed");
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        self.check(!self.status.success(), "should fail");
        self
    }

    /// Looks in both streams. Clients wrap and align their messages, so any white space counts as one space.
    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        let output: Vec<_> = self.stdout.split_whitespace().chain(self.stderr.split_whitespace()).collect();
        self.check(output.join(" ").contains(words), &format!("should say {words:?}"));
        self
    }

    /// The first line of its output that starts with `words`, whatever frame or indent a client gave it.
    #[track_caller]
    pub fn line(&self, words: &str) -> String {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        let found = lines.map(|line| line.trim_start_matches([' ', '│'])).find(|line| line.starts_with(words));
        self.check(found.is_some(), &format!("should have a line that starts with {words:?}"));
        found.unwrap().to_owned()
    }

    #[track_caller]
    fn check(&self, holds: bool, expectation: &str) {
        assert!(holds, "`{}` {expectation} ({}):\n{:.8000}{:.8000}", self.label, self.status, self.stdout, self.stderr);
    }
}

/// Runs `statehouse ARGS` in the stack's folder.
pub async fn statehouse(stack: &Stack, caller: &Caller, args: &str) -> Outcome {
    stack
        .clone()
        .env("STATEHOUSE_URL", &caller.url)
        .env("STATEHOUSE_TOKEN", &caller.token)
        .shell(&format!("'{PROGRAM}' {args}"))
        .await
}
