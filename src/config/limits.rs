//! The adjustable bounds on what the server holds or waits for. A refusal names the setting that caused it.

use std::time::Duration;

use clap::value_parser;

use super::{
    parsers::{size, size_or_zero},
    span, state_size,
};

#[derive(Clone, Debug, clap::Args)]
pub struct Limits {
    /// The largest state, also after decompression
    #[arg(long, env = "STATEHOUSE_MAX_STATE_SIZE", default_value = "512MiB", value_parser = state_size, value_name = "SIZE")]
    pub max_state_size: usize,
    /// The deepest nesting in a state
    #[arg(long, env = "STATEHOUSE_MAX_JSON_DEPTH", default_value = "512", value_name = "N")]
    pub max_json_depth: usize,
    /// The largest body that is not a state
    #[arg(long, env = "STATEHOUSE_MAX_BODY_SIZE", default_value = "1MiB", value_parser = size, value_name = "SIZE")]
    pub max_body_size: usize,
    /// The largest set of request headers
    #[arg(long, env = "STATEHOUSE_MAX_HEADER_SIZE", default_value = "64KiB", value_parser = size, value_name = "SIZE")]
    pub max_header_size: usize,
    /// Open connections; more wait to be accepted
    #[arg(long, env = "STATEHOUSE_MAX_CONNECTIONS", default_value = "4096", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub max_connections: u32,
    /// How long a connection may be idle or stalled
    #[arg(long, env = "STATEHOUSE_CLIENT_TIMEOUT", default_value = "30s", value_parser = span, value_name = "SPAN")]
    pub client_timeout: Duration,
    /// The slowest upload, per second, once client_timeout has passed
    #[arg(long, env = "STATEHOUSE_MIN_UPLOAD_RATE", default_value = "32KiB", value_parser = size, value_name = "SIZE")]
    pub min_upload_rate: usize,
    /// The slowest download, per second, once client_timeout has passed
    #[arg(long, env = "STATEHOUSE_MIN_DOWNLOAD_RATE", default_value = "32KiB", value_parser = size, value_name = "SIZE")]
    pub min_download_rate: usize,
    /// Audited refusals of each action, and exchanges, in an hour, for a principal that is lapsed or has no role
    #[arg(long, env = "STATEHOUSE_OUTSIDER_ALLOWANCE", default_value = "60", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub outsider_allowance: u32,
    /// Unknown credentials from one address in a minute; more are answered slowly
    #[arg(long, env = "STATEHOUSE_MAX_FAILED_SIGN_INS", default_value = "60", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub max_failed_sign_ins: u32,
    /// Memory shared by the states in flight
    #[arg(long, env = "STATEHOUSE_MEMORY_BUDGET", default_value = "2GiB", value_parser = size, value_name = "SIZE")]
    pub memory_budget: usize,
    /// How long a request waits for its share of memory
    #[arg(long, env = "STATEHOUSE_MEMORY_WAIT", default_value = "30s", value_parser = span, value_name = "SPAN")]
    pub memory_wait: Duration,
    /// Memory for recently used states, beside the budget
    #[arg(long, env = "STATEHOUSE_CACHE_SIZE", default_value = "512MiB", value_parser = size_or_zero, value_name = "SIZE")]
    pub cache_size: usize,
    /// Connections to PostgreSQL
    #[arg(long, env = "STATEHOUSE_DATABASE_CONNECTIONS", default_value = "20", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub database_connections: u32,
    /// How long a request waits for a database that is away
    #[arg(long, env = "STATEHOUSE_DATABASE_WAIT", default_value = "30s", value_parser = span, value_name = "SPAN")]
    pub database_wait: Duration,
    /// The longest life of a token
    #[arg(long, env = "STATEHOUSE_MAX_TOKEN_LIFETIME", default_value = "366d", value_parser = span, value_name = "SPAN")]
    pub max_token_lifetime: Duration,
    /// How long a sign-in to the console lasts
    #[arg(long, env = "STATEHOUSE_SIGN_IN_LIFETIME", default_value = "8h", value_parser = span, value_name = "SPAN")]
    pub sign_in_lifetime: Duration,
    /// How long the token from `terraform login`, `tofu login` or `statehouse login` lasts
    #[arg(long, env = "STATEHOUSE_LOGIN_LIFETIME", default_value = "7d", value_parser = span, value_name = "SPAN")]
    pub login_lifetime: Duration,

    /// Refused writes kept for each workspace
    #[arg(long, env = "STATEHOUSE_MAX_REFUSED_WRITES", default_value = "50", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub max_refused_writes: u32,
    /// How long a refused write is kept
    #[arg(long, env = "STATEHOUSE_REFUSED_WRITE_LIFETIME", default_value = "30d", value_parser = span, value_name = "SPAN")]
    pub refused_write_lifetime: Duration,
    /// The largest upload of a plan: its JSON, and its file in base64
    #[arg(long, env = "STATEHOUSE_MAX_PLAN_SIZE", default_value = "256MiB", value_parser = state_size, value_name = "SIZE")]
    pub max_plan_size: usize,
    /// How long a plan can be applied, and its file and values are kept
    #[arg(long, env = "STATEHOUSE_PLAN_LIFETIME", default_value = "7d", value_parser = span, value_name = "SPAN")]
    pub plan_lifetime: Duration,
    /// Plans of each workspace whose file and values are kept
    #[arg(long, env = "STATEHOUSE_MAX_PLANS", default_value = "100", value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub max_plans: u32,
    /// The processor time that one policy may take for one plan
    #[arg(long, env = "STATEHOUSE_POLICY_TIMEOUT", default_value = "30s", value_parser = span, value_name = "SPAN")]
    pub policy_timeout: Duration,
    /// The memory that a policy may take out of the budget, beside 16 times the size of the plan's JSON
    #[arg(long, env = "STATEHOUSE_POLICY_MEMORY", default_value = "128MiB", value_parser = size, value_name = "SIZE")]
    pub policy_memory: usize,
    /// The age at which a lock is reported as stale
    #[arg(long, env = "STATEHOUSE_STALE_LOCK_AGE", default_value = "2h", value_parser = span, value_name = "SPAN")]
    pub stale_lock_age: Duration,
}
