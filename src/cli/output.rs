//! Text for a terminal, and input from it.

use std::{
    io::{ErrorKind, Read, Write},
    path::Path,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use comfy_table::{Table, presets};

use crate::{
    domain::text::{moment, printable},
    tfstate::encoding::to_utf8,
};

/// What a table without rows prints.
pub const NONE: &str = "None.";

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

/// A file, or standard input for `-`.
pub fn read_input(file: &Path) -> Result<Bytes> {
    let mut bytes = Vec::new();
    match file.to_str() {
        Some("-") => _ = std::io::stdin().read_to_end(&mut bytes)?,
        _ => bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
    }
    Ok(bytes.into())
}

pub fn read_text(file: &Path) -> Result<String> {
    let bytes = to_utf8(read_input(file)?)?;
    String::from_utf8(bytes.into()).ok().with_context(|| format!("{} is not UTF-8 text", file.display()))
}

pub fn emit(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        outcome => Ok(outcome?),
    }
}

pub fn say(text: &str) -> Result<()> {
    emit(format!("{text}\n").as_bytes())
}

pub fn warn(text: &str) {
    eprintln!("warning: {}", printable(text));
}

fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() { NONE.to_owned() } else { columns([header.map(str::to_owned)].into_iter().chain(rows)) }
}

/// Labelled values, one to a line.
pub fn facts<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    columns(rows.into_iter().map(|(label, value)| [format!("{label}:"), value]))
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

pub fn time_or_dash(time: Option<DateTime<Utc>>) -> String {
    or_dash(time.map(moment))
}
