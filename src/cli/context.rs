//! What every client command shares: the server, the credential, and how to print and ask.

use std::{
    fs::File,
    io::{BufRead, BufReader, IsTerminal},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde::Serialize;

use super::output::{NONE, say};
use crate::{
    api::page::Page,
    client::{Client, TlsFiles},
    config::base_url,
    domain::text::printable,
};

#[derive(clap::Args)]
pub struct Context {
    /// The server's address
    #[arg(
        long,
        global = true,
        env = "STATEHOUSE_URL",
        hide_env_values = true,
        default_value = "http://127.0.0.1:8080"
    )]
    url: String,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Do not ask before destructive changes
    #[arg(long, short, global = true)]
    pub yes: bool,
}

impl Context {
    pub fn url(&self) -> Result<String> {
        base_url(&self.url).map_err(|advice| anyhow!("STATEHOUSE_URL is not valid: {advice}"))
    }

    pub fn client(&self) -> Result<Client> {
        Client::new(self.url()?, TlsFiles::from_env()?)
    }

    /// `render` must pass other people's text through `printable`, as tables do.
    pub fn print<T: Serialize>(&self, value: &T, render: impl FnOnce(&T) -> String) -> Result<()> {
        say(&if self.json { serde_json::to_string_pretty(value)? } else { render(value) })
    }

    /// A list, with what it leaves out. Where that is why it is empty, it does not say "None."
    pub fn print_page<T: Serialize>(&self, page: &Page<T>, render: impl FnOnce(&Page<T>) -> String) -> Result<()> {
        self.print(page, |page| {
            let mut notes: Vec<_> = page.notes.iter().map(|note| printable(note)).collect();
            notes.extend(page.next_cursor.is_some().then(|| "There are older ones: raise --limit.".to_owned()));
            match render(page) {
                listed if notes.is_empty() => listed,
                listed if listed == NONE => format!("Nothing matches. {}", notes.join("\n")),
                listed => format!("{listed}\n\n{}", notes.join("\n")),
            }
        })
    }

    /// Shows `preview` and asks. Without a terminal to ask on, only `--yes` goes on.
    pub fn confirm(&self, preview: &str) -> Result<()> {
        self.confirm_on(std::io::stdin().is_terminal().then(|| std::io::stdin().lock()), preview)
    }

    /// The same, and it goes on only if the preview, made `again`, still reads as it did. A workspace's stamp does not
    /// cover all that a preview shows, such as the workspaces that read it.
    pub async fn confirm_unchanged(&self, preview: &str, again: impl Future<Output = Result<String>>) -> Result<()> {
        self.confirm(preview)?;
        ensure!(
            self.yes || again.await.context("nothing was changed")? == preview,
            "nothing was changed, because the preview no longer holds; run the command again to see the new one"
        );
        Ok(())
    }

    /// The same as `confirm`, for a command whose standard input may be a pipe although someone is watching.
    pub fn confirm_after_input(&self, preview: &str) -> Result<()> {
        let terminal = File::open("/dev/tty").ok().filter(|_| std::io::stderr().is_terminal());
        self.confirm_on(terminal.map(BufReader::new), preview)
    }

    fn confirm_on(&self, terminal: Option<impl BufRead>, preview: &str) -> Result<()> {
        eprintln!("{preview}");
        if self.yes {
            return Ok(());
        }
        let mut terminal = terminal.context("nothing was changed; pass --yes to go on without a question")?;
        eprint!("Go on? [y/N] ");
        let mut answer = String::new();
        terminal.read_line(&mut answer)?;
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
        Ok(())
    }
}
