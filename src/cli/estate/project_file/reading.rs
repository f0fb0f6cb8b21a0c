//! Reads a project's file, and finds the line of a mistake in it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Error, Result, bail, ensure};
use secrecy::ExposeSecret;
use toml::de::{DeTable, DeValue};

use crate::{
    api::{
        definition::{DefinedWebhook, Definition},
        project_file::{PolicyEntry, ProjectFile, WebhookEntry},
        review::rules::NewPolicy,
    },
    cli::output::read_text,
    client::Refusal,
    config::secret_from_env,
    domain::{names::ProjectName, text::printable},
};

pub struct Source {
    path: PathBuf,
    text: String,
}

/// A checkout on Windows must not count as a change to each policy.
fn with_plain_line_ends(file: &Path) -> Result<String> {
    Ok(read_text(file)?.replace("\r\n", "\n"))
}

/// CI sets the variable of a secret that it does not have to nothing. The server complains of a bad name.
fn value_of(variable: &str) -> Result<Option<String>> {
    Ok(secret_from_env(variable)?.map(|it| it.expose_secret().to_owned()).filter(|it| !it.is_empty()))
}

fn webhook(entry: WebhookEntry) -> Result<DefinedWebhook> {
    let WebhookEntry { url_variable, secret_variable, events, workspaces, format } = entry;
    let url = value_of(&url_variable)?;
    let secret = secret_variable.as_deref().map(value_of).transpose()?;
    // The name is not quoted, since it may be the secret itself.
    ensure!(url.is_none() || secret != Some(None), "the variable that secret_variable names is not set");
    Ok(DefinedWebhook { url_variable, url, secret: secret.flatten(), events, workspaces, format })
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: with_plain_line_ends(path)? })
    }

    /// The line itself is never shown, since a secret may have been pasted into it.
    fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        format!("{}, line {line}", printable(&self.path.to_string_lossy()))
    }

    /// Where a JSON Pointer leads, or as far as the file goes along with it.
    fn place_of(&self, pointer: &str) -> String {
        let Ok(table) = DeTable::parse(&self.text) else { return self.place(0) };
        let root = DeValue::Table(table.into_inner());
        let mut value = &root;
        let mut offset = 0;
        for key in pointer.split('/').skip(1) {
            let inner = key.parse::<usize>().map_or_else(|_| value.get(key), |index| value.get(index));
            // The server knows a policy's text only as `rego`.
            let inner = inner.or_else(|| value.get("files").filter(|_| key == "rego"));
            let Some(inner) = inner else { break };
            offset = inner.span().start;
            value = inner.get_ref();
        }
        self.place(offset)
    }

    /// Puts the line before a refusal that points into the definition.
    pub fn blame(&self, error: Error) -> Error {
        match error.downcast_ref::<Refusal>().and_then(|refusal| refusal.0.pointer.clone()) {
            Some(pointer) => error.context(self.place_of(pointer.trim_start_matches("/definition"))),
            None => error,
        }
    }

    fn policy(&self, entry: PolicyEntry) -> Result<NewPolicy> {
        let PolicyEntry { name, workspaces, rego, files, mut modules } = entry;
        let read = |file: &PathBuf| with_plain_line_ends(&self.path.with_file_name("").join(file));
        let rego = match (rego, files.first()) {
            (Some(rego), None) => rego,
            (None, Some(file)) => read(file)?,
            _ => bail!("a policy needs either its text in rego, or files"),
        };
        for file in files.iter().skip(1) {
            modules.insert(file.display().to_string(), read(file)?);
        }
        Ok(NewPolicy { name, rego, modules, workspaces })
    }

    /// With the policies' files and the webhooks' variables read in.
    pub fn definition(&self) -> Result<(ProjectName, Definition)> {
        let file: ProjectFile = toml::from_str(&self.text).or_else(|error| {
            bail!("{}: {}", self.place(error.span().map_or(0, |span| span.start)), printable(error.message().trim()))
        })?;
        let ProjectFile { project, settings, retention, grants, protections, policies, webhooks } = file;
        let project = project.parse::<ProjectName>().with_context(|| self.place_of("/project"))?;
        let mut definition = Definition { settings, retention, grants, protections, ..Definition::default() };
        for (at, entry) in policies.into_iter().enumerate() {
            let policy = self.policy(entry).with_context(|| self.place_of(&format!("/policies/{at}/files")));
            definition.policies.push(policy?);
        }
        for (at, entry) in webhooks.into_iter().enumerate() {
            let webhook = webhook(entry).with_context(|| self.place_of(&format!("/webhooks/{at}/secret_variable")));
            definition.webhooks.push(webhook?);
        }
        Ok((project, definition))
    }
}
