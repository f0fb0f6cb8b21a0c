//! Finds and runs PostgreSQL's programs, which package managers often keep off the PATH.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;

use crate::domain::text::printable;

const OLDEST: u32 = 14;

fn candidates() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // Debian links only some of the programs into the PATH; the rest are beside the real initdb.
    let on_path = std::env::split_paths(&path)
        .filter_map(|dir| Some(dir.join("initdb").canonicalize().ok()?.parent()?.to_owned()));
    let packaged = [
        ("/usr/lib/postgresql", ""),
        ("/usr", "pgsql-"),
        ("/opt/homebrew/opt", "postgresql"),
        ("/usr/local/opt", "postgresql"),
    ];
    let packaged = packaged.into_iter().flat_map(|(parent, prefix)| {
        let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    });
    on_path.chain(packaged).collect()
}

/// From `postgres (PostgreSQL) 15.8 (Debian …)`.
fn major_version(dir: &Path) -> Option<u32> {
    let output = Command::new(dir.join("postgres")).arg("--version").output().ok()?;
    String::from_utf8_lossy(&output.stdout).split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok())
}

/// A cluster opens only with the major version that made it. A new one gets the newest.
pub fn find(chosen: Option<&Path>, cluster_version: Option<u32>) -> Result<PathBuf> {
    let dirs = match chosen {
        Some(dir) => vec![std::path::absolute(dir)?],
        None => candidates(),
    };
    let fits = |version: u32| cluster_version.map_or(version >= OLDEST, |wanted| version == wanted);
    let found = dirs.into_iter().filter_map(|dir| Some((major_version(&dir).filter(|version| fits(*version))?, dir)));
    found.max().map(|(_, dir)| dir).with_context(|| {
        let wanted = cluster_version.map_or(format!("{OLDEST} or later"), |version| format!("{version}, which made this cluster,"));
        let place = chosen.map_or(String::new(), |dir| format!(" in {}", dir.display()));
        format!("embedded mode needs PostgreSQL {wanted} and found none{place}: install it, pass --postgres-bin, or set STATEHOUSE_DATABASE_URL")
    })
}

pub fn cannot_run(program: &Path) -> String {
    let account = if geteuid().is_root() { " under an ordinary account, which must be able to reach it" } else { "" };
    format!("cannot run {}{account}", program.display())
}

/// Fails with what the program said.
pub async fn run(command: &mut tokio::process::Command) -> Result<()> {
    let program = PathBuf::from(command.as_std().get_program());
    ensure!(program.exists(), "{} is not installed", program.display());
    let child = command.stderr(Stdio::piped()).spawn().with_context(|| cannot_run(&program))?;
    let output = child.wait_with_output().await?;
    let said = String::from_utf8_lossy(&output.stderr);
    // Further lines quote the statement or the row.
    let said = printable(said.lines().find(|line| line.contains("error")).or(said.lines().next()).unwrap_or_default());
    ensure!(output.status.success(), "{} failed ({}): {said}", program.display(), output.status);
    Ok(())
}
