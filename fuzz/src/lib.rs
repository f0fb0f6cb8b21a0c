//! The server's parsers, included by path so that its other dependencies need not be built with instrumentation.

#[path = "../../src/codec/compress.rs"]
pub mod compress;

#[path = "../../src/domain"]
#[allow(dead_code, reason = "the callers of some items are not included")]
pub mod domain {
    pub mod actor;
    pub mod backend;
    pub mod claims;
    pub mod cloud;
    pub mod error;
    pub mod glob;
    pub mod lock;
    pub mod lock_body;
    pub mod login;
    pub mod names;
    pub mod own_secrets;
    pub mod pitfalls;
    pub mod review;
    pub mod right;
    pub mod role;
    pub mod stamp;
    pub mod tags;
    pub mod text;
    pub mod topic;
    pub mod unreviewed;

    /// The server's macro, without its SQL mapping.
    macro_rules! word_enum {
        ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::EnumString, utoipa::ToSchema)]
            #[serde(rename_all = "snake_case")]
            #[strum(serialize_all = "snake_case")]
            pub enum $name { $($body)* }
        };
    }
    pub(crate) use word_enum;

    pub type Sha256 = [u8; 32];
}

#[path = "../../src/tfstate/mod.rs"]
pub mod tfstate;

#[path = "../../src/api"]
pub mod api {
    pub mod definition;
    pub mod grant;
    pub mod project;
    pub mod project_file;
    pub mod retention;
    pub mod state_upload;
    pub mod webhook;

    pub mod review {
        pub mod finding;
        pub mod rules;
    }
}

#[path = "../../src/http/cloud/ids.rs"]
pub mod ids;
