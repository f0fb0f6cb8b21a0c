//! The TOML file. Its values become the flags' defaults, so one definition gives all three sources their
//! names, types and order.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

use super::secrets;

#[derive(Default)]
pub struct ConfigFile(Table);

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        // The parser's own message quotes the line, which may hold a secret.
        let table = text.parse().map_err(|error: toml::de::Error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!("{}, line {line}: {}", path.display(), error.message())
        })?;
        Ok(Self(table))
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<&str>> {
        self.0.get(key).map(|value| value.as_str().with_context(|| format!("{key} must be a string"))).transpose()
    }

    /// Gives `command`'s flags this file's values as their defaults.
    pub fn apply(&self, mut command: clap::Command) -> Result<clap::Command> {
        for (key, value) in self.0.iter().filter(|(key, _)| !secrets::is_key(key)) {
            if key == "config" || !command.get_arguments().any(|arg| arg.get_id() == key && arg.get_env().is_some()) {
                bail!("unknown key {key:?} in the configuration file; `statehouse serve --help` lists the settings");
            }
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Integer(_) | Value::Boolean(_) => value.to_string(),
                _ => bail!("{key} in the configuration file must be a string, an integer or a boolean"),
            };
            // clap takes a default to be valid, so it is tried as a flag's value first.
            let arg = command.get_arguments().find(|arg| arg.get_id() == key).expect("checked above");
            let trial = clap::Arg::new("value").value_name(key).value_parser(arg.get_value_parser().clone());
            if let Err(error) = clap::Command::new("").arg(trial).try_get_matches_from(["", "--", &text]) {
                let reason = std::error::Error::source(&error).map_or(error.kind().to_string(), ToString::to_string);
                bail!("{key} in the configuration file: {reason}");
            }
            command = command.mut_arg(key, |arg| arg.default_value(text));
        }
        Ok(command)
    }
}
