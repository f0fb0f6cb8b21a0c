//! Starts a policy's process, and tells what became of it.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use nix::sys::signal::Signal;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{
    child::CHILD_ARGUMENT,
    job::{Allowance, Answer, Job, Source},
};
use crate::domain::{
    error::{Code, Error, Result},
    text::rough_size,
};

/// The process gives way to all other work, so on a busy machine it needs longer than its processor time.
const WAIT_FOR_EACH_SECOND: u64 = 10;

fn own_program() -> io::Result<PathBuf> {
    // This name leads to the running binary even after an upgrade has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

async fn converse(program: Option<&Path>, job: &Job, plan: &[u8]) -> io::Result<Output> {
    let mut child = Command::new(program.map_or_else(own_program, |given| Ok(given.to_owned()))?)
        .arg(CHILD_ARGUMENT)
        .env_clear()
        // The allocator would otherwise map a gigabyte before the limit is set, and use it afterwards.
        .env("MIMALLOC_ARENA_RESERVE", "32MiB")
        // A Ctrl-C at the server's terminal must not read as the policy's failure.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    let line = serde_json::to_string(job)? + "\n";
    let send = async move {
        input.write_all(line.as_bytes()).await?;
        input.write_all(plan).await
    };
    // A process that is stopped does not read to the end. Its status says why.
    let (_sent, output) = tokio::join!(send, child.wait_with_output());
    output
}

/// An empty `plan` only compiles the policy. The inner error says why the policy failed, and may hold values.
pub async fn run(program: Option<&Path>, source: Source, plan: &[u8], allowance: Allowance) -> Result<Answer> {
    let job = Job { source, allowance };
    let longest = Duration::from_secs(allowance.seconds * WAIT_FOR_EACH_SECOND);
    let busy = |_| Error::new(Code::Busy, "The server is too busy to run the policies. Try again shortly.");
    let output = timeout(longest, converse(program, &job, plan)).await.map_err(busy)?.map_err(Error::internal)?;

    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.signal().map(Signal::try_from) {
        None if output.status.success() => {
            serde_json::from_slice(&output.stdout).map_err(|_| Error::internal("a policy's answer is not JSON"))
        }
        Some(Ok(Signal::SIGXCPU)) => Ok(Err(format!("It was stopped after {} s (policy_timeout).", allowance.seconds))),
        _ if complaint.contains("memory") => {
            Ok(Err(format!("It was stopped at {} of memory (policy_memory).", rough_size(allowance.memory))))
        }
        Some(Ok(Signal::SIGABRT | Signal::SIGSEGV)) => {
            Ok(Err("It calls itself without end, or nests too deeply.".into()))
        }
        _ if complaint.contains("panicked") => Ok(Err("The Rego interpreter failed on it.".into())),
        _ => Err(Error::internal(format!("a policy's process ended with {}", output.status))),
    }
}
