//! Outside programs that tests run. `scripts/test` installs them, and lists the tests that went without.

use std::{env, fs::OpenOptions, io::Write, os::unix::fs::PermissionsExt, path::PathBuf};

/// The program on the PATH. On `None` the test should return: its skip is on record. With CI=true it fails instead.
pub fn find(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let found = env::split_paths(&env::var_os("PATH").unwrap_or_default()).map(|dir| dir.join(name)).find(runs);
    if found.is_none() {
        skip(&format!("{name} is not on the PATH"));
    }
    found
}

pub fn skip(reason: &str) {
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "{reason}, and with CI=true no test may be skipped");
    let list = env::var_os("TEST_SKIPS").expect("run the tests with scripts/test");
    let line = format!("{}: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    OpenOptions::new().create(true).append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
}
