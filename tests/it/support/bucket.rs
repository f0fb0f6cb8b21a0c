//! A versioned S3 bucket, in a moto server of its own on loopback.

use std::{fs, process::Stdio};

use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use super::{Caller, Cli, Reply, eventually, programs};

/// moto takes a request with any signature for the owner's.
const OWNER: &str =
    "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0";

/// `s3://states`.
pub struct Bucket {
    moto: Caller,
    _server: Child,
}

impl Bucket {
    /// `None` means that the test is skipped, as with `programs::find`.
    pub async fn start() -> Option<Self> {
        let log = NamedTempFile::new().unwrap();
        let mut command = Command::new(programs::find("moto_server")?);
        command.args(["--host", "127.0.0.1", "--port", "0"]).env_clear().env("AWS_EC2_METADATA_DISABLED", "true");
        // Small pages, so that a listing has several.
        command.env("MOTO_S3_DEFAULT_MAX_KEYS", "101").stdout(Stdio::null()).stderr(log.reopen().unwrap());
        let mut server = command.kill_on_drop(true).spawn().unwrap();
        let printed = || fs::read_to_string(&log).unwrap();
        let url = || Some(printed().split_once("Running on ")?.1.split_once('\n')?.0.to_owned());
        eventually("moto listens", async || {
            assert!(server.try_wait().unwrap().is_none(), "moto stopped:\n{}", printed());
            url().is_some()
        })
        .await;
        let bucket = Self { moto: Caller::new(&url().unwrap(), ""), _server: server };
        bucket.send("PUT", "", "").await.expect(200);
        let versioning = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
        bucket.send("PUT", "?versioning", versioning).await.expect(200);
        Some(bucket)
    }

    async fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        let request = self.moto.request(method, &format!("/states{path}")).header("authorization", OWNER);
        Reply::to(request.header("content-type", "application/octet-stream").body(body.to_owned())).await
    }

    pub async fn put(&self, key: &str, body: &str) {
        self.send("PUT", &format!("/{key}"), body).await.expect(200);
    }

    /// Leaves a delete marker.
    pub async fn delete(&self, key: &str) {
        self.send("DELETE", &format!("/{key}"), "").await.expect(204);
    }

    pub fn cli(&self, caller: &Caller) -> Cli {
        let cli = Cli::of(caller).env("AWS_ENDPOINT_URL", &self.moto.url);
        cli.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test")
    }
}
