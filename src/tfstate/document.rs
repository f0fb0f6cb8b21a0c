//! A checked state document. Errors say where the fault is and never quote the document, which is full of secrets.

use std::ops::Range;

use bytes::Bytes;
use bytestring::ByteString;
use serde::Deserialize;
use serde_json::{error::Category, value::RawValue};

use super::{
    json::{Fields, Items, Json, Nesting, offset_in, openers},
    resembling::{Listed, resources_in},
};
use crate::domain::{
    error::{Code, Error, Result},
    text::check_line,
    word_enum,
};

/// What looking into one state may take, beside half of its own size.
pub const OPENING_ALLOWANCE: usize = 64 << 20;
/// What comparing one output takes.
const OUTPUT_BYTES: usize = 400;
const IS_FORMAT_3: &str = "is in format 3, from before Terraform 0.12; any apply rewrites it as format 4";
const IS_ENCRYPTED: &str = "is encrypted by OpenTofu, with a key that the server does not have";

word_enum! {
    /// State format 3 or 4, or an OpenTofu encryption envelope.
    pub enum Format { V3, V4, Encrypted }
}

impl Format {
    /// `name` starts the sentence that says why it is not.
    pub fn check_is_editable(self, name: &str) -> Result<()> {
        let why = match self {
            Self::V4 => return Ok(()),
            Self::V3 => IS_FORMAT_3,
            Self::Encrypted => IS_ENCRYPTED,
        };
        Err(Error::new(Code::OpaqueState, format!("{name} cannot be edited: it {why}.")))
    }
}

#[derive(PartialEq)]
pub struct Document {
    text: ByteString,
    pub format: Format,
    pub serial: i64,
    pub lineage: String,
    pub client_version: Option<String>,
    /// Provably without resources and outputs, which an envelope never is.
    pub is_empty: bool,
    /// None if there are too many to list.
    resources: Option<Vec<Range<usize>>>,
    outputs: Option<Range<usize>>,
    serial_span: Range<usize>,
}

#[derive(Deserialize)]
struct TopLevel<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    serial: Option<&'a RawValue>,
    lineage: Option<&'a RawValue>,
    terraform_version: Option<&'a RawValue>,
    outputs: Option<&'a RawValue>,
    #[serde(borrow)]
    resources: Option<Items<'a>>,
    modules: Option<&'a RawValue>,
    encrypted_data: Option<&'a RawValue>,
    encryption_version: Option<&'a RawValue>,
    format_version: Option<&'a RawValue>,
    backend: Option<&'a RawValue>,
}

fn invalid(detail: impl Into<String>) -> Error {
    Error::new(Code::InvalidState, detail)
}

fn opaque(why: &str) -> Error {
    Error::new(Code::OpaqueState, format!("Resources and outputs cannot be shown: the state {why}."))
}

pub(super) fn too_intricate() -> Error {
    let detail = "The state is too costly to look into: it has too many entries, or too long addresses, for its size. \
                  It is stored and served as usual.";
    Error::new(Code::OpaqueState, detail)
}

fn json(raw: Option<&RawValue>) -> Option<Json<'_>> {
    raw.map(|raw| Json(raw.get()))
}

impl Document {
    /// The result does not depend on `similar`. It comes sooner the more resources the two share.
    pub fn parse_like(bytes: Bytes, max_depth: usize, similar: Option<&Self>) -> Result<Self> {
        let too_deep = || invalid(format!("The JSON nests more than {max_depth} deep (max_json_depth)."));
        match Self::parse_stored_like(bytes.clone(), similar) {
            Ok(document) if document.nests_deeper_than(max_depth) => Err(too_deep()),
            Err(_) if Nesting::new(max_depth).is_exceeded_by(&bytes) => Err(too_deep()),
            outcome => outcome,
        }
    }

    /// Skips each resource that has too few brackets to matter, which is nearly all of a real state.
    fn nests_deeper_than(&self, limit: usize) -> bool {
        let text = self.text.as_bytes();
        let mut nesting = Nesting::new(limit);
        let mut from = 0;
        for span in self.resources.iter().flatten().filter(|span| openers(&text[(*span).clone()]) + 2 <= limit) {
            if nesting.is_exceeded_by(&text[from..span.start]) {
                return true;
            }
            from = span.end;
        }
        nesting.is_exceeded_by(&text[from..])
    }

    pub fn parse_stored_like(bytes: Bytes, similar: Option<&Self>) -> Result<Self> {
        similar.and_then(|similar| Self::by_comparing(&bytes, similar)).map_or_else(|| Self::parse_stored(bytes), Ok)
    }

    /// None if anything is amiss, which the full parse then names.
    fn by_comparing(bytes: &Bytes, similar: &Self) -> Option<Self> {
        const STAND_IN: &str = "[0]";
        let known = similar.resources().ok().filter(|known| !known.is_empty())?;
        let text = ByteString::try_from(bytes.clone()).ok()?;
        let Listed { list, items } = resources_in(&text, &known)?;
        let rest = Self::parse_stored([&text[..list.start], STAND_IN, &text[list.end..]].concat().into()).ok()?;
        let in_text = |at: usize| if at > list.start { at + list.len() - STAND_IN.len() } else { at };
        let span = |span: Range<usize>| in_text(span.start)..in_text(span.end);
        let (outputs, serial_span) = (rest.outputs.map(span), span(rest.serial_span));
        Some(Self { text, resources: Some(items), outputs, serial_span, ..rest })
    }

    /// For bytes that were accepted once, under whatever limits held then.
    pub fn parse_stored(bytes: Bytes) -> Result<Self> {
        let text = ByteString::try_from(bytes)
            .map_err(|error| invalid(format!("The state is not UTF-8 text (at byte {}).", error.valid_up_to())))?;
        let top = TopLevel::parse(&text)?;
        let format = top.format()?;
        let is_empty = top.is_empty(format);
        if format == Format::V3 && is_empty && top.backend.is_some() {
            return Err(invalid("This is .terraform/terraform.tfstate, which holds backend settings and no state."));
        }
        let span = |value: Json| {
            let start = offset_in(&text, value.0);
            start..start + value.0.len()
        };
        Ok(Self {
            format,
            serial: top.serial()?,
            lineage: top.lineage()?,
            client_version: json(top.terraform_version)
                .and_then(Json::string)
                .filter(|version| check_line(Code::InvalidState, "", version, 64).is_ok()),
            is_empty,
            resources: top.resources().map(|all| all.iter().copied().map(span).collect()),
            outputs: json(top.outputs).map(span),
            serial_span: json(top.serial).map(span).unwrap_or_default(),
            text: text.clone(),
        })
    }

    /// The same bytes but for the top-level serial. An envelope stays as it is: OpenTofu checks its serial
    /// against an encrypted copy.
    pub fn with_serial(&self, serial: i64) -> Result<Self> {
        if self.format == Format::Encrypted {
            return Self::parse_stored(self.bytes().clone());
        }
        Self::parse_stored(
            [&self.text[..self.serial_span.start], &serial.to_string(), &self.text[self.serial_span.end..]]
                .concat()
                .into(),
        )
    }

    pub fn bytes(&self) -> &Bytes {
        self.text.as_bytes()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn json(&self) -> Json<'_> {
        Json(self.text.trim_ascii())
    }

    /// Fails, saying why, for a state that cannot be looked into.
    pub fn resources(&self) -> Result<Vec<Json<'_>>> {
        let spans = match self.format {
            Format::V4 => self.resources.as_ref().ok_or_else(too_intricate)?,
            Format::V3 => return Err(opaque(IS_FORMAT_3)),
            Format::Encrypted => return Err(opaque(IS_ENCRYPTED)),
        };
        self.check_outputs_can_be_opened()?;
        Ok(spans.iter().map(|span| Json(&self.text[span.clone()])).collect())
    }

    /// Fails if looking into this state would take `bytes` of memory, and that is out of proportion to its size.
    pub(super) fn check_is_affordable(&self, bytes: usize) -> Result<()> {
        let size = self.text.len();
        let allowance = (size.saturating_mul(32) + (4 << 20)).min(OPENING_ALLOWANCE + size / 2);
        if bytes <= allowance { Ok(()) } else { Err(too_intricate()) }
    }

    fn check_outputs_can_be_opened(&self) -> Result<()> {
        // Fewer bytes cannot hold enough of them to matter.
        let Some(span) = self.outputs.clone().filter(|span| span.len() > 16 << 10) else { return Ok(()) };
        let outputs = Json(&self.text[span]).fields().ok_or_else(too_intricate)?;
        self.check_is_affordable(outputs.len() * OUTPUT_BYTES)
    }

    /// The memory that it takes beside its bytes.
    pub fn overhead(&self) -> usize {
        self.resources.as_ref().map_or(0, |spans| size_of_val(spans.as_slice()))
    }

    pub fn outputs(&self) -> Fields<'_> {
        self.outputs.clone().and_then(|span| Json(&self.text[span]).fields()).unwrap_or_default()
    }
}

impl<'a> TopLevel<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        match text.trim_ascii_start().chars().next() {
            None => return Err(invalid("The body is empty; a state document was expected.")),
            Some('{') => {}
            Some(_) => return Err(invalid("The body is not a JSON object, so it is not a state document.")),
        }
        serde_json::from_str(text).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            invalid(match error.classify() {
                Category::Eof => format!("The state is truncated: its JSON ends early, at {place}."),
                Category::Data if error.to_string().starts_with("duplicate field") => {
                    format!("The state is ambiguous: {error}.")
                }
                Category::Data => format!("\"resources\" must be a list ({place})."),
                Category::Syntax | Category::Io => format!("The state is not valid JSON: {error}."),
            })
        })
    }

    fn resources(&self) -> Option<&[Json<'a>]> {
        self.resources.as_ref().map_or(Some(&[]), |items| items.0.as_deref())
    }

    fn format(&self) -> Result<Format> {
        if self.encryption_version.is_some() {
            let is_text = |raw| json(raw).is_some_and(|value| value.opens_with('"') && value.0.len() > 2);
            if is_text(self.encrypted_data) && is_text(self.encryption_version) {
                return Ok(Format::Encrypted);
            }
            return Err(invalid(
                "An encryption envelope needs \"encrypted_data\" and \"encryption_version\" as strings.",
            ));
        }
        match self.version.map(RawValue::get) {
            Some("4") if json(self.outputs).is_some_and(|outputs| !outputs.opens_with('{')) => {
                Err(invalid("\"outputs\" must be an object."))
            }
            Some("4") => Ok(Format::V4),
            Some("3") => Ok(Format::V3),
            Some(other) => Err(invalid(match other.parse::<u8>() {
                Ok(version) => format!("State format version {version} is not supported; 3 and 4 are."),
                Err(_) => "\"version\" must be the number 3 or 4.".to_owned(),
            })),
            None if self.format_version.is_some() => {
                Err(invalid("This is the output of `show -json`, not a state. Use `state pull`."))
            }
            None => Err(invalid("The JSON has no \"version\", so it is not a state document.")),
        }
    }

    fn serial(&self) -> Result<i64> {
        let serial = json(self.serial).ok_or_else(|| invalid("The state has no \"serial\"."))?;
        if serial.opens_with('"') {
            return Err(invalid("\"serial\" is a string; it must be an integer."));
        }
        let number = serial.0.parse::<u64>().ok().and_then(|number| i64::try_from(number).ok());
        number.ok_or_else(|| invalid("\"serial\" must be an integer from 0 to 2^63-1."))
    }

    fn lineage(&self) -> Result<String> {
        let Some(lineage) = json(self.lineage) else { return Ok(String::new()) };
        let lineage = lineage.string().ok_or_else(|| invalid("\"lineage\" must be a string."))?;
        check_line(Code::InvalidState, "\"lineage\"", &lineage, 1024)?;
        Ok(lineage)
    }

    fn is_empty(&self, format: Format) -> bool {
        let empty_module = |module: Json| {
            let empty = |fields: &Fields, key: &str| fields.get(key).is_none_or(|value| value.holds_nothing());
            module.fields().is_some_and(|fields| empty(&fields, "resources") && empty(&fields, "outputs"))
        };
        format != Format::Encrypted
            && self.resources().is_some_and(<[_]>::is_empty)
            && json(self.outputs).is_none_or(Json::holds_nothing)
            && json(self.modules).is_none_or(|all| all.items().is_some_and(|all| all.into_iter().all(empty_module)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Document {
        Document::parse_like(text.to_owned().into(), 512, None).unwrap()
    }

    #[test]
    fn reads_what_real_clients_write() {
        let plain = parse(include_str!("../../tests/samples/state-opentofu-1.11.5.json"));
        assert_eq!((plain.format, plain.serial, plain.is_empty), (Format::V4, 5, false));
        assert_eq!(plain.client_version.as_deref(), Some("1.11.5"));
        assert_eq!((plain.resources().unwrap().len(), plain.outputs().len()), (5, 2));

        let envelope = parse(include_str!("../../tests/samples/state-opentofu-1.11.5-encrypted.json"));
        assert_eq!((envelope.format, envelope.serial, envelope.is_empty), (Format::Encrypted, 2, false));
        assert_eq!(envelope.lineage, "36b43c91-7130-6cad-cea7-19644357f27a");
    }

    #[test]
    fn a_similar_state_never_changes_the_result() {
        let sample = include_str!("../../tests/samples/state-terraform-1.15.5.json");
        let reordered = serde_json::from_str::<serde_json::Value>(sample).unwrap().to_string();
        let odd = r#"{"resources":[12,{"a":[]},"x",{}],"version":4,"outputs":{"a":1},"serial":3}"#;
        let pieces = ["", ",", "]", "}", "{}", "\"", "\\", "3", " ", "\u{c}", ",\"resources\":[{}]", "é"];
        let (random, mut compared) = (&mut fastrand::Rng::with_seed(1), 0);
        for known in [sample, &reordered, odd] {
            let similar = parse(known);
            for _ in 0..1500 {
                let at = random.usize(..known.len());
                let resume = (at + [0, 1, random.usize(..900)][random.usize(..3)]).min(known.len());
                let piece = pieces[random.usize(..pieces.len())];
                let bytes =
                    Bytes::from([&known.as_bytes()[..at], piece.as_bytes(), &known.as_bytes()[resume..]].concat());
                compared += usize::from(Document::by_comparing(&bytes, &similar).is_some());
                let [quick, full] = [Some(&similar), None]
                    .map(|similar| Document::parse_like(bytes.clone(), 512, similar).map_err(|error| error.detail));
                assert!(quick == full, "{bytes:?}");
            }
        }
        assert!(compared > 1000, "{compared}");
    }

    #[test]
    fn empty_means_provably_empty() {
        for (rest, expected) in [
            (r#""version":4"#, true),
            (r#""version":4,"outputs":{ },"resources":[ ]"#, true),
            (r#""version":4,"outputs":{"a":{}}"#, false),
            (r#""version":4,"resources":[7]"#, false),
            (r#""version":3,"modules":[{"outputs":{},"resources":{}}]"#, true),
            (r#""version":3,"modules":[{},{"resources":{"a.b":{}}}]"#, false),
            (r#""version":3,"modules":"odd""#, false),
        ] {
            assert_eq!(parse(&format!(r#"{{"serial":1,{rest}}}"#)).is_empty, expected, "{rest}");
        }
    }
}
