//! The rules and the vocabulary of the product. Nothing here does I/O.

pub mod actor;
pub mod admission;
pub mod backend;
pub mod claims;
pub mod cloud;
pub mod error;
pub mod event;
pub mod exec_mark;
pub mod facts;
pub mod freeze;
pub mod glob;
pub mod grace;
pub mod lock;
pub mod lock_body;
pub mod login;
pub mod names;
pub mod network;
pub mod own_secrets;
pub mod pitfalls;
pub mod review;
pub mod right;
pub mod role;
pub mod scope;
pub mod stamp;
pub mod tags;
pub mod text;
pub mod topic;
pub mod trail;
pub mod unreviewed;
pub mod version;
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
