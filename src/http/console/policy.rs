//! What a page may load, and where its forms may lead.

/// `other_origin` is one to which a form's answer redirects.
pub fn policy(other_origin: Option<&str>) -> String {
    let other = other_origin.map(|origin| format!(" {origin}")).unwrap_or_default();
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'{other}; \
         base-uri 'none'; frame-ancestors 'none'"
    )
}
