//! Turns a file as editors and shells save it into the plain UTF-8 that clients can read.

use bytes::Bytes;

use crate::domain::error::{Code, Error, Result};

/// Drops a byte order mark and decodes UTF-16, which PowerShell's `>` writes. Anything else stays as it is.
pub fn to_utf8(bytes: Bytes) -> Result<Bytes> {
    let decoded = match &bytes[..] {
        [0xef, 0xbb, 0xbf, ..] => bytes.clone(),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new(Code::InvalidState, "The file is UTF-32. Save it as UTF-8."));
        }
        [0xff, 0xfe, ..] | [b'{' | b' ' | b'\r' | b'\n', 0, ..] => from_utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, b'{' | b' ' | b'\r' | b'\n', ..] => from_utf16(&bytes, u16::from_be_bytes)?,
        _ => return Ok(bytes),
    };
    let mut plain = &decoded[..];
    while let Some(rest) = plain.strip_prefix("\u{feff}".as_bytes()) {
        plain = rest;
    }
    Ok(decoded.slice_ref(plain))
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Bytes> {
    let (units, rest) = bytes.as_chunks();
    match char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if rest.is_empty() => Ok(text.into()),
        _ => Err(Error::new(Code::InvalidState, "The file starts as UTF-16 but is cut short or damaged.")),
    }
}
