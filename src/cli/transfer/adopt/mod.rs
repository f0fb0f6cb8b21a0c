//! `adopt`: moves one stack to this server, and proves that its client sees no difference.

mod args;
mod copying;
mod report;
mod survey;
mod switching;

use anyhow::{Context as _, Result, bail, ensure};

pub use self::args::Args;
use self::{report::Adopted, survey::Survey, switching::Switch};
use crate::{
    api::{backend_block::BlockType, project::Project},
    cli::{context::Context, ops::signals::until_interrupted, protocol::exec::Session},
    domain::cloud,
    transfer::{
        adoption::{backend_file::BackendFile, undo::Undo},
        stack::Stack,
    },
};

/// With `--json`, standard error is kept for the error's JSON.
fn step(context: &Context, text: &str) {
    if !context.json {
        eprintln!("{text}");
    }
}

/// The name that colleagues can use too, if the server has one.
fn hostname(session: &Session, url: &str) -> Option<String> {
    let own = Some(cloud::hostname(url)).filter(|name| session.hosts.contains(name));
    own.or_else(|| session.hosts.preferred().map(str::to_owned))
}

async fn adopt(context: &Context, session: &Session, args: &Args) -> Result<Adopted> {
    let (program, plan_arguments) = args.command.split_first().expect("clap requires a command");
    let plan_arguments = &plan_arguments[usize::from(plan_arguments.first().is_some_and(|word| word == "plan"))..];
    for flag in ["-chdir", "-out", "-detailed-exitcode"] {
        let is_given = plan_arguments.iter().any(|word| word.to_string_lossy().split('=').next() == Some(flag));
        ensure!(!is_given, "leave out {flag}: adopt runs the client in DIR, and reads the plan itself");
    }
    session.client.get::<Project>(&format!("/projects/{}", args.place.project)).await?;

    let mut survey = Survey::of(Stack::new(&args.folder, program)?, plan_arguments, args.decrypt).await?;
    if survey.is_adopted(session, &args.place).await? {
        return Ok(Adopted::already(args));
    }
    step(context, "Reading the old backend.");
    survey.read_states().await?;
    let wishes = survey.wishes(args);
    let destination = args.place.destination(&survey.used(), &wishes)?;
    ensure!(
        !survey.is_encrypted || destination.kind == BlockType::Http || args.kind.is_some(),
        "this stack is encrypted, and needs a cloud or remote block. Through those, each apply also sends outputs and \
         attributes in plaintext, which the server drops. To accept that, name the block with --type"
    );
    if let Some((file, name)) = wishes.asks_for_name.zip(wishes.default_as).filter(|_| args.skip_plan) {
        bail!(
            "{file} uses terraform.workspace, which becomes {name}. Only a plan can show that to be safe: leave out --skip-plan"
        );
    }
    let url = session.urls.last().expect("a session has its server's address");
    let file = BackendFile::find(&args.folder, survey.is_tofu)?;
    let block = destination.block(url, hostname(session, url).as_deref())?;
    let mut adopted = Adopted::new(args, &survey, &destination, &file, &block);
    copying::check_places(&session.client, &survey, &destination, args.allow_copy).await?;
    if survey.holds_no_state() && !args.dry_run {
        context.confirm(
            "This stack has no state, so its next plan creates everything. If its state is a local file, adopt it in \
             the checkout that has that file.",
        )?;
    }
    // Before the plans, which can take long.
    until_interrupted(copying::copy(&session.client, &survey, &destination, true, &mut adopted)).await?;
    if args.dry_run {
        return Ok(adopted);
    }

    let mut plans = Vec::new();
    for it in &destination.moves {
        let is_planned = !args.skip_plan && survey.state_of(&it.from).is_some();
        plans.push(if is_planned {
            step(context, &format!("Planning {} on the old backend.", it.from));
            let plan = until_interrupted(switching::plan(&survey.stack, &it.from, &it.from, plan_arguments)).await;
            Some(plan.context("nothing was changed; mend the plan, or pass --skip-plan")?)
        } else {
            None
        });
    }
    step(context, "Importing.");
    until_interrupted(copying::copy(&session.client, &survey, &destination, false, &mut adopted)).await?;

    step(context, "Switching the backend, and comparing.");
    let switch = Switch::new(session, &survey, &destination, plan_arguments);
    let mut undo = Undo::default();
    if let Err(error) = until_interrupted(switch.make_and_prove(&mut undo, &file, &block, &plans, &mut adopted)).await {
        let folder = undo.take_back().map_or_else(|error| error.to_string(), |()| "The folder is as it was".to_owned());
        bail!(
            "{}. {folder}, and the old backend is untouched. What was imported stays, and the next run catches up",
            format!("{error:#}").trim_end_matches('.')
        );
    }
    Ok(adopted)
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let session = Session::open(&context.client()?, None).await?;
    let adopted = adopt(context, &session, &args).await;
    session.close().await;
    context.print(&adopted?, Adopted::describe)
}
