//! An accepted state keeps its bytes, can be opened and renumbered, and does not differ from itself.
//! Its outputs alone are a state too. The same bytes are also tried as a plan.
#![no_main]

use statehouse_fuzz::tfstate::{
    Document, Format,
    diff::Diff,
    encoding::to_utf8,
    index::{Before, describe_version},
    outputs,
    plan::drift_report,
    review::{PlanDocument, expectation::Expectation, outline::Outline, sameness::differing_parts},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok((report, _)) = drift_report(data.to_vec().into()) {
        let _ = report.check();
    }
    if let Ok(plan) = PlanDocument::parse(data)
        && let Ok(secrets) = plan.secrets()
    {
        let _ = Outline::of(&plan, &secrets, true, &|texts: &[&str]| texts.len() as i64);
        assert!(Expectation::of(&plan).compare([]).unplanned.is_empty());
        assert!(differing_parts(data, data).expect("it is a plan").is_empty());
    }
    let Ok(bytes) = to_utf8(data.to_vec().into()) else { return };
    let Ok(document) = Document::parse(bytes.clone(), 512) else { return };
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
