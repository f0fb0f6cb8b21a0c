//! Reads the values of settings.

use std::{net::IpAddr, time::Duration};

use anyhow::Result;
use bytesize::ByteSize;
use ipnet::IpNet;
use url::Url;

/// An address that paths can be appended to: no trailing slash, and nothing secret in it.
pub fn base_url(text: &str) -> Result<String, String> {
    let plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
    };
    let url = Url::parse(text).ok().filter(plain);
    url.map(|url| url.as_str().trim_end_matches('/').to_owned())
        .ok_or_else(|| "write it like https://state.example.com, with no credentials or query".to_owned())
}

pub(super) fn network(text: &str) -> Result<IpNet, String> {
    let one = || text.trim().parse::<IpAddr>().ok().map(IpNet::from);
    text.trim().parse().ok().or_else(one).ok_or_else(|| "write a network like 10.1.0.0/16, or one address".to_owned())
}

pub(super) fn span_or_zero(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).ok().filter(Duration::is_zero).map_or_else(|| span(text), Ok)
}

/// Someone who writes `6m` for months must not get minutes.
pub(super) fn days(text: &str) -> Result<Duration, String> {
    let long_enough = |span: &Duration| *span >= Duration::from_secs(86_400);
    span(text).ok().filter(long_enough).ok_or_else(|| "write a span of a day or more, like 90d or 2y".to_owned())
}

pub(super) fn size_or_zero(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<ByteSize>().ok().filter(|size| *size <= ByteSize::tib(1));
    bytes.and_then(|size| size.as_u64().try_into().ok()).ok_or_else(|| "write a size like 64KiB or 2GiB".to_owned())
}

pub(super) fn size(text: &str) -> Result<usize, String> {
    Some(size_or_zero(text)?).filter(|bytes| *bytes > 0).ok_or_else(|| "it must be more than zero".to_owned())
}

pub fn state_size(text: &str) -> Result<usize, String> {
    Some(size(text)?).filter(|bytes| *bytes <= 1 << 30).ok_or_else(|| "PostgreSQL stores at most 1GiB".to_owned())
}

/// A span from a millisecond to a century, so that adding it to any clock is safe.
pub fn span(text: &str) -> Result<Duration, String> {
    let sane = Duration::from_millis(1)..=Duration::from_secs(36_525 * 86_400);
    let span = humantime::parse_duration(text).ok().filter(|span| sane.contains(span));
    span.ok_or_else(|| "write a span like 30s, 2h or 90d".to_owned())
}
