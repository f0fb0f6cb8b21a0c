//! Where a command found its credential.

#[derive(Clone, Copy, PartialEq, derive_more::Display)]
pub enum CredentialOrigin {
    #[display("STATEHOUSE_TOKEN")]
    Variable,
    #[display("the token from GitHub Actions")]
    GitHubActions,
    #[display("STATEHOUSE_ID_TOKEN")]
    IdToken,
    #[display("the pod's projected token")]
    Kubernetes,
    #[display("the saved login")]
    Login,
    #[display("the issuer's ID token")]
    NewLogin,
    #[display("the client certificate")]
    Certificate,
    #[display("the exchanged token")]
    Exchange,
    #[display("the backend's saved password")]
    Saved,
}
