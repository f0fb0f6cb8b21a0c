//! Who a caller is, who is given access, and the trail of what they did.

pub mod allowance;
pub mod audit;
pub mod form_posts;
pub mod grants;
pub mod logins;
pub mod oauth;
pub mod sign_in;
pub mod throttle;
pub mod tokens;
mod whoami;
pub mod windows;

pub use whoami::whoami;
