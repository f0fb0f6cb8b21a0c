//! Text for a terminal, and input from it.

use std::{
    io::{ErrorKind, Read, Write},
    path::Path,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use comfy_table::{Table, presets};
use futures_util::{Stream, StreamExt};
use indicatif::{ProgressBar, ProgressStyle};

use crate::domain::text::{moment, printable};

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

/// Drawn on standard error, if that is a terminal.
pub fn progress_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len}, {eta} left").expect("the template is valid");
    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.tick();
    bar
}

pub async fn collect_with_progress<T>(total: usize, items: impl Stream<Item = T>) -> Vec<T> {
    let bar = progress_bar(total);
    let all = items.inspect(|_| bar.inc(1)).collect().await;
    bar.finish_and_clear();
    all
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
