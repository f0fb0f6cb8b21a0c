//! The server's settings: flags, then `STATEHOUSE_*` variables, then a TOML file.

mod database;
mod file;
mod issuers;
mod limits;
mod parsers;
mod secret_sources;
mod secrets;
mod vault;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
pub use database::DatabaseAddress;
pub use file::ConfigFile;
use ipnet::IpNet;
pub use issuers::{IssuerConfig, is_trustworthy_url};
pub use limits::Limits;
pub use parsers::{base_url, span, state_size};
use secrecy::ExposeSecret;
pub use secret_sources::{read_secret_file, secret_from_env, write_secret_file};
pub use secrets::SecretSettings;
pub use vault::VaultSettings;

use self::parsers::{days, network, span_or_zero};

#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// A TOML file whose keys are these flags, written with `_`
    #[arg(long, env = "STATEHOUSE_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The address to serve on
    #[arg(long, env = "STATEHOUSE_LISTEN", default_value = "127.0.0.1:8080", value_name = "IP:PORT")]
    pub listen: SocketAddr,
    /// Serve plain HTTP beyond loopback, for use behind a TLS proxy
    #[arg(long, env = "STATEHOUSE_ALLOW_PLAIN_HTTP", value_parser = BoolishValueParser::new())]
    pub allow_plain_http: bool,
    /// The server's certificate chain, in PEM. It is reloaded when the file changes
    #[arg(long, env = "STATEHOUSE_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "STATEHOUSE_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Accept client certificates from these authorities as credentials
    #[arg(long, env = "STATEHOUSE_TLS_CLIENT_CA", value_name = "FILE")]
    pub tls_client_ca: Option<PathBuf>,
    /// The address that users see
    #[arg(long, env = "STATEHOUSE_PUBLIC_URL", value_parser = base_url, value_name = "URL")]
    pub public_url: Option<String>,
    /// Proxies whose X-Forwarded-For names the client, like 10.1.0.0/16,127.0.0.1
    #[arg(long, env = "STATEHOUSE_TRUSTED_PROXIES", value_delimiter = ',', value_parser = network, value_name = "CIDR,…")]
    pub trusted_proxies: Vec<IpNet>,
    /// Refuse /metrics to requests that a proxy has marked with X-Forwarded-For or Forwarded
    #[arg(long, env = "STATEHOUSE_PRIVATE_METRICS", value_parser = BoolishValueParser::new())]
    pub private_metrics: bool,
    /// Remove audit entries that are older than this, like 400d [default: keep all]
    #[arg(long, env = "STATEHOUSE_AUDIT_RETENTION", value_parser = days, value_name = "SPAN")]
    pub audit_retention: Option<Duration>,
    /// Refuse to start without a database URL, instead of running a private PostgreSQL
    #[arg(long, env = "STATEHOUSE_REQUIRE_DATABASE", value_parser = BoolishValueParser::new())]
    pub require_database: bool,
    /// Where embedded mode keeps its cluster and keys [default: ~/.local/share/statehouse; for root, /var/lib/statehouse]
    #[arg(long, env = "STATEHOUSE_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The folder with initdb and postgres, for embedded mode [default: searched for]
    #[arg(long, env = "STATEHOUSE_POSTGRES_BIN", value_name = "DIR")]
    pub postgres_bin: Option<PathBuf>,
    /// How long to go on serving after a stop signal, while /readyz fails
    #[arg(long, env = "STATEHOUSE_SHUTDOWN_DELAY", default_value = "0s", value_parser = span_or_zero, value_name = "SPAN")]
    pub shutdown_delay: Duration,
    /// How long to wait for the requests in flight after that
    #[arg(long, env = "STATEHOUSE_SHUTDOWN_TIMEOUT", default_value = "60s", value_parser = span, value_name = "SPAN")]
    pub shutdown_timeout: Duration,
    /// Private, loopback or link-local networks that webhooks may call, like 10.1.0.0/16,127.0.0.1
    #[arg(long, env = "STATEHOUSE_WEBHOOK_NETWORKS", value_delimiter = ',', value_parser = network, value_name = "CIDR,…")]
    pub webhook_networks: Vec<IpNet>,
    /// How log lines are written
    #[arg(long, env = "STATEHOUSE_LOG_FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    /// Which log lines are written: error, warn, info or debug
    #[arg(long, env = "STATEHOUSE_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: tracing::Level,
    #[command(flatten, next_help_heading = "Vault")]
    pub vault: VaultSettings,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: Limits,
    /// The program that runs policies, for a server that is not this binary, as in a test.
    #[arg(skip)]
    pub policy_program: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub struct Config {
    pub settings: Settings,
    pub secrets: SecretSettings,
    pub issuers: Vec<IssuerConfig>,
}

impl Config {
    pub fn new(settings: Settings, file: &ConfigFile) -> Result<Self> {
        Ok(Self { settings, secrets: SecretSettings::load(file)?, issuers: file.issuers()? })
    }

    /// None asks for embedded mode.
    pub fn database(&self) -> Result<Option<DatabaseAddress>> {
        let url = self.secrets.database_url.as_ref();
        ensure!(
            url.is_some() || !self.settings.require_database,
            "STATEHOUSE_DATABASE_URL is not set, and require_database rules out a private PostgreSQL"
        );
        url.map(|url| DatabaseAddress::parse(url.expose_secret())).transpose()
    }
}

impl Settings {
    pub fn check_transport(&self) -> Result<()> {
        ensure!(self.tls_cert.is_some() == self.tls_key.is_some(), "tls_cert and tls_key go together");
        ensure!(self.tls_cert.is_some() || self.tls_client_ca.is_none(), "tls_client_ca needs tls_cert and tls_key");

        ensure!(
            self.listen.ip().is_loopback() || self.allow_plain_http || self.tls_cert.is_some(),
            "plain HTTP on {} would expose states and tokens; pass --tls-cert and --tls-key, or behind a TLS proxy --allow-plain-http",
            self.listen
        );
        Ok(())
    }
}
