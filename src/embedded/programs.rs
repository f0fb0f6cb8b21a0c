//! Finds PostgreSQL's programs, which package managers often keep off the PATH.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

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
