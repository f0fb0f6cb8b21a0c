//! The TOML file. Its values become the flags' defaults, so one definition gives all three sources their
//! names, types and order.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::error::{ContextKind, ContextValue};
use toml::{Table, Value};

use super::{IssuerConfig, secret_sources};
use crate::tfstate::encoding::to_utf8;

#[derive(Default)]
pub struct ConfigFile(Table);

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let bytes = to_utf8(bytes.into()).with_context(|| format!("{} is not text", path.display()))?;
        let text = str::from_utf8(&bytes).with_context(|| format!("{} is not UTF-8", path.display()))?;
        // The parser's own message quotes the line, which may hold a secret.
        let table = text.parse().map_err(|error: toml::de::Error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!("{}, line {line}: {}", path.display(), error.message())
        })?;
        Ok(Self(table))
    }

    pub(super) fn issuers(&self) -> Result<Vec<IssuerConfig>> {
        IssuerConfig::all(self.0.get("oidc"))
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<&str>> {
        self.0.get(key).map(|value| value.as_str().with_context(|| format!("{key} must be a string"))).transpose()
    }

    /// Gives `command`'s flags this file's values as their defaults.
    pub fn apply(&self, mut command: clap::Command) -> Result<clap::Command> {
        for (key, value) in self.0.iter().filter(|(key, _)| !secret_sources::is_key(key) && *key != "oidc") {
            let Some(arg) = setting(&command, key) else {
                let respelled = key.to_lowercase().replace('-', "_");
                let advice = if secret_sources::is_key(&respelled) || setting(&command, &respelled).is_some() {
                    format!("write it as {respelled}")
                } else {
                    "`statehouse serve --help` lists the settings".to_owned()
                };
                bail!("unknown key {key:?} in the configuration file; {advice}");
            };
            let text = |value: &Value| match value {
                Value::String(text) => Ok(text.clone()),
                Value::Integer(_) | Value::Boolean(_) => Ok(value.to_string()),
                _ => bail!("{key} in the configuration file must be a string, an integer or a boolean"),
            };
            let list = value.as_array().filter(|_| arg.get_value_delimiter().is_some());
            let texts =
                list.map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text).collect::<Result<Vec<_>>>()?;
            for text in &texts {
                check(arg, text).with_context(|| format!("{key} in the configuration file"))?;
            }
            command = command.mut_arg(key, |arg| arg.default_values(texts));
        }
        Ok(command)
    }
}

fn setting<'a>(command: &'a clap::Command, key: &str) -> Option<&'a clap::Arg> {
    command.get_arguments().find(|arg| key != "config" && arg.get_id() == key && arg.get_env().is_some())
}

/// clap takes a default to be valid, so it is tried as a flag's value first.
fn check(arg: &clap::Arg, text: &str) -> Result<()> {
    let trial = clap::Arg::new("value").value_parser(arg.get_value_parser().clone());
    let Err(error) = clap::Command::new("").arg(trial).try_get_matches_from(["", "--", text]) else { return Ok(()) };
    match (std::error::Error::source(&error), error.get(ContextKind::ValidValue)) {
        (Some(reason), _) => bail!("{reason}"),
        (None, Some(ContextValue::Strings(choices))) if !choices.is_empty() => {
            bail!("write one of {}", choices.join(", "))
        }
        _ => bail!("{}", error.kind()),
    }
}
