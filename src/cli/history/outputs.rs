//! `outputs`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    api::identity::Whoami,
    cli::{
        context::Context,
        output::{emit, table, warn},
    },
    domain::{
        names::Target,
        text::{excerpt, printable},
    },
    tfstate::{json::Json, shown::on_one_line},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    target: Target,
    /// Print only this output's value, even if it is sensitive
    name: Option<String>,
    /// Show sensitive values too, if your role may read them
    #[arg(long)]
    show_sensitive: bool,
}

type Outputs = BTreeMap<String, Output>;

#[derive(Deserialize)]
struct State {
    #[serde(default)]
    outputs: Outputs,
    /// Format 3 has them in its root module.
    #[serde(default)]
    modules: Vec<State>,
}

/// Values stay text, so numbers keep every digit.
#[derive(Serialize, Deserialize)]
struct Output {
    value: Option<Box<RawValue>>,
    #[serde(rename = "type")]
    kind: Option<Box<RawValue>>,
    #[serde(default)]
    sensitive: bool,
}

impl Output {
    fn json(&self) -> Json<'_> {
        Json(self.value.as_deref().map_or("null", RawValue::get))
    }

    fn on_one_line(&self) -> String {
        on_one_line(self.json())
    }
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let client = context.client()?;
    let mut state: State = client.outputs(&args.target).await?;
    let mut outputs = state.modules.pop().unwrap_or(state).outputs;
    if let Some(name) = &args.name {
        let missing = || format!("{} has no output {} that your role may read", args.target, excerpt(name, 80));
        let output = outputs.get(name).with_context(missing)?;
        let text = output.json().string().filter(|_| !context.json).unwrap_or_else(|| output.on_one_line());
        // A script gets the exact text, and a terminal none that it would obey.
        let is_seen = std::io::IsTerminal::is_terminal(&std::io::stdout());
        let text = if is_seen { text.split('\n').map(printable).collect::<Vec<_>>().join("\n") } else { text };
        return emit(format!("{text}\n").as_bytes());
    }
    let me: Whoami = client.get("/whoami").await?;
    if !me.server_admin && !me.roles.iter().any(|right| right.covers(&args.target) && right.shows_sensitive_outputs()) {
        warn("any sensitive outputs are left out: your role may not read them");
    }
    let is_hidden = |output: &Output| output.sensitive && !args.show_sensitive;
    outputs.values_mut().filter(|output| is_hidden(output)).for_each(|output| output.value = None);
    context.print(&outputs, |outputs| {
        let value = |output: &Output| if is_hidden(output) { "(sensitive value)".into() } else { output.on_one_line() };
        table(["OUTPUT", "VALUE"], outputs.iter().map(|(name, output)| [name.clone(), value(output)]))
    })
}
