//! A real PgBouncer in transaction mode, which a test may kill.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Stdio};

use tempfile::TempDir;
use tokio::{
    net::UnixStream,
    process::{Child, Command},
};

use crate::support::{Database, eventually, programs};

pub struct Pooler {
    program: PathBuf,
    folder: TempDir,
    child: Option<Child>,
}

impl Pooler {
    /// `None` means that the test is skipped.
    pub async fn before(database: &Database) -> Option<Self> {
        let (program, folder) = (programs::find("pgbouncer")?, tempfile::tempdir_in("/tmp").unwrap());
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let account = if nix::unistd::geteuid().is_root() { "user = nobody" } else { "" };
        let ini = format!(
            "[databases]\npostgres = host={} user=postgres\n[pgbouncer]\nlisten_port = 5432\nunix_socket_dir = {}\n\
             auth_type = any\npool_mode = transaction\nmax_prepared_statements = 200\ndefault_pool_size = 8\n\
             server_login_retry = 0\n{account}\n",
            database.options().get_socket().unwrap().display(),
            folder.path().display(),
        );
        fs::write(folder.path().join("pgbouncer.ini"), ini).unwrap();
        let mut pooler = Self { program, folder, child: None };
        pooler.kill_and_restart().await;
        Some(pooler)
    }

    pub fn database(&self) -> Database {
        Database { url: format!("postgres://postgres@localhost:5432/postgres?host={}", self.folder.path().display()) }
    }

    pub async fn kill_and_restart(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().await.unwrap();
        }
        let mut command = Command::new(&self.program);
        command.arg(self.folder.path().join("pgbouncer.ini")).stderr(Stdio::null()).kill_on_drop(true);
        self.child = Some(command.spawn().unwrap());
        let socket = self.folder.path().join(".s.PGSQL.5432");
        eventually("the pooler listens", async || UnixStream::connect(&socket).await.is_ok()).await;
    }
}
