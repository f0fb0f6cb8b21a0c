//! TLS settings that follow their files, so that a renewed certificate needs no restart.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::TlsAcceptor;

use crate::config::Settings;

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

pub struct Tls {
    /// The certificate, its key, and perhaps the clients' authority.
    paths: Vec<PathBuf>,
    config: ArcSwap<ServerConfig>,
}

fn read(paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    paths.iter().map(|path| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))).collect()
}

fn certificates(pem: &[u8], setting: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty());
    all.with_context(|| format!("{setting} does not hold PEM certificates"))
}

fn build(files: &[Vec<u8>]) -> Result<ServerConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = match files.get(2) {
        None => builder.with_no_client_auth(),
        Some(authorities) => {
            let mut roots = RootCertStore::empty();
            certificates(authorities, "tls_client_ca")?.into_iter().try_for_each(|root| roots.add(root))?;
            // A certificate is one credential among several, so clients without one may connect.
            let verifier =
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider).allow_unauthenticated().build()?;
            builder.with_client_cert_verifier(verifier)
        }
    };
    let key = PrivateKeyDer::from_pem_slice(&files[1]).ok().context("tls_key does not hold a PEM private key")?;
    let mut config =
        builder.with_single_cert(certificates(&files[0], "tls_cert")?, key).context("tls_key does not fit tls_cert")?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

impl Tls {
    pub fn load(settings: &Settings) -> Result<Option<Arc<Self>>> {
        let (Some(certificate), Some(key)) = (&settings.tls_cert, &settings.tls_key) else { return Ok(None) };
        let paths: Vec<_> = [certificate, key].into_iter().chain(&settings.tls_client_ca).cloned().collect();
        Ok(Some(Arc::new(Self { config: ArcSwap::from_pointee(build(&read(&paths)?)?), paths })))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.load_full().into()
    }

    /// Compares contents, since Kubernetes swaps a secret's files behind links. Bad files leave the old settings.
    pub async fn follow_files(self: Arc<Self>) {
        let mut seen = None;
        loop {
            let files = Some(read(&self.paths).map_err(|error| format!("{error:#}")));
            if let Some(current) = files.as_ref().filter(|_| files != seen) {
                match current
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|files| build(files).map_err(|error| format!("{error:#}")))
                {
                    Ok(config) => {
                        self.config.store(Arc::new(config));
                        tracing::info!("loaded the TLS certificate");
                    }
                    Err(error) => tracing::warn!(error, "keeping the previous TLS certificate"),
                }
            }
            seen = files;
            tokio::time::sleep(RELOAD_INTERVAL).await;
        }
    }
}
