//! An accepted state keeps its bytes, can be opened and renumbered, and does not differ from itself.
//! Its outputs alone are a state too. A similar state does not change how it is read.
#![no_main]

use std::sync::LazyLock;

use statehouse_fuzz::tfstate::{
    Document, Format,
    diff::Diff,
    encoding::to_utf8,
    index::{Before, describe_version},
    outputs,
};

static SAMPLE: LazyLock<Document> = LazyLock::new(|| {
    Document::parse_stored(include_str!("../../tests/samples/state-opentofu-1.11.5.json").into()).expect("it is valid")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(bytes) = to_utf8(data.to_vec().into()) else { return };
    let parsed = Document::parse_like(bytes.clone(), 512, None).ok();
    assert!(Document::parse_like(bytes.clone(), 512, Some(&SAMPLE)).ok() == parsed);
    let Some(document) = parsed else { return };
    assert_eq!(document.bytes(), &bytes);
    Diff::between(None, &document, true);
    describe_version(Before::Nothing, &document, &|texts: &[&str]| texts.len() as i64);
    let _ = outputs::list(&document, true);
    if let Ok(alone) = outputs::alone(&document, false) {
        assert_eq!(Document::parse_stored(alone.into()).expect("a valid state").serial, document.serial);
    }

    let renumbered = document.with_serial(7).expect("a valid state stays valid under another serial");
    assert_eq!(renumbered.serial, if document.format == Format::Encrypted { document.serial } else { 7 });
    assert_eq!(renumbered.lineage, document.lineage);
    let diff = Diff::between(Some(&document), &renumbered, true);
    assert!(diff.changes.is_empty() && diff.outputs.is_empty());
});
