use std::{env, path::Path, process::Command};

fn main() {
    // `sqlx::migrate!` embeds this folder, but cannot tell Cargo about new files in it.
    println!("cargo:rerun-if-changed=migrations");
    // Queries are checked against `.sqlx`, whatever DATABASE_URL a builder's shell happens to hold.
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE");
    if env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
    // The variable is for a copy of the source without its repository, as in the image's build.
    println!("cargo:rerun-if-env-changed=STATEHOUSE_COMMIT");
    let given = env::var("STATEHOUSE_COMMIT").ok().filter(|commit| !commit.is_empty());
    println!("cargo:rustc-env=STATEHOUSE_COMMIT={}", given.or_else(checked_out).as_deref().unwrap_or("unknown"));
}

fn checked_out() -> Option<String> {
    // A repository further up is another project's.
    if !Path::new(".git").exists() {
        return None;
    }
    // It grows with every commit, checkout and reset.
    let log = git(&["rev-parse", "--git-path", "logs/HEAD"])?;
    if Path::new(&log).exists() {
        println!("cargo:rerun-if-changed={log}");
    }
    git(&["rev-parse", "--short=12", "HEAD"])
}

fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
