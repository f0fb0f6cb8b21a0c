//! How to reach Vault or OpenBao, for a master key written `vault:MOUNT/NAME`.

use std::{path::PathBuf, time::Duration};

use super::{parsers::base_url, span};

#[derive(Clone, Debug, clap::Args)]
pub struct VaultSettings {
    /// The address of Vault or OpenBao, for a master key written vault:MOUNT/NAME
    #[arg(long, env = "STATEHOUSE_VAULT_URL", value_parser = base_url, value_name = "URL")]
    pub vault_url: Option<String>,
    /// A file with a Vault token. It is read for each call, so the token may be replaced
    #[arg(long, env = "STATEHOUSE_VAULT_TOKEN_FILE", value_name = "FILE")]
    pub vault_token_file: Option<PathBuf>,
    /// Trust these authorities for Vault, in place of the system's
    #[arg(long, env = "STATEHOUSE_VAULT_CA_FILE", value_name = "FILE")]
    pub vault_ca_file: Option<PathBuf>,
    /// How long a data key that Vault unwrapped is used without asking again
    #[arg(long, env = "STATEHOUSE_VAULT_CACHE_TIME", default_value = "1m", value_parser = span, value_name = "SPAN")]
    pub vault_cache_time: Duration,
}
