//! An accepted plan can be checked for drift and reviewed, and does not differ from itself.
#![no_main]

use statehouse_fuzz::tfstate::{
    plan::drift_report,
    review::{PlanDocument, expectation::Expectation, outline::Outline, sameness::differing_parts},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok((report, _)) = drift_report(data.to_vec().into()) {
        let _ = report.check();
    }
    let Ok(plan) = PlanDocument::parse(data) else { return };
    let Ok(secrets) = plan.secrets() else { return };
    let _ = Outline::of(&plan, &secrets, true, &|texts: &[&str]| texts.len() as i64);
    assert!(Expectation::of(&plan).compare([]).unplanned.is_empty());
    assert!(differing_parts(data, data).expect("it is a plan").is_empty());
});
