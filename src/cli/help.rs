//! The commands under headings in `--help`. Clap itself lists them as one run.

use clap::Command;

pub const MAX_WIDTH: usize = 110;

const GROUPS: [(&str, &str); 10] = [
    ("Running Terraform or OpenTofu", "exec backend-config cli-config login logout logins whoami"),
    ("Reviewing applies", "plan protect policy"),
    ("Looking at states", "ls show outputs pull history diff blame locks"),
    ("Repairing", "rollback push refused move secret unlock freeze unfreeze"),
    ("Managing workspaces", "create tag rename delete restore purge retention"),
    ("Moving in and out", "import adopt export"),
    ("Asking across workspaces", "changes search inventory shared-objects dependencies drift reindex"),
    ("Managing projects and access", "project token grant webhook audit"),
    ("Running the server", "serve migrate health doctor verify keys backup restore-backup"),
    ("Other", "completions openapi"),
];

pub fn with_headings(root: Command) -> Command {
    let style = *root.get_styles().get_header();
    let heading = |text: &str| format!("{style}{text}:{style:#}");
    let groups = GROUPS.map(|(title, names)| format!("{}\n{}\n", heading(title), listing(&root, names)));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{}\n{{options}}",
        groups.concat(),
        heading("Options"),
    );
    root.help_template(template)
}

/// These commands of `root` with their summaries, laid out and wrapped by clap.
fn listing(root: &Command, names: &'static str) -> String {
    let summary = |name| {
        Command::new(name).about(root.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default())
    };
    let mut group = Command::new("")
        .subcommands(names.split(' ').map(summary))
        .disable_help_subcommand(true)
        .max_term_width(MAX_WIDTH)
        .help_template("{subcommands}");
    group.render_help().ansi().to_string()
}
