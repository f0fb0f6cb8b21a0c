//! The process that runs one policy.

use std::io::{BufRead, Read, stdin, stdout};

use anyhow::Result;
use rustix::process::{Resource, Rlimit, setpriority_process, setrlimit};

use super::{
    job::{Allowance, Job},
    rego,
};

/// With this as its argument, the binary is that process.
pub const CHILD_ARGUMENT: &str = "--run-policy";

const LOWEST_PRIORITY: i32 = 19;

fn confine(Allowance { memory, seconds }: Allowance) -> Result<()> {
    setpriority_process(None, LOWEST_PRIORITY)?;
    // A core dump would hold the plan's secrets.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    setrlimit(Resource::Cpu, Rlimit { current: Some(seconds), maximum: Some(seconds + 1) })?;
    // macOS accepts no such limit below what it has mapped already, and would not enforce it.
    if cfg!(target_os = "linux") {
        setrlimit(Resource::Data, Rlimit { current: Some(memory as u64), maximum: Some(memory as u64) })?;
    }
    Ok(())
}

pub fn serve_parent() -> Result<()> {
    let mut input = stdin().lock();
    let mut line = String::new();
    input.read_line(&mut line)?;
    let Job { source, allowance } = serde_json::from_str(&line)?;
    confine(allowance)?;
    let mut plan = String::new();
    input.read_to_string(&mut plan)?;
    Ok(serde_json::to_writer(stdout().lock(), &rego::judge(&source, plan))?)
}
