//! The wire types that the server, the client and the command line share, and the words in which they are shown.

pub mod audit;
pub mod backend_block;
pub mod cloud;
pub mod definition;
pub mod drift;
pub mod estate;
pub mod grant;
pub mod identity;
mod long_values;
pub mod oauth;
pub mod page;
pub mod phrasing;
pub mod problem;
pub mod project;
pub mod project_file;
pub mod repair;
pub mod retention;
pub mod review;
pub mod secrets;
pub mod state_upload;
pub mod surgery;
pub mod time;
pub mod token;
pub mod version;
pub mod webhook;
pub mod workspace;
