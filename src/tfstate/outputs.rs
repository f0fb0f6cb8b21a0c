//! A state's outputs, apart from everything else in it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    Document, Format,
    json::{Fields, Json},
    secrets::{Secrets, is_sensitive_output, output_value},
    shown::Shown,
};
use crate::domain::{
    error::{Code, Error, Result},
    text::printable,
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutputInfo {
    pub name: String,
    /// Marked so or, with `values=true`, holding a value that is marked elsewhere.
    pub sensitive: bool,
    /// Only with `values=true`, and not if it is sensitive.
    #[serde(default, skip_serializing_if = "Shown::is_null")]
    #[schema(value_type = Value)]
    pub value: Shown,
}

fn root_outputs(document: &Document) -> Result<Fields<'_>> {
    let is_root = |module: &Fields| module.get("path").is_some_and(|path| path.same(Json(r#"["root"]"#)));
    let of_root_module = || {
        let modules = document.json().fields()?.get("modules")?.items()?;
        modules.into_iter().filter_map(Json::fields).find(is_root)?.get("outputs")?.fields()
    };
    match document.format {
        Format::V4 => Ok(document.outputs()),
        Format::V3 => Ok(of_root_module().unwrap_or_default()),
        Format::Encrypted => Err(Error::new(
            Code::OpaqueState,
            "The state is encrypted by OpenTofu, so the server cannot take its outputs out. Read /state, with the key.",
        )),
    }
}

/// A valid state in the same format, with the outputs and no resources.
pub fn alone(document: &Document, with_sensitive: bool) -> Result<String> {
    let kept =
        root_outputs(document)?.into_iter().filter(|(_, output)| with_sensitive || !is_sensitive_output(*output));
    let outputs = kept.map(|(name, output)| format!("{}:{}", json!(name), output.0)).collect::<Vec<_>>().join(",");
    let client = document.client_version.as_ref().map(|it| format!(r#""terraform_version":{},"#, json!(it)));
    let top =
        format!(r#"{}"serial":{},"lineage":{}"#, client.unwrap_or_default(), document.serial, json!(document.lineage));
    Ok(match document.format {
        Format::V3 => {
            format!(r#"{{"version":3,{top},"modules":[{{"path":["root"],"outputs":{{{outputs}}},"resources":{{}}}}]}}"#)
        }
        _ => format!(r#"{{"version":4,{top},"outputs":{{{outputs}}},"resources":[]}}"#),
    } + "\n")
}

/// An output with its type. Unlike in [`OutputInfo`], the value is not withheld.
pub struct TypedOutput {
    pub name: String,
    pub is_sensitive: bool,
    pub value: Shown,
    /// As format 4 writes it. Null in format 3.
    pub detailed_type: Shown,
    pub has_long_number: bool,
}

impl TypedOutput {
    pub fn withhold_value(&mut self) {
        self.value = Shown::default();
    }
}

/// Whether it holds a number with more digits than a 64-bit float is sure to keep.
fn has_long_number(value: Json) -> bool {
    let is_long = |scalar: Json| scalar.0.bytes().filter(u8::is_ascii_digit).count() > f64::DIGITS as usize;
    value.scalars().any(|scalar| !scalar.opens_with('"') && is_long(scalar))
}

/// `is_wanted` is given each output's name, and whether it is sensitive.
pub fn typed(document: &Document, is_wanted: impl Fn(&str, bool) -> bool) -> Result<Vec<TypedOutput>> {
    let describe = |(name, output): (String, Json)| {
        let detailed_type = output.fields().and_then(|fields| fields.get("type").copied());
        TypedOutput {
            name,
            is_sensitive: is_sensitive_output(output),
            has_long_number: output_value(output).is_some_and(has_long_number),
            value: Shown::of(output_value(output)),
            detailed_type: Shown::of(detailed_type.filter(|_| document.format == Format::V4)),
        }
    };
    let wanted =
        root_outputs(document)?.into_iter().filter(|(name, output)| is_wanted(name, is_sensitive_output(*output)));
    Ok(wanted.map(describe).collect())
}

pub fn list(document: &Document, with_values: bool) -> Result<Vec<OutputInfo>> {
    let outputs = root_outputs(document)?;
    let secrets = with_values.then(|| Secrets::for_outputs(document)).transpose()?;
    let describe = |(name, output): (String, Json)| {
        let value = output_value(output);
        let holds_secret = secrets.as_ref().zip(value).is_some_and(|(secrets, value)| secrets.are_within(value));
        let sensitive = is_sensitive_output(output) || holds_secret;
        OutputInfo { name: printable(&name), sensitive, value: Shown::of(value.filter(|_| with_values && !sensitive)) }
    };
    Ok(outputs.into_iter().map(describe).collect())
}
