//! An outside server on loopback, with a folder of its own. It is killed when dropped.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::Path,
};

use tempfile::TempDir;
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

use super::{eventually, programs};

pub struct Daemon {
    pub url: String,
    _child: Child,
    pub dir: TempDir,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Daemon {
    /// `args` is given the folder and the address to listen on. `None` means that the test is skipped.
    pub async fn start(program: &str, args: impl FnOnce(&Path, &str) -> Vec<String>) -> Option<Self> {
        let (program, dir) = (programs::find(program)?, TempDir::new().unwrap());
        let address = format!("127.0.0.1:{}", free_port());
        let log = dir.path().join("log");
        let output = File::create(&log).unwrap();
        let mut command = Command::new(program);
        command.args(args(dir.path(), &address)).env_clear().env("HOME", dir.path()).current_dir(&dir);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        let mut child = command.stdout(output.try_clone().unwrap()).stderr(output).kill_on_drop(true).spawn().unwrap();
        eventually("it listens", async || {
            assert!(child.try_wait().unwrap().is_none(), "{}", fs::read_to_string(&log).unwrap());
            TcpStream::connect(&address).await.is_ok()
        })
        .await;
        Some(Self { url: format!("http://{address}"), _child: child, dir })
    }
}
