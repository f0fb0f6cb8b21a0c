//! Credentials for the three clouds, from the variables that their backends and SDKs read.
//!
//! With none, object_store would ask the machine's metadata service. That happens only on request, so that an import
//! never runs under a role that its user did not choose.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use object_store::{
    ClientOptions, RetryConfig, StaticCredentialProvider,
    aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider},
    azure::{AzureConfigKey, AzureCredentialProvider, MicrosoftAzureBuilder},
    client::{HttpClient, HttpConnector},
    gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder, GoogleConfigKey},
};
use secrecy::ExposeSecret;

use super::fetching::{http_client, variable};
use crate::config::secret_from_env;

/// A builder needs one, although only its credentials are used.
const ANY_BUCKET: &str = "unused";

#[derive(Debug)]
struct OwnClient(reqwest::Client);

impl HttpConnector for OwnClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.0.clone()))
    }
}

fn few_retries() -> RetryConfig {
    RetryConfig { max_retries: 2, ..RetryConfig::default() }
}

/// The signers panic on what a header cannot hold.
pub(super) fn check_fits_header(what: &str, value: &str) -> Result<()> {
    ensure!(!value.contains(char::is_control), "{what} holds a control character");
    Ok(())
}

pub(super) fn secret(name: &str) -> Result<Option<String>> {
    Ok(secret_from_env(name)?.map(|it| it.expose_secret().to_owned()).filter(|it| !it.is_empty()))
}

fn all_set(names: &[&str]) -> bool {
    names.iter().all(|name| variable(&[name]).is_some())
}

pub(super) fn aws(region: &str, machine_identity: bool) -> Result<AwsCredentialProvider> {
    let [key_id, secret_key, token] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| {
        let value = secret(name)?;
        check_fits_header(name, value.as_deref().unwrap_or_default())?;
        anyhow::Ok(value)
    });
    if let (Some(key_id), Some(secret_key)) = (key_id?, secret_key?) {
        return Ok(Arc::new(StaticCredentialProvider::new(AwsCredential { key_id, secret_key, token: token? })));
    }
    let has_role = all_set(&["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"])
        || all_set(&["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"])
        || all_set(&["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]);
    ensure!(
        has_role || machine_identity,
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; `aws configure export-credentials` gives a profile's. \
         For an EC2 instance's own role, pass --machine-identity"
    );
    let builder = AmazonS3Builder::from_env().with_bucket_name(ANY_BUCKET).with_region(region);
    let store = builder.with_http_connector(OwnClient(http_client()?)).with_retry(few_retries()).build()?;
    Ok(store.credentials().clone())
}

pub(super) fn google(machine_identity: bool) -> Result<GcpCredentialProvider> {
    let mut builder = GoogleCloudStorageBuilder::new();
    let gcloud_login = variable(&["HOME"])
        .is_some_and(|home| Path::new(&home).join(".config/gcloud/application_default_credentials.json").exists());
    let named = ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"];
    match (secret("GOOGLE_OAUTH_ACCESS_TOKEN")?, variable(&named)) {
        (Some(token), _) => builder = builder.with_config(GoogleConfigKey::BearerToken, token),
        // The backend takes a key itself, or its file's name.
        (_, Some(key)) if key.trim_start().starts_with('{') => builder = builder.with_service_account_key(key),
        (_, Some(file)) => {
            // The error would quote the value, which may be a key that was pasted badly.
            ensure!(Path::new(&file).is_file(), "{} is neither a JSON key nor a file", named.join(" or "));
            builder = builder.with_application_credentials(file);
        }
        (None, None) => ensure!(
            gcloud_login || machine_identity,
            "set GOOGLE_OAUTH_ACCESS_TOKEN or GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default \
             login`. For this machine's own service account, pass --machine-identity"
        ),
    }
    let builder = builder.with_bucket_name(ANY_BUCKET).with_http_connector(OwnClient(http_client()?));
    let store = builder.with_retry(few_retries()).build().context(
        "the Google credential is not a service account's key or a user's login; for any other kind, set \
         GOOGLE_OAUTH_ACCESS_TOKEN to the output of `gcloud auth print-access-token`",
    )?;
    Ok(store.credentials().clone())
}

pub(super) fn azure(account: &str, machine_identity: bool) -> Result<AzureCredentialProvider> {
    use AzureConfigKey::*;
    let mut builder = MicrosoftAzureBuilder::from_env().with_account(account).with_container_name(ANY_BUCKET);
    for (name, key) in [
        ("AZURE_STORAGE_KEY", AccessKey),
        ("ARM_ACCESS_KEY", AccessKey),
        ("ARM_SAS_TOKEN", SasKey),
        ("ARM_CLIENT_ID", ClientId),
        ("ARM_CLIENT_SECRET", ClientSecret),
        ("ARM_TENANT_ID", AuthorityId),
        ("ARM_OIDC_TOKEN_FILE_PATH", FederatedTokenFile),
    ] {
        if let Some(value) = secret(name)? {
            builder = builder.with_config(key, value);
        }
    }
    let has = |key| builder.get_config_value(&key).is_some();
    let has_application = has(ClientId) && has(AuthorityId) && (has(ClientSecret) || has(FederatedTokenFile));
    // As the backend does, it falls back on the login of the Azure CLI.
    if !(has(AccessKey) || has(SasKey) || has(Token) || has_application || machine_identity) {
        builder = builder.with_use_azure_cli(true);
    }
    let store = builder.with_http_connector(OwnClient(http_client()?)).with_retry(few_retries()).build();
    Ok(store.context("the Azure credential cannot be used")?.credentials().clone())
}
