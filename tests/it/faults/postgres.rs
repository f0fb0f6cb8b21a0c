//! A primary and its synchronous standby, with fsync on, which a test may crash.

use std::{
    fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use nix::unistd::{Uid, User};
use tempfile::TempDir;

use crate::support::{Database, eventually, process::path_text};

const SETTINGS: &str = "
listen_addresses = ''
fsync = on
shared_buffers = 32MB
cluster_name = 'standby'
synchronous_standby_names = 'standby'
wal_keep_size = 64MB
wal_log_hints = on
wal_retrieve_retry_interval = 50ms
";

pub struct Pair {
    pub primary: Cluster,
    pub standby: Cluster,
    /// Holds a link to the primary's socket folder, which stands for the address that a failover moves.
    address: TempDir,
}

/// Stopped and removed when dropped.
pub struct Cluster(TempDir);

/// PostgreSQL refuses to run as root.
fn owner() -> Option<User> {
    Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
}

fn database_at(sockets: &Path) -> Database {
    Database { url: format!("postgres://postgres@localhost:5432/postgres?host={}", sockets.display()) }
}

impl Cluster {
    fn empty() -> Self {
        // Not TMPDIR: a socket's path must be short, and open to the owner.
        let folder = tempfile::Builder::new().prefix("statehouse-faults.").tempdir_in("/tmp").unwrap();
        std::os::unix::fs::chown(&folder, owner().map(|user| user.uid.as_raw()), None).unwrap();
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: &str, args: &[&str]) -> Command {
        let programs = std::env::var("TEST_POSTGRES_BIN").expect("run the tests with scripts/test");
        let mut command = Command::new(Path::new(&programs).join(program));
        command.arg("-D").arg(self.path("data")).args(args).current_dir("/").env_clear().env("LC_ALL", "C");
        if let Some(user) = owner() {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    async fn run(&self, program: &str, args: &[&str]) {
        let output = tokio::process::Command::from(self.command(program, args)).output().await.unwrap();
        let (said, log) = (String::from_utf8_lossy(&output.stderr), fs::read_to_string(self.path("log")));
        assert!(output.status.success(), "{program} {args:?}: {said}{}", log.unwrap_or_default());
    }

    pub async fn start(&self) {
        let options = format!("-k {}", self.0.path().display());
        self.run("pg_ctl", &["-l", &path_text(self.path("log")), "-o", &options, "start"]).await;
    }

    /// Every process quits at once, with no checkpoint, and what was only in shared memory is lost.
    pub async fn crash(&self) {
        self.run("pg_ctl", &["-m", "immediate", "stop"]).await;
    }

    async fn new_standby(&self) -> Self {
        let (standby, sockets) = (Self::empty(), path_text(self.0.path()));
        standby.run("pg_basebackup", &["-h", &sockets, "-U", "postgres", "-R", "-c", "fast", "--no-sync"]).await;
        standby.start().await;
        standby
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", &["-m", "immediate", "stop"]).output();
    }
}

impl Pair {
    pub async fn start() -> Self {
        let primary = Cluster::empty();
        primary.run("initdb", &["-U", "postgres", "-A", "trust", "-E", "UTF8", "--wal-segsize=1", "--no-sync"]).await;
        fs::write(primary.path("data/postgresql.conf"), SETTINGS).unwrap();
        primary.start().await;
        let standby = primary.new_standby().await;
        let pair = Self { primary, standby, address: tempfile::tempdir_in("/tmp").unwrap() };
        pair.point_at_primary();
        pair.until_in_step().await;
        pair
    }

    /// Whichever cluster is the primary.
    pub fn database(&self) -> Database {
        database_at(&self.address.path().join("primary"))
    }

    /// Both clusters, as Patroni's users list them. It leads to the primary until a failover replaces one.
    pub fn both_hosts(&self) -> Database {
        let [first, second] = [&self.standby, &self.primary].map(|it| it.0.path().display());
        Database { url: format!("postgres://postgres@/postgres?host={first},{second}&target_session_attrs=read-write") }
    }

    fn point_at_primary(&self) {
        let next = self.address.path().join("next");
        symlink(self.primary.0.path(), &next).unwrap();
        fs::rename(next, self.address.path().join("primary")).unwrap();
    }

    pub async fn until_in_step(&self) {
        let (database, in_step) =
            (self.database(), "pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'");
        eventually("the standby is in step", async || database.count(in_step).await == 1).await;
    }

    /// The two change places. The old primary is back as a standby while the address still leads to it, for `lag`.
    pub async fn switch_over(&mut self, lag: Duration) {
        // A clean stop hands the standby all of the log, so the old primary can follow without a rewind.
        self.primary.run("pg_ctl", &["-m", "fast", "stop"]).await;
        std::mem::swap(&mut self.primary, &mut self.standby);
        self.primary.run("pg_ctl", &["promote"]).await;
        self.follow_primary().await;
        tokio::time::sleep(lag).await;
        self.point_at_primary();
        self.until_in_step().await;
    }

    /// Starts the other cluster as the primary's standby.
    async fn follow_primary(&self) {
        let follow = format!("primary_conninfo = 'host={} user=postgres'\n", self.primary.0.path().display());
        fs::write(self.standby.path("data/postgresql.auto.conf"), follow).unwrap();
        fs::write(self.standby.path("data/standby.signal"), "").unwrap();
        std::os::unix::fs::chown(self.standby.path("data/standby.signal"), owner().map(|it| it.uid.as_raw()), None)
            .unwrap();
        self.standby.start().await;
    }

    pub async fn crash_and_recover(&self) {
        self.primary.crash().await;
        self.primary.start().await;
        self.until_in_step().await;
    }

    /// The primary crashes, and the standby is promoted. The old primary then returns unaware of that, and takes the
    /// servers' changes for `lag`, none of which it can acknowledge. It is rewound, and follows the new one.
    pub async fn fail_over_and_rejoin(&mut self, lag: Duration) {
        // The rewind needs the log from the last checkpoint on.
        self.database().execute("CHECKPOINT").await;
        self.primary.crash().await;
        std::mem::swap(&mut self.primary, &mut self.standby);
        self.primary.run("pg_ctl", &["promote"]).await;
        // Only this tells the rewind that it is on a new timeline.
        database_at(self.primary.0.path()).execute("CHECKPOINT").await;
        self.standby.start().await;
        tokio::time::sleep(lag).await;
        // Before the address moves, or a server would reach both primaries at once.
        self.standby.crash().await;
        self.point_at_primary();
        let source = format!("--source-server=host={} user=postgres", self.primary.0.path().display());
        self.standby.run("pg_rewind", &[&source, "--no-sync"]).await;
        self.follow_primary().await;
        self.until_in_step().await;
    }

    /// Promotes the standby and leaves the primary running. Neither waits for a standby any more.
    pub async fn split(&self) {
        self.standby.run("pg_ctl", &["promote"]).await;
        for cluster in [&self.primary, &self.standby] {
            let database = database_at(cluster.0.path());
            database.execute("ALTER SYSTEM SET synchronous_standby_names = ''").await;
            database.execute("SELECT pg_reload_conf()").await;
        }
    }

    /// Loses the primary for good, promotes the standby, which must be running, and gives it a standby of its own.
    pub async fn fail_over(&mut self) {
        self.primary.crash().await;
        self.replace_crashed_primary().await;
    }

    pub async fn replace_crashed_primary(&mut self) {
        std::mem::swap(&mut self.primary, &mut self.standby);
        // Before the promotion, so that the servers meet a standby too.
        self.point_at_primary();
        self.primary.run("pg_ctl", &["promote"]).await;
        self.standby = self.primary.new_standby().await;
        self.until_in_step().await;
    }
}
