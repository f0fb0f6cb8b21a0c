//! The rules and the vocabulary of the product. Nothing here does I/O.

pub mod access;
pub mod actor;
pub mod audit;
pub mod audit_kind;
pub mod backend;
pub mod claims;
pub mod drift;
pub mod error;
pub mod estate;
pub mod glob;
pub mod grace;
pub mod grant;
pub mod lock;
pub mod names;
pub mod network;
pub mod oauth;
pub mod own_secrets;
pub mod page;
pub mod project;
pub mod repair;
pub mod retention;
pub mod role;
pub mod state;
pub mod text;
pub mod time;
pub mod token;
pub mod trail;
pub mod unreviewed;
pub mod version;
pub mod webhook;
pub mod workspace;
pub mod write_rule;

/// Declares an enum that is written as the same snake_case word in JSON, SQL and messages.
macro_rules! word_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString, strum::VariantArray)]
        #[derive(sqlx::Type, utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[sqlx(type_name = "text", rename_all = "snake_case")]
        pub enum $name { $($body)* }
    };
}
pub(crate) use word_enum;

pub type Sha256 = [u8; 32];
