//! How a command says that it failed: on standard error, and with `--json` as one line of JSON.

use serde_json::json;

use crate::{client::Refusal, domain::error::Error};

/// The arguments that are this program's, and not those of a command that it runs. They may not have parsed.
fn has_argument(wanted: &str) -> bool {
    std::env::args_os().take_while(|word| word != "--").any(|word| word == wanted)
}

pub fn report(error: &anyhow::Error) {
    if !has_argument("--json") {
        return eprintln!("error: {error:#}");
    }
    let message = format!("{error:#}");
    let mut fields = match (error.downcast_ref(), error.downcast_ref::<Error>()) {
        (Some(Refusal(problem)), _) => json!(problem),
        (_, Some(own)) => json!({ "code": own.code, "detail": message }),
        _ => json!({ "code": "failed", "detail": message }),
    };
    fields["error"] = message.into();
    eprintln!("{fields}");
}

pub fn exit_with_usage(error: clap::Error) -> ! {
    if !error.use_stderr() {
        error.exit();
    }
    if has_argument("--json") {
        let message = error.to_string();
        let message = message.trim().trim_start_matches("error: ");
        eprintln!("{}", json!({ "code": "usage", "detail": message, "error": message }));
    } else {
        let _ = error.print();
    }
    // From `drift`, 2 would mean "drifted".
    std::process::exit(if has_argument("drift") { 1 } else { error.exit_code() })
}
