//! A client certificate's names, as claims that grants can match. The TLS handshake has verified it.

use chrono::{DateTime, Utc};
use serde_json::json;
use x509_parser::{extensions::GeneralName, parse_x509_certificate, x509::AttributeTypeAndValue};

use super::{credential::unauthenticated, issuer::Verified};
use crate::domain::{
    claims::{CERTIFICATE_ISSUER, Claims},
    error::Result,
    text::excerpt,
};

fn texts<'a>(values: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>) -> Vec<&'a str> {
    values.filter_map(|value| value.as_str().ok()).collect()
}

pub fn claims(der: &[u8]) -> Result<Verified> {
    let (_, certificate) =
        parse_x509_certificate(der).map_err(|_| unauthenticated("The client certificate cannot be read."))?;
    let mut uri = Vec::new();
    let mut dns = Vec::new();
    let mut email = Vec::new();
    for name in
        certificate.subject_alternative_name().ok().flatten().iter().flat_map(|names| &names.value.general_names)
    {
        match name {
            GeneralName::URI(name) => uri.push(*name),
            GeneralName::DNSName(name) => dns.push(*name),
            GeneralName::RFC822Name(name) => email.push(*name),
            _ => {}
        }
    }
    let name = certificate.subject();
    let subject = name.to_string();
    // Certificates for workloads often share a subject, or have none, and differ by another name.
    let has_own_name = name.iter_common_name().next().is_some();
    let alternative = uri.first().or(dns.first().or(email.first()).filter(|_| !has_own_name));
    let sub = Some(alternative.copied().unwrap_or(&subject)).filter(|sub| !sub.is_empty());
    let values = json!({
        "sub": excerpt(sub.ok_or_else(|| unauthenticated("The client certificate names no one."))?, 500),
        "subject": subject,
        "cn": texts(name.iter_common_name()),
        "o": texts(name.iter_organization()),
        "ou": texts(name.iter_organizational_unit()),
        "uri": uri,
        "dns": dns,
        "email": email,
    });
    // A connection can outlive the certificate that opened it.
    let expires_at = DateTime::from_timestamp(certificate.validity().not_after.timestamp(), 0).unwrap_or_default();
    Ok(Verified {
        claims: Claims { issuer: CERTIFICATE_ISSUER.into(), values },
        expires_at,
        expired: expires_at <= Utc::now(),
    })
}
