//! A certificate authority, with its files in a temporary folder.

use std::path::PathBuf;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Pki {
    authority: CertifiedIssuer<'static, KeyPair>,
    folder: tempfile::TempDir,
}

/// In PEM. The certificate is followed by its authority.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Pki {
    /// Writes `ca.pem`, and `server.pem` and `server.key` for loopback.
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, format!("test authority {}", uuid::Uuid::new_v4()));
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let pki = Self { authority, folder: tempfile::tempdir().unwrap() };
        std::fs::write(pki.path("ca.pem"), pki.authority.pem()).unwrap();
        pki.issue("server");
        pki
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Also writes `NAME.pem` and `NAME.key`. The common name is `name`.
    pub fn issue(&self, name: &str) -> Issued {
        let mut params = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate().unwrap();
        let certificate = params.signed_by(&key, &self.authority).unwrap().pem() + &self.authority.pem();
        std::fs::write(self.path(&format!("{name}.pem")), &certificate).unwrap();
        std::fs::write(self.path(&format!("{name}.key")), key.serialize_pem()).unwrap();
        Issued { certificate, key: key.serialize_pem() }
    }

    /// The flags for serving TLS, and for taking this authority's client certificates.
    pub fn flags(&self) -> [String; 3] {
        [("cert", "server.pem"), ("key", "server.key"), ("client-ca", "ca.pem")]
            .map(|(flag, file)| format!("--tls-{flag}={}", self.path(file).display()))
    }
}
