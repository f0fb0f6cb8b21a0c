//! Runs a child so that each signal reaches it exactly once. At a second interrupt, Terraform exits without saving.
//!
//! The child stays in our process group, where it can read the terminal. A signal to the group, such as Ctrl-C or a
//! CI runner's cancellation, reaches it directly; one to this process alone must be passed on.

use std::{
    io::{self, IsTerminal},
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
};

use futures_util::{StreamExt, stream};
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid, getpgrp},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
};

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|number| 128 + number)).map_or(1, |code| code as u8)
}

/// From the first call on, interrupts no longer end this process: the caller must look at the status.
pub async fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    let mut listeners = Vec::new();
    let hangup = hangups_are_fatal().then_some(Signal::SIGHUP);
    for kind in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGQUIT].into_iter().chain(hangup) {
        let mut listener = signal(SignalKind::from_raw(kind as i32))?;
        listeners.push(stream::poll_fn(move |context| listener.poll_recv(context).map(|got| got.map(|()| kind))));
    }
    let mut signals = stream::select_all(listeners);
    let mut witness = Witness::new();
    let mut child = command.spawn()?;
    let pid = Pid::from_raw(child.id().expect("it has not been waited for") as i32);
    loop {
        tokio::select! {
            status = child.wait() => return status,
            Some(signal) = signals.next() => {
                if !(witness.saw(signal).await && getpgid(Some(pid)) == Ok(getpgrp())) {
                    let _ = kill(pid, signal);
                }
            }
        }
    }
}

/// Under nohup they are ignored, and listening for them would make them fatal to the child again.
fn hangups_are_fatal() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 << (Signal::SIGHUP as i32 - 1) == 0)
}

/// The system does not say whether a signal was sent to the whole group. An idle `cat` in the group does, by dying.
struct Witness {
    cat: Option<Child>,
    died_of: Vec<i32>,
}

impl Witness {
    fn new() -> Self {
        Self { cat: Self::spawn(), died_of: Vec::new() }
    }

    fn spawn() -> Option<Child> {
        Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .ok()
    }

    async fn saw(&mut self, signal: Signal) -> bool {
        let Some(cat) = &mut self.cat else {
            return io::stdin().is_terminal() && matches!(signal, Signal::SIGINT | Signal::SIGQUIT);
        };
        // A process with a fatal signal pending cannot answer.
        let echo = async {
            cat.stdin.as_mut()?.write_u8(b'\n').await.ok()?;
            cat.stdout.as_mut()?.read_u8().await.ok()
        };
        if echo.await.is_none() {
            self.died_of.extend(cat.wait().await.ok().and_then(|status| status.signal()));
            self.cat = Self::spawn();
        }
        self.died_of
            .iter()
            .position(|&number| number == signal as i32)
            .map(|index| self.died_of.remove(index))
            .is_some()
    }
}
